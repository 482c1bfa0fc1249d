"""Tell a copy of an image from a second image of the same hand, without keeping the image.

A sketch holds the contrast and the shade at a few hundred scattered points, far too few to draw a crease or a ridge.
A copy can be turned and scaled until it has the same values at those points. A second placement cannot, because skin
stretches, the light falls otherwise, and the sensor's noise is new.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from thenar.anatomy.body import Region
from thenar.anatomy.regions import patch_of
from thenar.images import Floats, Sample


@dataclass(frozen=True)
class Grain:
    """How closely one trait is looked at."""

    side: int = 128
    """The most pixels across the region at the finest level."""
    same: float = 0.995
    """The correlation there from which an image is a copy, whatever its shades."""


GRAINS = {"vein-crop": Grain(160), "hand": Grain(160), "foot": Grain(384, 0.97), "finger": Grain(256, 0.93)}
COARSE_SIDE, LEAST_FINE_SIDE = 24, 48  # pixels
POINTS = (96, 128, 400)
"""At the coarse, middle and fine level."""
REACH = 0.42
"""Of the points from the middle, as a share of the region's side. Turning the image keeps them inside it."""
LEAST_SHARE = 0.6
"""Of a region's side that is sketched, when the region reaches beyond the image."""
BAND = (0.9, 2.0)  # pixels; the blurs whose difference is the contrast
WORTH_FOLLOWING = 0.45
"""The correlation below which a level ends the comparison."""
SHORTLIST = 12
"""Of the sketches, those that fit best in some pose. Poses lie too far apart to rank them, so each is aligned."""
FOLLOWED = (2, 6)
ALIKE = 0.97
"""The fewest and most that go on to the finer levels, and the coarse correlation that the further ones need."""
STEPS = 4

SHADE_POINTS, SHADE_SIDE = 200, 128
SHADE_BLURS = (1.0, 3.0)  # pixels; of the sharp and the soft shades
SOFT_ERROR, SOFT_ERROR_POWER = 0.41, 0.73
"""Grey levels by which a copy's soft shades may differ if its sharp ones differ by one, and how that grows.

Compression and resampling leave errors that a blur averages away. A second placement leaves broad ones.
"""
SHADE_SHARE = 0.08
"""Nor may they differ by more than this share of their spread, which matters in a dark image."""

_SKETCH = np.dtype([("side", "<u2"), ("contrast", "i1", sum(POINTS)), ("shades", "<u2", (2, SHADE_POINTS))])
_POSES = np.outer(1.07 ** np.arange(-8, 6), np.exp(2j * np.pi * np.arange(60) / 60)).ravel()
"""Every scale and turn that a search starts from. Points and poses are complex numbers, x + iy."""


class View:
    """The square of a sample that is sketched."""

    def __init__(self, sample: Sample, region: Region, trait: str) -> None:
        self._sample, self._grain = sample, GRAINS.get(trait, Grain())
        self._centre = complex(*region.centre)
        self._across = 1j * complex(*region.up) * _side_within(sample, region)

    @functools.cached_property
    def sketch(self) -> bytes:
        side = round(min(max(abs(self._across), LEAST_FINE_SIDE), self._grain.side))
        contrast = [
            _at(self._band(self._centre, self._across, level), _spiral(count))
            for level, count in zip(_sides(side), POINTS, strict=True)
        ]
        shades = [256 * _at(each, _spiral(SHADE_POINTS)) for each in self._shades(self._centre, self._across)]
        return np.array((side, np.rint(127 * np.concatenate(contrast)), np.rint(shades)), _SKETCH).tobytes()

    def copies_any(self, sketches: Sequence[bytes]) -> bool:
        if not sketches:
            return False
        coarse = np.array([_levels(sketch)[0] for sketch in sketches])
        fits = self._in_every_pose @ coarse.T
        poses = _POSES[fits.argmax(axis=0)]
        shortlist = np.argsort(-fits.max(axis=0))[:SHORTLIST]
        aligned = np.array(
            [_aligned(self._coarse, coarse[each], poses[each], steps=1)[2] for each in shortlist]
        )
        followed = shortlist[np.argsort(-aligned)][: np.clip(np.sum(aligned >= ALIKE), *FOLLOWED)]
        return any(self._copies(sketches[each], poses[each]) for each in followed)

    def lies_on(self, sketch: bytes) -> float:
        """The correlation at the finest level with nothing moved. Dark and light may have changed places."""
        return abs(float(_levels(self.sketch)[-1] @ _levels(sketch)[-1]))

    @functools.cached_property
    def _coarse(self) -> Floats:
        return self._band(self._centre, self._across, COARSE_SIDE)

    @functools.cached_property
    def _in_every_pose(self) -> Floats:
        return _standard(_at(self._coarse, np.outer(_POSES, _spiral(POINTS[0]))))

    def _copies(self, sketch: bytes, pose: complex) -> bool:
        """From coarse to fine, cut the image where the last level says that the sketch lies."""
        (kept,) = np.frombuffer(sketch, _SKETCH)
        centre, across, fit = self._centre, self._across * pose, 0.0
        for side, level in zip(_sides(int(kept["side"])), _levels(sketch), strict=True):
            shift, pose, fit = _aligned(self._band(centre, across, side), level)
            centre, across = centre + across * shift, across * pose
            if fit < WORTH_FOLLOWING or not 0.5 < abs(pose) < 2:
                return False
        if fit >= self._grain.same:
            return True
        shades = self._shades(centre, across)
        sharp, soft = map(_unexplained, shades, kept["shades"])
        spread = float(_at(shades[-1], _spiral(SHADE_POINTS)).std())
        return bool(soft < min(SOFT_ERROR * sharp**SOFT_ERROR_POWER, SHADE_SHARE * spread))

    def _shades(self, centre: complex, across: complex) -> list[Floats]:
        patch = 255 * self._patch(centre, across, SHADE_SIDE)
        return [np.asarray(cv2.GaussianBlur(patch, (0, 0), blur), np.float32) for blur in SHADE_BLURS]

    def _band(self, centre: complex, across: complex, side: int) -> Floats:
        """Contrast from -1 to 1. It saturates, so that an outline or a glint counts no more than skin."""
        patch = self._patch(centre, across, side)
        band = np.subtract(*(cv2.GaussianBlur(patch, (0, 0), blur) for blur in BAND))
        usual = np.abs(_at(band, _spiral(POINTS[-1]))).mean()
        return np.asarray(np.tanh(band / (2 * usual + 1e-6)), np.float32)

    def _patch(self, centre: complex, across: complex, side: int) -> Floats:
        up, size = -1j * across / abs(across), abs(across)
        region = Region(np.array([centre.real, centre.imag]), np.array([up.real, up.imag]), size, size)
        # Grey pixels are taken as they are: which glints get painted over would differ in a copy.
        return patch_of(self._sample, region, (side, side), colour=self._sample.pixels.ndim == 2)


