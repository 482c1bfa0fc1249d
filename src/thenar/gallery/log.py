"""Who did what, and when. It holds no image, template or score."""

import csv
import getpass
import io
import itertools
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, fields
from datetime import UTC, date, datetime

import sqlalchemy as sa

from thenar.gallery import names
from thenar.gallery.schema import log
from thenar.gallery.store import Store, Transaction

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


def record(
    transaction: Transaction,
    action: str,
    actor: str | None,
    subject: str | None = None,
    outcome: str = "done",
    **more: str | None,
) -> None:
    """Part of the same transaction as the deed, so that neither happens without the other."""
    who = names.clean(actor) if actor else _local_user()
    transaction.insert(
        log, time=time.time(), action=action, subject=subject, outcome=outcome, actor=who, **more
    )


def read(
    store: Store, subject: str | None, since: date | None, until: date | None, before: int | None
) -> Iterator[Event]:
    """Events, newest first. Each page is its own short transaction, so a slow reader holds nothing up."""
    query = sa.select(log).order_by(log.c.id.desc()).limit(_PAGE)
    if subject is not None:
        query = query.where(log.c.subject == names.clean(subject))
    if since is not None:
        query = query.where(log.c.time >= _seconds(since, datetime.min))
    if until is not None:
        query = query.where(log.c.time <= _seconds(until, datetime.max))

    def pages(before: int | None) -> Iterator[Event]:
        while True:
            with store.reading() as transaction:
                rows = transaction.rows(query if before is None else query.where(log.c.id < before))
            for row in rows:
                facts = (row[name] for name in ("action", "subject", "trait", "outcome", "actor"))
                yield Event(row["id"], local_time(row["time"]), *facts)
            if len(rows) < _PAGE:
                return
            before = rows[-1]["id"]

    return pages(None if before is None else min(max(before, 0), 2**63 - 1))


def local_time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).astimezone()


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


def _seconds(moment: date, edge: datetime) -> float:
    """A bare day means its first or last instant, in local time."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, edge.time())
    # Near the ends of the calendar, local time cannot be worked out.
    return moment.timestamp() if 1970 < moment.year < 3000 else float((moment.year - 1971) * 10**9)


def _local_user() -> str:
    try:
        return f"user {getpass.getuser()}"
    except (KeyError, OSError):  # Containers often run under a number that has no name.
        return "user"
