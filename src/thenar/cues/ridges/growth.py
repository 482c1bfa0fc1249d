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
from thenar.cues.ridges.rows import WIDTH, log, padded, read, write
from thenar.images import Floats
from thenar.runtime.arrays import empty, zeros
from thenar.runtime.jit import inline, kernel
from thenar.runtime.lanes import below, full, largest, lowest_bit, maximum, minimum, take, view

# Variances.
_SHIFT = single(1)
_SCALE_AND_TURN = single(0.05**2)
_SHEAR = single(0.04**2)
_BEND = single(1.55**2)
_JITTER = single(0.25**2)
_SLIDE = single(0.35**2)
"""Added along the ridge, where pressure moves an ending."""
_DIRECTION = single(0.29**2)
_LEAST_SPREAD = _JITTER * (_JITTER + _SLIDE)
"""The product of the variances across and along the ridge, where the prediction is sure."""

_BEND_LENGTH = single(14)
_PAIR_BONUS = single(1.2)
"""The log of what a matching direction gains, times the chance that a minutia is found twice."""
_REACH = single(2.5), single(0.06)
"""A candidate's squared distance from its place: at the seed, and more per squared distance from it."""
_LEAST_COSINE = single(0.87)
_CANDIDATES_EACH = 8

# Rows of the state, after X and Y.
_EXPECTED_X, _EXPECTED_Y, _VARIANCE = 2, 3, 4
# Rows of the candidates, after the mate's X and Y and the minutia's own COS and SIN.
_MERIT, _GAIN = 4, 5


@kernel
def grow(
    first: Floats, second: Floats, seed: tuple[int, int], turn: tuple[float, float], mates: NDArray[np.int64]
) -> tuple[float, int]:
    """The gain and the number of pairs after the seed. Fills `mates` with indices into `second`, or -1."""
    own, mate = seed
    state, targets = _prior(first, own), _placed(second, mate, single(turn[0]), single(turn[1]))
    ends, count = _within_reach(first, state, targets)
    candidates = _candidates(first, second, targets, ends, count)
    factors = empty((2 * len(mates), state.shape[1]), single)
    mates[:] = -1
    total, pairs = 0.0, 0
    while True:
        mates[own] = mate
        _learn(state, factors, pairs, own, targets[X, mate], targets[Y, mate])
        best, chosen = _weigh(candidates, ends, state, own, mate)
        if chosen < 0:
            return total, pairs
        total, pairs, own, mate = total + best, pairs + 1, ends[0, chosen], ends[1, chosen]


@inline
def _weigh(
    candidates: Floats, ends: NDArray[np.int32], state: Floats, own: int, mate: int
) -> tuple[float, int]:
    """The best gain and its candidate, or -1 if none gains. Those that share a minutia with the last pair drop out."""
    best = full(single(0), WIDTH)
    for start in range(0, candidates.shape[1], WIDTH):
        owns = read(ends, 0, start)
        free = minimum(minimum(owns ^ own, read(ends, 1, start) ^ mate), 1)
        merit = view(view(read(candidates, _MERIT, start), np.int32) * free, single)
        dx = read(candidates, X, start) - take(state, owns + _EXPECTED_X * state.shape[1])
        dy = read(candidates, Y, start) - take(state, owns + _EXPECTED_Y * state.shape[1])
        cos, sin = read(candidates, COS, start), read(candidates, SIN, start)
        along, across = dx * cos + dy * sin, dy * cos - dx * sin
        variance = maximum(take(state, owns + _VARIANCE * state.shape[1]), 0) + _JITTER
        spread = variance * (variance + _SLIDE)
        misfit = (across * across * (variance + _SLIDE) + along * along * variance) / spread
        gain = merit - (misfit + log(maximum(spread / _LEAST_SPREAD, 1))) * 0.5
        write(candidates, _MERIT, start, merit)
        write(candidates, _GAIN, start, gain)
        best = maximum(gain, best)
    # Floats that are not negative have the order of their bits.
    most = single(np.int32(largest(view(best, np.int32))).view(single))
    if most > 0:
        for start in range(0, candidates.shape[1], WIDTH):
            lesser = below(read(candidates, _GAIN, start), most)
            if lesser != (1 << WIDTH) - 1:
                return float(most), start + lowest_bit(~lesser)
    return 0.0, -1


@inline
def _prior(first: Floats, seed: int) -> Floats:
    count = first.shape[1]
    state = padded(5, count)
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
    targets = padded(4, count)
    for at in range(count):
        x, y = second[X, at] - second[X, seed], second[Y, at] - second[Y, seed]
        targets[X, at], targets[Y, at] = cos * x + sin * y, cos * y - sin * x
        targets[COS, at] = cos * second[COS, at] + sin * second[SIN, at]
        targets[SIN, at] = cos * second[SIN, at] - sin * second[COS, at]
    return targets