def _side_within(sample: Sample, region: Region) -> float:
    """Beyond the image's edge a turned copy shows its filling, so the points keep clear of that edge."""
    side, last = min(region.width, region.height), np.array(sample.pixels.shape[1::-1]) - 1
    room = 2 * float(np.minimum(region.centre, last - region.centre).min()) + 1
    return min(side, max(room, LEAST_SHARE * side))


def _sides(finest: int) -> tuple[int, int, int]:
    return COARSE_SIDE, round(math.sqrt(COARSE_SIDE * finest)), finest


def _aligned(
    band: Floats, kept: Floats, pose: complex = 1, steps: int = STEPS
) -> tuple[complex, complex, float]:
    """The shift and pose at which the band is most like the kept values, by Gauss-Newton, and how like."""
    points, shift = _spiral(len(kept)), 0j
    for _ in range(steps):
        values, motions, _ = _around(band, points, shift, pose)
        terms = np.column_stack([*motions, -kept, np.ones(len(kept))])
        step = np.linalg.lstsq(terms, -values)[0]
        shift, pose = shift + complex(*step[:2]), pose + complex(*step[2:4])
    return shift, pose, float(_standard(_at(band, shift + pose * points)) @ kept)


def _unexplained(shades: Floats, kept: np.ndarray) -> float:
    """Grey levels by which shades differ from the kept ones, beyond what brightness, gamma, a slip or a blur does."""
    values, motions, blurring = _around(shades, _spiral(len(kept)))
    terms = np.column_stack([np.vander(_standard(kept.astype(np.float32)), 3), *motions, blurring])
    return float(np.std(values - terms @ np.linalg.lstsq(terms, values)[0]))


def _around(
    patch: Floats, points: np.ndarray, shift: complex = 0, pose: complex = 1
) -> tuple[Floats, list[Floats], Floats]:
    """The values at the posed points, how they change with each part of shift and pose, and how with a blur."""
    steps = np.array([0, 1, -1, 1j, -1j])[:, None] * 0.5 / len(patch)
    values, right, left, below, above = _at(patch, shift + pose * points + steps)
    slope = (right - left + 1j * (below - above)) * len(patch)
    turning = slope * points.conj()
    return (
        values,
        [slope.real, slope.imag, turning.real, turning.imag],
        right + left + below + above - 4 * values,
    )


@functools.cache
def _spiral(count: int) -> np.ndarray:
    """Points spread evenly over a disc, as a sunflower's seeds are."""
    order = np.arange(count) + 0.5
    return np.asarray(REACH * np.sqrt(order / count) * np.exp(1j * order * np.pi * (3 - math.sqrt(5))))


def _at(band: Floats, points: np.ndarray) -> Floats:
    places = np.atleast_2d(points * len(band) + (1 + 1j) * (len(band) - 1) / 2)
    x, y = places.real.astype(np.float32), places.imag.astype(np.float32)
    return np.asarray(cv2.remap(band, x, y, cv2.INTER_LINEAR), np.float32).reshape(points.shape)


def _levels(sketch: bytes) -> list[Floats]:
    values = np.frombuffer(sketch, _SKETCH)["contrast"][0].astype(np.float32)
    return [_standard(level) for level in np.split(values, np.cumsum(POINTS[:-1]))]


def _standard(values: Floats) -> Floats:
    """So that a dot product is a correlation."""
    centred = values - values.mean(axis=-1, keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-9), np.float32)
