"""Bounds on retries across calls. The counts are rows, so restarts and replicas share them."""

import math
import time
from dataclasses import dataclass

import sqlalchemy as sa

from thenar.errors import GalleryError
from thenar.gallery.schema import failures
from thenar.gallery.store import Transaction

SUBJECT = "subject"
TERMINAL = "terminal"

_MOST_DOUBLINGS = 30
_ROW = sa.select(failures).filter_by(kind=sa.bindparam("kind"), name=sa.bindparam("name"))


@dataclass(frozen=True)
class Limits:
    """How failures at a terminal are answered. Each wait is twice the last, up to its longest.

    A terminal is forgiven one failure in each `longest_slow_seconds`, and none for an accept. So in the long
    run a stranger tries no faster among members than alone.
    """

    failures: int = 5
    lock_seconds: float = 60
    longest_lock_seconds: float = 24 * 3600
    slow_seconds: float = 1
    longest_slow_seconds: float = 30

    def lock(self, in_a_row: int) -> float:
        """A subject is locked after every fifth failure."""
        locks, further = divmod(in_a_row, self.failures)
        return 0 if further else _doubled(self.lock_seconds, locks - 1, self.longest_lock_seconds)

    def slowing(self, unforgiven: int) -> float:
        """A terminal waits after each failure from the fifth on."""
        beyond = unforgiven - self.failures
        return 0 if beyond < 0 else _doubled(self.slow_seconds, beyond, self.longest_slow_seconds)


def _doubled(first: float, times: int, longest: float) -> float:
    return max(first, min(longest, first * 2.0 ** min(times, _MOST_DOUBLINGS)))


class Slowed(GalleryError):
    """This terminal failed too often, and gets no identification for `retry_after` seconds."""

    def __init__(self, retry_after: int) -> None:
        super().__init__("slowed", f"Too many failed identifications. Try again in {retry_after} s.")
        self.retry_after = retry_after


class Failures:
    """A subject's run of failures, or a terminal's unforgiven ones.

    Use it while writing, so that no attempt can slip in between.
    """

    def __init__(self, transaction: Transaction, kind: str, name: str) -> None:
        self._transaction, self._kind, self._name = transaction, kind, name
        row = transaction.row(_ROW, kind=kind, name=name)
        # A row stands for at least one failure, even if its count is damaged.
        self.in_a_row: int = 0 if row is None else max(1, n) if isinstance(n := row["in_a_row"], int) else 1
        self.seconds_left = seconds_left(row["until"] if row else None)
        self._forgiven: float = row["forgiven"] if row else 0

    def clear(self) -> None:
        if self.in_a_row:
            self._transaction.delete(failures, kind=self._kind, name=self._name)

    def count(self, limits: Limits) -> None:
        self.clear()
        now, forgiven = time.time(), None
        if self._kind == SUBJECT:
            self.in_a_row += 1
            wait = limits.lock(self.in_a_row)
        else:
            each = limits.longest_slow_seconds
            left = math.ceil(max(0, self._forgiven - now) / each) if each else 0
            # No more than were counted, whatever the clocks or the limits were then.
            self.in_a_row = min(left, self.in_a_row) + 1
            forgiven = min(max(now, self._forgiven) + each, now + each * self.in_a_row)
            wait = limits.slowing(self.in_a_row)
        # No time is kept without a wait: another replica's clock may be behind this one's.
        until = now + wait if wait else 0
        self._transaction.insert(
            failures, kind=self._kind, name=self._name, in_a_row=self.in_a_row, until=until, forgiven=forgiven
        )


def seconds_left(until: float | None) -> int:
    return max(0, math.ceil((until or 0) - time.time()))