@kernel
def _within_reach(first: Floats, state: Floats, targets: Floats) -> tuple[NDArray[np.int32], int]:
    """Columns of a minutia and a mate that a believable stretch could join, and their number. Zeros follow."""
    # Most vectors hold no such mate. Noting the others first spares a branch that no processor can foresee.
    notes, noted = empty((first.shape[1] * targets.shape[1] // WIDTH, 3), np.int32), 0
    for own in range(first.shape[1]):
        x, y, cos, sin = state[X, own], state[Y, own], first[COS, own], first[SIN, own]
        reach = _REACH[0] + _REACH[1] * (x * x + y * y)
        for start in range(0, targets.shape[1], WIDTH):
            dx, dy = read(targets, X, start) - x, read(targets, Y, start) - y
            cosine = read(targets, COS, start) * cos + read(targets, SIN, start) * sin
            close = below(dx * dx + dy * dy, reach) & ~below(cosine, _LEAST_COSINE)
            note = np.uint64(noted)
            notes[note, 0], notes[note, 1], notes[note, 2] = own, start, close
            noted += close != 0
    limit = _CANDIDATES_EACH * first.shape[1]
    ends, count = zeros((2, limit + WIDTH), np.int32), 0
    for at in range(noted):
        close = notes[at, 2]
        while close and count < limit:
            ends[0, count], ends[1, count] = notes[at, 0], notes[at, 1] + lowest_bit(close)
            close, count = close & close - 1, count + 1
    return ends, count


@inline
def _candidates(
    first: Floats, second: Floats, targets: Floats, ends: NDArray[np.int32], count: int
) -> Floats:
    """A column for each. Its merit is what it gains if it lies just where it is surely expected."""
    candidates = padded(6, count)
    at_best = _PAIR_BONUS - np.log(single(2 * np.pi) * np.sqrt(_LEAST_SPREAD))
    for at in range(count):
        own, mate = np.uint32(ends[0, at]), np.uint32(ends[1, at])
        candidates[X, at], candidates[Y, at] = targets[X, mate], targets[Y, mate]
        candidates[COS, at], candidates[SIN, at] = first[COS, own], first[SIN, own]
        cosine = targets[COS, mate] * first[COS, own] + targets[SIN, mate] * first[SIN, own]
        doubt = single(1) - min(first[QUALITY, own], second[QUALITY, mate])
        rarity = single(0.5) * (first[RARITY, own] + second[RARITY, mate])
        candidates[_MERIT, at] = at_best + rarity - doubt - (single(1) - cosine) / _DIRECTION
    return candidates


@inline
def _learn(state: Floats, factors: Floats, step: int, own: int, seen_x: float, seen_y: float) -> None:
    """Condition on one more pair: one column of a Cholesky factorisation, in complex numbers.

    `factors` has two rows for each step: the real parts and the imaginary ones.
    """
    x, y = state[X, own], state[Y, own]
    scale = single(1) / np.sqrt(max(state[_VARIANCE, own], single(0)) + _JITTER)
    error_x, error_y = (seen_x - state[_EXPECTED_X, own]) * scale, (seen_y - state[_EXPECTED_Y, own]) * scale
    for start in range(0, state.shape[1], WIDTH):
        xs, ys = read(state, X, start), read(state, Y, start)
        distance = ((xs - x) * (xs - x) + (ys - y) * (ys - y)) / (_BEND_LENGTH * _BEND_LENGTH)
        real = full(_BEND, WIDTH) / (distance + 1) + _SHIFT + (xs * x + ys * y) * (_SCALE_AND_TURN + _SHEAR)
        imaginary = (ys * x - xs * y) * (_SCALE_AND_TURN - _SHEAR)
        for row in range(0, 2 * step, 2):
            reals, imaginaries = read(factors, row, start), read(factors, row + 1, start)
            c, s = factors[row, own], factors[row + 1, own]
            real, imaginary = real - (reals * c + imaginaries * s), imaginary - (imaginaries * c - reals * s)
        real, imaginary = real * scale, imaginary * scale
        write(factors, 2 * step, start, real)
        write(factors, 2 * step + 1, start, imaginary)
        write(
            state, _EXPECTED_X, start, read(state, _EXPECTED_X, start) + real * error_x - imaginary * error_y
        )
        write(
            state, _EXPECTED_Y, start, read(state, _EXPECTED_Y, start) + real * error_y + imaginary * error_x
        )
        write(state, _VARIANCE, start, read(state, _VARIANCE, start) - real * real - imaginary * imaginary)
