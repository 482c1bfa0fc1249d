"""Grids laid out for comparing, and the loops that count their agreement.

A cell's bits are dealt into four bytes, four bits to a byte, because a processor can look up 32 such bytes in
a table at once. Eight neighbouring cells are the same piece of skin at eight sideways shifts, so one vector
instruction tries them all.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.runtime.arrays import empty
from thenar.runtime.jit import inline, kernel
from thenar.runtime.lanes import balance, cast, full, join, load, signed_shift, store, total, view

Cells: TypeAlias = NDArray[np.uint32]
"""Shape (rows, STRIDE)."""

STRIDE = 64
"""Cells along a padded row: the widest grid of 56, and its margins."""
MARGIN = 4
"""Cells on every side of the grid."""

# The balance of two cells' exclusive or must be 0 if either is hidden, and their spare bits must cancel.
# A byte with its top bit set has no balance, nor has one in which two bits differ and two agree.
_HIDDEN = 0x8080_8080
_HIDDEN_STILL = 0x8383_8383
_SPARE_STILL = 0x0400_0000  # the bit that a code leaves unused
_BIAS = 64  # of a byte that sums up to 32 balances, so that it stays positive


@inline
def blank(rows: int) -> Cells:
    """For a grid of this height. Nothing in it is visible."""
    cells = empty((rows + 2 * MARGIN, STRIDE), np.uint32)
    for start in range(0, cells.size, 8):
        store(cells, start, full(np.uint32(_HIDDEN), 8))
    return cells


@kernel
def place(
    code: NDArray[np.uint16], start: int, rows: int, columns: int, cells: Cells, still: np.bool
) -> None:
    """Lay out a grid of a flat code, as the side that stays `still` or as the one that moves."""
    spare, hidden = (_SPARE_STILL, _HIDDEN_STILL) if still else (0, _HIDDEN)
    for row in range(rows):
        for group in range(0, columns, 8):
            column = min(group, columns - 8)  # The last eight overlap, so as to stay in the row.
            bits = cast(load(code, start + row * columns + column, 8), np.uint32)
            visible = signed_shift(bits << 16, 31)
            bits = (bits | bits << 8) & 0x00FF_00FF
            bits = (bits | bits << 4) & 0x0F0F_0F0F
            store(cells, position(row, column), (bits ^ (spare ^ hidden)) & visible ^ hidden)


@inline
def position(row: int, column: int) -> int:
    """Where a cell of the grid lies in flattened `Cells`."""
    return (row + MARGIN) * STRIDE + MARGIN + column


@inline
def agreement_of_four(still: Cells, here: int, moving: Cells, there: int) -> Any:
    """For a square of 4 x 4 cells: bits that agree less bits that differ, at eight shifts in each of two rows."""
    balances = full(np.uint8(_BIAS), 64)
    for column in range(4):
        for offset in range(column, column + 4 * STRIDE, STRIDE):
            balances = balances + _balances(still, here + offset, moving, there + offset)
    return _net(balances)


@inline
def agreement_of_eight(still: Cells, here: int, moving: Cells, there: int) -> Any:
    """The same for a square of 8 x 8, in eight rows. Side by side, the rows of shifts share most of their loads."""
    sums = full(np.uint16(0), 64)
    for left in range(0, 8, 4):
        first = second = third = fourth = full(np.uint8(_BIAS), 64)
        for column in range(left, left + 4):
            for row in range(8):
                cell, shifted = here + column + row * STRIDE, there + column + row * STRIDE
                first = first + _balances(still, cell, moving, shifted)
                second = second + _balances(still, cell, moving, shifted + 2 * STRIDE)
                third = third + _balances(still, cell, moving, shifted + 4 * STRIDE)
                fourth = fourth + _balances(still, cell, moving, shifted + 6 * STRIDE)
        sums = sums + join(join(_net(first), _net(second)), join(_net(third), _net(fourth)))
    return sums


@inline
def _balances(still: Cells, here: int, moving: Cells, there: int) -> Any:
    """Of one cell against eight in each of two rows, a byte at a time."""
    shifted = join(load(moving, there, 8), load(moving, there + STRIDE, 8))
    return balance(view(shifted ^ still.flat[np.uint64(here)], np.uint8))


@inline
def _net(balances: Any) -> Any:
    """Each shift's four bytes as one number of bits."""
    fours = view(balances, np.uint32)
    twos = (fours & 0x00FF_00FF) + (fours >> 8 & 0x00FF_00FF)
    return cast(twos + (twos >> 16), np.uint16) - 4 * _BIAS << 1


@inline
def both_visible(still: Cells, here: int, moving: Cells, there: int) -> int:
    """How many cells of a square of eight are compared at one shift."""
    hidden = full(np.uint32(0), 8)
    for offset in range(0, 8 * STRIDE, STRIDE):
        hidden = hidden + ((load(still, here + offset, 8) | load(moving, there + offset, 8)) >> 31)
    return 8 * 8 - int(total(hidden))
