"""SQLite and PostgreSQL behind one promise: a reader sees one moment, and writers take turns."""

import contextlib
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import sqlalchemy as sa

from thenar.errors import GalleryError, Unavailable

PATIENCE_SECONDS = 30.0
"""How long a writer usually waits for its turn."""
_POOL = {"pool_size": 8, "max_overflow": 24, "pool_timeout": PATIENCE_SECONDS}
# The driver begins nothing by itself, so that Thenar can say which kind of transaction it is.
ENGINE_OPTIONS = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True, **_POOL}


class Busy(Unavailable):
    """Another writer holds the gallery."""


class Database(ABC):
    """Hands out transactions, and turns the driver's errors into Thenar's."""

    _BEGIN_READING: ClassVar[str]

    def __init__(self, location: str, place: str, engine: sa.Engine) -> None:
        self.location = location
        """Safe to show: it holds no password."""
        self.place = place
        """Differs between two copies of a gallery, and is the same from any working folder."""
        self._engine = engine
        # Threads queue here, which is faster and fairer than SQLite's polling.
        self._turn = threading.Lock()

    @contextlib.contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._connected(self._BEGIN_READING) as connection:
            yield connection

    @contextlib.contextmanager
    def writing(self, patience: float = PATIENCE_SECONDS) -> Iterator[sa.Connection]:
        too_late = time.monotonic() + patience
        if not self._turn.acquire(timeout=max(0, patience)):
            raise self.busy()
        try:
            with self._connected() as connection:
                self._begin_writing(connection, too_late)
                yield connection
                connection.commit()
        finally:
            self._turn.release()

    def close(self) -> None:
        self._engine.dispose()

    def busy(self) -> Busy:
        return Busy(f"The gallery {self.location} is busy. Try again.")

    def missing(self) -> GalleryError:
        return GalleryError(
            "no_gallery",
            f"There is no gallery at {self.location}. Check the name. "
            "`thenar enroll`, `import` and `serve` make a new one.",
        )

    def exists(self) -> bool:
        """Whether there is anything to connect to. A server says so itself."""
        return True

    def make(self) -> None:
        raise self.missing()

    @abstractmethod
    def prepare(self) -> None:
        """Ready a database that has no gallery to take one."""

    @abstractmethod
    def settle(self, *, wipe: bool = False) -> None:
        """Put what is committed where a copy of the database finds it. It never fails a change that is made.

        With `wipe`, also leave no trace of rows that were deleted or replaced, as far as a client can.
        """

    @abstractmethod
    def tidy(self) -> None:
        """After a write that need not be settled: keep the journal short, without waiting for anyone."""

    @abstractmethod
    def _begin_writing(self, connection: sa.Connection, too_late: float) -> None:
        """Wait for other processes' writers until `time.monotonic` reads `too_late`."""

    @abstractmethod
    def _explained(self, error: BaseException | None) -> GalleryError: ...

    @contextlib.contextmanager
    def _connected(self, *statements: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                for statement in statements:
                    connection.exec_driver_sql(statement)
                yield connection
        except sa.exc.TimeoutError:
            raise self.busy() from None
        except sa.exc.DBAPIError as error:
            raise self._explained(error.orig) from None
