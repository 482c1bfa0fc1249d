"""The side of a gallery that handles no image, and so loads no image library."""

import itertools
import os
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Self, TypeAlias, Unpack
from zoneinfo import ZoneInfo

from thenar.access import locks, log
from thenar.access.api_keys import ApiKeys
from thenar.access.deadlines import DECISION_SECONDS
from thenar.access.doors import Doors
from thenar.access.log import Event
from thenar.errors import UsageError
from thenar.gallery import listing
from thenar.gallery.listing import Subject
from thenar.members import details, self_check, subjects, traits
from thenar.members.self_check import SelfCheck
from thenar.storage import events, names, schema, zones
from thenar.storage.store import Create, Store
from thenar.storage.transaction import Transaction
from thenar.upkeep import backup, rekey

PathLike: TypeAlias = str | os.PathLike[str]


class Records:
    """A gallery's subjects, log, keys and backups. `Gallery` adds enrolment and decisions."""

    def __init__(
        self, location: PathLike | None = None, *, key_file: PathLike | None = None, create: Create = True
    ) -> None:
        location = os.environ.get("THENAR_GALLERY") or None if location is None else location
        self._store = Store(location, key_file, create)
        self.location = self._store.database.location
        self.keys = ApiKeys(self._store)
        self.doors = Doors(self._store)

    @property
    def key_file(self) -> Path:
        return self._store.key_file.path

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.database.close()

    def subjects(
        self, search: str | None = None, *, limit: int | None = None, offset: int = 0
    ) -> list[Subject]:
        """Subjects in order of name. `search` is any part of a name, in either case."""
        with self._store.reading() as transaction:
            return listing.page(transaction, search, limit, offset)

    def subject(self, name: str) -> Subject:
        with self._store.reading() as transaction:
            return listing.one(transaction, names.clean(name))

    def count(self, search: str | None = None) -> int:
        with self._store.reading() as transaction:
            return listing.count(transaction, search)

    def remove(self, name: str, *, actor: str | None = None) -> None:
        """Erase a subject's samples and templates. The log keeps the name."""
        with self._store.writing(wipe=True) as transaction:
            subjects.erase(transaction, names.clean(name), actor)

    def remove_expired(self, *, actor: str | None = None) -> list[str]:
        """Erase everyone whose last valid day has passed, and return their names."""
        erased = []

        def erase(transaction: Transaction, name: str) -> None:
            if subjects.expired(transaction, schema.subjects.c.name == name):  # Unless renewed meanwhile.
                subjects.erase(transaction, name, actor)
                erased.append(name)

        with self._store.reading() as transaction:
            expired = subjects.expired(transaction)
        try:
            self._store.in_steps(expired, erase)
        finally:
            self._store.database.settle(wipe=True)
        return erased

    def set_valid_until(self, name: str, day: date | None, *, actor: str | None = None) -> None:
        """Set the last day on which a subject is accepted. None means no end."""
        self.update(name, valid_until=day, actor=actor)

    def update(self, name: str, *, actor: str | None = None, **changes: Unpack[details.Changes]) -> None:
        """Set `groups`, `valid_from`, `valid_until`, `card`, `suspended` or `consent`. The rest stays."""
        checked = details.stored(changes)
        with self._store.writing() as transaction:
            subjects.update(transaction, subjects.require(transaction, names.clean(name)), checked, actor)

    def unlock(self, name: str, *, actor: str | None = None) -> None:
        """End a subject's locks at every terminal, and forget the failures that led to them."""
        with self._store.writing() as transaction:
            name = subjects.require(transaction, names.clean(name))["name"]
            locks.clear(transaction, name)
            events.record(transaction, "unlock", actor, name)

    def log(
        self,
        *,
        subject: str | None = None,
        since: date | None = None,
        until: date | None = None,
        before: int | None = None,
        limit: int | None = None,
    ) -> Iterator[Event]:
        """Events, newest first. `since` and `until` are inclusive days or times; `before` is an id."""
        if limit is not None and limit < 0:
            raise UsageError("bad_page", "The limit cannot be negative.")
        return itertools.islice(log.read(self._store, subject, since, until, before), limit)

    def traits(self) -> list[str]:
        """The first has been held longest, and is the one that a decision uses if it names none."""
        with self._store.reading() as transaction:
            return traits.held(transaction)

    def self_check(self, trait: str) -> SelfCheck:
        """How far the gallery has raised this trait's thresholds, having compared its subjects."""
        with self._store.reading() as transaction:
            return self_check.read(transaction, trait)

    def zone(self) -> ZoneInfo:
        """The time zone of the gallery's days."""
        with self._store.reading() as transaction:
            return transaction.zone

    def set_zone(self, name: str, *, actor: str | None = None) -> None:
        """`name` is one such as Europe/Berlin."""
        zone = zones.named(name)
        with self._store.writing() as transaction:
            transaction.connection.execute(schema.gallery.update(), {"zone": zone.key})
            events.record(transaction, "set-zone", actor, outcome=zone.key)

    def backup(self, file: PathLike, passphrase: str) -> None:
        """Write everything to one file, which needs only the passphrase to restore anywhere.

        An older backup there is replaced only if nobody is lost with it.
        """
        backup.save(self._store, Path(file), passphrase)

    def rekey(self) -> Path | None:
        """Encrypt everything under a new key. Returns the file to which the old key was retired.

        Earlier copies of the database open until that file is deleted. None if the key had to stay.
        """
        return rekey.rekey(self._store)

    def ping(self) -> None:
        """Raises `GalleryError` unless the key fits, and a decision could be recorded in time."""
        self._store.try_writing(DECISION_SECONDS)
