"""The textbook operations on binary images that both theses build on."""

import cv2
import numpy as np

from thenar.anatomy.body import Points
from thenar.anatomy.morphology import depth_of, otsu
from thenar.images import Floats, Mask


class Unsuited(Exception):
    """A paper's own procedure cannot handle this image. Thenar's anatomy then stands in."""


def above_otsu(values: Floats, within: Mask | None = None) -> Mask:
    """The pixels above Otsu's threshold, which is chosen among those `within` a mask if one is given."""
    if within is None:
        return values > otsu(values)
    return within & (values > otsu(values[within]))


def largest(mask: Mask) -> Mask:
    """The largest 8-connected object."""
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    if count < 2:
        raise Unsuited
    return np.asarray(labels == 1 + statistics[1:, cv2.CC_STAT_AREA].argmax())


def inside(polygon: Points, shape: tuple[int, ...]) -> Mask:
    return cv2.fillPoly(np.zeros(shape, np.uint8), [np.rint(polygon).astype(np.int32)], (1,)) > 0


def opened_by_disc(mask: Mask, diameter: float) -> Mask:
    """Morphological opening, by two distance transforms so that a large disc costs no more."""
    outside_core = (depth_of(mask) <= diameter / 2).view(np.uint8)
    return mask & (cv2.distanceTransform(outside_core, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= diameter / 2)


def by_box(operation: int, mask: Mask, height: int, width: int) -> Mask:
    """One of OpenCV's morphological operations with a rectangle, made odd so that nothing shifts."""
    box = np.ones((height | 1, width | 1), np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), operation, box, borderValue=(0,)) > 0


def bounding_box(mask: Mask) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def inner_square(mask: Mask) -> tuple[slice, slice]:
    """The square inside the largest disc that fits in the mask."""
    _, radius, _, (x, y) = cv2.minMaxLoc(depth_of(mask))
    half = int((radius - 1) / np.sqrt(2))
    return slice(y - half, y + half + 1), slice(x - half, x + half + 1)
