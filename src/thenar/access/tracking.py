"""Follow small windows of skin from one frame of a hand to another. Lengths are millimetres of a usual hand."""

import functools
import itertools
from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Self, TypeAlias

import cv2
import numpy as np

from thenar.anatomy.body import Body, Points, Region
from thenar.anatomy.outlines import right_of
from thenar.anatomy.regions import cut
from thenar.anatomy.sighted import OPEN
from thenar.images import Floats, Mask, Sample

DENSITY = 1.25  # pixels per mm
VIEW_SIDE, VIEW_LIFT = 224, 40
"""The square that holds the hand, and how far its middle lies from the palm's towards the fingers."""
PALM_GRID = np.linspace(-24, 24, 4)
ALONG_DIGIT = np.array([0.16, 0.39, 0.62, 0.85])
"""Where a digit's windows lie, from its root to its tip."""
WINDOW = 9  # pixels from the middle of a window to its edge
SEARCH = 5  # pixels around where the finder puts a window
RIM = 1  # pixels of skin that are left out, because the background shows through them
STEPS = 4
STRETCH = 0.05
"""By what share a window is expected to stretch or shear."""
PIXELS_PER_GRAIN = 8
"""Neighbouring pixels share their noise, so about this many count as one."""

Window: TypeAlias = tuple[str, float, float]
"""A part, which is "palm" or one of `FINGERS`, and a place on it."""


@functools.cache
def _square(reach: int, step: int = 1) -> Floats:
    """The (x, y) of the pixels around a point, row by row."""
    along = np.arange(-reach, reach + 1, step, dtype=np.float32)
    return np.stack(np.meshgrid(along, along), axis=2).reshape(-1, 2)


_OFFSETS = _square(WINDOW)


@dataclass(frozen=True, eq=False)
class Tracks:
    """One row for each window that both frames have."""

    windows: list[Window]
    starts: Points
    ends: Points
    doubts: Points
    """The covariance of each end."""
    likeness: Points
    """The correlation of the two windows."""

    def on(self, parts: Container[str]) -> Mask:
        return np.array([part in parts for part, *_ in self.windows], bool)

    def only(self, rows: Iterable[int]) -> "Tracks":
        kept = list(rows)
        return Tracks([self.windows[row] for row in kept], *(column[kept] for column in self._columns))

    def averaged_with(self, other: "Tracks") -> "Tracks":
        """Of the windows that both have."""
        shared = [window for window in self.windows if window in other.windows]
        ours, theirs = (each.only(map(each.windows.index, shared))._columns for each in (self, other))
        return Tracks(shared, *((one + two) / 2 for one, two in zip(ours, theirs, strict=True)))

    @property
    def _columns(self) -> tuple[Points, ...]:
        return self.starts, self.ends, self.doubts, self.likeness


