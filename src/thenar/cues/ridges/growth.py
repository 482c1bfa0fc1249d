"""Grow a pairing outwards from one pair of minutiae, while learning how the skin was stretched.

The stretch is a Gaussian process: a change of scale, a turn, a shear and a smooth bend. Given the pairs so
far, it predicts where each other minutia should lie, and how surely. The next pair is the one whose position
is most likely under that prediction compared with chance, and the log of that ratio is its gain. A pair is
judged before it is learnt from, so a flexible model cannot flatter a stranger. Lengths are in ridge periods.
"""

import numpy as np
from numpy import float32 as single
from numpy.typing import NDArray

from thenar.cues.ridges.codes import COS, QUALITY, RARITY, SIN, X, Y
from thenar.images import Floats
from thenar.runtime.arrays import empty, zeros
from thenar.runtime.jit import inline, kernel

# Variances.
_SHIFT = single(1)
_SCALE_AND_TURN = single(0.05**2)
_SHEAR = single(0.04**2)
_BEND = single(1.55**2)
_JITTER = single(0.25**2)
_SLIDE = single(0.35**2)
"""Added along the ridge, where pressure moves an ending."""
_DIRECTION = single(0.29**2)

_BEND_LENGTH = single(14)
_PAIR_BONUS = single(1.2)
"""The log of what a matching direction gains, times the chance that a minutia is found twice."""
_REACH = single(2.5), single(0.06)
"""A candidate's squared distance from its place: at the seed, and more per squared distance from it."""
_LEAST_COSINE = single(0.87)
_CANDIDATES_EACH = 8
_PADDING = 8
"""Rows are whole vectors long, which spares each loop its scalar remainder."""

# Rows of the state, after X and Y.
_EXPECTED_X, _EXPECTED_Y, _VARIANCE = 2, 3, 4


@kernel
def grow(
    first: Floats, second: Floats, seed: tuple[int, int], turn: tuple[float, float], mates: NDArray[np.int64]
) -> tuple[float, int]:
    """The gain and the number of pairs after the seed. Fills `mates` with indices into `second`, or -1."""
    own, mate = seed
    state, targets = _prior(first, own), _placed(second, mate, single(turn[0]), single(turn[1]))
    candidates, merits = _candidates(first, second, state, targets)
    factors = empty((len(mates), 2, state.shape[1]), single)
    mates[:] = -1
    total, pairs, live = 0.0, 0, len(merits)
    while True:
        mates[own] = mate
        _learn(state, factors, pairs, own, targets[X, mate], targets[Y, mate])
        best, chosen, kept = single(0), -1, 0
        for at in range(live):
            i, j, merit = np.uint32(candidates[0, at]), np.uint32(candidates[1, at]), merits[at]
            if i == own or j == mate:
                continue
            candidates[0, kept], candidates[1, kept], merits[kept] = i, j, merit
            kept += 1
            dx, dy = targets[X, j] - state[_EXPECTED_X, i], targets[Y, j] - state[_EXPECTED_Y, i]
            along, across = dx * first[COS, i] + dy * first[SIN, i], dy * first[COS, i] - dx * first[SIN, i]
            variance = max(state[_VARIANCE, i], single(0)) + _JITTER
            gain = merit - single(0.5) * (across * across / variance + along * along / (variance + _SLIDE))
            # `merit` assumes the least variance, so the logarithm can only lower the gain.
            if gain > best:
                gain -= single(0.5) * np.log(variance * (variance + _SLIDE) / (_JITTER * (_JITTER + _SLIDE)))
                if gain > best:
                    best, chosen = gain, kept - 1
        if chosen < 0:
            return total, pairs
        total, pairs, live = total + float(best), pairs + 1, kept
        own, mate = candidates[0, chosen], candidates[1, chosen]


@inline
def _prior(first: Floats, seed: int) -> Floats:
    count = first.shape[1]
    state = zeros((5, count + -count % _PADDING), single)
    for at in range(count):
        x, y = first[X, at] - first[X, seed], first[Y, at] - first[Y, seed]
        state[X, at] = state[_EXPECTED_X, at] = x
        state[Y, at] = state[_EXPECTED_Y, at] = y
        state[_VARIANCE, at] = _SHIFT + _BEND + (_SCALE_AND_TURN + _SHEAR) * (x * x + y * y)
    return state


