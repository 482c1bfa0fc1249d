"""Short codes of line codes: nine squares of the coarse grid, each small enough to ignore turn and scale."""

import functools

import numpy as np
from numpy.typing import NDArray

from thenar.cues.lines.encoding import LineCode
from thenar.cues.lines.settings import HEADER, VISIBLE, Settings
from thenar.cues.short import PIECE_WORDS, Query, ShortCode

_SIDE = 6  # coarse cells along a piece
_PLAY = 2  # coarse cells that a piece may stray from the others
_EVEN_CHANNELS = 0x1555  # with the odd channels of the next cell, they make a checkerboard


def short_code(code: LineCode, settings: Settings) -> ShortCode:
    return np.ascontiguousarray(_pieces(code, settings, 0, seed=0)[:, 0])


def query(code: LineCode, settings: Settings) -> Query:
    return Query(_pieces(code, settings, settings.short_reach, seed=1), _groups(settings.short_reach))


def _pieces(code: LineCode, settings: Settings, reach: int, seed: int) -> NDArray[np.uint32]:
    """Shape (pieces, shifts, words). Where there is no skin, the two sides get unrelated noise."""
    rows, columns = (cells // 2 for cells in settings.cells)
    coarse = code[HEADER : HEADER + rows * columns].reshape(rows, columns)
    grid = _noise(rows + 2 * reach, columns + 2 * reach, seed).copy()
    np.copyto(grid[reach : reach + rows, reach : reach + columns], coarse, where=coarse >= VISIBLE)
    first, second = grid.ravel()[_pairs(rows, columns, reach)]
    cells = (first & _EVEN_CHANNELS) | (second & _EVEN_CHANNELS << 1)
    # Eighteen pairs of 14 bits fit sixteen words once the last two are dealt into the spare top bits.
    spare = (cells[..., 16:, None] >> np.arange(0, 16, 2, dtype=np.uint16)).reshape(*cells.shape[:2], 16)
    return np.ascontiguousarray(cells[..., :16] | spare << 14).view(np.uint32).reshape(9, -1, PIECE_WORDS)


@functools.cache
def _noise(rows: int, columns: int, seed: int) -> LineCode:
    return np.random.default_rng(seed).integers(0, VISIBLE, (rows, columns), np.uint16)


@functools.cache
def _pairs(rows: int, columns: int, reach: int) -> NDArray[np.int64]:
    """Shape (2, pieces, shifts, 18): each piece's cells in the padded grid, as black and white neighbours."""
    width = columns + 2 * reach
    tops, lefts = (np.linspace(1, length - _SIDE - 1, 3).round().astype(int) for length in (rows, columns))
    down, across = np.indices((_SIDE, _SIDE))
    cells = np.stack([(down * width + across)[(down + across) % 2 == colour] for colour in (0, 1)])
    corners = (tops[:, None] * width + lefts).ravel()
    shifts = (_shifts(reach) + reach) @ [width, 1]
    return np.asarray(cells[:, None, None] + corners[:, None, None] + shifts[:, None])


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
