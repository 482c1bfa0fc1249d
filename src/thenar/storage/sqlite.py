"""A gallery in one file.

A commit goes to the write-ahead log beside the file, and a checkpoint copies it into the file itself. Up to
SQLite 3.51.2, a checkpoint can corrupt the file if another connection starts the log afresh at that moment.
So SQLite never checkpoints by itself here, and ours run only while we hold the lock that every writer needs.
"""

import contextlib
import logging
import operator
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from thenar.errors import Damaged, GalleryError, Unavailable
from thenar.storage.database import ENGINE_OPTIONS, PATIENCE_SECONDS, Busy, Database
from thenar.storage.schema import SQLITE_PAGE_BYTES

SETTLE_SECONDS = 5.0
"""How long a change waits for older readers, before it is left to be settled behind the caller's back."""
_POLL_SECONDS = 0.004
_RETRY_SECONDS = 0.05
_JOURNAL_BYTES = 2**20
"""A longer write-ahead log is due for a checkpoint."""
_SETTINGS = (
    "secure_delete = ON",
    "synchronous = FULL",
    "fullfsync = ON",
    "temp_store = MEMORY",
    "wal_autocheckpoint = 0",
    f"journal_size_limit = {_JOURNAL_BYTES}",
)

_log = logging.getLogger(__name__)


class Sqlite(Database):
    _BEGIN_READING = "BEGIN"

    def __init__(self, path: Path, own_folder: bool = False) -> None:
        self._path, self._own_folder = path.absolute(), own_folder
        engine = sa.create_engine("sqlite://", creator=self._open, poolclass=sa.QueuePool, **ENGINE_OPTIONS)
        super().__init__(str(path), os.path.realpath(path), engine)
        self._held = self._files()
        self._reopening = threading.Lock()
        self._closing = threading.Event()
        self._settling: threading.Thread | None = None

    def exists(self) -> bool:
        return self._path.is_file()

    def make(self) -> None:
        try:
            if self._own_folder:
                self._path.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                self._path.touch(0o600, exist_ok=False)
        except OSError as error:
            raise GalleryError(
                "unwritable", f"Cannot make the gallery {self.location}: {error.strerror}."
            ) from error
        if not self.exists():
            raise self.missing()
        self._held = self._files()

    def close(self) -> None:
        self._closing.set()
        if self._settling:
            self._settling.join()
        self._closing.clear()
        super().close()

    def prepare(self) -> None:
        with self.reading() as connection:
            tables = sa.inspect(connection).get_table_names()
        if tables and "gallery" not in tables:
            raise self._foreign()
        # With a write-ahead log, readers and the writer never wait for each other.
        settings = f"PRAGMA page_size = {SQLITE_PAGE_BYTES}", "PRAGMA journal_mode = WAL"
        for _ in _tries(time.monotonic() + PATIENCE_SECONDS, _RETRY_SECONDS):
            with contextlib.suppress(Busy), self._connected(*settings):
                return
        raise self.busy()

    def settle(self, *, wipe: bool = False) -> None:
        if any(self._settled(wipe) for _ in _tries(time.monotonic() + SETTLE_SECONDS, _RETRY_SECONDS)):
            return
        _log.warning(
            "The change is made, but a long reader or a full disk keeps it in %s-wal for now. "
            "Until that ends, the file alone is out of date, and erased rows are not wiped.",
            self.location,
        )
        with self._reopening:
            if not (self._settling and self._settling.is_alive()):
                self._settling = threading.Thread(target=self._keep_settling, daemon=True)
                self._settling.start()

    def tidy(self) -> None:
        if self._journal_bytes() > _JOURNAL_BYTES:
            with contextlib.suppress(GalleryError):
                self._checkpoint(patience=0)

    def _keep_settling(self) -> None:
        while not self._closing.wait(10 * _RETRY_SECONDS) and not self._settled(wipe=True):
            pass

    def _settled(self, wipe: bool) -> bool:
        with contextlib.suppress(GalleryError):
            return self._checkpoint(SETTLE_SECONDS) and (not wipe or self._restart_journal())
        return False

    def _checkpoint(self, patience: float) -> bool:
        """Whether the file now holds every commit. It cannot while a reader still needs an older state."""
        with self.writing(patience), self._connected() as other:
            busy, pages, copied = other.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()
        return not busy and pages == copied

    def _restart_journal(self) -> bool:
        """The first commit after a whole checkpoint starts the log afresh, and cuts it to the limit."""
        with self._turn, self._connected("PRAGMA journal_size_limit = 0") as connection:
            try:
                self._begin_writing(connection, time.monotonic() + SETTLE_SECONDS)
                version = connection.exec_driver_sql("PRAGMA user_version").scalar_one()
                connection.exec_driver_sql(f"PRAGMA user_version = {version}")  # Writes one page.
                connection.commit()
            finally:
                connection.exec_driver_sql(f"PRAGMA journal_size_limit = {_JOURNAL_BYTES}")
            page_bytes: int = connection.exec_driver_sql("PRAGMA page_size").scalar_one()
            return self._journal_bytes() < 2 * page_bytes

    def _begin_writing(self, connection: sa.Connection, too_late: float) -> None:
        """SQLite's own waits grow to a tenth of a second, and would miss the gaps that upkeep leaves."""
        driver = connection.connection.driver_connection
        assert driver is not None
        driver.execute("PRAGMA busy_timeout = 0")
        try:
            for _ in _tries(too_late, _POLL_SECONDS):
                try:
                    driver.execute("BEGIN IMMEDIATE")
                except sqlite3.Error as error:
                    if not isinstance(explained := self._explained(error), Busy):
                        raise explained from None
                else:
                    if not connection.in_transaction():
                        connection.begin()  # So that SQLAlchemy ends it, even if nothing else is run.
                    return
            raise self.busy()
        finally:
            driver.execute(f"PRAGMA busy_timeout = {1000 * PATIENCE_SECONDS:.0f}")

    def _journal_bytes(self) -> int:
        try:
            return Path(f"{self.place}-wal").stat().st_size
        except OSError:
            return 0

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
                raise Unavailable(
                    f"The file {self.location} was replaced while in use, and the old one's journal would "
                    "damage it. Stop Thenar, delete the -wal and -shm files, and put the file in place again.",
                )
            self._engine.dispose()
            self._held = files

    def _files(self) -> "_Files":
        return _Files(_inode(self.place), _inode(f"{self.place}-wal"))

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw", timeout=PATIENCE_SECONDS, uri=True, check_same_thread=False
        )
        # One row of broken text must not fail a query over all of them.
        connection.text_factory = operator.methodcaller("decode", "utf-8", "replace")
        try:
            for setting in _SETTINGS:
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
                return self.busy()
            case sqlite3.SQLITE_NOTADB:
                return self._foreign()
            case sqlite3.SQLITE_CORRUPT:
                return Damaged(f"The gallery {self.location} is damaged. Restore a backup.")
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN:
                return GalleryError(
                    "unwritable", f"The gallery {self.location} and its folder must be writable: {error}."
                )
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return Unavailable(f"The disk of the gallery {self.location} is full or failing: {error}.")
        return Unavailable(f"Cannot use the gallery {self.location}: {error}.")


class _Files(NamedTuple):
    database: int | None
    journal: int | None


def _inode(path: str) -> int | None:
    try:
        return Path(path).stat().st_ino
    except OSError:
        return None


def _tries(too_late: float, pause: float) -> Iterator[None]:
    """One turn at once, and more until `time.monotonic` reads `too_late`."""
    yield
    while time.monotonic() < too_late:
        time.sleep(pause)
        yield
