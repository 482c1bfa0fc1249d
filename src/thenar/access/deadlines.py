"""A door that opens late opens for someone else."""

import contextlib
import time
from collections.abc import Iterator

from thenar.errors import Unavailable

DECISION_SECONDS = 4.0


class Deadline:
    """Runs from when it is made, on a clock that nobody sets."""

    def __init__(self, seconds: float = DECISION_SECONDS) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if self.seconds_left < 0:
            raise Unavailable(f"No decision was reached within {self._seconds:g} s. Show the hand again.")

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            self._end += time.monotonic() - start
