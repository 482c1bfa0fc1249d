"""Patterns that pass for ridges but are not skin. Two of a kind could match each other."""

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.cues.ridges import flow
from thenar.cues.ridges.points import Minutiae
from thenar.images import Floats

_NOISE_DENSITY, _NOISE_DENSITY_PER_PROMINENCE = 0.11, 0.1
"""Minutiae per trusted cell. Clear prints have 0.04 and the worst 0.18, but those have a prominence over 0.5."""
_NOISE_AREA = 150
"""Trusted cells. A smaller scrap is allowed fewer minutiae for its size, as noise leaves such scraps."""
_COARSE_BAND = (2.5, 5.0)
"""Sigmas, in pixels, of two blurs whose difference keeps what is about three times as wide as a ridge."""
_BARREN_DISTANCE, _BARREN_CELLS, _BARREN_SHARE = 8, 220, 0.18
"""Cells from the nearest minutia, and how much may lie further. Real prints stay under 150 cells."""
_RULED_SHARE = 0.85
"""A pattern with this much of its area in three exact directions is stripes or a grid."""
_BLOCKY = 0.8
"""One that keeps this closely to two directions at right angles, but not to one, is JPEG blocks."""
_FAN_TOLERANCE = np.sin(np.radians(3.5))
_FAN_CELLS, _FAN_SHARES = (300, 600), (0.72, 0.42)
"""By the size of the print, the share of it that may point at one spot to within that angle.

Whole prints stay under 0.25, but a scrap of one can be nearly straight.
"""
_FAN_FITS = 4


def is_noise(minutiae: Minutiae, trust: Floats, pixels: Floats, contrast: Floats) -> bool:
    """The filter makes ridges of any texture, but with more minutiae than skin has.

    The more the ridges stand out over coarser detail, the more minutiae are put down to scars and dirt.
    In a picture of anything else, coarse detail is the stronger.
    """
    coarse = flow.to_cells(np.abs(flow.blur(pixels, _COARSE_BAND[0]) - flow.blur(pixels, _COARSE_BAND[1])))
    prominence = np.average(np.log((contrast + 1e-5) / (coarse + 1e-5)), weights=trust)
    most = (_NOISE_DENSITY + _NOISE_DENSITY_PER_PROMINENCE * prominence) * min(1, trust.sum() / _NOISE_AREA)
    return bool(len(minutiae) / trust.sum() > most)


def is_backdrop(minutiae: Minutiae, trust: Floats, cell: float) -> bool:
    """Ribbed cloth or a striped sensor has minutiae only along the outline of what lies on it."""
    free = np.ones(trust.shape, np.uint8)
    columns, rows = (minutiae.positions / cell).astype(int).T
    free[rows.clip(0, len(free) - 1), columns.clip(0, trust.shape[1] - 1)] = 0
    barren = trust[cv2.distanceTransform(free, cv2.DIST_L2, 3) > _BARREN_DISTANCE].sum()
    return bool(barren > max(_BARREN_CELLS, _BARREN_SHARE * trust.sum()))


def is_ruled(doubled: Floats) -> bool:
    angles = np.arctan2(doubled[:, 1], doubled[:, 0]) / 2
    parallel, square = (abs(np.exp(1j * fold * angles).mean()) for fold in (2, 4))
    return bool(square > _BLOCKY > parallel) or share_along(angles, 3) > _RULED_SHARE


def share_along(angles: NDArray[np.floating], lines: int) -> float:
    """The share of angles within 3 degrees of so many lines, chosen to cover the most."""
    degrees = np.degrees(angles).round().astype(int) % 180
    counts = np.bincount(degrees, minlength=180)
    spans = (np.arange(180)[:, None] + np.arange(-3, 4)) % 180
    for _ in range(lines):
        counts[spans[counts[spans].sum(axis=1).argmax()]] = 0
    return float(1 - counts.sum() / len(degrees))


def is_fan(doubled: Floats, trust: Floats) -> bool:
    """Straight spokes from one hub, in view or not, as on a chart for testing lenses."""
    rows, columns = np.nonzero(trust)
    places, trusted = np.column_stack([columns, rows]), trust[rows, columns]
    angles = np.arctan2(doubled[rows, columns, 1], doubled[rows, columns, 0], dtype=float) / 2
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    offsets, weights = (normals * places).sum(axis=1), trusted
    for _ in range(_FAN_FITS):
        weighted = normals.T * weights**2
        hub = np.linalg.lstsq(weighted @ normals, weighted @ offsets)[0]
        distances = np.hypot(*(places - hub).T) + 1
        misses = np.abs(offsets - normals @ hub) / distances
        # Spokes too fine for the pixels alias into curves, which must not pull the hub away.
        weights = trusted / distances / np.sqrt(misses + _FAN_TOLERANCE / 2)
    share = np.average(misses < _FAN_TOLERANCE, weights=trusted)
    return bool(share > np.interp(len(places), _FAN_CELLS, _FAN_SHARES))
