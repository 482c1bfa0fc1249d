"""Bring the gallery into line with a roster, all or nothing. Nobody is ever removed."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from thenar.errors import UsageError
from thenar.members import details, subjects
from thenar.members.details import Details
from thenar.storage import events, names, schema
from thenar.storage.store import Store
from thenar.storage.transaction import Row, Transaction
from thenar.upkeep.roster import Roster

_TABLE = schema.subjects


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


def apply(store: Store, roster: Roster, *, dry_run: bool, only_new: bool, actor: str | None) -> Imported:
    """The work is done beside the doors, and again in the writer's turn only if a subject has changed since."""
    with store.reading() as transaction:
        plan = _Plan(transaction, roster, only_new)
    if not dry_run and (plan.report.added or plan.report.updated):
        with store.writing() as transaction:
            if (
                not events.only_decisions_since(transaction, plan.last_event)
                or plan.key is not transaction.keys[0]
            ):
                plan = _Plan(transaction, roster, only_new)
            plan.write(transaction, actor)
    return plan.report


class _Plan:
    def __init__(self, transaction: Transaction, roster: Roster, only_new: bool) -> None:
        self.report = Imported(ignored_columns=roster.ignored_columns)
        self.last_event, self.key = events.last(transaction), transaction.keys[0]
        self._new: list[Row] = []
        self._changed: list[Row] = []
        self._lines: list[dict[str, object]] = []
        held = {row["name"]: row for row in transaction.scan(_TABLE)}
        erased = {row["digest"]: row["time"] for row in transaction.scan(schema.erasures)}
        _refuse_misspellings(held, roster)
        for name, changes in roster.subjects.items():
            if name not in held:
                self._add(transaction, name, details.stored(changes), erased.get(names.digest(name)))
            else:
                self._update(transaction, held[name], {} if only_new else details.stored(changes))

    def write(self, transaction: Transaction, actor: str | None) -> None:
        run = transaction.connection.execute
        if self._new:
            run(_TABLE.insert(), self._new)
            run(schema.locks.delete().filter_by(subject=sa.bindparam("name")), self._new)
        if self._changed:
            run(_TABLE.update().filter_by(name=sa.bindparam("who")), self._changed)
        events.record_all(transaction, actor, self._lines)

    def _add(self, transaction: Transaction, name: str, wanted: dict[str, Any], erased: float | None) -> None:
        row = subjects.new_row(name, None, erased)
        self._new.append(self._sealed(transaction, row, Details(handless=True), wanted)[0])
        self._lines.append({"action": "add", "subject": name, "outcome": "done", "detail": None})
        self.report.added.append(name)

    def _update(self, transaction: Transaction, row: Row, wanted: dict[str, Any]) -> None:
        sealed, changes = self._sealed(transaction, row, subjects.details(transaction, row), wanted)
        if changes:
            self._changed.append(
                {"who": row["name"], "valid_until": sealed["valid_until"], "sealed": sealed["sealed"]}
            )
            self._lines += subjects.logged(row["name"], changes)
        (self.report.updated if changes else self.report.unchanged).append(row["name"])

    def _sealed(
        self, transaction: Transaction, row: Row, before: Details, wanted: dict[str, Any]
    ) -> tuple[Row, dict[str, Any]]:
        """The row as it will be, and the values that differ."""
        old = vars(before) | {"valid_until": row["valid_until"]}
        changes = {name: value for name, value in wanted.items() if value != old[name]}
        self.report.changes.extend(Change(row["name"], name, old[name], new) for name, new in changes.items())
        day, after = subjects.changed(row, before, changes)
        return transaction.seal(_TABLE, {**row, "valid_until": day}, after.to_bytes()), changes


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
