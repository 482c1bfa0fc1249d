"""Whether a patch shows lines at all."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from thenar.images import Floats, Mask
from thenar.images.sample import BLACK

_RIM = 9  # patch pixels along the edge of the skin that are left out


@dataclass(frozen=True)
class Clarity:
    contrast: float
    """The typical relative change of brightness at the scale of a line: 0.01 to 0.04 on skin."""
    smoothness: float
    """That contrast over the one an octave finer: 0.5 for pure noise, above 1 on skin."""
    detail: float
    """The median size of that change. Unlike the contrast, a few deep creases cannot raise it."""


def clarity(pixels: Floats, mask: Mask, halved: bool = False) -> Clarity:
    """`halved` says that the patch is cut at half the size, as in `Settings`."""
    step = 1 if halved else 2
    inner = cv2.erode(mask[::step, ::step].astype(np.uint8), np.ones((_RIM,) * 2, np.uint8), borderValue=(0,))
    if not inner.any():
        return Clarity(0, 0, 0)
    # Blurs of 1, 2 and 4 patch pixels, each made from the last, at every second pixel.
    fine = cv2.GaussianBlur(pixels, (7, 7), step / 2)[::step, ::step].copy()
    middle = cv2.GaussianBlur(fine, (7, 7), math.sqrt(2**2 - 1**2) / 2)
    broad = cv2.GaussianBlur(middle, (13, 13), math.sqrt(4**2 - 2**2) / 2)
    light = broad + BLACK
    bands = (middle - broad) / light, (fine - middle) / light
    contrast, finer = (cv2.meanStdDev(band, mask=inner)[1].item() for band in bands)
    sizes = abs(bands[0][inner > 0])
    return Clarity(
        contrast, contrast / (finer + 1e-9), float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2])
    )
