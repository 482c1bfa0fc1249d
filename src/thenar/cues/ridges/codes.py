"""A code: all that the matcher needs of one patch, in one array of bytes.

    header       int32 x 4      minutiae, rows, columns, quality
    frame        float32 x 4    origin x and y in patch pixels, pixels per period, 1 if the flow was seen
    descriptors  uint64 (12, minutiae)
    minutiae     float32 (7, minutiae): x, y, cosine, sine, quality, rarity, kind
    flow         uint8 (rows, columns, 4): normal in 256ths of a half turn, period, trust, phase in 256ths

Lengths are in mean ridge periods, and a flow cell is one period wide.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.cues.ridges import descriptors
from thenar.cues.ridges.extraction import Ridges
from thenar.cues.ridges.flow import PERIOD
from thenar.cues.ridges.points import Minutiae
from thenar.images import Floats
from thenar.runtime.jit import kernel

Code: TypeAlias = NDArray[np.uint8]

_FRAME, _DESCRIPTORS = 16, 32
"""The bytes at which these parts start."""
_WORDS = 3 * descriptors.WORDS
X, Y, COS, SIN, QUALITY, RARITY, KIND = range(7)
FIELDS = 7
NORMAL, PITCH, TRUST, PHASE = range(4)
CHANNELS = 4
PITCH_STEPS = 128
"""Steps of the stored period per unit of its natural logarithm."""

_USUAL_DENSITY = 0.02
"""Minutiae per square period that head one way along the ridges."""
_CROWD_RADIUS = 2.5
_GUESS_RADIUS = 3.0
"""Periods around an imported minutia within which the ridges are taken to run its way."""
_FULL_QUALITY = 30.0
"""The sum of minutia qualities at which a code's quality reaches 76."""


class Print(NamedTuple):
    bits: NDArray[np.uint64]
    table: Floats
    flow: NDArray[np.uint8]
    flow_seen: bool
    origin: complex
    """Where the flow's first cell lies in the patch. It and the period are in pixels."""
    period: float
    quality: int


