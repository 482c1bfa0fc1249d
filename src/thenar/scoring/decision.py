"""From a false accept rate to a threshold."""

import math

from thenar.errors import UsageError

DEFAULT_FAR = 1e-4
LOOSEST_FAR = 0.1
DEFAULT_FALSE_ALARM_RATE = 0.01
"""The chance of even one false pair in a list of duplicates."""
DEFAULT_CANDIDATES = 5


def threshold(far: float, comparisons: int = 1) -> float:
    """The score that the best of `comparisons` must reach for the whole decision to keep to `far`.

    Every attempt against every reference is another chance for an impostor. Their sum bounds the
    risk however the chances depend on each other.
    """
    check_far(far)
    return math.log10(max(1, comparisons)) - math.log10(far)


def check_far(far: float) -> None:
    if not 0 < far <= LOOSEST_FAR:
        raise UsageError(
            "bad_far",
            f"The false accept rate must be above 0 and at most {LOOSEST_FAR}, such as 0.0001; not {far}.",
        )
