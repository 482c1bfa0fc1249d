"""Short codes of line codes: nine squares of the coarse grid, each small enough to ignore turn and scale.

A learned projection keeps what two generated captures of one square have most in common.
`training/projection.py` fits it.
"""

import functools
from collections.abc import Sequence
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from thenar.cues import short
from thenar.cues.lines.encoding import LineCode
from thenar.cues.lines.settings import CHANNELS, HEADER, VISIBLE, Settings
from thenar.runtime.arrays import empty
from thenar.runtime.jit import kernel
from thenar.runtime.lanes import full, load, store

SIDE = 7
"""Coarse cells along a piece."""
COMPONENTS = 64
PROJECTION = resources.files(__package__) / "projection.npy"
"""Shape (SIDE * SIDE, CHANNELS, COMPONENTS)."""

_PLAY = 2  # coarse cells that a piece may stray from the others
_UNRELATED = 100  # of `short.FARTHEST`; a piece of a stranger seldom has no variant this near
_NIBBLES = 4  # of a cell


def short_codes(codes: Sequence[LineCode], settings: Settings) -> short.ShortCodes:
    grids = coarse_grids(codes, settings)
    return short.shortened(_project(grids, _corners(settings), _contributions()))


def query(code: LineCode, settings: Settings) -> short.Query:
    reach = settings.short_reach
    padded = np.pad(coarse_grids([code], settings), ((0, 0), (reach, reach), (reach, reach)))
    corners = _corners(settings)[:, None] + _shifts(reach) + reach
    signs = _project(padded, corners.reshape(-1, 2), _contributions()).reshape(*corners.shape[:2], -1) > 0
    return short.Query(signs, _groups(reach), settings.short_depth, _UNRELATED)


def coarse_grids(codes: Sequence[LineCode], settings: Settings) -> NDArray[np.uint16]:
    rows, columns = (cells // 2 for cells in settings.cells)
    return np.array([code[HEADER : HEADER + rows * columns] for code in codes]).reshape(-1, rows, columns)


@functools.cache
def _corners(settings: Settings) -> NDArray[np.int64]:
    """Rows of (top, left), one for each piece."""
    margin = settings.short_margin
    tops, lefts = (
        np.linspace(margin, cells // 2 - SIDE - margin, 3).astype(np.int64) for cells in settings.cells
    )
    return np.array([(top, left) for top in tops for left in lefts])


@functools.cache
def _contributions() -> short.Vectors:
    """Shape (cells, nibbles, 16, components): what each value of each four bits adds to a piece's vector."""
    with PROJECTION.open("rb") as file:
        weights = np.pad(np.load(file), ((0, 0), (0, 4 * _NIBBLES - CHANNELS), (0, 0)))
    signs = 2 * (np.arange(16)[:, None] >> np.arange(4) & 1) - 1
    return np.asarray(signs @ weights.reshape(-1, _NIBBLES, 4, COMPONENTS), np.int16)


@kernel
def _project(grids: NDArray[np.uint16], corners: NDArray[np.int64], adds: short.Vectors) -> short.Vectors:
    """Shape (grids, corners, components). Cells off the skin add nothing."""
    vectors = empty((len(grids), len(corners), COMPONENTS), np.int16)
    for grid in range(len(grids)):
        for piece in range(len(corners)):
            vector = full(np.int16(0), COMPONENTS)
            for place in range(SIDE * SIDE):
                cell = grids[grid, corners[piece, 0] + place // SIDE, corners[piece, 1] + place % SIDE]
                for nibble in range(_NIBBLES if cell >= VISIBLE else 0):
                    row = (place * _NIBBLES + nibble) * 16 + (cell >> 4 * nibble & 15)
                    vector = vector + load(adds, row * COMPONENTS, COMPONENTS)
            store(vectors, (grid * len(corners) + piece) * COMPONENTS, vector)
    return vectors


@functools.cache
def _shifts(reach: int) -> NDArray[np.int64]:
    """Rows of (down, across) within a circle."""
    square = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
    return np.asarray(square[(square**2).sum(axis=1) <= reach**2])


@functools.cache
def _groups(reach: int) -> NDArray[np.int64]:
    """The shifts nearest to each of a coarser set of shifts."""
    shifts = _shifts(reach)
    centres = 2 * _shifts(max(0, reach - _PLAY + 1) // 2)
    distances = ((centres[:, None] - shifts) ** 2).sum(axis=-1)
    return np.argsort(distances, kind="stable")[:, : (2 * _PLAY + 1) ** 2].copy()
