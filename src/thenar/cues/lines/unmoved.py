"""Agreement at the very same place in two images, which dirt on the glass gives any two people.

Dust and scratches are finer than skin's lines, so they agree less on the coarse grid than on the fine
one. A hand that really lay twice in one place agrees at least as well there.
"""

import numpy as np
from numpy.typing import NDArray

from thenar.cues.lines.elastic import centre_of
from thenar.cues.lines.encoding import LineCode
from thenar.cues.lines.settings import BLOCK, CHANNELS, HEADER, VISIBLE, Dirt
from thenar.jit import inline, kernel

_UNMOVED = 0.7  # fine cells
_SIDE = BLOCK // 2  # coarse cells along a block
_SPILL = 0.3  # of what dirt gains per bit on the fine grid, it also gains this much on the coarse one
_TRUST = 0.65  # fine agreement that each unit of coarse agreement beyond that vouches for
_ONES = np.bitwise_count(np.arange(256, dtype=np.uint8))


@kernel
def suspect_gain(
    still: LineCode,
    moving: LineCode,
    rows: int,
    columns: int,
    warp: NDArray[np.float64],
    settled: NDArray[np.float64],
    dirt: Dirt,
) -> float:
    """What unmoved blocks give up: a fixed share, or all that the coarse grid does not bear out."""
    gain = coarse = 0.0
    for block in range(rows * columns if dirt.discount else 0):
        y, x = centre_of(block, rows, columns)
        to_y, to_x = y + settled[block, 0], x + settled[block, 1]
        down = warp[0, 0] * to_y + warp[0, 1] * to_x + warp[0, 2] - y
        across = warp[1, 0] * to_y + warp[1, 1] * to_x + warp[1, 2] - x
        if max(abs(down), abs(across)) < _UNMOVED:
            gain += settled[block, 2]
            coarse += _coarse_agreement(still, moving, block, columns, dirt.coarse_agreement)
    borne_out = _TRUST * max(4 * coarse - _SPILL * gain, 0)  # four fine cells make a coarse one
    return max(dirt.discount * gain, gain - borne_out)


@inline
def _coarse_agreement(still: LineCode, moving: LineCode, block: int, columns: int, floor: float) -> float:
    """Bits that agree less bits that differ, beyond `floor` per bit."""
    total = 0.0
    for row in range(block // columns * _SIDE, (block // columns + 1) * _SIDE):
        start = HEADER + (row * columns + block % columns) * _SIDE
        for cell in range(start, start + _SIDE):
            if still[cell] & moving[cell] & VISIBLE:
                differing = still[cell] ^ moving[cell]
                total += CHANNELS * (1 - floor) - 2.0 * (_ONES[differing & 255] + _ONES[differing >> 8])
    return total
