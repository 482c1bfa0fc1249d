"""Plain operations on masks and grey images. They know nothing of skin."""

import cv2
import numpy as np

from thenar.images import Floats, Mask

MIN_AREA = 0.01
"""The smallest blob worth a look, as a share of the image."""
THREAD_RADIUS = 2
"""In pixels. What cannot hold a disc this large is a thread, and no part of a blob."""


def blobs(mask: Mask, most: int, least: float | None = None) -> list[Mask]:
    """The largest connected parts, largest first, after cutting threads such as a scanner's edge."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        opened(mask, THREAD_RADIUS).view(np.uint8), connectivity=4
    )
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


def grown(mask: Mask, radius: float) -> Mask:
    return cv2.dilate(mask.view(np.uint8), disc(radius)) > 0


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
