"""Subjects as staff see them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa

from thenar.access import locks
from thenar.errors import Damaged, UsageError
from thenar.members import references, subjects
from thenar.members.details import Details, among
from thenar.storage import names, schema
from thenar.storage.schema import log, samples
from thenar.storage.transaction import Transaction

_TABLE = schema.subjects
_LARGEST = 2**63 - 1


@dataclass(frozen=True)
class Subject:
    """`locked_for` is in seconds, at the terminal where it is longest. Days are in the gallery's time zone."""

    name: str
    traits: tuple[str, ...]
    samples: int
    enrolled: datetime
    valid_until: date | None
    expired: bool
    locked_for: int
    groups: tuple[str, ...]
    valid_from: date | None
    card: str | None
    suspended: bool
    enrolled_by: str | None
    consent: str | None
    """How they agreed to it, in the words of whoever recorded that."""
    consented: datetime | None


def count(transaction: Transaction, search: str | None) -> int:
    query = sa.select(sa.func.count()).select_from(_TABLE).where(subjects.matching(search))
    return transaction.connection.execute(query).scalar_one()


def page(
    transaction: Transaction, search: str | None, limit: int | None, offset: int, after: str | None
) -> list[Subject]:
    if offset < 0 or (limit or 0) < 0:
        raise UsageError("bad_page", "The limit and the offset cannot be negative.")
    chosen = sa.select(_TABLE).where(subjects.matching(search)).order_by(_TABLE.c.folded, _TABLE.c.name)
    if after is not None:
        after = names.clean(after)
        chosen = chosen.where(sa.tuple_(_TABLE.c.folded, _TABLE.c.name) > (names.folded(after), after))
    window = sa.literal(_LARGEST if limit is None else min(limit, _LARGEST), sa.BigInteger)
    return _described(
        transaction, chosen.limit(window).offset(sa.literal(min(offset, _LARGEST), sa.BigInteger))
    )


def one(transaction: Transaction, name: str) -> Subject:
    subjects.require(transaction, name)
    (found,) = _described(transaction, sa.select(_TABLE).filter_by(name=name))
    if found.enrolled_by or not found.samples:
        return found
    # Until 0.3.0 only the log said so.
    enrolments = sa.select(log.c.actor).filter_by(subject=name, action="enroll")
    first = transaction.row(enrolments.where(log.c.time >= found.enrolled.timestamp() - 1).order_by(log.c.id))
    return replace(found, enrolled_by=first["actor"] if first else None)


def _described(transaction: Transaction, chosen: sa.Select[Any]) -> list[Subject]:
    """The subjects that a query on their table chooses."""
    among = chosen.with_only_columns(_TABLE.c.name)
    held: dict[str, list[str]] = defaultdict(list)
    their_samples = sa.select(samples.c.subject, samples.c.trait).where(
        samples.c.subject.in_(among), references.OWNED
    )
    for row in transaction.rows(their_samples):
        held[row["subject"]].append(row["trait"])
    locked, today, found = locks.longest(transaction, among), transaction.today(), []
    for row in transaction.rows(chosen):
        try:
            own = subjects.details(transaction, row)
            day = date.fromisoformat(row["valid_until"]) if row["valid_until"] else None
            expired = day is not None and day < today
        except Damaged:
            day, own, expired = None, Details(), True
        name = row["name"]
        found.append(
            Subject(
                name,
                traits=tuple(sorted(set(held[name]))),
                samples=len(held[name]),
                enrolled=transaction.local(row["enrolled"]),
                valid_until=day,
                expired=expired,
                locked_for=locked.get(name, 0),
                groups=own.groups,
                valid_from=date.fromisoformat(own.valid_from) if own.valid_from else None,
                card=own.card,
                suspended=own.suspended,
                enrolled_by=own.enrolled_by,
                consent=own.consent,
                consented=transaction.local(own.consented) if own.consent else None,
            )
        )
    return found


def without_subjects(transaction: Transaction, groups: Iterable[str]) -> list[str]:
    """Those of these groups that nobody is in. Groups are encrypted, so it reads subjects until each is found."""
    empty = set(groups)
    for row in transaction.scan(_TABLE):
        empty.difference_update(among(empty, subjects.known(transaction, row).groups))
        if not empty:
            break
    return sorted(empty)
