"""A name that keeps failing is locked, at the terminal where it failed and nowhere else."""

import math
import time
from typing import Any

import sqlalchemy as sa

from thenar.access.limits import CLOCK_SKEW_SECONDS, Limits
from thenar.storage.schema import EVERYWHERE, locks
from thenar.storage.transaction import Row, Transaction

_MOST_DOUBLINGS = 30
_KEPT_SECONDS = 7 * 24 * 3600
"""After its lock has ended. Anyone can claim any name, so rows must not pile up."""
_ROW = sa.select(locks).filter_by(subject=sa.bindparam("subject"), caller=sa.bindparam("caller"))
_HOLDING = sa.select(locks).where(
    locks.c.subject == sa.bindparam("subject"),
    (locks.c.caller == sa.bindparam("caller")) | (locks.c.caller == EVERYWHERE),
)
_OUT_OF_DATE = locks.delete().where(
    (locks.c.time < sa.bindparam("earliest")) | (locks.c.time > sa.bindparam("latest"))
)


def seconds_left(transaction: Transaction, subject: str, caller: str) -> int:
    return max(map(_seconds_left, transaction.rows(_HOLDING, subject=subject, caller=caller)), default=0)


def longest(transaction: Transaction, subjects: sa.Select[Any]) -> dict[str, int]:
    """The seconds that these subjects are still locked for at any terminal."""
    rows = transaction.rows(sa.select(locks).where(locks.c.subject.in_(subjects)))
    return {row["subject"]: _seconds_left(row) for row in sorted(rows, key=_seconds_left)}


def count_failure(transaction: Transaction, subject: str, caller: str, limits: Limits) -> None:
    now = time.time()
    earliest = now - max(limits.lock_seconds, limits.longest_lock_seconds) - _KEPT_SECONDS
    transaction.connection.execute(_OUT_OF_DATE, {"earliest": earliest, "latest": now + CLOCK_SKEW_SECONDS})
    failures = 1
    if row := transaction.row(_ROW, subject=subject, caller=caller):
        # Waiting out a lock earns nothing.
        forgiven = max(0, now - row["time"] - row["seconds"]) // limits.fade_seconds
        failures += int(max(0, row["failures"] - forgiven))
        transaction.delete(locks, subject=subject, caller=caller)
    seconds = lock_seconds(failures, limits)
    transaction.insert(locks, subject=subject, caller=caller, failures=failures, time=now, seconds=seconds)


def clear(transaction: Transaction, subject: str) -> None:
    """At every terminal."""
    transaction.delete(locks, subject=subject)


def lock_seconds(failures: int, limits: Limits) -> float:
    """By default, every fifth failure locks."""
    rounds, further = divmod(failures, limits.failures)
    doubled = limits.lock_seconds * 2.0 ** min(rounds - 1, _MOST_DOUBLINGS)
    return 0 if further else max(limits.lock_seconds, min(limits.longest_lock_seconds, doubled))


def _seconds_left(row: Row) -> int:
    """A lock from the future has lapsed, or setting the clock back would lengthen it."""
    passed = time.time() - row["time"]
    return 0 if passed < -CLOCK_SKEW_SECONDS else max(0, math.ceil(row["seconds"] - max(0, passed)))
