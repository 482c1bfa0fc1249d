"""The side of a gallery that handles no image, and so loads no image library."""

import os
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import Self, TypeAlias, Unpack
from zoneinfo import ZoneInfo

from thenar.access import locks, log
from thenar.access.api_keys import ApiKeys
from thenar.access.cameras import Cameras
from thenar.access.deadlines import DECISION_SECONDS
from thenar.access.doors import Doors
from thenar.access.log import Event, Filter
from thenar.errors import UsageError
from thenar.gallery import listing
from thenar.gallery.listing import Subject
from thenar.inputs.days import Order
from thenar.members import details, self_check, subjects, traits
from thenar.members.self_check import SelfCheck
from thenar.storage import events, names, schema, zones
from thenar.storage.store import Create, Store
from thenar.storage.transaction import Transaction
from thenar.upkeep import backup, importing, rekey, roster
from thenar.upkeep.importing import Imported
from thenar.upkeep.roster import Roster

PathLike: TypeAlias = str | os.PathLike[str]

_MOST_LOG_DAYS = 36_500


class Records:
    """A gallery's subjects, log, keys and backups. `Gallery` adds enrolment and decisions."""

    def __init__(
        self, location: PathLike | None = None, *, key_file: PathLike | None = None, create: Create = True
    ) -> None:
        if location is None:
            location = os.environ.get("THENAR_GALLERY") or None
        self._store = Store(location, key_file, create)
        self.location = self._store.database.location
        self.keys = ApiKeys(self._store)
        self.doors = Doors(self._store)
        self.cameras = Cameras(self._store)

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
        self,
        search: str | None = None,
        *,
        limit: int | None = None,
        offset: int = 0,
        after: str | None = None,
    ) -> list[Subject]:
        """Subjects in order of name. `search` is any part of a name, whatever its case and accents.

        To read on, give the last name as `after`. An `offset` skips someone if another was removed meanwhile.
        """
        with self._store.reading() as transaction:
            return listing.page(transaction, search, limit, offset, after)

    def subject(self, name: str) -> Subject:
        with self._store.reading() as transaction:
            return listing.one(transaction, names.clean(name))

    def count(self, search: str | None = None) -> int:
        with self._store.reading() as transaction:
            return listing.count(transaction, search)

    def empty_groups(self) -> list[str]:
        """The groups that a door asks for and nobody is in, as after a slip in the spelling."""
        asked = [group for door in self.doors.list() for group in door.groups]
        with self._store.reading() as transaction:
            return listing.without_subjects(transaction, asked)

    def remove(self, name: str, *, actor: str | None = None) -> None:
        """Erase a subject's record, samples and templates, and take their name out of the log."""
        with self._store.writing(wipe=True) as transaction:
            subjects.erase(transaction, names.clean(name), actor)

    def expired(self) -> list[str]:
        """Those whom `remove_expired` would erase."""
        with self._store.reading() as transaction:
            return subjects.expired(transaction)

    def remove_expired(self, *, only: Iterable[str] | None = None, actor: str | None = None) -> list[str]:
        """Erase everyone whose last valid day has passed, or `only` these of them, and return their names."""
        erased = []

        def erase(transaction: Transaction, name: str) -> None:
            if subjects.expired(transaction, schema.subjects.c.name == name):  # Unless renewed meanwhile.
                subjects.erase(transaction, name, actor)
                erased.append(name)

        try:
            self._store.in_steps(self.expired() if only is None else details.listed(only), erase)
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

    def import_roster(
        self,
        source: PathLike | bytes | Roster,
        *,
        dates: Order | None = None,
        dry_run: bool = False,
        only_new: bool = False,
        add_erased: bool = False,
        actor: str | None = None,
    ) -> Imported:
        """Add and update subjects from a CSV file. One bad row changes nothing. New ones wait for their first image.

        `dates` is `day-first` or `month-first`, for a file in which no day shows that. A name that was erased
        is left out, unless `add_erased`.
        """
        if not isinstance(source, Roster):
            source = roster.read(source if isinstance(source, bytes) else Path(source), dates)
        return importing.apply(
            self._store, source, dry_run=dry_run, only_new=only_new, add_erased=add_erased, actor=actor
        )

    def unlock(self, name: str, *, actor: str | None = None) -> None:
        """End a subject's locks at every terminal, and forget the failures that led to them."""
        with self._store.writing() as transaction:
            name = subjects.require(transaction, names.clean(name))["name"]
            locks.clear(transaction, name)
            events.record(transaction, "unlock", actor, name)

    def log(
        self, *, before: int | None = None, limit: int | None = None, **wanted: Unpack[Filter]
    ) -> Iterator[Event]:
        """Events by `subject`, `search`, `door`, `outcome`, `since` and `until`, newest first. `before` is an id."""
        if limit is not None and limit < 0:
            raise UsageError("bad_page", "The limit cannot be negative.")
        return log.read(self._store, wanted, before, limit)

    def log_counts(self, **wanted: Unpack[Filter]) -> dict[str, int]:
        """How many of the events that `log` would give had each outcome."""
        with self._store.reading() as transaction:
            return log.counts(transaction, wanted)

    def log_days(self) -> int | None:
        """How long events are kept. None means for good."""
        with self._store.reading() as transaction:
            return events.kept_days(transaction)

    def set_log_days(self, days: int | None, *, actor: str | None = None) -> None:
        """Delete events once they are this old, beginning now."""
        if days is not None and not (type(days) is int and 1 <= days <= _MOST_LOG_DAYS):
            raise UsageError("bad_days", f"The log is kept for from 1 to {_MOST_LOG_DAYS} days, or for good.")
        with self._store.writing() as transaction:
            transaction.connection.execute(schema.gallery.update(), {"log_days": days})
            events.record(transaction, "set-retention", actor, detail=f"{days} days" if days else "for good")
        while self._drop_overdue_for_a_step():
            pass
        self._store.database.settle(wipe=True)

    def _drop_overdue_for_a_step(self) -> bool:
        """Whether there may be more."""
        with self._store.step() as transaction:
            while events.drop_overdue(transaction):
                if transaction.has_lasted_a_step():
                    return True
        return False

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
            events.record(transaction, "set-zone", actor, detail=zone.key)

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
