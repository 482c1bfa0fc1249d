"""One view of a gallery, in which sealed rows are read and written."""

import json
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any, TypeAlias, TypeVar
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from thenar.errors import Damaged, UsageError
from thenar.storage import schema, zones
from thenar.storage.sealing import Key

Row: TypeAlias = Mapping[Any, Any]
Item = TypeVar("Item")

PAGE_ROWS = 500
STEP_SECONDS = 0.1
_as_json = json.JSONEncoder(default=repr, check_circular=False).encode
_MARK = sa.select(schema.history.c.mark).filter_by(change=sa.bindparam("change"))
_FORGET_FROM = schema.history.delete().where(schema.history.c.change >= sa.bindparam("first"))


class Transaction:
    """One consistent view of the gallery, with the keys that are in use in it.

    It shows at least what was committed before `began`, a reading of `time.perf_counter`.
    """

    def __init__(self, connection: sa.Connection, state: Row, keys: Sequence[Key], began: float) -> None:
        self.connection = connection
        self.state = state
        """The row of the table `gallery`."""
        self.keys = keys
        """The current one, then any that an unfinished `rekey` still needs."""
        self.changes: int = state["changes"]
        self.began = began

    @property
    def zone(self) -> ZoneInfo:
        try:
            return zones.named(self.state["zone"])
        except UsageError:
            raise Damaged("The gallery's time zone is not known here. Set it with `thenar zone`.") from None

    def local(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, self.zone)

    def today(self) -> date:
        return self.local(time.time()).date()

    def rows(self, query: sa.Executable, **values: object) -> list[Row]:
        return list(self.connection.execute(query, values).mappings().all())

    def stream(self, query: sa.Executable, **values: object) -> Iterator[Sequence[Row]]:
        """The rows of a long answer, a page at a time."""
        result = self.connection.execute(query, values, execution_options={"yield_per": PAGE_ROWS})
        with result:
            yield from result.mappings().partitions()

    def row(self, query: sa.Executable, **values: object) -> Row | None:
        return self.connection.execute(query, values).mappings().first()

    def page(self, table: sa.Table, last: Row | None, *conditions: sa.ColumnElement[bool]) -> list[Row]:
        """The next rows after `last`, in the order of their key: few enough to hold in memory."""
        key = table.primary_key.columns
        query = sa.select(table).where(*conditions).order_by(*key)
        if last is not None:
            query = query.where(sa.tuple_(*key) > tuple(last[column.name] for column in key))
        return self.rows(query.limit(1 if schema.care(table).large else PAGE_ROWS))

    def scan(
        self, table: sa.Table, *conditions: sa.ColumnElement[bool], after: Row | None = None
    ) -> Iterator[Row]:
        while rows := self.page(table, after, *conditions):
            yield from rows
            after = rows[-1]

    def has_lasted_a_step(self) -> bool:
        """Whether a long job should commit now, and let the doors have their turn."""
        return time.perf_counter() - self.began > STEP_SECONDS

    def open(self, table: sa.Table, row: Row) -> bytes | None:
        """The row's content, or None if the row was altered."""
        bound = _context(table, row)
        for key in self.keys:
            if (content := key.open(row["sealed"], bound)) is not None:
                return content
        return None

    def seal(self, table: sa.Table, row: Row, content: bytes = b"") -> dict[str, object]:
        """The row, with `content` sealed into it if the table has the column."""
        if "sealed" not in table.c:
            return {**row}
        return {**row, "sealed": self.keys[0].seal(content, _context(table, row))}

    def insert(self, table: sa.Table, content: bytes = b"", /, **row: object) -> Any:
        """Add a row, and return its key."""
        inserted = self.connection.execute(
            table.insert(), self.seal(table, row, content)
        ).inserted_primary_key
        assert inserted is not None
        return inserted[0]

    def reseal(self, table: sa.Table, row: Row, content: bytes = b"", /, **changed: object) -> None:
        (key,) = table.primary_key
        sealed = self.seal(table, {**row, **changed}, content)["sealed"]
        self.connection.execute(table.update().where(key == row[key.name]), {**changed, "sealed": sealed})

    def delete(self, table: sa.Table, **equal: object) -> None:
        self.connection.execute(table.delete().filter_by(**equal))

    def next_change(self) -> int:
        self.changes += 1
        self.connection.execute(schema.gallery.update(), {"changes": self.changes})
        # Only a counter that was damaged meets its own number again.
        self.connection.execute(_FORGET_FROM, {"first": self.changes})
        self.insert(schema.history, change=self.changes, mark=secrets.token_hex(8))
        return self.changes

    def mark(self, change: int) -> str | None:
        """Two views that give a change the same mark have the same past up to it."""
        row = self.row(_MARK, change=change)
        return row["mark"] if row else None


def pages(keys: list[Item]) -> Iterator[list[Item]]:
    """Few enough at a time for one statement to name them."""
    return (keys[start : start + PAGE_ROWS] for start in range(0, len(keys), PAGE_ROWS))


def identity(table: sa.Table, row: Row) -> tuple[Any, ...]:
    """What two copies of a gallery know this row by."""
    return tuple(row[name] for name in schema.care(table).identity or table.primary_key.columns.keys())


def _context(table: sa.Table, row: Row) -> bytes:
    """What a sealed value is bound to."""
    care = schema.care(table)
    return _as_json([care.sealed_as or table.name, *[row[name] for name in care.bound]]).encode()
