"""The side of a gallery that handles no image, and so loads no image library."""

import itertools
import os
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Self, TypeAlias

from thenar.errors import UsageError
from thenar.gallery import archive, backup, lockout, log, names, recipes, subjects, upkeep
from thenar.gallery.api_keys import ApiKeys
from thenar.gallery.log import Event
from thenar.gallery.store import Store
from thenar.gallery.subjects import Subject

PathLike: TypeAlias = str | os.PathLike[str]


class Records:
    """A gallery's subjects, log, keys and backups. `Gallery` adds enrolment and decisions."""

    def __init__(
        self, location: PathLike | None = None, *, key_file: PathLike | None = None, create: bool = True
    ) -> None:
        location = os.environ.get("THENAR_GALLERY") or None if location is None else location
        self._store = Store(location, key_file, create)
        self.location = self._store.database.location
        self.keys = ApiKeys(self._store)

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
            return subjects.page(transaction, search, limit, offset)

    def subject(self, name: str) -> Subject:
        with self._store.reading() as transaction:
            return subjects.one(transaction, names.clean(name))

    def count(self, search: str | None = None) -> int:
        with self._store.reading() as transaction:
            return subjects.count(transaction, search)

    def remove(self, name: str, *, actor: str | None = None) -> None:
        """Erase a subject's samples and templates. The log keeps the name."""
        with self._store.writing() as transaction:
            subjects.remove(transaction, subjects.require(transaction, names.clean(name))["name"], actor)
        self._store.database.wipe_journal()

    def remove_expired(self, *, actor: str | None = None) -> list[str]:
        """Erase everyone whose last valid day has passed, and return their names."""
        with self._store.writing() as transaction:
            expired = subjects.all_expired(transaction)
            for name in expired:
                subjects.remove(transaction, name, actor)
        self._store.database.wipe_journal()
        return expired

    def set_valid_until(self, name: str, day: date | None, *, actor: str | None = None) -> None:
        """Set the last day on which a subject is accepted. None means no end."""
        with self._store.writing() as transaction:
            subject = subjects.require(transaction, names.clean(name))
            subjects.set_valid_until(transaction, subject, subjects.stored_day(day), actor)

    def unlock(self, name: str, *, actor: str | None = None) -> None:
        """End a lock, and forget the failures that led to it."""
        with self._store.writing() as transaction:
            name = subjects.require(transaction, names.clean(name))["name"]
            lockout.Failures(transaction, lockout.SUBJECT, name).clear()
            log.record(transaction, "unlock", actor, name)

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
        with self._store.reading() as transaction:
            return recipes.traits(transaction)

    def backup(self, file: PathLike, passphrase: str) -> None:
        """Write everything to one file, which needs only the passphrase to restore anywhere."""
        with self._store.reading() as transaction:
            archive.write(Path(file), passphrase, backup.records(transaction, Path(file).exists()))

    def rekey(self) -> Path | None:
        """Encrypt everything under a new key. Returns the file to which the old key was retired.

        Earlier copies of the database open until that file is deleted. None if the key had to stay.
        """
        return upkeep.rekey(self._store)

    def ping(self) -> None:
        """Raises `GalleryError` unless the database answers and the key fits."""
        with self._store.reading():
            pass
