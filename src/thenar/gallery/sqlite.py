"""A gallery in one file."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from thenar.errors import GalleryError
from thenar.gallery.database import ENGINE_OPTIONS, PATIENCE, Database
from thenar.gallery.schema import SQLITE_PAGE_BYTES

_PAUSE = 0.2
"""Seconds between tries."""


class Sqlite(Database):
    _begin_reading = ("BEGIN",)
    _begin_writing = ("BEGIN IMMEDIATE",)

    def __init__(self, path: Path, create: bool) -> None:
        self._path = path.absolute()
        engine = sa.create_engine("sqlite://", creator=self._open, poolclass=sa.QueuePool, **ENGINE_OPTIONS)
        super().__init__(str(path), os.path.realpath(path), engine)
        if create:
            try:
                path.touch(0o600, exist_ok=False)
            except FileExistsError:
                pass
            except OSError as error:
                raise GalleryError(
                    "unwritable", f"Cannot make the gallery {path}: {error.strerror}."
                ) from error
        if not path.is_file():
            raise self.missing()
        self._held = self._files()
        self._reopening = threading.Lock()

    def prepare(self) -> None:
        with self.reading() as connection:
            tables = sa.inspect(connection).get_table_names()
        if tables and "gallery" not in tables:
            raise self._foreign()
        # With a write-ahead log, a long read such as a backup holds up no door.
        settings = f"PRAGMA page_size = {SQLITE_PAGE_BYTES}", "PRAGMA journal_mode = WAL"
        for _ in self._patiently():
            with contextlib.suppress(_Locked), self._connected(*settings):
                return

    def wipe_journal(self) -> None:
        for _ in self._patiently(
            "The change is made, but a long reader keeps the old rows in the gallery's journal. "
            "They go with the next removal, or when every process has closed the gallery."
        ):
            # A checkpoint shuts writers out while it waits for readers, so it waits only briefly.
            with self._turn, self._connected(f"PRAGMA busy_timeout = {_PAUSE * 1000:.0f}") as connection:
                try:
                    if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                        return
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {PATIENCE * 1000}")

    @contextlib.contextmanager
    def _connected(self, *statements: str) -> Iterator[sa.Connection]:
        self._follow_replacement()
        with super()._connected(*statements) as connection:
            yield connection
            if (files := self._files()).database == self._held.database:
                self._held = files

    def _follow_replacement(self) -> None:
        """Open connections would go on reading and writing a file that has lost its name."""
        with self._reopening:
            files = self._files()
            if files.database == self._held.database:
                return
            if files.database is None:
                raise self.missing()
            if files.journal is not None and files.journal == self._held.journal:
                raise GalleryError(
                    "unavailable",
                    f"The file {self.location} was replaced while in use, and the old one's journal would "
                    "damage it. Stop Thenar, delete the -wal and -shm files, and put the file in place again.",
                )
            self._engine.dispose()
            self._held = files

    def _files(self) -> "_Files":
        return _Files(_inode(self.place), _inode(f"{self.place}-wal"))

    def _patiently(self, message: str | None = None) -> Iterator[None]:
        """Turns for the statements that SQLite does not always wait for by itself."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            yield
            time.sleep(_PAUSE)
        raise GalleryError("unavailable", message) if message else self.busy()

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw", timeout=PATIENCE, uri=True, check_same_thread=False
        )
        # One row of broken text must not fail a query over all of them.
        connection.text_factory = lambda text: text.decode(errors="replace")
        try:
            for setting in ("secure_delete = ON", "synchronous = FULL", "temp_store = MEMORY"):
                connection.execute(f"PRAGMA {setting}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _foreign(self) -> GalleryError:
        return GalleryError("not_a_gallery", f"{self.location} is not a Thenar gallery.")

    def _explained(self, error: BaseException | None) -> GalleryError:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_BUSY:
                return _Locked(*self.busy().args)
            case sqlite3.SQLITE_NOTADB:
                return self._foreign()
            case sqlite3.SQLITE_CORRUPT:
                return GalleryError("damaged", f"The gallery {self.location} is damaged. Restore a backup.")
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN:
                return GalleryError(
                    "unwritable", f"The gallery {self.location} and its folder must be writable: {error}."
                )
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return GalleryError(
                    "unavailable", f"The disk of the gallery {self.location} is full or failing: {error}."
                )
        return GalleryError("unavailable", f"Cannot use the gallery {self.location}: {error}.")


class _Files(NamedTuple):
    database: int | None
    journal: int | None


def _inode(path: str) -> int | None:
    try:
        return Path(path).stat().st_ino
    except OSError:
        return None


class _Locked(GalleryError):
    """Another connection holds the lock."""
