"""The tables. A change here needs a new file in migrations/versions and its name in `REVISIONS`.

A `sealed` column is encrypted, and bound to the columns that its table's `info["bound"]` names:
change one of those, or move the value to another row, and it no longer opens.
"""

from sqlalchemy import BigInteger, Column, Dialect, Double, Index, Integer, LargeBinary, MetaData, Table, Text
from sqlalchemy.types import TypeDecorator

REVISIONS = ("0001", "0002")
VERSION_TABLE = "thenar_version"

# SQLite numbers rows only in a column declared INTEGER, which holds 64 bits there.
Serial = BigInteger().with_variant(Integer, "sqlite")
# Sorted by code point, as in SQLite, whatever the server's locale.
SortedText = Text().with_variant(Text(collation="C"), "postgresql")

SQLITE_PAGE_BYTES = 1024

_LAST_SECOND = 2**35

metadata = MetaData()


class Moment(TypeDecorator[float]):
    """Seconds since 1970. No seal guards them, so damage reads as 0 and cannot fail a whole list."""

    impl, cache_ok = Double, True

    def process_result_value(self, value: object, _: Dialect) -> float:
        return value if isinstance(value, int | float) and 0 <= value < _LAST_SECOND else 0


def _spacer() -> Column[str]:
    """Pushes the next column out of the table's own pages and into overflow pages.

    SQLite leaves stray copies of rows when it rebalances a table, even with `secure_delete`.
    Overflow pages never move, and are zeroed when their row goes.
    """
    return Column("spacer", Text, nullable=False, default=" " * SQLITE_PAGE_BYTES)


gallery = Table(
    "gallery",
    metadata,
    Column("id", Text, primary_key=True),
    Column("key_id", Text, nullable=False),
    # Counts changes to templates and methods, so that other processes can catch up.
    Column("changes", BigInteger, nullable=False),
)

history = Table(
    "history",
    metadata,
    Column("change", Serial, primary_key=True, autoincrement=False),
    # Random. A database that was rolled back uses its numbers again, but never its marks.
    Column("mark", Text, nullable=False),
)

methods = Table(
    "methods",
    metadata,
    Column("trait", Text, primary_key=True),
    Column("method", Text, nullable=False),
    Column("change", BigInteger, nullable=False),
    Column("sealed", LargeBinary, nullable=False),  # The model, or nothing.
    info={"bound": ("trait", "method")},
)

subjects = Table(
    "subjects",
    metadata,
    Column("name", SortedText, primary_key=True),
    Column("folded", SortedText, nullable=False),
    Column("enrolled", Moment, nullable=False),
    Column("valid_until", Text),
    Column("sealed", LargeBinary, nullable=False),
    Index("subjects_in_order", "folded", "name"),
    info={"bound": ("name", "valid_until")},
)

samples = Table(
    "samples",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("subject", SortedText, nullable=False),
    Column("trait", Text, nullable=False),
    Column("digest", Text, nullable=False),
    _spacer(),
    Column("sealed", LargeBinary, nullable=False),
    Index("samples_by_subject", "subject", "trait", "digest", unique=True),
    sqlite_autoincrement=True,
    info={"bound": ("subject", "trait", "digest")},
)

templates = Table(
    "templates",
    metadata,
    Column("id", Serial, primary_key=True, autoincrement=False),  # That of its sample.
    Column("subject", SortedText, nullable=False),
    Column("trait", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("recipe", Text, nullable=False),  # The method and version that made it.
    Column("change", BigInteger, nullable=False),
    _spacer(),
    Column("sealed", LargeBinary, nullable=False),  # Nothing, if that method cannot use the sample.
    Index("templates_by_subject", "subject", "trait"),
    Index("templates_by_change", "trait", "change"),
    info={"bound": ("subject", "trait", "digest", "recipe")},
)

removals = Table(
    "removals",
    metadata,
    Column("id", Serial, primary_key=True, autoincrement=False),  # That of a sample that is gone.
    Column("change", BigInteger, nullable=False),
    Index("removals_by_change", "change"),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("created", Moment, nullable=False),
    Column("revoked", Integer, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Index("api_keys_by_digest", "digest", unique=True),
    info={"bound": ("id", "role", "digest", "revoked")},
)

failures = Table(
    "failures",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", SortedText, primary_key=True),
    Column("in_a_row", Integer, nullable=False),
    Column("until", Moment, nullable=False),
    Column("forgiven", Moment),  # When the last of a terminal's failures will have been forgiven.
)

log = Table(
    "log",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("time", Moment, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", SortedText),
    Column("trait", Text),
    Column("outcome", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("request", Text),  # A hash of the idempotency key and who sent it.
    Column("fingerprint", Text),  # A hash of what was asked under that key.
    Index("log_by_subject", "subject", "id"),
    Index("log_by_request", "request", unique=True),
    sqlite_autoincrement=True,
)