@inline
def _placed(second: Floats, seed: int, cos: np.float32, sin: np.float32) -> Floats:
    """Positions and directions, centred on the seed and turned back. Padding points nowhere."""
    count = second.shape[1]
    targets = zeros((4, count + -count % _PADDING), single)
    for at in range(count):
        x, y = second[X, at] - second[X, seed], second[Y, at] - second[Y, seed]
        targets[X, at], targets[Y, at] = cos * x + sin * y, cos * y - sin * x
        targets[COS, at] = cos * second[COS, at] + sin * second[SIN, at]
        targets[SIN, at] = cos * second[SIN, at] - sin * second[COS, at]
    return targets


@kernel
def _candidates(
    first: Floats, second: Floats, state: Floats, targets: Floats
) -> tuple[NDArray[np.int32], Floats]:
    """The pairs that any believable stretch could join, and the most that each could gain."""
    width = targets.shape[1]
    limit = _CANDIDATES_EACH * first.shape[1]
    candidates = empty((2, limit + width), np.int32)
    close = empty(width, np.uint8)
    groups = close.view(np.uint64)
    count = 0
    for i in range(first.shape[1]):
        x, y, cos, sin = state[X, i], state[Y, i], first[COS, i], first[SIN, i]
        reach = _REACH[0] + _REACH[1] * (x * x + y * y)
        for j in range(width):
            dx, dy = targets[X, j] - x, targets[Y, j] - y
            close[j] = (dx * dx + dy * dy < reach) & (
                targets[COS, j] * cos + targets[SIN, j] * sin > _LEAST_COSINE
            )
        for group in range(len(groups)):
            if groups[group] and count < limit:
                for j in range(8 * group, 8 * group + 8):
                    candidates[0, np.uint64(count)], candidates[1, np.uint64(count)] = i, j
                    count += close[np.uint64(j)]
    merits = empty(count, single)
    at_best = _PAIR_BONUS - np.log(single(2 * np.pi) * np.sqrt(_JITTER * (_JITTER + _SLIDE)))
    for at in range(count):
        own, mate = candidates[0, at], candidates[1, at]
        cosine = targets[COS, mate] * first[COS, own] + targets[SIN, mate] * first[SIN, own]
        doubt = single(1) - min(first[QUALITY, own], second[QUALITY, mate])
        rarity = single(0.5) * (first[RARITY, own] + second[RARITY, mate])
        merits[at] = at_best + rarity - doubt - (single(1) - cosine) / _DIRECTION
    return candidates, merits


@inline
def _learn(state: Floats, factors: Floats, step: int, own: int, seen_x: float, seen_y: float) -> None:
    """Condition on one more pair: one column of a Cholesky factorisation, in complex numbers."""
    x, y, width = state[X, own], state[Y, own], state.shape[1]
    for at in range(width):
        dx, dy = state[X, at] - x, state[Y, at] - y
        bend = _BEND / (single(1) + (dx * dx + dy * dy) / (_BEND_LENGTH * _BEND_LENGTH))
        factors[step, 0, at] = (
            _SHIFT + bend + (_SCALE_AND_TURN + _SHEAR) * (state[X, at] * x + state[Y, at] * y)
        )
        factors[step, 1, at] = (_SCALE_AND_TURN - _SHEAR) * (state[Y, at] * x - state[X, at] * y)
    for earlier in range(step):
        c, s = factors[earlier, 0, own], factors[earlier, 1, own]
        for at in range(width):
            real, imaginary = factors[earlier, 0, at], factors[earlier, 1, at]
            factors[step, 0, at] -= real * c + imaginary * s
            factors[step, 1, at] -= imaginary * c - real * s
    scale = single(1) / np.sqrt(max(state[_VARIANCE, own], single(0)) + _JITTER)
    error_x, error_y = (seen_x - state[_EXPECTED_X, own]) * scale, (seen_y - state[_EXPECTED_Y, own]) * scale
    for at in range(width):
        real, imaginary = factors[step, 0, at] * scale, factors[step, 1, at] * scale
        factors[step, 0, at], factors[step, 1, at] = real, imaginary
        state[_EXPECTED_X, at] += real * error_x - imaginary * error_y
        state[_EXPECTED_Y, at] += real * error_y + imaginary * error_x
        state[_VARIANCE, at] -= real * real + imaginary * imaginary
