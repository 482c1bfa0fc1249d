"""The subjects: who is enrolled, until when, and how they leave."""

import time
from datetime import date

import sqlalchemy as sa

from thenar.errors import NotFound, UsageError
from thenar.members import references
from thenar.storage import events, names
from thenar.storage.schema import LONG_AGO, erasures, locks, subjects
from thenar.storage.transaction import Row, Transaction

SET_VALID_UNTIL = "set-valid-until"
NEVER = "never"

_BY_NAME = sa.select(subjects).filter_by(name=sa.bindparam("name"))
_LAST_ERASED = sa.select(sa.func.max(erasures.c.time)).filter_by(digest=sa.bindparam("digest"))
_TICK_SECONDS = 0.001


def find(transaction: Transaction, name: str) -> Row | None:
    return transaction.row(_BY_NAME, name=name)


def require(transaction: Transaction, name: str) -> Row:
    row = find(transaction, name)
    if row is None:
        raise NotFound("unknown_subject", f"Nobody is enrolled as {name!r}.")
    return row


def add(transaction: Transaction, name: str, valid_until: str | None) -> None:
    # Later than the erasure of anyone who had the name before, whatever the clock says.
    enrolled = max(time.time(), (last_erased(transaction, name) or 0) + _TICK_SECONDS)
    transaction.insert(
        subjects, name=name, folded=names.folded(name), enrolled=enrolled, valid_until=valid_until
    )
    # Failures are counted against unknown names too, and are not the newcomer's.
    transaction.delete(locks, subject=name)


def set_valid_until(transaction: Transaction, row: Row, day: str | None, actor: str | None) -> None:
    transaction.reseal(subjects, row, valid_until=day)
    events.record(transaction, SET_VALID_UNTIL, actor, row["name"], day or NEVER)


def stored_day(day: date | None) -> str | None:
    if day is not None and not isinstance(day, date):
        raise UsageError("bad_date", f"The last valid day is a date, not {type(day).__name__}.")
    return day.isoformat()[:10] if day else None


def last_day(transaction: Transaction, row: Row) -> date | None:
    """Raises if the row is damaged."""
    if transaction.open(subjects, row) is None:
        raise references.damaged(row["name"])
    return date.fromisoformat(row["valid_until"]) if row["valid_until"] else None


def expired(transaction: Transaction, *conditions: sa.ColumnElement[bool]) -> list[str]:
    """Those whose last valid day has passed. A damaged date is no ground for erasing anyone."""
    day = subjects.c.valid_until
    rows = transaction.scan(subjects, day > LONG_AGO, day < transaction.today().isoformat(), *conditions)
    return [row["name"] for row in rows if transaction.open(subjects, row) is not None]


def erase(transaction: Transaction, name: str, actor: str | None) -> None:
    """Remove a subject on purpose, so that a restore does not bring them back."""
    after = max(require(transaction, name)["enrolled"], (last_erased(transaction, name) or 0) + _TICK_SECONDS)
    transaction.insert(erasures, digest=names.digest(name), time=max(time.time(), after))
    drop(transaction, name)
    events.record(transaction, "remove", actor, name)


def drop(transaction: Transaction, name: str) -> None:
    references.erase(transaction, name)
    transaction.delete(subjects, name=name)
    transaction.delete(locks, subject=name)


def last_erased(transaction: Transaction, name: str) -> float | None:
    erased: float | None = transaction.connection.scalar(_LAST_ERASED, {"digest": names.digest(name)})
    return erased


def was_erased(transaction: Transaction, saved: Row) -> bool:
    """Whether the subject of this row, from an earlier state of the gallery, has been erased since."""
    erased = last_erased(transaction, saved["name"])
    return erased is not None and erased >= saved["enrolled"]
