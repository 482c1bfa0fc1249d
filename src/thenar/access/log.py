"""Read the log: who did what, and when."""

import csv
import io
import itertools
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, TypedDict
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from thenar.errors import UsageError
from thenar.members import subjects
from thenar.storage import events, names, schema
from thenar.storage.schema import log
from thenar.storage.store import Store
from thenar.storage.transaction import Transaction
from thenar.text import without_formulas

_PAGE = 1000
_FEW_NAMES = 500
_COLUMNS = ("id", "time", "action", "subject", "trait", "outcome", "actor", "door", "detail")
_FIGURES = ("score", "threshold")


@dataclass(frozen=True)
class Event:
    """`outcome` is `done`, `accepted`, `unusable`, `slowed`, the reason for a rejection, or a fault's code."""

    id: int
    time: datetime
    action: str
    subject: str | None
    trait: str | None
    outcome: str
    actor: str
    door: str | None = None
    detail: str | None = None
    score: float | None = None
    threshold: float | None = None


class Filter(TypedDict, total=False):
    """Which events to read. None chooses any."""

    subject: str | None
    search: str | None
    """Any part of a subject's name, or the whole of a name that is only in the log."""
    door: str | None
    outcome: str | None
    since: date | None
    until: date | None
    """As `since`, an inclusive day or time."""


def read(store: Store, wanted: Filter, before: int | None, limit: int | None) -> Iterator[Event]:
    """Events, newest first. Each page is its own short transaction, so a slow reader holds nothing up."""
    size = _PAGE if limit is None else max(1, min(limit, _PAGE))
    with store.reading() as transaction:
        conditions = _conditions(transaction, wanted)
    query = sa.select(log).where(*conditions).order_by(log.c.id.desc()).limit(size)

    def pages(before: int | None) -> Iterator[Event]:
        while True:
            with store.reading() as transaction:
                rows = transaction.rows(query if before is None else query.where(log.c.id < before))
            for row in rows:
                facts = {name: row[name] for name in _COLUMNS}
                facts["time"] = transaction.local(row["time"])
                figures = {name: row[name] for name in _FIGURES if row["threshold"]}
                yield Event(**facts, **figures)
            if len(rows) < size:
                return
            before = rows[-1]["id"]

    return itertools.islice(pages(None if before is None else min(max(before, 0), 2**63 - 1)), limit)


def counts(transaction: Transaction, wanted: Filter) -> dict[str, int]:
    """How many of these events had each outcome, the most common first."""
    conditions = _conditions(transaction, wanted)
    outcome = _unindexed(log.c.outcome) if conditions else log.c.outcome
    found = transaction.connection.execute(
        sa.select(outcome, sa.func.count()).where(*conditions).group_by(outcome)
    )
    return {str(name): number for name, number in sorted(found.all(), key=lambda pair: -pair[1])}


def csv_lines(events: Iterable[Event]) -> Iterator[str]:
    """CSV text that a spreadsheet reads as UTF-8, and in which it finds times but no formula."""
    yield "\ufeff"
    for cells in itertools.chain([_COLUMNS], map(operator.attrgetter(*_COLUMNS), events)):
        line = io.StringIO()
        csv.writer(line).writerow(map(_cell, cells))
        yield line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"  # With a T or an offset, a spreadsheet would take it for text.
    return without_formulas(value) if isinstance(value, str) else value


def _conditions(transaction: Transaction, wanted: Filter) -> list[sa.ColumnElement[bool]]:
    if unknown := wanted.keys() - Filter.__optional_keys__:
        raise UsageError("usage", f"The log has no filter {min(unknown)}.")
    named, few = _by_name(transaction, wanted)
    others = [
        (_unindexed(log.c[name]) if few else log.c[name]) == names.clean(value)
        for name, value in {"door": wanted.get("door"), "outcome": wanted.get("outcome")}.items()
        if value is not None
    ]
    return [*named, *others, *_by_time(transaction, wanted.get("since"), wanted.get("until"))]


def _by_name(transaction: Transaction, wanted: Filter) -> tuple[list[sa.ColumnElement[bool]], bool]:
    """Also says whether the names are few, so that their index is the quickest way to the events."""
    subject, search = wanted.get("subject"), wanted.get("search")
    exact = [] if subject is None else [log.c.subject == names.clean(subject)]
    if not (search and search.strip()):
        return exact, bool(exact)
    alike, typed = sa.select(schema.subjects.c.name).where(subjects.matching(search)), names.printable(search)
    found = list(transaction.connection.scalars(alike.limit(_FEW_NAMES + 1)))
    if len(found) <= _FEW_NAMES:
        return [*exact, log.c.subject.in_([*found, typed])], True
    return [*exact, _unindexed(log.c.subject).in_(alike) | (_unindexed(log.c.subject) == typed)], bool(exact)


def _by_time(
    transaction: Transaction, since: date | None, until: date | None
) -> list[sa.ColumnElement[bool]]:
    """Events that are overdue are left out, even if they are yet to be deleted."""
    if not (since or until):
        start = events.kept_from(transaction)
        return [] if start is None else [_unindexed(log.c.time) >= start]
    start = max(
        events.kept_from(transaction) or 0, _seconds(since, datetime.min, transaction.zone) if since else 0
    )
    end = _seconds(until or date.max, datetime.max, transaction.zone)
    # Events are read by id, so the ids of these days bound the walk.
    span = sa.select(sa.func.min(_unindexed(log.c.id)), sa.func.max(_unindexed(log.c.id)))
    first, last = transaction.connection.execute(span.where(log.c.time.between(start, end))).one()
    return [log.c.id.between(first or 0, last or 0), _unindexed(log.c.time).between(start, end)]


def _unindexed(column: sa.Column[Any]) -> sa.ColumnElement[Any]:
    """The same value, for which a database cannot choose an index that would be the slower one."""
    return column.concat(sa.literal_column("''")) if isinstance(column.type, sa.Text) else column + 0


def _seconds(moment: date, edge: datetime, zone: ZoneInfo) -> float:
    """A bare day means its first or last instant. Without a zone of its own, a time is in the gallery's."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, edge.time())
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