def from_ridges(ridges: Ridges, minutiae: Minutiae) -> Code:
    rows, columns = np.nonzero(ridges.trust)
    corner = np.array([columns.min(), rows.min()]) - 1
    zoom = ridges.period / ridges.cell
    size = np.ceil((np.array([columns.max(), rows.max()]) + 2 - corner) / zoom).astype(int)
    to_cells = np.column_stack([np.eye(2) * zoom, corner + (zoom - 1) / 2])
    fields = np.dstack([np.log(ridges.periods / ridges.period), ridges.trust])
    grid = cv2.warpAffine(fields, to_cells, size.tolist(), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    across, down = (
        (start + (np.arange(count) + 0.5) * zoom) * PERIOD - 0.5
        for start, count in zip(corner, size, strict=True)
    )
    normals, phases = _wave_at(ridges, across, down[:, None])
    return _pack(
        minutiae, corner * ridges.cell - 0.5, ridges.period, np.dstack([normals, grid, phases]), seen=True
    )


def _wave_at(ridges: Ridges, x: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The normal and the phase. The phase cannot be interpolated, so it is carried on from the nearest value."""
    height, width = ridges.wave.shape
    rows, columns = np.rint(y).astype(int).clip(0, height - 1), np.rint(x).astype(int).clip(0, width - 1)
    normals = ridges.normal[rows, columns]
    onwards = (x - columns) * np.cos(normals) + (y - rows) * np.sin(normals)
    return normals, np.angle(ridges.wave[rows, columns]) + 2 * np.pi * onwards / PERIOD


def from_minutiae(minutiae: Minutiae, period: float) -> Code:
    """A code for minutiae without an image. The flow between them is a guess, good enough to align by."""
    origin = minutiae.positions.min(axis=0) - 2 * period
    columns, rows = ((minutiae.positions - origin) / period).astype(int).T
    heaps = np.zeros((rows.max() + 3, columns.max() + 3, 3), np.float32)
    doubled = 2 * minutiae.directions + np.pi
    peak = 2 * np.pi * _GUESS_RADIUS**2
    np.add.at(
        heaps, (rows, columns), peak * np.stack([np.cos(doubled), np.sin(doubled), 0 * rows + 0.5], axis=1)
    )
    spread = cv2.GaussianBlur(heaps, (0, 0), _GUESS_RADIUS, borderType=cv2.BORDER_CONSTANT)
    grid = np.zeros((*spread.shape[:2], CHANNELS), np.float32)
    grid[..., NORMAL] = np.arctan2(spread[..., 1], spread[..., 0]) / 2 % np.pi
    grid[..., TRUST] = spread[..., 2]
    return _pack(minutiae, origin, period, grid, seen=False)


def _pack(minutiae: Minutiae, origin: NDArray[Any], period: float, grid: NDArray[Any], seen: bool) -> Code:
    """`grid` holds, per cell, the normal from 0 to pi, the log of the period, trust and the phase."""
    x, y = ((minutiae.positions - origin) / period).T
    points, headings = (
        (x + 1j * y).astype(np.complex64),
        np.exp(1j * minutiae.directions).astype(np.complex64),
    )
    normals, trust = grid[..., NORMAL], grid[..., TRUST].clip(0, 1)
    flow = np.dstack(
        [
            # Wrapping round to 0 would reverse the phase.
            np.minimum(normals * 256 / np.pi, 255),
            np.rint(128 + grid[..., PITCH] * PITCH_STEPS).clip(0, 255),
            trust * 255,
            np.rint(grid[..., PHASE] * 128 / np.pi) % 256,
        ]
    )
    table = [
        x,
        y,
        headings.real,
        headings.imag,
        minutiae.qualities,
        _rarity(points, headings),
        minutiae.kinds,
    ]
    grade = round(100 * np.tanh(minutiae.qualities.sum() / _FULL_QUALITY))
    parts = (
        np.array([len(minutiae), *trust.shape, grade], np.int32),
        np.array([*origin, period, seen], np.float32),
        descriptors.describe(points, headings, normals, trust),
        np.array(table, np.float32),
        flow.astype(np.uint8),
    )
    data = b"".join(part.tobytes() for part in parts)
    return np.frombuffer(data + bytes(-len(data) % 8), np.uint8)


def _rarity(points: NDArray[np.complex64], headings: NDArray[np.complex64]) -> NDArray[Any]:
    """Minus the log of the density of similar minutiae around each: a match in a crowd proves little."""
    closeness = np.exp(-0.5 * np.minimum(np.abs(points[:, None] - points) / _CROWD_RADIUS, 8) ** 2)
    alike = (headings[:, None] * headings.conj()).real > 0.7
    crowd = ((closeness * alike).sum(axis=1) - 1) / (2 * np.pi * _CROWD_RADIUS**2)
    return np.asarray(-np.log(_USUAL_DENSITY + crowd))


@kernel
def unpack(code: Code) -> Print:
    """Views of a code's parts."""
    count, rows, columns, grade = code[:_FRAME].view(np.int32)
    left, top, pixels, flow_seen = code[_FRAME:_DESCRIPTORS].view(np.float32)
    table = _DESCRIPTORS + 8 * _WORDS * count
    flow = table + 4 * FIELDS * count
    return Print(
        code[_DESCRIPTORS:table].view(np.uint64).reshape(_WORDS, count),
        code[table:flow].view(np.float32).reshape(FIELDS, count),
        code[flow : flow + CHANNELS * rows * columns].reshape(rows, columns, CHANNELS),
        flow_seen > 0,
        complex(left, top),
        np.float64(pixels),
        grade,
    )


parts_of: Callable[[Code], Print] = inspect.unwrap(unpack)
"""The same in plain Python, for which nothing is compiled."""


def quality(code: Code) -> int:
    """From 0 to 100, rising with the number of sure minutiae."""
    return int(parts_of(code).quality)


def period(code: Code) -> float:
    """The mean distance between ridges, in patch pixels."""
    return float(parts_of(code).period)


def minutiae(code: Code) -> Minutiae:
    """The minutiae in the pixels of the patch, the surest first."""
    parts = parts_of(code)
    table = parts.table.astype(np.float64)
    positions = table[[X, Y]].T * parts.period + (parts.origin.real, parts.origin.imag)
    directions = np.arctan2(table[SIN], table[COS]) % (2 * np.pi)
    return Minutiae(positions, directions, table[KIND].astype(np.int64), table[QUALITY])
