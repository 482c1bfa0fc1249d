"""Read the log: who did what, and when."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, fields
from datetime import date, datetime
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from thenar.storage import names
from thenar.storage.schema import log
from thenar.storage.store import Store

_PAGE = 1000
# What a spreadsheet would run. A European one splits cells at a semicolon, inside quotes or not.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


@dataclass(frozen=True)
class Event:
    """`outcome` is `done`, `accepted`, the reason for a rejection, or the code of a fault in the record."""

    id: int
    time: datetime
    action: str
    subject: str | None
    trait: str | None
    outcome: str
    actor: str


def read(
    store: Store, subject: str | None, since: date | None, until: date | None, before: int | None
) -> Iterator[Event]:
    """Events, newest first. Each page is its own short transaction, so a slow reader holds nothing up."""
    with store.reading() as transaction:
        zone = transaction.zone
    query = sa.select(log).order_by(log.c.id.desc()).limit(_PAGE)
    if subject is not None:
        query = query.where(log.c.subject == names.clean(subject))
    if since is not None:
        query = query.where(log.c.time >= _seconds(since, datetime.min, zone))
    if until is not None:
        query = query.where(log.c.time <= _seconds(until, datetime.max, zone))

    def pages(before: int | None) -> Iterator[Event]:
        while True:
            with store.reading() as transaction:
                rows = transaction.rows(query if before is None else query.where(log.c.id < before))
            for row in rows:
                facts = (row[name] for name in ("action", "subject", "trait", "outcome", "actor"))
                yield Event(row["id"], transaction.local(row["time"]), *facts)
            if len(rows) < _PAGE:
                return
            before = rows[-1]["id"]

    return pages(None if before is None else min(max(before, 0), 2**63 - 1))


def csv_lines(events: Iterable[Event]) -> Iterator[str]:
    """CSV text that a spreadsheet reads as UTF-8, and in which it finds no formula."""
    yield "\ufeff"
    for cells in itertools.chain([[field.name for field in fields(Event)]], map(astuple, events)):
        line = io.StringIO()
        csv.writer(line).writerow(map(_cell, cells))
        yield line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value


def _seconds(moment: date, edge: datetime, zone: ZoneInfo) -> float:
    """A bare day means its first or last instant. Without a zone of its own, a time is in the gallery's."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, edge.time())
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
