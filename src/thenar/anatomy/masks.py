"""Tell skin from background, on a small copy of the sample.

No one threshold suits every skin, background and lamp. So this offers several silhouettes, the
likeliest first, and each trait takes the first that has the shape it is looking for.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from thenar.anatomy.body import Points
from thenar.anatomy.morphology import MIN_AREA, blur, hull_of, otsu, resized, rim, shrunk
from thenar.images import Floats, Mask, Sample

VIEW_PIXELS = 240_000
MAX_ENLARGEMENT = 2.0
LIGHT_REACH = 0.05
"""How far lighting counts as even, as a share of the view's size."""
EDGE_LEVEL = 0.42
"""Where the outline runs between background (0) and skin (1). Skin dims as it curves away."""
MIN_EDGE = 3.0
"""How many times as steep as the usual slope the edge of a body is, at least."""
SHARP_STRETCHES = 0.7
"""The quantile of an edge's slope that stands for all of it, since a shadow may hide a part."""
SAMPLING_STRIDE = 7
"""One pixel in so many is enough for a median."""
NOISE_SIGMA = 0.7  # pixels
SETTLING_ROUNDS = 2
DARK_HUE = 0.1
"""Added to the brightness that a colour is divided by, so that noise in shadows is no hue."""

# An image that was turned afterwards.
TURNED_SLACK = 0.06
"""How far its rectangle may fall short of the sides, as a share of them."""
TURNED_FILL = 0.9
"""The share of that rectangle that is not blank, at least."""
TURNED_FRINGE = 2  # pixels that were blended with the corners

# The backdrop is fitted to a tiny copy.
BACKDROP_SIDE = 32  # pixels
BACKDROP_ROUNDS = 6
BACKDROP_SHARES = (0.4, 0.25)
"""Of the pixels, darkest first: those of the first fit, and the least of any later one."""
WHOLLY_SEEN = 0.9
"""The share of a pixel of that copy that must have been seen."""

# The light on skin and on the background is measured on a coarse copy.
LIGHT_CELL = 8  # pixels
FAR_WEIGHT = 0.02
"""Of the mean of all such pixels, beside those nearby."""
NEAR_EDGE = (0.01, 0.97)
"""The shares of skin nearby between which the edge may move."""

# RGB to brightness, red against green, and yellow against blue.
_OPPONENTS = np.array([[0.5, 0.35, 0.15], [0.7, -0.7, 0.0], [0.25, 0.25, -0.5]], np.float32)


@dataclass(frozen=True, eq=False)
class View:
    """A small copy of a sample: brightness from 0 to 1, then two planes of colour if it has any."""

    planes: tuple[Floats, ...]
    scale: float
    """Sample pixels per view pixel."""
    seen: Mask
    """What the sensor saw: everything but the blank corners of an image that was turned afterwards."""
    dpi: float | None
    """What the sample claims."""

    @property
    def grey(self) -> Floats:
        return self.planes[0]

    @functools.cached_property
    def slope(self) -> Floats:
        """How fast brightness and colour change at each pixel."""
        squares = [cv2.Sobel(plane, -1, x, 1 - x) ** 2 for plane in self.planes for x in (0, 1)]
        return np.asarray(np.sqrt(sum(squares)), np.float32)

    def stands_out(self, mask: Mask) -> bool:
        """Whether a shape has a real edge. A threshold also finds shapes in noise, clouds and gradients."""
        edge = rim(mask) & ~rim(self.seen)
        if not edge.any():
            return False
        usual = min(self.usual_slope(mask), self.usual_slope(self.seen))
        return bool(self.edge_slope(edge) > MIN_EDGE * (usual + 1e-3))

    def edge_slope(self, edge: Mask) -> np.float32:
        return np.float32(np.quantile(self.slope[edge], SHARP_STRETCHES))

    def usual_slope(self, area: Mask) -> np.float32:
        return np.float32(np.median(self.slope[area][::SAMPLING_STRIDE]))

    def to_sample(self, points: Points) -> Points:
        return (points + 0.5) * self.scale - 0.5


