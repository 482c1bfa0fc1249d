"""Whether two aligned prints show the same ridges between their minutiae.

Going from one place to another crosses as many ridges in every impression of a finger, however the skin was
stretched. So between mates the difference in phase hardly changes from place to place. Strangers with the same
pattern soon fall out of step. Only changes count, so ridges may be dark in one print and bright in the other.
"""

import numpy as np
from numpy import float32 as single
from numpy.typing import NDArray

from thenar.cues.ridges.codes import NORMAL, PHASE, PITCH, PITCH_STEPS, TRUST, X, Y
from thenar.images import Floats
from thenar.runtime.arrays import empty, zeros
from thenar.runtime.jit import inline, kernel

_STEP = 2
"""Cells between the places that are compared."""
_PULL = single(4**2)
"""The squared distance, in periods, within which a pair of minutiae pulls the alignment its way."""
_BENEFIT_OF_DOUBT = single(15)
"""Steps that count as telling nothing, so that a small overlap cannot agree fully."""

_COSINES = np.cos(np.arange(256) * np.pi / 128).astype(single)
_NORMALS = np.exp(1j * (np.arange(256) + 0.5) * np.pi / 256).astype(np.complex64)
_RATES = (256 * np.exp((128 - np.arange(256)) / PITCH_STEPS)).astype(single)
"""For each stored period, the 256ths of a turn by which the phase grows over one cell."""


@kernel
def in_step(
    here: NDArray[np.uint8], there: NDArray[np.uint8], pairs: Floats, zoom: complex, shift: complex
) -> float:
    """From about 0 for strangers to nearly 1, for two flows and the map there = zoom * here + shift.

    `pairs` has four rows: x and y of each paired minutia here, and of its mate's offset from that map.
    """
    gaps, weights = _phase_gaps(here, there, pairs, zoom, shift)
    agreement = total = single(0)
    for down, right in ((0, 1), (1, 0)):
        for row in range(gaps.shape[0] - down):
            for column in range(gaps.shape[1] - right):
                weight = weights[row, column] * weights[row + down, column + right]
                if weight > 0:
                    normal = np.int64(here[row * _STEP, column * _STEP, NORMAL])
                    onwards = np.int64(here[(row + down) * _STEP, (column + right) * _STEP, NORMAL])
                    change = gaps[row, column] - _sense(normal - onwards) * gaps[row + down, column + right]
                    agreement += weight * _COSINES[change & 255]
                    total += weight
    return float(agreement / (total + _BENEFIT_OF_DOUBT))


@inline
def _sense(turn: np.int64) -> int:
    """-1 if two normals, so many 256ths of a half turn apart, point opposite ways. Their phases then do too."""
    return -1 if (turn + 128) & 256 else 1


@inline
def _phase_gaps(
    here: NDArray[np.uint8], there: NDArray[np.uint8], pairs: Floats, zoom: complex, shift: complex
) -> tuple[NDArray[np.int64], Floats]:
    """At each place, the difference in phase in 256ths of a turn, and how clear both prints are."""
    shape = -(-here.shape[0] // _STEP), -(-here.shape[1] // _STEP)
    gaps, weights = empty(shape, np.int64), zeros(shape, single)
    turn = round(np.angle(zoom) * 256 / np.pi)
    for row in range(shape[0]):
        for column in range(shape[1]):
            y, x = row * _STEP, column * _STEP
            if not here[y, x, TRUST]:
                continue
            place = zoom * complex(x + 0.5, y + 0.5) + shift + _bend(pairs, single(x + 0.5), single(y + 0.5))
            if 0 <= place.real < there.shape[1] and 0 <= place.imag < there.shape[0]:
                down, across = np.uint32(place.imag), np.uint32(place.real)
                normal = there[down, across, NORMAL]
                onwards = ((place - complex(across + 0.5, down + 0.5)) * _NORMALS[normal].conjugate()).real
                phase = np.int64(there[down, across, PHASE] + onwards * _RATES[there[down, across, PITCH]])
                sense = _sense(np.int64(here[y, x, NORMAL]) + turn - np.int64(normal))
                gaps[row, column] = here[y, x, PHASE] - sense * phase
                weights[row, column] = np.sqrt(single(here[y, x, TRUST]) * there[down, across, TRUST]) / 255
    return gaps, weights


@inline
def _bend(pairs: Floats, x: np.float32, y: np.float32) -> complex:
    """The offsets of the pairs, averaged by nearness."""
    across = down = total = single(0)
    for at in range(pairs.shape[1]):
        dx, dy = pairs[X, at] - x, pairs[Y, at] - y
        weight = single(1) / (_PULL + dx * dx + dy * dy) ** 2
        across += weight * pairs[2 + X, at]
        down += weight * pairs[2 + Y, at]
        total += weight
    return complex(across / total, down / total)
