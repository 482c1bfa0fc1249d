"""The coarse search for shift, turn and scale.

Each block of the coarse grid is compared with every place it could have gone, once. A pose only says
where each block should be, so trying one is a sum of shifted tables and touches no bits.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thenar.cues.lines.cells import MARGIN, STRIDE, Cells, agreement_of_four, position
from thenar.cues.lines.settings import BLOCK, Settings
from thenar.runtime.arrays import empty, highest
from thenar.runtime.jit import inline, kernel
from thenar.runtime.lanes import cast, full, halves, largest, load, maximum, store, view

_SIDE = BLOCK // 2
_WIDTH = 32  # of a square table of shifts, so that a place in it fits ten bits
_TABLE = _WIDTH * _WIDTH
_NEUTRAL = 128  # the vote of a block that is out of view
_SMALL_OVERLAP = 0.05  # keeps a sliver of overlap from winning by chance
_STEP = 128  # shifts tallied at once
_PAIRS = _STEP // 2
_EVEN = np.arange(0, _STEP, 2, dtype=np.uint32)
_SAME_SHIFT = 2  # coarse cells within which two guesses are one


class Search(NamedTuple):
    """Everything about the search that depends only on the settings."""

    turns: NDArray[np.float64]
    """Per pose: scale times the cosine and the sine of the turn."""
    offsets: NDArray[np.int64]
    """Per pose and block: where in the votes its first shift lies."""
    sizes: NDArray[np.int64]
    """Per pose: which of the distinct scales it has."""
    weights: NDArray[np.uint16]
    """Per scale and shift: one over the spread of chance agreement at that overlap."""
    slack: NDArray[np.int64]
    """Per block: how far down and across any pose moves it."""
    reach: int


@functools.cache
def plan(settings: Settings) -> Search:
    degrees, scales = np.array(settings.poses).T
    turns = scales * np.exp(1j * np.radians(degrees))
    rows, columns = settings.blocks
    down, across = (
        np.indices(settings.blocks).reshape(2, -1) - [[(rows - 1) / 2], [(columns - 1) / 2]]
    ) * _SIDE
    moves = np.round((turns[:, None] - 1) * (across + 1j * down))
    slack = np.stack([abs(moves.imag).max(axis=0), abs(moves.real).max(axis=0)], axis=1).astype(np.int64)
    if settings.reach + slack.max() >= _WIDTH // 2:
        raise ValueError("The poses and the reach move a block out of its table.")
    if settings.cells[1] + 2 * MARGIN > STRIDE:
        raise ValueError("The grid is too wide.")
    first = (_WIDTH // 2 - settings.reach) * _WIDTH + _WIDTH // 2 - settings.reach
    offsets = np.arange(rows * columns) * _TABLE + first + moves.imag * _WIDTH + moves.real

    shifts = np.arange(-settings.reach, settings.reach + 1)
    distinct, sizes = np.unique(scales, return_inverse=True)
    weights = np.zeros((len(distinct), -(-len(shifts) * _WIDTH // _STEP) * _STEP), np.uint16)
    for weight, scale in zip(weights, distinct, strict=True):
        overlap = np.outer(*(_overlap(shifts / (blocks * _SIDE), scale) for blocks in settings.blocks))
        table = weight[: len(shifts) * _WIDTH].reshape(-1, _WIDTH)
        table[:, : len(shifts)] = 64 / np.sqrt(overlap + _SMALL_OVERLAP)
    return Search(
        np.stack([turns.real, turns.imag], axis=1),
        offsets.astype(np.int64),
        sizes,
        weights,
        slack,
        settings.reach,
    )


def _overlap(shifts: NDArray[np.float64], scale: float) -> NDArray[np.float64]:
    """The share of one side that stays in view after a shift, given as a share of that side."""
    shared = np.minimum(shifts + scale / 2, 0.5) - np.maximum(shifts - scale / 2, -0.5)
    return np.asarray(np.maximum(shared, 0) / scale)


@kernel
def blank_votes(blocks: int) -> NDArray[np.uint8]:
    votes = empty((blocks + 1) * _TABLE, np.uint8)
    votes[:] = _NEUTRAL
    return votes


@kernel
def cast_votes(
    still: Cells, moving: Cells, rows: int, columns: int, search: Search, votes: NDArray[np.uint8]
) -> None:
    """Fill each block's table with half its agreement at each shift that keeps half of it in view."""
    for block in range(rows * columns):
        top, left = block // columns * _SIDE, block % columns * _SIDE
        tall, wide = search.reach + search.slack[block, 0], search.reach + search.slack[block, 1]
        centre = block * _TABLE + _WIDTH // 2 * _WIDTH + _WIDTH // 2
        first, last = max(-wide, -2 - left), min(wide, columns * _SIDE - 2 - left)
        upmost, lowest = max(-tall, -2 - top), min(tall, rows * _SIDE - 2 - top)
        for pair in range(upmost, lowest + 1, 2):
            for group in range(first, last + 1, 8):
                # The last two rows and the last eight columns overlap, so as to stay in view.
                down, across = min(pair, lowest - 1), max(first, min(group, last - 7))
                agree = agreement_of_four(
                    still, position(top, left), moving, position(top + down, left + across)
                )
                above, below = halves(cast((agree + 2 * _NEUTRAL) >> 1, np.uint8))
                store(votes, centre + down * _WIDTH + across, above)
                store(votes, centre + (down + 1) * _WIDTH + across, below)


@kernel
def tally(votes: NDArray[np.uint8], search: Search, peaks: NDArray[np.int32]) -> None:
    """For each pose, its best weighted sum of votes in the high bits and that shift in the low ten."""
    blocks = search.offsets.shape[1]
    length = search.weights.shape[1]
    for pose in range(len(peaks)):
        best = full(np.uint32(0), _PAIRS)
        for start in range(0, length, _STEP):
            # Summing the bytes in pairs, and the odd ones apart, saves widening every vote.
            pairs = odd = full(np.uint16(0), _PAIRS)
            for block in range(blocks):
                both = view(load(votes, search.offsets[pose, block] + start, _STEP), np.uint16)
                pairs, odd = pairs + both, odd + (both >> 8)
            weights = view(load(search.weights, search.sizes[pose] * length + start, _STEP), np.uint32)
            places = load(_EVEN, 0, _PAIRS) + start
            best = maximum(best, _weighted(pairs - (odd << 8), blocks, weights & 0xFFFF) | places)
            best = maximum(best, _weighted(odd, blocks, weights >> 16) | (places + 1))
        peaks[pose] = largest(best)


@inline
def _weighted(totals: Any, blocks: int, weights: Any) -> Any:
    return maximum(cast(totals, np.uint32) - blocks * _NEUTRAL, 0) * weights << 10


@kernel
def take_best(peaks: NDArray[np.int32], search: Search, warp: NDArray[np.float64]) -> None:
    """Write the best pose as an affine map between fine grids, and strike it and its neighbours off."""
    best = highest(peaks)
    down, across = divmod(peaks[best] & 1023, _WIDTH)
    for pose in range(len(peaks)):
        other_down, other_across = divmod(peaks[pose] & 1023, _WIDTH)
        if max(abs(other_down - down), abs(other_across - across)) <= _SAME_SHIFT:
            peaks[pose] &= 1023
    cosine, sine = search.turns[best, 0], search.turns[best, 1]
    warp[0, 0], warp[0, 1], warp[0, 2] = cosine, sine, 2 * (down - search.reach)
    warp[1, 0], warp[1, 1], warp[1, 2] = -sine, cosine, 2 * (across - search.reach)
