"""Find a hand in a scan or photo of its palm side."""

from dataclasses import replace

import numpy as np

from thenar.anatomy.body import FINGERS, Body, Points, Region
from thenar.anatomy.finder.network import Pyramid
from thenar.anatomy.finder.search import SETTINGS, Sighting, survey
from thenar.anatomy.outlines import length, lengths, unit
from thenar.anatomy.quality import Bounds, refusal
from thenar.anatomy.sighted import body_of, from_thumb, readings
from thenar.images import Sample

BOUNDS = Bounds(pixels=(40, 160))
SURE_OF_SIDE = 0.98
"""With a lower chance than this, the hand is read as a left and as a right one."""
SHARP_TIP = 0.6
"""A digit whose tip is less sharp than this is hidden or bent, and is left out."""

# In millimetres of a usual hand.
DIGIT_WIDTHS = (24.0, 20.5, 20.5, 19.5, 17.5)
"""Of their regions, which are a tenth wider than the digits."""
THUMB_LENGTH = 60.0
"""The thumb's base is vague, so its region has a fixed length from the tip."""
SHORTEST_DIGIT = 35.0
TIP_LENGTH = 28.0
TIP_REACH = 6.0
"""How far from the network's fingertip the outline is searched for the real one."""
TIP_CAP = 1.5


def read_hand(sample: Sample, stored: bool = False) -> list[Body]:
    """Each way to read the image, the likeliest first.

    Each has the region "palm", and for every digit in view one of `FINGERS` and one such as "thumb-tip".
    """
    scene = survey(Pyramid(sample))
    return readings(scene, lambda sighting: _sides(scene.pyramid, sighting, stored), stored)


def find_hand(sample: Sample) -> Body:
    return read_hand(sample)[0]


def _sides(pyramid: Pyramid, sighting: Sighting, stored: bool) -> list[Body]:
    if sighting.aim.fist and not stored:
        raise refusal("closed_hand" if sighting.certainty >= SETTINGS.sure else "no_hand", "hand")
    palm = body_of(pyramid, sighting, "palm", BOUNDS)
    likelier = sighting.thumb_right > 0.5
    sure = max(sighting.thumb_right, 1 - sighting.thumb_right) >= SURE_OF_SIDE
    sides = [likelier] if sure else [likelier, not likelier]
    return [with_digits(palm, sighting, thumb_right, pyramid.sample) for thumb_right in sides]


def with_digits(palm: Body, sighting: Sighting, thumb_right: bool, sample: Sample) -> Body:
    tips, bases, valleys, sharpness = from_thumb(sighting, thumb_right)
    scale, regions = sighting.aim.scale, dict(palm.regions)
    tips, corner = tips.copy(), np.array(sample.pixels.shape[1::-1]) - 1
    for digit, name in enumerate(FINGERS):
        tip = tips[digit] = _on_outline(tips[digit], unit(tips[digit] - bases[digit]), palm.outline, scale)
        reach, up = length(tip - bases[digit]), unit(tip - bases[digit])
        in_view = (tip > 1).all() and (tip < corner - 1).all()
        if in_view and sharpness[digit] >= SHARP_TIP and reach >= SHORTEST_DIGIT * scale:
            whole = THUMB_LENGTH * scale if name == "thumb" else reach
            for label, height in (name, whole), (f"{name}-tip", TIP_LENGTH * scale):
                regions[label] = Region(tip - up * height / 2, up, DIGIT_WIDTHS[digit] * scale, height)
    digits = {name: regions[name] for name in FINGERS if name in regions}
    found = replace(palm, tips=tips, valleys=valleys, regions=regions, digits=digits)
    return replace(found, side="right" if thumb_right else "left")


def _on_outline(tip: Points, up: Points, outline: Points, scale: float) -> Points:
    """The middle of the outline's cap around a tip. A longer finger that touches this one is out of reach."""
    offsets = outline - tip
    near = offsets[lengths(offsets) < TIP_REACH * scale]
    if not len(near):
        return tip
    heights = near @ up
    weights = np.maximum(heights - heights.max() + TIP_CAP * scale, 0)
    middle = weights @ near / weights.sum()
    return np.asarray(tip + middle + up * (heights.max() - middle @ up))
