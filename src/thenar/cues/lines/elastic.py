"""The fine comparison: warp one grid onto the other, then let each block settle near its place."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thenar.cues.lines.cells import MARGIN, STRIDE, Cells, agreement_of_eight, both_visible, position
from thenar.cues.lines.settings import BLOCK, CHANNELS
from thenar.runtime.arrays import zeros
from thenar.runtime.jit import inline, kernel
from thenar.runtime.lanes import cast, largest, load, maximum, minimum, store

_WINDOW = 64  # a block's shifts: 8 x 8, from -4 to 3 cells
_BIAS = 2048  # keeps every gain positive, so that lanes can widen without a sign
_FORBIDDEN = 1100  # more than a block can gain
_NEIGHBOUR_WEIGHT = 2
_AFFINE_RIDGE = 2e4  # holds the refit to the coarse pose where few blocks agree
_COUNTING = np.arange(_WINDOW, dtype=np.int32)
_FIXED_POINT = 16
_ROWS_IN_REACH = (abs(np.arange(_WINDOW) // 8 - 4) <= np.arange(4)[:, None]).astype(np.uint16)


class Blocks(NamedTuple):
    """Working memory for one comparison, a row per block."""

    gains: NDArray[np.uint16]
    support: NDArray[np.uint16]
    """The best gain within one cell of each shift: what a block offers its neighbours."""
    scratch: NDArray[np.uint16]
    settled: NDArray[np.float64]
    """Shift down, shift across, and agreement."""


@inline
def blank_blocks(count: int) -> Blocks:
    tables = zeros((3, count + 1, _WINDOW), np.uint16)
    return Blocks(tables[0], tables[1], tables[2], zeros((count, 3), np.float64))


def penalties(stiffness: int, reach: int) -> NDArray[np.uint16]:
    down, across = np.indices((8, 8)).reshape(2, -1) - 4
    allowed = np.maximum(abs(down), abs(across)) <= reach
    return np.where(allowed, stiffness * (down**2 + across**2), _FORBIDDEN).astype(np.uint16)


@kernel
def resample(source: Cells, rows: int, columns: int, warp: NDArray[np.float64], target: Cells) -> None:
    """Fill `target`, margins included, with the nearest cells of `source` under an affine map about the centre."""
    one = 1 << _FIXED_POINT
    left = -MARGIN - (columns - 1) / 2
    step_y, step_x = int(warp[0, 1] * one), int(warp[1, 1] * one)
    down, across = load(_COUNTING, 0, 16) * step_y, load(_COUNTING, 0, 16) * step_x
    for row in range(1, rows + 2 * MARGIN - 1):
        top = row - MARGIN - (rows - 1) / 2
        first_y = int((warp[0, 0] * top + warp[0, 1] * left + warp[0, 2] + rows / 2 + MARGIN) * one)
        first_x = int((warp[1, 0] * top + warp[1, 1] * left + warp[1, 2] + columns / 2 + MARGIN) * one)
        y, x = down + first_y, across + first_x
        for column in range(0, columns + 2 * MARGIN, 16):
            store(
                target, row * STRIDE + column, _clamp(y, rows + MARGIN) * STRIDE + _clamp(x, columns + MARGIN)
            )
            y, x = y + 16 * step_y, x + 16 * step_x
    # So far `target` holds where each cell comes from.
    flat, places = source.reshape(-1), target[1 : rows + 2 * MARGIN - 1]
    for row in range(len(places)):
        for group in range(0, columns + 2 * MARGIN, 8):
            for column in range(8):
                cell = np.uint64(group + column)
                places[row, cell] = flat[places[row, cell]]


@inline
def _clamp(fixed_point: NDArray[np.int32], limit: int) -> NDArray[np.int32]:
    """Whole cells from 0 to `limit`. Both ends lie in the empty margin."""
    return minimum(maximum(fixed_point, 0) >> _FIXED_POINT, limit)  # type: ignore[no-any-return]


@kernel
def settle(
    still: Cells,
    moving: Cells,
    rows: int,
    columns: int,
    reach: int,
    costs: NDArray[np.uint16],
    blocks: Blocks,
) -> tuple[int, int]:
    """Give each block the shift that suits it and its neighbours. Returns net agreement and bits compared.

    The neighbours outvote the block, which denies an impostor the freedom to pick each shift by luck.
    """
    gains, support, scratch, settled = blocks
    in_reach = load(_ROWS_IN_REACH, reach * _WINDOW, _WINDOW)
    for block in range(rows * columns):
        top, left, start = block // columns * BLOCK, block % columns * BLOCK, block * _WINDOW
        agree = agreement_of_eight(still, position(top, left), moving, position(top - 4, left - 4))
        store(gains, start, (agree + _BIAS - load(costs, 0, _WINDOW)) * in_reach)
    # Two sweeps make a 3 x 3 maximum. The first row and column of a window are forbidden, and part the windows.
    for start in range(8, rows * columns * _WINDOW, _WINDOW):
        store(scratch, start, _best_of_three(gains, start, 1))
    for start in range(8, rows * columns * _WINDOW, _WINDOW):
        store(support, start, _best_of_three(scratch, start, 8))

    total = compared = 0
    for block in range(rows * columns):
        row, column = divmod(block, columns)
        start = block * _WINDOW
        votes = load(gains, start, _WINDOW)
        for exists, step in (
            (column > 0, -1),
            (column < columns - 1, 1),
            (row > 0, -columns),
            (row < rows - 1, columns),
        ):
            if exists:
                votes = votes + load(support, start + step * _WINDOW, _WINDOW) * _NEIGHBOUR_WEIGHT
        best = largest(cast(votes, np.int32) << 6 | load(_COUNTING, 0, _WINDOW)) & 63
        gain = int(gains[block, best]) - _BIAS
        top, left, down, across = row * BLOCK, column * BLOCK, best // 8 - 4, best % 8 - 4
        total += gain
        compared += both_visible(still, position(top, left), moving, position(top + down, left + across))
        settled[block, 0], settled[block, 1], settled[block, 2] = down, across, max(gain, 0)
    return total, compared * CHANNELS


@inline
def _best_of_three(table: NDArray[np.uint16], start: int, step: int) -> NDArray[np.uint16]:
    sides = maximum(load(table, start - step, _WINDOW), load(table, start + step, _WINDOW))
    return maximum(sides, load(table, start, _WINDOW))  # type: ignore[no-any-return]


@kernel
def refit(warp: NDArray[np.float64], rows: int, columns: int, settled: NDArray[np.float64]) -> None:
    """Fold the blocks' shifts into the warp by weighted least squares, which adds stretch and shear."""
    weight, mean_y, mean_x = 1.0, 0.0, 0.0
    for block in range(rows * columns):
        y, x = centre_of(block, rows, columns)
        weight += settled[block, 2]
        mean_y += settled[block, 2] * y
        mean_x += settled[block, 2] * x
    mean_y, mean_x = mean_y / weight, mean_x / weight

    yy, xx, xy = _AFFINE_RIDGE, _AFFINE_RIDGE, 0.0
    moments = zeros((2, 3), np.float64)
    for block in range(rows * columns):
        y, x = centre_of(block, rows, columns)
        y, x, share = y - mean_y, x - mean_x, settled[block, 2]
        yy, xx, xy = yy + share * y * y, xx + share * x * x, xy + share * x * y
        for axis in range(2):
            pull = share * settled[block, axis]
            moments[axis, 0] += pull * y
            moments[axis, 1] += pull * x
            moments[axis, 2] += pull

    for axis in range(2):
        along_y, along_x, pull = moments[axis, 0], moments[axis, 1], moments[axis, 2]
        by_y = (along_y * xx - along_x * xy) / (yy * xx - xy * xy)
        by_x = (along_x * yy - along_y * xy) / (yy * xx - xy * xy)
        moments[axis, 0], moments[axis, 1] = by_y, by_x
        moments[axis, 2] = pull / weight - by_y * mean_y - by_x * mean_x
    for axis in range(2):
        from_y, from_x = warp[axis, 0], warp[axis, 1]
        for term in range(3):
            warp[axis, term] += from_y * moments[0, term] + from_x * moments[1, term]


@inline
def centre_of(block: int, rows: int, columns: int) -> tuple[float, float]:
    """In fine cells, from the centre of the grid."""
    return (block // columns - (rows - 1) / 2) * BLOCK, (block % columns - (columns - 1) / 2) * BLOCK
