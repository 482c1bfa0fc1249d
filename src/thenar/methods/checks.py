"""Whether a crop, or a patch of a hand or foot, shows lines that are worth matching."""

import math
from typing import NamedTuple

import numpy as np

from thenar.anatomy.crops import SIDE, WHITE, middle_of, shows_a_limb, skin_of
from thenar.cues import lines
from thenar.errors import UnusableImage
from thenar.images import Floats, Mask, Sample

_MIN_SIDE = 48  # pixels
_MIN_BRIGHTNESS = 0.03
_MIN_SKIN, _AMPLE_SKIN = 0.3, 0.8  # shares of a crop
_CONTRAST = (0.0025, 0.02)  # useless, flawless
_SMOOTHNESS = (0.6, 1.0)
_ONLY_PATTERN = 1.0  # above the redundancy that skin stays below


class Crop(NamedTuple):
    pixels: Floats
    skin: Mask
    clarity: lines.Clarity
    quality: int
    """From 0 to 100."""


def check_crop(sample: Sample) -> Crop:
    """A crop at the size at which it is judged. Raises `UnusableImage` if it shows no skin to match."""
    height, width = sample.pixels.shape[:2]
    if min(height, width) < _MIN_SIDE:
        raise UnusableImage(
            "too_small", f"The crop is too small: {width} x {height} pixels. Raise the resolution."
        )
    pixels = sample.grey((min(height, SIDE), min(width, SIDE)))
    brightness = middle_of(pixels)
    if brightness < _MIN_BRIGHTNESS:
        raise UnusableImage("too_dark", "The image is too dark. Add light or lengthen the exposure.")
    if brightness > WHITE or (pixels > WHITE).mean() > 1 - _MIN_SKIN:
        raise UnusableImage("too_bright", "The image is saturated. Dim the light or shorten the exposure.")
    skin = skin_of(pixels)
    if shows_a_limb(pixels, skin):
        raise UnusableImage(
            "wrong_trait",
            "This is not a crop: it shows more than one patch of skin. "
            "Fill the image with skin, or choose the trait for a whole hand or foot.",
        )
    clarity, share = lines.clarity(pixels, skin), np.count_nonzero(skin) / skin.size
    merit = check_lines(clarity)
    if share < _MIN_SKIN:
        raise UnusableImage(
            "cut_off",
            "Too little of the image is skin. Fill it with skin, or choose the trait for a whole hand or foot.",
        )
    return Crop(pixels, skin, clarity, round(100 * math.sqrt(merit * min(1, share / _AMPLE_SKIN))))


def check_lines(seen: lines.Clarity, max_smoothness: float = math.inf) -> float:
    """From 0 to 1, how far the lines are from useless towards flawless."""
    contrast, smoothness = (
        np.interp(seen.contrast, _CONTRAST, (0, 1)),
        np.interp(seen.smoothness, _SMOOTHNESS, (0, 1)),
    )
    if not contrast:
        raise UnusableImage(
            "featureless", "The image is blank: it shows no veins or creases. Check light and focus."
        )
    if not smoothness:
        raise UnusableImage(
            "noise", "The image shows only noise. Check that a hand is in view, and add light."
        )
    if seen.smoothness > max_smoothness:
        raise UnusableImage("too_blurred", "The image is too blurred. Hold still, and check the focus.")
    return float(contrast * smoothness)


def check_pattern(code: lines.LineCode, settings: lines.Settings) -> None:
    if lines.redundancy(code) > settings.most_redundancy + _ONLY_PATTERN:
        raise UnusableImage(
            "not_skin", "The image shows a regular pattern, not skin. Check that a hand is in view."
        )
