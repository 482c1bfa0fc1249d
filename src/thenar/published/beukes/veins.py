"""Find the veins inside a region of interest (Beukes 3.3)."""

from dataclasses import dataclass

import cv2
import numpy as np

from thenar.anatomy.morphology import blur
from thenar.images import Floats, Mask
from thenar.published.binary import above_otsu

REGION_SIDE = 64
"""Pixels across a square as large as the region. The sizes below are in those pixels."""
_SMOOTHING_SIGMA = 1.0
_TOP_HAT_DIAMETER = 11
_LOG_SIGMA = 2.0
_MOVING_AVERAGE_SIDE = 10


@dataclass(frozen=True, eq=False)
class Segmentation:
    dark_and_narrow: Mask
    fast_varying: Mask
    below_average: Mask
    veins: Mask


def segment(grey: Floats, region: Mask) -> Segmentation:
    """Grow seeds that pass both strict tests into all that is darker than its surroundings."""
    smooth = blur(grey, _SMOOTHING_SIGMA)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_TOP_HAT_DIAMETER, _TOP_HAT_DIAMETER))
    top_hat = np.asarray(cv2.morphologyEx(smooth, cv2.MORPH_BLACKHAT, disc), np.float32)
    laplacian = np.asarray(cv2.Laplacian(blur(grey, _LOG_SIGMA), cv2.CV_32F), np.float32)
    dark_and_narrow, fast_varying = above_otsu(top_hat, region), above_otsu(laplacian, region)
    below_average = region & (smooth < cv2.blur(smooth, (_MOVING_AVERAGE_SIDE, _MOVING_AVERAGE_SIDE)))
    # Reconstruction by dilation ends with exactly the objects that hold a seed.
    count, labels = cv2.connectedComponents(below_average.view(np.uint8))
    seeded = np.bincount(labels[dark_and_narrow & fast_varying & below_average], minlength=count) > 0
    return Segmentation(dark_and_narrow, fast_varying, below_average, seeded[np.asarray(labels, np.intp)])
