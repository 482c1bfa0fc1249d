"""Doors: who may pass each one, when, and what its sensor shows."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypedDict, Unpack

import sqlalchemy as sa

from thenar.access import hours
from thenar.access.hours import Hours
from thenar.comparing import registry
from thenar.errors import Damaged, NameTaken, NotFound, UsageError
from thenar.members import details
from thenar.storage import events, names, revoking
from thenar.storage.schema import api_keys, doors
from thenar.storage.store import Store
from thenar.storage.transaction import Row, Transaction

MAX_SPANS = 50
_BY_NAME = sa.select(doors).filter_by(name=sa.bindparam("name"))


class Settings(TypedDict, total=False):
    groups: Iterable[str]
    hours: Iterable[str]
    trait: str | None


@dataclass(frozen=True)
class Door:
    """Without `groups` it admits every subject, without `hours` at any time, and without `trait` by any."""

    name: str
    groups: tuple[str, ...] = ()
    hours: tuple[str, ...] = ()
    trait: str | None = None

    def admits(self, groups: Iterable[str]) -> bool:
        return not self.groups or bool(details.among(groups, self.groups))

    def is_open(self, moment: datetime) -> bool:
        return not self.hours or any(moment in Hours.parse(span) for span in self.hours)


class Doors:
    """`Gallery.doors`. A change holds from the next decision on, at every server."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, name: str, *, actor: str | None = None, **settings: Unpack[Settings]) -> Door:
        door = _with(Door(names.clean(name)), settings)
        with self._store.writing() as transaction:
            if transaction.row(_BY_NAME, name=door.name):
                raise NameTaken(f"There is already a door called {door.name!r}.")
            transaction.insert(doors, _content(door), name=door.name)
            events.record(transaction, "add-door", actor, door=door.name)
        return door

    def set(self, name: str, *, actor: str | None = None, **settings: Unpack[Settings]) -> Door:
        """Replace the settings that are given, and keep the others."""
        with self._store.writing() as transaction:
            door = _with(require(transaction, name), settings)
            transaction.reseal(doors, {"name": door.name}, _content(door))
            events.record(transaction, "set-door", actor, door=door.name)
        return door

    def remove(self, name: str, *, actor: str | None = None) -> list[str]:
        """Also revokes the door's keys, and returns their ids."""
        with self._store.writing() as transaction:
            name, revoked = _row(transaction, name)["name"], []
            for key in transaction.scan(api_keys, api_keys.c.revoked == 0):
                if transaction.open(api_keys, key) == name.encode():
                    revoking.revoke(transaction, key)
                    revoked.append(key["id"])
            transaction.delete(doors, name=name)
            events.record(transaction, "remove-door", actor, door=name)
        return revoked

    def get(self, name: str) -> Door:
        with self._store.reading() as transaction:
            return require(transaction, name)

    def trait(self, name: str | None, asked: str | None = None) -> str | None:
        """The trait that applies to a request at this door, or at none. A door with a trait takes no other."""
        own = None if name is None else self.get(name).trait
        if own and asked not in (None, own):
            raise UsageError("wrong_trait", f"The door {name!r} takes {own}, not {asked}.")
        return own or asked

    def list(self) -> list[Door]:
        with self._store.reading() as transaction:
            found = [_opened(transaction, row) for row in transaction.scan(doors)]
        return sorted(found, key=lambda door: names.folded(door.name))


def require(transaction: Transaction, name: str) -> Door:
    return _opened(transaction, _row(transaction, name))


def _row(transaction: Transaction, name: str) -> Row:
    row = transaction.row(_BY_NAME, name=names.clean(name))
    if row is None:
        raise NotFound("unknown_door", f"There is no door called {name!r}.")
    return row


def _opened(transaction: Transaction, row: Row) -> Door:
    content = transaction.open(doors, row)
    if content is None:
        raise Damaged(f"The door {row['name']!r} is damaged or was altered. Run `thenar repair`.")
    kept = json.loads(content)
    return Door(row["name"], tuple(kept["groups"]), tuple(kept["hours"]), kept["trait"])


def _content(door: Door) -> bytes:
    return json.dumps({"groups": door.groups, "hours": door.hours, "trait": door.trait}).encode()


def _with(door: Door, settings: Settings) -> Door:
    door = replace(door, **settings)  # type: ignore[arg-type]
    spans = tuple(map(hours.tidy, details.listed(door.hours)))
    for span in spans:
        Hours.parse(span)  # Raises unless it can be read.
    if len(spans) > MAX_SPANS:
        raise UsageError("bad_hours", f"A door has at most {MAX_SPANS} spans of hours.")
    if door.trait is not None:
        registry.check_trait(door.trait)
    return replace(door, groups=details.stored_groups(door.groups), hours=spans)
