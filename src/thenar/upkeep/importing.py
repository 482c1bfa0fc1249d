"""Bring the gallery into line with a roster. Nobody is ever removed, and an old list brings back nobody who was.

The whole roster is checked before anything is written. A roster says how things should be, so one that was
interrupted between two steps is finished by importing it again.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from thenar.errors import UsageError
from thenar.members import details, subjects
from thenar.members.details import Details
from thenar.members.erasures import Erasures
from thenar.storage import events, names, schema
from thenar.storage.store import Store, logger
from thenar.storage.transaction import Row, Transaction, pages
from thenar.upkeep.roster import Roster

SUBJECTS_PER_STEP = 10_000
"""So many are changed all or nothing. Ten times as many would hold the doors past their deadline."""
_TABLE = schema.subjects
_SPREADSHEET_DIGITS = 15


@dataclass(frozen=True)
class Change:
    """Days are written as 2030-12-31."""

    subject: str
    field: str
    old: tuple[str, ...] | str | bool | None
    new: tuple[str, ...] | str | bool | None


@dataclass(frozen=True)
class Imported:
    """Subjects, by what a roster does to them."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)
    kept_erased: list[str] = field(default_factory=list)
    """Names that were erased from the gallery, and so are not added."""


class _Plan(NamedTuple):
    """What the roster does to one subject, and the state of the gallery for which that holds."""

    name: str
    before: Row | None
    erased: float | None
    key: str
    after: Row
    changes: list[Change]
    kept_erased: bool = False

    @property
    def is_needed(self) -> bool:
        return not self.kept_erased and (self.before is None or bool(self.changes))


def apply(
    store: Store, roster: Roster, *, dry_run: bool, only_new: bool, add_erased: bool, actor: str | None
) -> Imported:
    """The work is done beside the doors. Only a subject who has changed since is planned again in the writer's turn."""

    def planned(transaction: Transaction, name: str, row: Row | None, erased: float | None) -> _Plan:
        if row is None and erased is not None and not add_erased:
            return _plan(transaction, name, row, erased, {})._replace(kept_erased=True)
        wanted = {} if row and only_new else details.stored(roster.subjects[name])
        return _plan(transaction, name, row, erased, wanted)

    with store.reading() as transaction:
        held, erasures = {row["name"]: row for row in transaction.scan(_TABLE)}, Erasures.of(transaction)
        _refuse_misspellings(held, roster)
        plans = {
            name: planned(transaction, name, held.get(name), erasures.last(names.digest(name)))
            for name in roster.subjects
        }
    waiting, done = [] if dry_run else [name for name, plan in plans.items() if plan.is_needed], 0
    try:
        while some := waiting[done : done + SUBJECTS_PER_STEP]:
            with store.step() as transaction:
                held, erasures = _rows(transaction, some), Erasures.of(transaction)
                for name in some:
                    now = held.get(name), erasures.last(names.digest(name))
                    if (*now, transaction.keys[0].id) != (
                        plans[name].before,
                        plans[name].erased,
                        plans[name].key,
                    ):
                        plans[name] = planned(transaction, name, *now)
                _write(transaction, [plans[name] for name in some if plans[name].is_needed], actor)
            done += len(some)
    finally:
        if 0 < done < len(waiting):
            logger.warning("The import stopped after %d of %d subjects. Run it again.", done, len(waiting))
        if done:
            store.database.settle()
    return _report(plans.values(), roster)


def _rows(transaction: Transaction, wanted: list[str]) -> dict[str, Row]:
    query = _TABLE.select().where(_TABLE.c.name.in_(sa.bindparam("some", expanding=True)))
    return {row["name"]: row for some in pages(wanted) for row in transaction.rows(query, some=some)}


def _plan(
    transaction: Transaction, name: str, held: Row | None, erased: float | None, wanted: dict[str, Any]
) -> _Plan:
    row = held or subjects.new_row(name, None, erased)
    before = subjects.details(transaction, held) if held else Details(handless=True)
    old: dict[str, Any] = vars(before) | {"valid_until": row["valid_until"]}
    differing = {field: value for field, value in wanted.items() if value != old[field]}
    if before.card and differing.get("card") in _as_numbers(before.card):
        raise UsageError(
            "bad_roster",
            f"The card of {name!r} is {before.card}, and a spreadsheet seems to have made it {differing['card']}. "
            "Format that column as text or, if the number is right, change it with `thenar set`.",
        )
    if differing or not held:
        day, after = subjects.changed(row, before, differing)
        row = transaction.seal(_TABLE, {**row, "valid_until": day}, after.to_bytes())
    changes = [Change(name, field, old[field], new) for field, new in differing.items()]
    return _Plan(name, held, erased, transaction.keys[0].id, row, changes)


def _write(transaction: Transaction, plans: list[_Plan], actor: str | None) -> None:
    run = transaction.connection.execute
    if new := [plan.after for plan in plans if plan.before is None]:
        run(_TABLE.insert(), new)
        run(schema.locks.delete().filter_by(subject=sa.bindparam("name")), new)
    if changed := [plan.after for plan in plans if plan.before is not None]:
        values = [
            {"who": row["name"], "valid_until": row["valid_until"], "sealed": row["sealed"]}
            for row in changed
        ]
        run(_TABLE.update().filter_by(name=sa.bindparam("who")), values)
    events.record_all(transaction, actor, (line for plan in plans for line in _logged(plan)))


def _logged(plan: _Plan) -> Iterable[dict[str, object]]:
    if plan.before is None:
        return [{"action": "add", "subject": plan.name, "outcome": "done", "detail": None}]
    return subjects.logged(plan.name, {change.field: change.new for change in plan.changes})


def _report(plans: Iterable[_Plan], roster: Roster) -> Imported:
    report = Imported(ignored_columns=roster.ignored_columns)
    for plan in plans:
        kind = report.added if plan.before is None else report.updated if plan.changes else report.unchanged
        (report.kept_erased if plan.kept_erased else kind).append(plan.name)
        report.changes.extend(plan.changes)
    return report


def _refuse_misspellings(held: dict[str, Row], roster: Roster) -> None:
    """A second record would take the new rights, and the one with the hand would keep the old."""
    unlisted = defaultdict(list)
    for name in held.keys() - roster.subjects.keys():
        unlisted[_loosely(str(name))].append(name)
    for name in roster.subjects:
        if name not in held and (alike := unlisted.get(_loosely(name))):
            raise UsageError(
                "bad_roster",
                f"The roster has {name!r}, and the gallery has {min(alike)!r}. "
                "Spell them the same or, if they are two people, list both.",
            )


def _loosely(name: str) -> str:
    """Spreadsheets drop the zeros in front of a number."""
    return "".join(names.folded(name).split()).lstrip("0")


def _as_numbers(card: str) -> tuple[str, ...]:
    """What a spreadsheet makes of digits that it takes for a number."""
    digits = card.lstrip("0")
    return (digits, digits[:_SPREADSHEET_DIGITS].ljust(len(digits), "0")) if card.isdecimal() else ()
