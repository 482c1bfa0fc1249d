"""Cells packed into machine words, and the one loop that counts their agreement.

A word holds four cells, one above the other. There is a word for every position, so eight neighbouring
words are the same piece of skin at eight sideways shifts, and one vector instruction tries them all.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.cues.lines.settings import CHANNELS
from thenar.runtime.arrays import zeros
from thenar.runtime.jit import inline, kernel
from thenar.runtime.lanes import cast, full, load, popcount, signed_shift, store, view

Words: TypeAlias = NDArray[np.uint64]
"""Shape (rows, STRIDE)."""
Cells: TypeAlias = NDArray[np.uint16]
"""Shape (rows, STRIDE), zero off the skin."""

STRIDE = 64
"""Cells along a padded row: the widest grid of 56, and its margins."""
MARGIN = 4
"""Cells above and to the left of the grid."""

_HALF = np.uint64((2 ** (CHANNELS // 2) - 1) * 0x0001_0001_0001_0001)
"""A cell that is not visible counts as differing in half its bits, which is no evidence either way."""


@inline
def blank(rows: int) -> tuple[Cells, Words]:
    """Empty buffers for a grid of this height."""
    padded = rows + 2 * MARGIN
    return zeros((padded + 4, STRIDE), np.uint16), zeros((padded, STRIDE), np.uint64)


@kernel
def place(code: NDArray[np.uint16], start: int, rows: int, columns: int, cells: Cells) -> None:
    """Copy a grid out of a flat code into a padded buffer."""
    for row in range(rows):
        for column in range(0, columns, 4):
            store(
                cells,
                (row + MARGIN) * STRIDE + MARGIN + column,
                load(code, start + row * columns + column, 4),
            )


@kernel
def spread(cells: Cells, columns: int, step: int, words: Words) -> None:
    """Make the words of every `step`-th row. The side that stays still needs only every fourth."""
    for row in range(0, len(words), step):
        for column in range(0, columns + 2 * MARGIN, 8):
            word = full(np.uint64(0), 8)
            for below in range(4):
                word = word | cast(load(cells, (row + below) * STRIDE + column, 8), np.uint64) << 16 * below
            store(words, row * STRIDE + column, word)


@inline
def position(row: int, column: int) -> int:
    """Where a cell of the grid lies in flattened `Words`."""
    return (row + MARGIN) * STRIDE + MARGIN + column


@inline
def agreement(still: Words, here: int, moving: Words, there: int, size: int) -> tuple[Any, Any]:
    """For a square of cells at eight shifts: bits that agree less bits that differ, and cells compared."""
    seen, differing = full(np.uint16(0), 32), full(np.uint64(0), 8)
    for row in range(0, size, 4):
        for column in range(size):
            offset = row * STRIDE + column
            shifted, word = load(moving, there + offset, 8), still.flat[here + offset]
            # A cell's top bit says that it is visible. Spreading that bit over the cell makes the mask.
            mask = signed_shift(view(shifted & word, np.uint16), 15)
            seen = seen - mask
            differing = differing + popcount((shifted ^ word ^ _HALF) & view(mask, np.uint64) ^ _HALF)
    cells = view(seen, np.uint64)
    cells = cells + (cells >> 32)
    return full(np.uint64(size * size * CHANNELS), 8) - differing - differing, (
        cells + (cells >> 16)
    ) & 0xFFFF
