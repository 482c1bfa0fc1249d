"""Combine several matchers' scores by a fixed rule (Wild 2008, 6.4 and 6.5).

Matchers run along the last axis of every array. Higher is more alike.
"""

import itertools
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thenar.errors import UsageError

Numbers: TypeAlias = NDArray[np.float64]

SCORE_RULES = ("sum", "weighted-sum", "product", "max", "min", "median")
VOTE_RULES = ("vote", "weighted-vote")
RULES = SCORE_RULES + VOTE_RULES

_PRODUCT_FLOOR = 0.01
"""One step of Wild's 0 to 100 scale. Without it one zero would erase what the other matchers found."""
_WEIGHT_STEPS = 20
_MOST_CANDIDATES = 2_000
_PAIRS_FOR_WEIGHTS = 20_000


def check_rule(rule: str) -> None:
    if rule not in RULES:
        raise UsageError("unknown_rule", f"There is no fusion rule {rule!r}. Choose from {', '.join(RULES)}.")


def normalise(scores: ArrayLike, low: ArrayLike, high: ArrayLike) -> Numbers:
    """Min-max normalisation: `low` becomes 0 and `high` 1. Scores beyond them keep their order."""
    span = np.subtract(high, low, dtype=np.float64)
    return np.asarray(np.subtract(scores, low) / np.where(span > 0, span, 1), np.float64)


def fuse(
    scores: ArrayLike, rule: str, weights: ArrayLike | None = None, thresholds: ArrayLike = 0.0
) -> Numbers:
    """One score from normalised `scores`. Only weighted rules use `weights`, and only votes `thresholds`."""
    check_rule(rule)
    values = np.asarray(scores, np.float64)
    shares = np.asarray(weights if rule.startswith("weighted") and weights is not None else 1, np.float64)
    shares = np.broadcast_to(shares, values.shape[-1:])
    shares = shares / shares.sum()
    if rule in VOTE_RULES:
        return _majority_margin(values - np.asarray(thresholds), shares)
    if rule == "product":
        return np.asarray(np.maximum(values, _PRODUCT_FLOOR).prod(axis=-1))
    if rule == "max":
        return np.asarray(values.max(axis=-1))
    if rule == "min":
        return np.asarray(values.min(axis=-1))
    if rule == "median":
        return np.asarray(np.median(values, axis=-1))
    return np.asarray((values * shares).sum(axis=-1))


def _majority_margin(margins: Numbers, shares: Numbers) -> Numbers:
    """How far all thresholds could rise together before the majority is lost.

    It is at least 0 exactly when more than half of the weight accepts (6.11). Unlike a count of votes,
    it also ranks candidates and gives a whole error curve.
    """
    keenest_first = np.argsort(-margins, axis=-1)
    deciding = np.argmax(shares[keenest_first].cumsum(axis=-1) > 0.5 + 1e-9, axis=-1, keepdims=True)
    return np.take_along_axis(margins, np.take_along_axis(keenest_first, deciding, -1), -1)[..., 0]


def fit_thresholds(genuine: Numbers, impostor: Numbers) -> Numbers:
    """Each matcher's threshold of least half total error, from scores of shape (pairs, matchers)."""
    return np.array([_least_error(*pair)[1] for pair in zip(genuine.T, impostor.T, strict=True)])


def fit_weights(
    genuine: Numbers, impostor: Numbers, rule: str = "weighted-sum", thresholds: ArrayLike = 0.0
) -> Numbers:
    """The weights of least half total error, from normalised scores of shape (pairs, matchers).

    Small sets are often separated by many weights alike: the result is the middle of those.
    """
    genuine, impostor = (pairs[:: 1 + len(pairs) // _PAIRS_FOR_WEIGHTS] for pairs in (genuine, impostor))
    candidates = _weight_grid(genuine.shape[1])

    def error(weights: Numbers) -> float:
        return _least_error(*(fuse(pairs, rule, weights, thresholds) for pairs in (genuine, impostor)))[0]

    errors = np.array([error(weights) for weights in candidates])
    best = candidates[errors <= errors.min() + 1e-12]
    return np.asarray(best[np.linalg.norm(best - best.mean(axis=0), axis=1).argmin()])


def _weight_grid(matchers: int) -> Numbers:
    """Every way to share out equal parts among the matchers, as finely as is quick to search."""
    for steps in range(_WEIGHT_STEPS, 0, -1):
        cuts = itertools.combinations_with_replacement(range(steps + 1), matchers - 1)
        if len(grid := list(itertools.islice(cuts, _MOST_CANDIDATES))) < _MOST_CANDIDATES:
            break
    return np.asarray(np.diff([(0, *cut, steps) for cut in grid]) / steps)


def _least_error(genuine: Numbers, impostor: Numbers) -> tuple[float, float]:
    """The least half total error and a threshold that gives it, midway to the next impostor below."""
    genuine, impostor = np.sort(genuine), np.sort(impostor)
    refused = np.searchsorted(impostor, genuine)
    errors = (np.searchsorted(genuine, genuine) / len(genuine) + 1 - refused / len(impostor)) / 2
    best = int(errors.argmin())
    floor = max(
        impostor[refused[best] - 1] if refused[best] else genuine[best],
        genuine[best - 1] if best else -np.inf,
    )
    return float(errors[best]), float((genuine[best] + floor) / 2)
