"""Agreement at the very same place on the sensor, which dirt on the glass gives any two people.

Dust and scratches are finer than skin's lines, so they agree less on the coarse grid than on the fine
one. A hand that really lay twice in one place agrees at least as well there.
"""

import numpy as np
from numpy.typing import NDArray

from thenar.cues.lines.elastic import centre_of
from thenar.cues.lines.encoding import LineCode
from thenar.cues.lines.settings import BLOCK, CHANNELS, CORNERS, HEADER, VISIBLE, Dirt
from thenar.runtime.jit import inline, kernel

_UNMOVED = 0.7  # fine cells
_SIDE = BLOCK // 2  # coarse cells along a block
_SPILL = 0.3  # of what dirt gains per bit on the fine grid, it also gains this much on the coarse one
_ONES = np.bitwise_count(np.arange(256, dtype=np.uint8))


@kernel
def map_unmoved(
    still: LineCode, moving: LineCode, rows: int, columns: int, glass: NDArray[np.float64]
) -> None:
    """Write the affine map between two fine grids that takes a speck on the glass to itself."""
    ay, ax, by, bx, y, x = _axes(still, rows, columns)
    cy, cx, dy, dx, to_y, to_x = _axes(moving, rows, columns)
    scale = 1 / (cy * dx - dy * cx + 1e-9)
    for term, (down, across) in enumerate(((ay, ax), (by, bx), (y - to_y, x - to_x))):
        glass[0, term], glass[1, term] = (down * dx - across * dy) * scale, (across * cy - down * cx) * scale


@inline
def _axes(code: LineCode, rows: int, columns: int) -> tuple[float, float, float, float, float, float]:
    """On the sensor, as (y, x): one fine cell down, one across, and the centre."""
    y, x = np.float64(code[CORNERS]), np.float64(code[CORNERS + 1])
    down_y, down_x = code[CORNERS + 2] - y, code[CORNERS + 3] - x
    across_y, across_x = code[CORNERS + 4] - y, code[CORNERS + 5] - x
    height, width = rows * BLOCK, columns * BLOCK
    y, x = y + (down_y + across_y) / 2, x + (down_x + across_x) / 2
    return down_y / height, down_x / height, across_y / width, across_x / width, y, x


@kernel
def suspect_gain(
    still: LineCode,
    moving: LineCode,
    rows: int,
    columns: int,
    glass: NDArray[np.float64],
    warp: NDArray[np.float64],
    settled: NDArray[np.float64],
    dirt: Dirt,
) -> float:
    """What unmoved blocks give up: a fixed share, or all that the coarse grid does not bear out.

    Blocks that have nearly not moved give up a part of the fixed share.
    """
    gain = coarse = near = 0.0
    for block in range(rows * columns):
        y, x = centre_of(block, rows, columns)
        went_y, went_x = _mapped(warp, y + settled[block, 0], x + settled[block, 1])
        stayed_y, stayed_x = _mapped(glass, y, x)
        moved = max(abs(went_y - stayed_y), abs(went_x - stayed_x))
        if moved < _UNMOVED:
            gain += settled[block, 2]
            coarse += _coarse_agreement(still, moving, block, rows, columns, glass, dirt.coarse_agreement)
        elif moved < dirt.reach:
            near += settled[block, 2] * (dirt.reach - moved) / (dirt.reach - _UNMOVED)
    borne_out = dirt.trust * max(coarse - _SPILL * gain, 0)
    return max(dirt.discount * gain, gain - borne_out) + dirt.discount * near


@inline
def _mapped(warp: NDArray[np.float64], y: float, x: float) -> tuple[float, float]:
    return warp[0, 0] * y + warp[0, 1] * x + warp[0, 2], warp[1, 0] * y + warp[1, 1] * x + warp[1, 2]


@inline
def _coarse_agreement(
    still: LineCode,
    moving: LineCode,
    block: int,
    rows: int,
    columns: int,
    glass: NDArray[np.float64],
    floor: float,
) -> float:
    """Bits that agree less bits that differ, beyond `floor` per bit, once for each fine cell that counts."""
    height, width = rows * _SIDE, columns * _SIDE
    top, left = block // columns * _SIDE, block % columns * _SIDE
    total = 0.0
    for row in range(top, top + _SIDE):
        for column in range(left, left + _SIDE):
            y, x = _mapped(glass, 2 * row + 1 - height, 2 * column + 1 - width)
            y, x = (y + height) / 2, (x + width) / 2
            if 0 <= y < height and 0 <= x < width:
                here, there = still[HEADER + row * width + column], moving[HEADER + int(y) * width + int(x)]
                if here & there & VISIBLE:
                    differing = _ONES[(here ^ there) & 255] + _ONES[(here ^ there) >> 8]
                    cells = min(
                        _fine_cells(still, row, column, height, width),
                        _fine_cells(moving, int(y), int(x), height, width),
                    )
                    total += cells * (CHANNELS * (1 - floor) - 2.0 * differing)
    return total


@inline
def _fine_cells(code: LineCode, row: int, column: int, height: int, width: int) -> int:
    """How many of the four fine cells under a coarse one count."""
    above = HEADER + height * width + 4 * row * width + 2 * column
    below = above + 2 * width
    return int(
        code[above] // VISIBLE
        + code[above + 1] // VISIBLE
        + code[below] // VISIBLE
        + code[below + 1] // VISIBLE
    )
