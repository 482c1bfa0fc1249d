"""From pixels to minutiae.

Where a ridge ends or forks, the phase of the ridge wave winds once around a point. Finding those points
needs no binarising and no thinning, and gives the same answer whether ridges are dark or bright.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.cues.ridges import flow, lookalikes
from thenar.cues.ridges.flow import PERIOD
from thenar.cues.ridges.period import ridge_period
from thenar.cues.ridges.points import BIFURCATION, ENDING, Minutiae
from thenar.images import Floats, Mask
from thenar.runtime.jit import kernel

_MAX_CELLS = 100_000
"""Square periods: a whole palm. A patch with more holds a finer pattern than skin, such as a halftone."""
_MIN_CELLS = 80
_MIN_COHERENCE = 0.22
_MIN_CONTRAST = 0.25 / 255
"""Rounding smooth shading to 8 bits leaves contour lines with a contrast of up to 0.17 of a step."""
_GHOST_CONTRAST = 0.25
"""Of the typical contrast. Fainter ridges are what an earlier finger left on the glass."""
_CLARITY = (0.15, 0.75)
"""The share of local power in the ridge wave at which trust begins, and at which it is full."""
_MIN_TRUST = 0.12
_TWIN_DISTANCE = 1.2
"""Periods. Opposite minutiae closer than this are the two sides of a break or a bridge."""
_SAME_DISTANCE = 0.9
"""Periods. Like minutiae closer than this are one."""
_BORDER = (1.4, 2.6)
"""Cells from the edge of the print at which trust begins and is full: every ridge ends at that edge."""

_SQUARE = np.ones((3, 3), np.uint8)
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


@dataclass(frozen=True, eq=False)
class Ridges:
    """What was found in one patch. The grids cover the whole patch."""

    minutiae: Minutiae
    period: float
    """The mean distance between ridges, in patch pixels."""
    cell: float
    """The side of a cell, in patch pixels."""
    wave: NDArray[np.complex64]
    normal: Floats
    """It and the wave have `PERIOD` values along each side of a cell. The grids below have one."""
    periods: Floats
    """The local period in patch pixels."""
    trust: Floats
    """0 off the ridges, 1 where they are clear."""


def extract(pixels: Floats, mask: Mask | None) -> Ridges | None:
    period = ridge_period(pixels, mask)
    if period is None or not _MIN_CELLS <= pixels.size / period**2 <= _MAX_CELLS:
        return None
    resampled = _resample(pixels, period)
    image, contrast = flow.normalise(resampled)
    field = flow.estimate(image)
    touched = _touched(field, contrast, None if mask is None else _resample(mask.astype(np.float32), period))
    area = _ridge_area(field, touched)
    if area.sum() < _MIN_CELLS or lookalikes.is_ruled(field.doubled[area]):
        return None
    normal = flow.normals(field)
    wave = flow.filtered(image, normal, field.frequency, cv2.dilate(area.view(np.uint8), _SQUARE) > 0)
    trust = _clarity(image, wave) * _inside(area, touched)
    if trust.sum() < _MIN_CELLS / 2 or lookalikes.is_fan(field.doubled, trust):
        return None
    minutiae = _minutiae(wave, normal, trust, period / PERIOD, pixels.shape)
    if lookalikes.is_noise(minutiae, trust, resampled, contrast) or lookalikes.is_backdrop(
        minutiae, trust, period
    ):
        return None
    periods = (period / PERIOD / np.maximum(field.frequency, 1e-3)).astype(np.float32)
    return Ridges(minutiae, float(np.average(periods, weights=trust)), period, wave, normal, periods, trust)


def _resample(pixels: Floats, period: float) -> Floats:
    """To `PERIOD` pixels per ridge, in whole cells."""
    zoom = PERIOD / period
    how = cv2.INTER_AREA if zoom < 0.55 else cv2.INTER_CUBIC
    resized = np.asarray(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=how), np.float32)
    return np.pad(resized, [(0, -side % PERIOD) for side in resized.shape], mode="edge")


def _oriented(field: flow.Flow) -> Mask:
    return flow.blur(field.coherence, 1.5) > _MIN_COHERENCE


def _touched(field: flow.Flow, contrast: Floats, mask: Floats | None) -> Mask:
    """The cells on the mask that have about as much contrast as the ridges."""
    allowed = np.ones(contrast.shape, bool) if mask is None else flow.to_cells(mask) > 0.5
    samples = contrast[_oriented(field) & allowed]
    typical = np.quantile(samples, 0.7) if len(samples) else 0
    return np.asarray(allowed & (contrast > _GHOST_CONTRAST * typical) & (typical > _MIN_CONTRAST))


def _ridge_area(field: flow.Flow, touched: Mask) -> Mask:
    """The cells with oriented texture, and the cores and scars that they enclose."""
    closed = _closed(_oriented(field) & touched, _DISC) & touched
    # An edge or a lone crease is oriented too, but narrow.
    return np.asarray(cv2.morphologyEx(closed.view(np.uint8), cv2.MORPH_OPEN, _DISC[1:-1, 1:-1]) > 0)


def _closed(cells: Mask, brush: cv2.typing.MatLike) -> Mask:
    """With small gaps filled, but not the gap between the print and the frame."""
    reach = len(brush)
    padded = np.pad(cells, reach, mode="edge").view(np.uint8)
    return np.asarray(cv2.morphologyEx(padded, cv2.MORPH_CLOSE, brush)[reach:-reach, reach:-reach] > 0)


def _clarity(image: Floats, wave: NDArray[np.complex64]) -> Floats:
    """From 0 to 1: how well one wave explains each cell's surroundings."""
    products = image * wave.real, wave.real**2, image**2
    cross, own, total = (flow.blur(flow.to_cells(product), 1.0) for product in products)
    return np.interp(cross**2 / (own * total + 1e-6), _CLARITY, (0, 1)).astype(np.float32)


