"""Each terminal's budget of false accept chance, which verify and identify share.

Every failure makes the next try stricter, and fades. No try is turned away, so a clear match always gets in.
The counts are rows, so restarts and replicas share them.
"""

import math
import time

import sqlalchemy as sa

from thenar.access.limits import CLOCK_SKEW_SECONDS, Limits
from thenar.storage.schema import budgets
from thenar.storage.transaction import Transaction

_FREE_SHARE = 0.22
"""Of what a burst of tries may spend, the part that raises no threshold: the first three, by default."""
_ROW = sa.select(budgets).filter_by(caller=sa.bindparam("caller"))


def share_of_far(failures: float, limits: Limits) -> float:
    """The part of the false accept rate that the next try gets, after so many failures that have not faded.

    It falls with the square of their number, so that the shares of any `burst` of tries have a bounded sum.
    Fading gives back the most at a count of `knee - free`: a `steady` part of that sum in each `fade_seconds`.
    """
    steady = (1 - _FREE_SHARE) ** 2 / (4 * (1 - 2 * _FREE_SHARE))
    burst = limits.tries_per_hour / (1 + steady * 3600 / limits.fade_seconds)
    free, knee = _FREE_SHARE * burst, (1 - _FREE_SHARE) * burst
    return 1 / (1 + max(0, failures + 1 - free) / knee) ** 2


def failures(transaction: Transaction, caller: str, limits: Limits) -> float:
    return _faded(transaction, caller, limits)[0]


def count_failure(transaction: Transaction, caller: str, limits: Limits) -> None:
    earlier, now = _faded(transaction, caller, limits)
    transaction.delete(budgets, caller=caller)
    transaction.insert(budgets, caller=caller, failures=earlier + 1, time=now)


def _faded(transaction: Transaction, caller: str, limits: Limits) -> tuple[float, float]:
    """What is left of the failures, and the time at which it is."""
    row, now = transaction.row(_ROW, caller=caller), time.time()
    if row is None:
        return 0, now
    if row["time"] > now + CLOCK_SKEW_SECONDS:
        return row["failures"], now
    now = max(now, row["time"])  # Or replicas' clocks would forgive the time between them again and again.
    return row["failures"] * math.exp((row["time"] - now) / limits.fade_seconds), now
