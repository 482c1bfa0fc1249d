"""SQLite and PostgreSQL behind one promise: a reader sees one moment, and writers take turns."""

import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import sqlalchemy as sa

from thenar.errors import GalleryError

PATIENCE = 30
"""Seconds that a writer waits for its turn."""
_POOL = {"pool_size": 8, "max_overflow": 24, "pool_timeout": PATIENCE}
# The driver begins nothing by itself, so that Thenar can say which kind of transaction it is.
ENGINE_OPTIONS = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True, **_POOL}


class Database(ABC):
    """Hands out transactions, and turns the driver's errors into Thenar's."""

    _begin_reading: ClassVar[tuple[str, ...]]
    _begin_writing: ClassVar[tuple[str, ...]]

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
        with self._connected(*self._begin_reading) as connection:
            yield connection

    @contextlib.contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        if not self._turn.acquire(timeout=PATIENCE):
            raise self.busy()
        try:
            with self._connected(*self._begin_writing) as connection:
                yield connection
                connection.commit()
        finally:
            self._turn.release()

    def close(self) -> None:
        self._engine.dispose()

    def busy(self) -> GalleryError:
        return GalleryError("unavailable", f"The gallery {self.location} is busy. Try again.")

    def missing(self) -> GalleryError:
        return GalleryError(
            "no_gallery",
            f"There is no gallery at {self.location}. Check the name, or make one with `thenar enroll`.",
        )

    @abstractmethod
    def prepare(self) -> None:
        """Ready a database that has no gallery to take one."""

    @abstractmethod
    def wipe_journal(self) -> None:
        """Leave no copy of rows that were deleted or replaced, as far as a client can."""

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
