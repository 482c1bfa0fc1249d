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
from thenar.images import Floats, Mask, Sample

VIEW_PIXELS = 240_000
MAX_ENLARGEMENT = 2.0
LIGHT_REACH = 0.05
"""How far lighting counts as even, as a share of the view's size."""
EDGE_LEVEL = 0.42
"""Where the outline runs between background (0) and skin (1). Skin dims as it curves away."""
MIN_EDGE = 3.0
"""How many times as steep as the usual slope the edge of a body is, at least."""
MIN_AREA = 0.01
"""The smallest blob worth a look, as a share of the view."""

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
        edge = self.slope[rim(mask) & ~rim(self.seen)]
        if not edge.size:
            return False
        usual = min(np.median(self.slope[where][::7]) for where in (mask, self.seen))
        return bool(np.quantile(edge, 0.7) > MIN_EDGE * (usual + 1e-3))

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
    levels = blur(np.multiply(small, 1 / sample.white, dtype=np.float32), 0.7)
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
    if np.abs(spans - 1).max() > 0.06 or content.sum() < 0.9 * cv2.contourArea(box):
        return everything
    return shrunk(content, 2)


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
                for _ in range(2):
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
        hues = tuple(plane / (grey + 0.1) for plane in view.planes[1:])
        yield np.asarray(hues[0] + hues[1] / 2, np.float32), hues
    yield _above_backdrop(-sign * grey, view.seen), view.planes
    yield sign * grey, view.planes


def _above_backdrop(image: Floats, seen: Mask) -> Floats:
    """Take out vignetting and slanted light: a quadratic surface fitted to the darker pixels."""
    side = 32
    known = resized(seen.astype(np.float32), (side, side)).ravel() > 0.9
    if known.sum() < side:
        return image
    coarse = resized(image, (side, side)).ravel()[known]
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].reshape(2, -1)
    everywhere = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)
    terms = everywhere[known]
    backdrop = coarse <= np.quantile(coarse, 0.4)
    for _ in range(6):
        surface = everywhere @ np.linalg.lstsq(terms[backdrop], coarse[backdrop])[0]
        excess = (coarse - surface[known]).astype(np.float32)
        backdrop = excess <= max(otsu(excess) / 2, np.quantile(excess, 0.25))
    return image - resized(surface.reshape(side, side).astype(np.float32), image.shape)


def _settle(planes: tuple[Floats, ...], guess: Mask, seen: Mask, edge_level: float) -> Mask:
    """Move the edge to a fixed level between the skin nearby and the background nearby."""
    coarse = (max(2, guess.shape[0] // 8), max(2, guess.shape[1] // 8))
    reach = LIGHT_REACH * math.sqrt(coarse[0] * coarse[1])
    inside, outside = guess.astype(np.float32), (seen & ~guess).astype(np.float32)
    share, rest = resized(inside, coarse), resized(outside, coarse)

    def nearby(total: Floats, weight: Floats) -> Floats:
        # Far from any such pixel, this falls back on the mean of them all.
        mean = total.sum() / max(float(weight.sum()), 1e-6)
        return np.asarray((blur(total, reach) + 0.02 * mean) / (blur(weight, reach) + 0.02), np.float32)

    vote, bar = np.zeros(guess.shape, np.float32), np.zeros(coarse, np.float32)
    for plane in planes:
        skin = nearby(resized(plane * inside, coarse), share)
        ground = nearby(resized(plane * outside, coarse), rest)
        vote += plane * resized(skin - ground, guess.shape)
        bar += (ground + edge_level * (skin - ground)) * (skin - ground)
    # Deep inside either class the two levels say nothing, so the guess stands there.
    near_edge = resized(blur(share, reach / 2), guess.shape)
    return seen & np.where((near_edge > 0.01) & (near_edge < 0.97), vote > resized(bar, guess.shape), guess)


def blobs(mask: Mask, most: int, least: float | None = None) -> list[Mask]:
    """The largest connected parts, largest first, after cutting threads such as a scanner's edge."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(opened(mask, 2).view(np.uint8), connectivity=4)
    areas = stats[1:, cv2.CC_STAT_AREA]
    least = MIN_AREA * mask.size if least is None else least
    return [labels == index + 1 for index in np.argsort(-areas)[:most] if areas[index] > least]


def filled(mask: Mask) -> Mask:
    """The mask without its holes."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), contours, -1, 1, cv2.FILLED) > 0


def hull_of(mask: Mask) -> Mask:
    """The convex hull of a mask that is not empty."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), cv2.convexHull(np.vstack(contours)), 1) > 0


def opened(mask: Mask, radius: float) -> Mask:
    """The mask without whatever is too thin to hold a disc of this radius."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc(radius)) > 0


def shrunk(mask: Mask, radius: float) -> Mask:
    """The mask without what lies within `radius` of its edge or the image's."""
    return cv2.erode(mask.view(np.uint8), disc(radius), borderValue=(0,)) > 0 if radius else mask


def disc(radius: float) -> cv2.typing.MatLike:
    side = 2 * max(1, round(radius)) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))


def depth_of(mask: Mask) -> Floats:
    """Each pixel's distance to the background or the edge of the image."""
    padded = np.pad(mask, 1).view(np.uint8)
    return np.asarray(cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1], np.float32)


def darkness(grey: Floats, kernel: cv2.typing.MatLike) -> Floats:
    """From 0 to 1, how much darker than both its sides a line is that is too thin to hold the kernel."""
    beside = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, kernel)
    return np.asarray(1 - (grey + 1e-3) / (beside + 1e-3), np.float32)


def rim(mask: Mask) -> Mask:
    """A mask's outermost pixels."""
    return mask & ~shrunk(mask, 1)


def otsu(values: Floats) -> float:
    """The level that best splits the values in two, with the extreme 1% clipped so that glints cannot."""
    some = values.ravel()[:: 1 + values.size // 10_000]
    low, high = np.quantile(some, [0.01, 0.99])
    levels = np.clip((some - low) * (255 / max(high - low, 1e-6)), 0, 255).astype(np.uint8)
    level = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)[0]
    return float(low + (level + 1) * (high - low) / 255)


def blur(image: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.float32)


def resized(image: Floats, shape: tuple[int, ...]) -> Floats:
    method = cv2.INTER_AREA if shape[0] < image.shape[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (shape[1], shape[0]), interpolation=method), np.float32)