def view_of(sample: Sample, pixels: int = VIEW_PIXELS) -> View:
    """Shrink a sample, reading no more than sixteen of its pixels for each one kept."""
    height, width = sample.pixels.shape[:2]
    scale = max(math.sqrt(height * width / pixels), 1 / MAX_ENLARGEMENT)
    zoom = 2 / scale if scale > 2 else 1 / scale
    small = cv2.resize(sample.pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    if scale > 2:
        small = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    levels = blur(np.multiply(small, 1 / sample.white, dtype=np.float32), NOISE_SIGMA)
    planes = cv2.split(cv2.transform(levels, _OPPONENTS)) if levels.ndim == 3 else [levels]
    return View(tuple(np.asarray(plane, np.float32) for plane in planes), scale, _seen(small), sample.dpi)


def _seen(small: cv2.typing.MatLike) -> Mask:
    """Turning leaves four corners of one flat shade around a rectangle that touches every side."""
    grey = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    everything = np.ones(grey.shape, bool)
    if np.ptp(grey[[0, 0, -1, -1], [0, -1, 0, -1]]) or not np.ptp(grey):
        return everything
    content = hull_of(grey != grey[0, 0])
    box = cv2.boxPoints(cv2.minAreaRect(cv2.findNonZero(content.view(np.uint8))))
    spans = np.ptp(box, axis=0) / grey.shape[::-1]
    if np.abs(spans - 1).max() > TURNED_SLACK or content.sum() < TURNED_FILL * cv2.contourArea(box):
        return everything
    return shrunk(content, TURNED_FRINGE)


def skin_mask(sample: Sample) -> Mask:
    """The first guess at the skin, on a small copy. Never refuses, so it can show why a sample was."""
    view = view_of(sample)
    return next(silhouettes(view), np.zeros(view.grey.shape, bool))


def silhouettes(view: View, edge_level: float = EDGE_LEVEL) -> Iterator[Mask]:
    """Guesses at which pixels are skin, the likeliest first."""
    for evidence, planes in _evidence(view):
        for level in _levels(evidence[view.seen]):
            guess = (evidence > level) & view.seen
            if MIN_AREA < guess[view.seen].mean() < 1 - MIN_AREA:
                for _ in range(SETTLING_ROUNDS):
                    guess = _settle(planes, guess, view.seen, edge_level)
                yield guess


def _levels(evidence: Floats) -> Iterator[float]:
    """Three kinds of surface need two thresholds, and skin may lie above either."""
    yield (level := otsu(evidence))
    above = evidence > level
    if 0 < above.mean() < 1:
        yield otsu(evidence[~above])
        yield otsu(evidence[above])


def _evidence(view: View) -> Iterator[tuple[Floats, tuple[Floats, ...]]]:
    """Images in which skin may be high, each with the planes in which to settle its edge."""
    grey = view.grey
    sign = -1 if (grey[rim(view.seen)] > otsu(grey[view.seen])).mean() > 0.5 else 1
    yield _above_backdrop(sign * grey, view.seen), view.planes
    if len(view.planes) > 1:
        # A shadow changes the brightness of a surface but not its hue.
        hues = tuple(plane / (grey + DARK_HUE) for plane in view.planes[1:])
        yield np.asarray(hues[0] + hues[1] / 2, np.float32), hues
    yield _above_backdrop(-sign * grey, view.seen), view.planes
    yield sign * grey, view.planes


def _above_backdrop(image: Floats, seen: Mask) -> Floats:
    """Take out vignetting and slanted light: a quadratic surface fitted to the darker pixels."""
    side, (first_share, least_share) = BACKDROP_SIDE, BACKDROP_SHARES
    known = resized(seen.astype(np.float32), (side, side)).ravel() > WHOLLY_SEEN
    if known.sum() < side:
        return image
    coarse = resized(image, (side, side)).ravel()[known]
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].reshape(2, -1)
    everywhere = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)
    terms = everywhere[known]
    backdrop = coarse <= np.quantile(coarse, first_share)
    for _ in range(BACKDROP_ROUNDS):
        surface = everywhere @ np.linalg.lstsq(terms[backdrop], coarse[backdrop])[0]
        excess = (coarse - surface[known]).astype(np.float32)
        backdrop = excess <= max(otsu(excess) / 2, np.quantile(excess, least_share))
    return image - resized(surface.reshape(side, side).astype(np.float32), image.shape)


def _settle(planes: tuple[Floats, ...], guess: Mask, seen: Mask, edge_level: float) -> Mask:
    """Move the edge to a fixed level between the skin nearby and the background nearby."""
    coarse = (max(2, guess.shape[0] // LIGHT_CELL), max(2, guess.shape[1] // LIGHT_CELL))
    reach = LIGHT_REACH * math.sqrt(coarse[0] * coarse[1])
    inside, outside = guess.astype(np.float32), (seen & ~guess).astype(np.float32)
    share, rest = resized(inside, coarse), resized(outside, coarse)

    def nearby(total: Floats, weight: Floats) -> Floats:
        # Far from any such pixel, this falls back on the mean of them all.
        mean = total.sum() / max(float(weight.sum()), 1e-6)
        return np.asarray(
            (blur(total, reach) + FAR_WEIGHT * mean) / (blur(weight, reach) + FAR_WEIGHT), np.float32
        )

    vote, bar = np.zeros(guess.shape, np.float32), np.zeros(coarse, np.float32)
    for plane in planes:
        skin = nearby(resized(plane * inside, coarse), share)
        ground = nearby(resized(plane * outside, coarse), rest)
        vote += plane * resized(skin - ground, guess.shape)
        bar += (ground + edge_level * (skin - ground)) * (skin - ground)
    # Deep inside either class the two levels say nothing, so the guess stands there.
    skin_nearby = resized(blur(share, reach / 2), guess.shape)
    near_edge = (skin_nearby > NEAR_EDGE[0]) & (skin_nearby < NEAR_EDGE[1])
    return seen & np.where(near_edge, vote > resized(bar, guess.shape), guess)
