"""Grids laid out for comparing, and the one loop that counts their agreement.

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
def agreement(still: Cells, here: int, moving: Cells, there: int, size: int) -> Any:
    """For a square of cells: bits that agree less bits that differ, at eight shifts in each of two rows."""
    sums = full(np.uint32(0), 16)
    for top in range(0, size, 4):
        balances = full(np.uint8(_BIAS), 64)
        for column in range(size):
            for row in range(4):
                offset = (top + row) * STRIDE + column
                shifted = join(load(moving, there + offset, 8), load(moving, there + offset + STRIDE, 8))
                cell = still.flat[np.uint64(here + offset)]
                balances = balances + balance(view(shifted ^ cell, np.uint8))
        fours = view(balances, np.uint32)
        sums = sums + (fours & 0x00FF_00FF) + (fours >> 8 & 0x00FF_00FF)
    return ((sums & 0xFFFF) + (sums >> 16) - size * _BIAS) << 1


@inline
def both_visible(still: Cells, here: int, moving: Cells, there: int) -> int:
    """How many cells of a square of eight are compared at one shift."""
    hidden = full(np.uint32(0), 8)
    for offset in range(0, 8 * STRIDE, STRIDE):
        hidden = hidden + ((load(still, here + offset, 8) | load(moving, there + offset, 8)) >> 31)
    return 8 * 8 - int(total(hidden))
