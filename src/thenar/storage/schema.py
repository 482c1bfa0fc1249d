"""The tables. A change here needs a new file in migrations/versions and its name in `REVISIONS`.

Each table is declared once, with the `Care` that sealing, backup, restore, rekey and repair take of it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from sqlalchemy import BigInteger, Column, Dialect, Double, Index, Integer, LargeBinary, MetaData, Table, Text
from sqlalchemy.types import TypeDecorator

REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006")
VERSION_TABLE = "thenar_version"

# SQLite numbers rows only in a column declared INTEGER, which holds 64 bits there.
Serial = BigInteger().with_variant(Integer, "sqlite")
# Sorted by code point, as in SQLite, whatever the server's locale.
SortedText = Text().with_variant(Text(collation="C"), "postgresql")

SQLITE_PAGE_BYTES = 1024

LONG_AGO = date.min.isoformat()
"""Stands for a last valid day that was lost: it bars entry, but is no ground for erasing anyone."""

EVERYWHERE = ""
"""The caller of a lock that holds at every terminal, as those from before 0.3.0 do."""

_LAST_SECOND = 2**35

metadata = MetaData()


@dataclass(frozen=True)
class Care:
    bound: tuple[str, ...] = ()
    """What the encrypted `sealed` column is bound to: change one of these, and it no longer opens."""
    saved: tuple[str, ...] = ()
    """What a backup holds, beside the sealed content. A column that an older backup lacks gets its default."""
    identity: tuple[str, ...] = ()
    """What tells that a row of a backup is one that the gallery has. By default, the primary key."""
    mended: Mapping[str, object] = field(default_factory=dict)
    """Values that make a damaged row harmless. Without any, such a row cannot be kept."""
    sealed_as: str | None = None
    """Another table, to which the sealed value will be copied as it is."""
    large: bool = False
    """Whether a row may take tens of megabytes, and so is handled alone."""


def care(table: Table) -> Care:
    declared: Care = table.info.get("care") or Care()
    return declared


class Amount(TypeDecorator[float]):
    """A number from 0 up. No seal guards it, so damage reads as 0 and cannot fail a whole list."""

    impl, cache_ok = Double, True

    def process_result_value(self, value: object, _: Dialect) -> float:
        return value if isinstance(value, int | float) and 0 <= value < _LAST_SECOND else 0


Moment = Amount
"""Seconds since 1970."""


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
    # Keys that some rows are still sealed with, until a `rekey` has finished. Spaces part them.
    Column("earlier_key_ids", Text),
    Column("zone", Text),
    Column("log_days", Integer),  # How long events are kept, if not for ever.
    info={"care": Care(saved=("zone", "log_days"))},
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
    Column("arrival", Integer),  # Numbers the traits in the order in which they came to have samples.
    info={"care": Care(bound=("trait", "method"), saved=("trait", "method", "arrival"))},
)

self_checks = Table(
    "self_checks",
    metadata,
    Column("trait", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),  # How alike the subjects are, and what follows from it.
    info={"care": Care(bound=("trait",), saved=("trait",))},
)

subjects = Table(
    "subjects",
    metadata,
    Column("name", SortedText, primary_key=True),
    Column("folded", SortedText, nullable=False),
    Column("enrolled", Moment, nullable=False),
    Column("valid_until", Text),
    Column("sealed", LargeBinary, nullable=False),  # Their other rights: see members/details.py.
    Index("subjects_in_order", "folded", "name"),
    info={
        "care": Care(
            bound=("name", "valid_until"),
            saved=("name", "valid_until", "enrolled"),
            mended={"valid_until": LONG_AGO},
        )
    },
)

erasures = Table(
    "erasures",
    metadata,
    # Stands for a name or a sample. No restore brings back who had it until then. See members/erasures.py.
    Column("digest", Text, primary_key=True),
    Column("time", Moment, primary_key=True),
    info={"care": Care(saved=("digest", "time"))},
)

salts = Table(
    "salts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),  # What the digests in `erasures` are keyed with.
    info={"care": Care(bound=("id",), saved=("id",))},
)

_SAMPLE = ("subject", "trait", "digest")

samples = Table(
    "samples",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("subject", SortedText, nullable=False),
    Column("trait", Text, nullable=False),
    Column("digest", Text, nullable=False),
    _spacer(),
    Column("sealed", LargeBinary, nullable=False),
    Column("added", Moment),  # Not known before 0.3.0.
    Index("samples_by_subject", "subject", "trait", "digest", unique=True),
    sqlite_autoincrement=True,
    info={"care": Care(bound=_SAMPLE, saved=(*_SAMPLE, "added"), identity=_SAMPLE, large=True)},
)

templates = Table(
    "templates",
    metadata,
    Column("id", Serial, primary_key=True, autoincrement=False),  # That of its sample.
    Column("subject", SortedText, nullable=False),
    Column("trait", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("made_by", Text, nullable=False),  # The method and version that made it.
    Column("change", BigInteger, nullable=False),
    _spacer(),
    Column("sealed", LargeBinary, nullable=False),  # Nothing, if that method cannot use the sample.
    Index("templates_by_subject", "subject", "trait"),
    Index("templates_by_change", "trait", "change"),
    info={"care": Care(bound=(*_SAMPLE, "made_by"))},
)

# Samples that are stored but belong to nobody: a restore is bringing them in, or has dropped them.
staged = Table(
    "staged",
    metadata,
    Column("id", Serial, primary_key=True, autoincrement=False),  # That of the sample.
    Column("subject", SortedText),
    Column("trait", Text),
    Column("digest", Text),
    Column("made_by", Text),
    _spacer(),
    Column("sealed", LargeBinary),  # The template that it will have.
    info={"care": Care(bound=care(templates).bound, sealed_as="templates")},
)

removals = Table(
    "removals",
    metadata,
    Column("id", Serial, primary_key=True, autoincrement=False),  # That of a sample that is gone.
    Column("change", BigInteger, nullable=False),
    Index("removals_by_change", "change"),
)

doors = Table(
    "doors",
    metadata,
    Column("name", SortedText, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),  # Its groups, hours and trait.
    info={"care": Care(bound=("name",), saved=("name",))},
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
    Column("sealed", LargeBinary, nullable=False),  # The name of its door, or nothing.
    Index("api_keys_by_digest", "digest", unique=True),
    info={
        "care": Care(
            bound=("id", "role", "digest", "revoked"),
            saved=("id", "name", "role", "digest", "created", "revoked"),
            mended={"revoked": 1},
        )
    },
)

locks = Table(
    "locks",
    metadata,
    Column("subject", SortedText, primary_key=True),  # Any name that was claimed, enrolled or not.
    Column("caller", Text, primary_key=True),
    Column("failures", Amount, nullable=False),
    Column("time", Moment, nullable=False),  # Of the last failure.
    Column("seconds", Amount, nullable=False),  # How long that one locked the name for.
    Index("locks_by_time", "time"),
)

budgets = Table(
    "budgets",
    metadata,
    Column("caller", Text, primary_key=True),
    Column("failures", Amount, nullable=False),  # What was left of them at that time.
    Column("time", Moment, nullable=False),
)

sketches = Table(
    "sketches",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("sample", BigInteger, nullable=False),  # The reference that was matched. Both go together.
    Column("time", Moment, nullable=False),
    _spacer(),
    Column("sealed", LargeBinary, nullable=False),  # What a copy of an accepted image is known by.
    Index("sketches_by_sample", "sample"),
    Index("sketches_by_time", "time"),
    sqlite_autoincrement=True,
    info={"care": Care(bound=("sample",))},
)

cameras = Table(
    "cameras",
    metadata,
    Column("caller", Text, primary_key=True),
    Column("actor", Text, nullable=False),
    Column("door", Text),
    Column("seen", Moment, nullable=False),
    Column("faults", Text, nullable=False),  # The outputs that did not work then, between spaces.
    info={"care": Care(saved=("caller", "actor", "door", "seen", "faults"))},
)

# Written to learn whether a decision could be.
health = Table("health", metadata, Column("filler", LargeBinary, nullable=False))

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
    Column("door", Text),
    Column("detail", Text),
    Column("score", Amount),
    Column("threshold", Amount),
    Index("log_by_subject", "subject", "id"),
    Index("log_by_time", "time"),
    Index("log_by_door", "door", "id"),
    Index("log_by_outcome", "outcome", "id"),
    Index("log_by_request", "request", unique=True),
    sqlite_autoincrement=True,
    info={
        "care": Care(
            saved=(
                "time",
                "action",
                "subject",
                "trait",
                "outcome",
                "actor",
                "door",
                "detail",
                "score",
                "threshold",
            ),
            identity=("time", "action"),  # Not the subject, who may be renamed or erased.
        )
    },
)
