"""The subjects: who is enrolled, until when, and how they leave."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import sqlalchemy as sa

from thenar.errors import NotFound, ThenarError, UsageError
from thenar.members import erasures, references
from thenar.members.details import FIRST_YEAR, Details
from thenar.members.erasures import Erasures
from thenar.storage import events, names
from thenar.storage.schema import locks, subjects
from thenar.storage.transaction import Row, Transaction

SET_VALID_UNTIL = "set-valid-until"
NEVER = "never"

_BY_NAME = sa.select(subjects).filter_by(name=sa.bindparam("name"))
_TICK_SECONDS = 0.001


def find(transaction: Transaction, name: str) -> Row | None:
    return transaction.row(_BY_NAME, name=name)


def require(transaction: Transaction, name: str) -> Row:
    row = find(transaction, name)
    if row is None:
        raise NotFound("unknown_subject", f"Nobody is enrolled as {name!r}.")
    return row


def add(transaction: Transaction, name: str, valid_until: str | None) -> None:
    transaction.insert(subjects, **new_row(name, valid_until, last_erased(transaction, name)))
    # Failures are counted against unknown names too, and are not the newcomer's.
    transaction.delete(locks, subject=name)


def new_row(
    name: str, valid_until: str | None, erased: float | None, since: float | None = None
) -> dict[str, object]:
    # Later than the erasure of anyone who had the name before, whatever the clock says.
    enrolled = max(since or time.time(), (erased or 0) + _TICK_SECONDS)
    return {"name": name, "folded": names.folded(name), "enrolled": enrolled, "valid_until": valid_until}


def details(transaction: Transaction, row: Row) -> Details:
    """Raises if the row is damaged."""
    content = transaction.open(subjects, row)
    if content is None:
        raise references.damaged(row["name"])
    return Details.from_bytes(content)


def known(transaction: Transaction, row: Row) -> Details:
    """As `details`, but a damaged row has none."""
    return Details.from_bytes(transaction.open(subjects, row) or b"")


def is_handless(transaction: Transaction, name: str) -> bool:
    """Whether this subject is known to be waiting for a first sample."""
    row = find(transaction, name)
    return row is not None and known(transaction, row).handless


def digest(row: Row) -> str:
    """Recognises one person under one name, whoever has that name before or after them."""
    return names.digest(f"{row['name']}\n{row['enrolled']!r}")


def without_samples(transaction: Transaction, name: str) -> ThenarError:
    if is_handless(transaction, name):
        return UsageError("not_enrolled", f"{name!r} has no image yet. Enrol one first.")
    return references.damaged(name)


def note(transaction: Transaction, name: str, **facts: Any) -> None:
    """Change details that are not rights."""
    row = require(transaction, name)
    transaction.reseal(subjects, row, replace(details(transaction, row), **facts).to_bytes())


def update(transaction: Transaction, row: Row, changes: Mapping[str, Any], actor: str | None) -> None:
    """Apply `details.stored` changes. A damaged row takes only a last valid day, and starts afresh with it."""
    content = transaction.open(subjects, row)
    if content is None and "valid_until" not in changes:
        raise references.damaged(row["name"])
    day, after = changed(row, Details.from_bytes(content or b""), changes)
    transaction.reseal(subjects, row, after.to_bytes(), valid_until=day)
    events.record_all(transaction, actor, logged(row["name"], changes))


def changed(row: Row, before: Details, changes: Mapping[str, Any]) -> tuple[str | None, Details]:
    """The last valid day and the details that these changes lead to."""
    others = dict(changes)
    day = others.pop("valid_until", row["valid_until"])
    after = replace(before, **others, changed=time.time()) if others else before
    if after.consent != before.consent:
        after = replace(after, consented=time.time() if after.consent else 0)
    # A last day alone may come first: that is how a membership is called off before it begins.
    if changes.get("valid_from") and day and day < changes["valid_from"]:
        raise UsageError("bad_date", f"The first valid day of {row['name']!r} is after the last, {day}.")
    return day, after


def logged(name: str, changes: Mapping[str, Any]) -> Iterator[dict[str, object]]:
    """The log's lines for these changes. They name fields and not values, which would outlast an erasure."""
    line = {"subject": name, "outcome": "done", "detail": None}
    if "valid_until" in changes:
        yield line | {"action": SET_VALID_UNTIL, "outcome": changes["valid_until"] or NEVER}
    if "suspended" in changes:
        yield line | {"action": "suspend" if changes["suspended"] else "resume"}
    if others := changes.keys() - {"valid_until", "suspended"}:
        yield line | {"action": "update", "detail": ", ".join(sorted(others))}


def last_day(transaction: Transaction, row: Row) -> date | None:
    """Raises if the row is damaged."""
    details(transaction, row)
    return date.fromisoformat(row["valid_until"]) if row["valid_until"] else None


def expired(transaction: Transaction, *conditions: sa.ColumnElement[bool]) -> list[str]:
    """Those whose last valid day has passed. A damaged or absurd date is no ground for erasing anyone."""
    day = subjects.c.valid_until
    rows = transaction.scan(
        subjects, day > str(FIRST_YEAR), day < transaction.today().isoformat(), *conditions
    )
    return [row["name"] for row in rows if transaction.open(subjects, row) is not None]


def erase(transaction: Transaction, name: str, actor: str | None) -> None:
    """Remove a subject on purpose: a restore does not bring them back, and the log no longer names them.

    That also goes for someone who is left only in the log, as after a restore that dropped them.
    """
    row = (
        find(transaction, name) if events.knows_as_subject(transaction, name) else require(transaction, name)
    )
    for former in set(known(transaction, row).former_names if row else ()):
        erasures.record(transaction, former, time.time())
    after = max(row["enrolled"] if row else 0, (last_erased(transaction, name) or 0) + _TICK_SECONDS)
    erasures.record(transaction, names.digest(name), max(time.time(), after))
    drop(transaction, name)
    events.rename(transaction, name, None)
    events.record(transaction, "remove", actor)


def drop(transaction: Transaction, name: str) -> None:
    references.erase(transaction, name)
    transaction.delete(subjects, name=name)
    transaction.delete(locks, subject=name)


def last_erased(transaction: Transaction, name: str) -> float | None:
    return erasures.last(transaction, names.digest(name))


def was_erased(erased: Erasures, saved: Row) -> bool:
    """Whether the subject of this row, from an earlier state of the gallery, has been erased since."""
    renamed_first = erased.last(digest(saved)) is not None
    return renamed_first or erased.since(names.digest(saved["name"]), saved["enrolled"])


def matching(search: str | None) -> sa.ColumnElement[bool]:
    """Those with this anywhere in their name, whatever its case and accents."""
    if not search or search.isspace():
        return sa.true()
    return subjects.c.folded.contains(names.folded(names.printable(search)), autoescape=True)