class Glimpse:
    """One frame's open hand, upright and at a fixed scale."""

    def __init__(self, sample: Sample, body: Body) -> None:
        self.sample, self.body = sample, body
        self._palm = body.regions.get("palm") or body.regions["veins"]

    @functools.cached_property
    def _view(self) -> tuple[Floats, Floats]:
        """Log brightness with its two slopes, and where the skin is."""
        palm = self._palm
        scale, side = palm.width / OPEN.side, round(VIEW_SIDE * DENSITY)
        square = Region(palm.centre + palm.up * VIEW_LIFT * scale, palm.up, *[VIEW_SIDE * scale] * 2)
        grey, skin = cut(self.sample, self.body, square, (side, side))
        level = cv2.GaussianBlur(np.log(grey + 0.05), (0, 0), 0.7)
        slopes = (cv2.Sobel(level, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
        inner = cv2.erode(skin.view(np.uint8), np.ones((2 * RIM + 1,) * 2, np.uint8))
        return np.asarray(cv2.merge([level, *slopes]), np.float32), inner.astype(np.float32)

    @functools.cached_property
    def _windows(self) -> dict[Window, tuple[Points, Points]]:
        """The middle and the direction of each in the view."""
        palm = self._palm
        upright, scale = np.array([right_of(palm.up), -palm.up]), palm.width / OPEN.side
        middle = (VIEW_SIDE * DENSITY - 1) / 2 + np.array([0, VIEW_LIFT * DENSITY])
        windows = {
            ("palm", y, x): (middle + DENSITY * np.array([x, y]), np.array([0.0, -1.0]))
            for y in PALM_GRID
            for x in PALM_GRID
        }
        for name, digit in self.body.digits.items():
            for along in ALONG_DIGIT:
                place = digit.centre + digit.up * digit.height * (along - 0.5) - palm.centre
                windows[name, along, 0] = middle + upright @ place * DENSITY / scale, upright @ digit.up
        return windows

    @functools.cached_property
    def _patterns(self) -> tuple["_Patterns", "_Patterns"]:
        """Of every window: at every other pixel for the search, and at all of them."""
        (view, skin), (starts, ups) = self._view, np.array([*self._windows.values()]).transpose(1, 0, 2)
        sparse, dense = (
            _Patterns.cut(view, skin, starts[:, None] + offsets @ _axes(ups), offsets)
            for offsets in (_square(WINDOW, 2), _OFFSETS)
        )
        return sparse, dense

    def tracked_to(self, other: "Glimpse") -> Tracks:
        both = np.array([window in other._windows for window in self._windows])
        shared = list(itertools.compress(self._windows, both))
        starts = np.array([self._windows[window][0] for window in shared])
        ends, ups = np.array([other._windows[window] for window in shared]).transpose(1, 0, 2)
        sparse, dense = (_Patterns(each.roots[both], each.basis[both]) for each in self._patterns)
        ends = _searched(other._view[0], sparse, ends, _axes(ups))
        ends, doubts, likeness = _refined(other._view[0], dense, ends, _axes(ups))
        return Tracks(shared, starts / DENSITY, ends / DENSITY, doubts / DENSITY**2, likeness)


@dataclass(frozen=True, eq=False)
class _Patterns:
    roots: Floats
    """The root of each pixel's weight, in shape (windows, pixels, 1). Only skin counts."""
    basis: Floats
    """Orthonormal: six kinds of smooth light, and last what the window shows apart from them.

    The light may curve, or a screen's flicker would look like movement.
    """

    @classmethod
    def cut(cls, view: Floats, skin: Floats, places: Points, offsets: Floats) -> Self:
        roots = np.sqrt(_at(skin, places) + 1e-4)[..., None]
        x, y = offsets.T / WINDOW
        terms = np.broadcast_arrays(np.ones_like(x), x, y, x * x, x * y, y * y, _at(view, places)[..., 0])
        basis, sizes = np.linalg.qr(np.stack(terms, axis=2) * roots)
        return cls(roots, (basis * np.sign(sizes[:, -1:, -1:])).astype(np.float32))


def _searched(later: Floats, patterns: _Patterns, ends: Points, axes: Points) -> Points:
    """The whole pixel at which each window fits best."""
    side = 2 * (WINDOW + SEARCH) + 1
    areas = _at(later, ends[:, None] + _square(WINDOW + SEARCH) @ axes)[..., 0].reshape(-1, side, side)
    areas = areas - areas.mean(axis=(1, 2), keepdims=True)
    shifted = np.lib.stride_tricks.sliding_window_view(areas, (2 * WINDOW + 1,) * 2, (1, 2))[..., ::2, ::2]
    seen = shifted.reshape(len(ends), (2 * SEARCH + 1) ** 2, -1) * patterns.roots.mT
    explained = seen @ patterns.basis
    energy = np.einsum("wsp,wsp->ws", seen, seen) - (explained[..., :-1] ** 2).sum(axis=2)
    best = _square(SEARCH)[(explained[..., -1] / np.sqrt(np.maximum(energy, 1e-5))).argmax(axis=1)]
    return np.asarray(ends + (best[:, None] @ axes)[:, 0])


def _refined(later: Floats, patterns: _Patterns, ends: Points, axes: Points) -> tuple[Points, Points, Points]:
    """Lucas and Kanade's steps, with an affine map and a change of lighting for each window."""
    stretch, grains = np.zeros_like(axes), (patterns.roots**2).sum(axis=(1, 2)) / PIXELS_PER_GRAIN
    stiffness = np.diag([1 / SEARCH**2] * 2 + [1 / STRETCH**2] * 4)
    for _ in range(STEPS):
        seen = (_at(later, ends[:, None] + _OFFSETS @ (axes + stretch)) * patterns.roots).mT
        terms = np.concatenate([seen, *(seen[:, 1:] * offset for offset in _OFFSETS.T)], axis=1)
        explained = terms @ patterns.basis
        terms -= explained @ patterns.basis.mT
        products = (terms @ terms.mT).astype(np.float64)
        unexplained = np.maximum(products[:, 0, 0], 1e-9)
        noise = (unexplained / grains)[:, None, None]
        covariance = np.linalg.inv(products[:, 1:, 1:] / noise + stiffness)
        pull = products[:, 1:, :1] / noise
        pull[:, 2:] += stretch.reshape(-1, 4, 1) / STRETCH**2
        step = -(covariance @ pull)[..., 0]
        ends, stretch = ends + step[:, :2].clip(-1, 1), stretch + step[:, 2:].reshape(-1, 2, 2)
    agreement = explained[:, 0, -1]
    return ends, covariance[:, :2, :2], agreement / np.sqrt(agreement**2 + unexplained)


def _axes(ups: Points) -> Points:
    return np.stack([right_of(ups), -ups], axis=1)


def _at(image: Floats, places: Points) -> Floats:
    nearby = np.asarray(places, np.float32)
    return np.asarray(cv2.remap(image, nearby[..., 0], nearby[..., 1], cv2.INTER_LINEAR), np.float32)