def _inside(area: Mask, touched: Mask) -> Floats:
    """Falls to 0 towards the edge of the print, and a little at the frame, where ridges do not end."""
    depth = cv2.distanceTransform(np.pad(area, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    solid = _closed(touched, _SQUARE).view(np.uint8)
    from_edge = np.interp(cv2.distanceTransform(solid, cv2.DIST_L2, 3), _BORDER, (0, 1))
    return np.asarray(np.minimum(depth / 1.5, 1) * from_edge, np.float32)


def _minutiae(
    wave: NDArray[np.complex64], normal: Floats, trust: Floats, zoom: float, shape: tuple[int, ...]
) -> Minutiae:
    x, y, direction, quality = np.ascontiguousarray(_spirals(wave, normal, flow.to_pixels(trust)).T)
    quality = quality * _isolation(x, y, direction)
    # The extra line starts at the minutia: a dark one is a ridge that ends, a bright one parts a fork.
    ahead = x + 1j * y + np.exp(1j * direction) * 0.7 * PERIOD
    rows, columns = np.rint([ahead.imag, ahead.real]).astype(int)
    dark = wave.real[rows.clip(0, len(wave) - 1), columns.clip(0, wave.shape[1] - 1)] < 0
    positions = (np.stack([x, y], axis=1) + 0.5) * zoom - 0.5
    quality *= ((positions >= 0) & (positions <= np.array(shape[::-1]) - 1)).all(axis=1)
    found = Minutiae(positions, direction % (2 * np.pi), np.where(dark, ENDING, BIFURCATION), quality)
    return found.best(int((quality >= _MIN_TRUST).sum()))


@kernel
def _spirals(wave: NDArray[np.complex64], normal: Floats, trust: Floats) -> NDArray[np.float64]:
    """Rows of x, y, direction and trust, for each square of four pixels that the phase winds around."""
    found = [(0.0, 0.0, 0.0, 0.0)]  # Tells Numba the type, also when there are none.
    corners = np.empty(4, np.complex64)
    for y in range(wave.shape[0] - 1):
        for x in range(wave.shape[1] - 1):
            if trust[y, x] < _MIN_TRUST:
                continue
            for corner, (down, right) in enumerate(((0, 0), (0, 1), (1, 1), (1, 0))):
                # Where the normal wraps from pi to 0, the phase runs the other way.
                wraps = abs(normal[y + down, x + right] - normal[y, x]) > np.pi / 2
                value = wave[y + down, x + right]
                corners[corner] = value.conjugate() if wraps else value
            winding = 0
            for corner in range(4):
                start, end = corners[corner], corners[(corner + 1) & 3]
                if (start.imag < 0) != (end.imag < 0):
                    winding += 1 if start.real * end.imag > start.imag * end.real else -1
            if abs(winding) == 2:
                direction = normal[y, x] - winding * np.pi / 4
                found.append((x + 0.5, y + 0.5, direction, np.float64(trust[y, x])))
    return np.array(found)[1:]


@kernel
def _isolation(
    x: NDArray[np.float64], y: NDArray[np.float64], direction: NDArray[np.float64]
) -> NDArray[np.float64]:
    """1 for a minutia on its own, down to 0 for a repeat or one with a close opposite twin. `y` is sorted."""
    isolation = np.ones(len(x))
    for first in range(len(x)):
        for second in range(first + 1, len(x)):
            if y[second] - y[first] > 2 * _TWIN_DISTANCE * PERIOD:
                break
            gap = np.hypot(x[first] - x[second], y[first] - y[second]) / PERIOD
            if np.cos(direction[first] - direction[second]) < 0:
                apart = min(max(gap / _TWIN_DISTANCE - 0.5, 0.0), 1.0)
                isolation[first] *= apart
                isolation[second] *= apart
            elif gap < _SAME_DISTANCE:
                isolation[second] = 0
    return isolation
