"""Combine calibrated scores into one that means the same."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LN10 = math.log(10)
_OVERFLOW = 100  # a score whose power of ten is still a float
CAUTION = 0.04
"""Added to a fitted correlation: cues on the same skin agree more in the far tail than on average."""
ACROSS_SKINS = 0.1
"""The correlation allowed for between two parts of one person. Between their two hands it measured 0.02 to 0.05."""


def fuse(
    scores: NDArray[np.float64], weights: NDArray[np.float64], correlation: float
) -> NDArray[np.float64]:
    """Fuse along the last axis, where NaN marks a missing cue. With no cue at all the score is 0.

    For strangers each score is exponentially distributed, so their weighted sum is close to a gamma
    variable (Fisher's method, with Brown's allowance for correlation), whose tail is the fused score.
    One cue alone keeps its score, and one that fails costs little.
    """
    present = ~np.isnan(scores)
    mean, own = _weighted_sum(present, weights), _weighted_sum(present, weights**2)
    variance = np.maximum(own + correlation * (mean**2 - own), 1e-12)
    evidence = _weighted_sum(np.where(present, scores, 0), weights) * _LN10
    return _gamma_tail(np.maximum(mean**2 / variance, 1), evidence * mean / variance) / _LN10


def across_traits(
    scores: Mapping[str, NDArray[np.float64]], same_skin: Sequence[Sequence[str]]
) -> NDArray[np.float64]:
    """One score from each trait's, where NaN marks a trait that is missing.

    Each group in `same_skin` gives its best score, less the cost of its several chances. That holds however
    its traits depend on each other. Only the groups add up.
    """
    groups = []
    for traits in same_skin:
        views = np.stack([scores[trait] for trait in traits])
        chances = np.maximum((~np.isnan(views)).sum(axis=0), 1)
        groups.append(np.maximum(np.fmax.reduce(views) - np.log10(chances), 0))
    fused = fuse(np.stack(groups, axis=-1).reshape(-1, len(groups)), np.ones(len(groups)), ACROSS_SKINS)
    return fused.reshape(groups[0].shape)


def charged(scores: NDArray[np.float64], shares: NDArray[np.float64] | float) -> NDArray[np.float64]:
    """Scores of a test that gets only a share of the false accept rate: the chance p becomes p / share.

    Near 1 that is bent, so that low scores keep their order above 0.
    """
    rarity = np.expm1(np.minimum(scores, _OVERFLOW) * _LN10)
    less = np.log1p(shares * rarity) / _LN10 + np.maximum(scores - _OVERFLOW, 0)
    return np.where(np.less(shares, 1), less, scores)


def fit_correlation(impostors: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    """The correlation that explains the spread of strangers' weighted sums. One row per pair."""
    present = ~np.isnan(impostors)
    surprise = np.where(present, impostors * _LN10 - 1, 0) * weights
    between = ((present @ weights) ** 2 - present @ weights**2).sum()
    return float(
        np.clip((surprise.sum(axis=1) ** 2 - (surprise**2).sum(axis=1)).sum() / max(between, 1e-9), 0, 1)
    )


def _weighted_sum(values: NDArray[Any], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Cue by cue. A matrix product would round differently for batches of different shapes."""
    total = np.zeros(values.shape[:-1])
    for cue, weight in enumerate(weights):
        total += weight * values[..., cue]
    return total


def _gamma_tail(shape: NDArray[np.float64], value: NDArray[np.float64]) -> NDArray[np.float64]:
    """-ln of the gamma survival function: exact at whole shapes, interpolated between, and never overflowing."""
    term = series = np.ones_like(value)
    tail = value.copy()
    for order in range(1, int(np.ceil(shape.max(initial=1)))):
        term = term * value / order
        tail -= np.clip(shape - order, 0, 1) * np.log1p(term / series)
        series = series + term
    return np.maximum(tail, 0)
