"""Read the log: who did what, and when."""

import csv
import io
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from typing import Any, TypedDict
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from thenar.errors import UsageError
from thenar.members import subjects
from thenar.storage import events, names, schema
from thenar.storage.schema import log
from thenar.storage.store import Store
from thenar.storage.transaction import Transaction

_PAGE = 1000
_FEW_NAMES = 500
_COLUMNS = ("id", "time", "action", "subject", "trait", "outcome", "actor", "door", "detail")
_FIGURES = ("score", "threshold")
# What a spreadsheet would run. A European one splits cells at a semicolon, inside quotes or not.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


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
        conditions, times = _conditions(transaction, wanted), _times(transaction, wanted)
        if wanted.get("since") or wanted.get("until"):
            # Ids bound the walk to those days. Each `+ 0` keeps the database from an index that would be slower.
            span = sa.select(sa.func.min(log.c.id + 0), sa.func.max(log.c.id + 0))
            first, last = transaction.connection.execute(
                span.where(*(test(log.c.time) for test in times))
            ).one()
            conditions += [log.c.id.between(first or 0, last or 0)]
        conditions += [test(log.c.time + 0) for test in times]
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
    times = [test(log.c.time) for test in _times(transaction, wanted)]
    query = sa.select(log.c.outcome, sa.func.count()).where(*_conditions(transaction, wanted), *times)
    found = transaction.connection.execute(query.group_by(log.c.outcome)).all()
    return {str(outcome): number for outcome, number in sorted(found, key=lambda pair: -pair[1])}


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
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value


def _conditions(transaction: Transaction, wanted: Filter) -> list[sa.ColumnElement[bool]]:
    if unknown := wanted.keys() - Filter.__optional_keys__:
        raise UsageError("usage", f"The log has no filter {min(unknown)}.")
    exact = {"subject": wanted.get("subject"), "door": wanted.get("door"), "outcome": wanted.get("outcome")}
    conditions = [log.c[name] == names.clean(value) for name, value in exact.items() if value is not None]
    if (search := wanted.get("search")) and search.strip():
        alike, typed = (
            sa.select(schema.subjects.c.name).where(subjects.matching(search)),
            names.printable(search),
        )
        few = list(transaction.connection.scalars(alike.limit(_FEW_NAMES + 1)))
        # For many names, walking the log finds a page sooner than its index, which the `+` keeps out of use.
        many = (log.c.subject + "").in_(alike) | (log.c.subject == typed)
        conditions.append(many if len(few) > _FEW_NAMES else log.c.subject.in_([*few, typed]))
    return conditions


def _times(transaction: Transaction, wanted: Filter) -> list[Callable[[Any], sa.ColumnElement[bool]]]:
    """Tests of an event's time. Those that are overdue are not shown, even if they are yet to be deleted."""
    since, until = wanted.get("since"), wanted.get("until")
    starts = [events.kept_from(transaction), since and _seconds(since, datetime.min, transaction.zone)]
    tests = [partial(operator.le, start) for start in starts if start is not None]
    return (
        [*tests, partial(operator.ge, _seconds(until, datetime.max, transaction.zone))] if until else [*tests]
    )


def _seconds(moment: date, edge: datetime, zone: ZoneInfo) -> float:
    """A bare day means its first or last instant. Without a zone of its own, a time is in the gallery's."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, edge.time())
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
