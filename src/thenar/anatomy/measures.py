"""Lengths and widths that do not change with pose."""

import numpy as np

from thenar.anatomy.body import FINGERS, Body, Points, Region
from thenar.anatomy.outlines import lengths
from thenar.anatomy.quality import refusal
from thenar.anatomy.regions import HALF_SKIN, skin_under
from thenar.images import Floats

MM_PER_INCH = 25.4
DEFAULT_TAGS = (1, 72, 96)
"""Resolutions that software writes when it knows none."""
MIDDLE_FINGER_MM = (45, 105)
FOOT_MM = (130, 350)
"""From a young child's to the largest adult's."""


def measurements(body: Body) -> Floats:
    """What `cues.geometry` compares of a hand or foot: log size in millimetres, then log lengths.

    The size is NaN unless the sample's resolution is believable, as is any length that is out of view.
    A hand without its four fingers is refused.
    """
    if "sole" in body.regions:
        pixels, size, (least, most) = _foot(body), body.regions["sole"].height, FOOT_MM
    else:
        if not body.regions.keys() >= set(FINGERS[1:]):
            raise refusal("cut_off", "hand")
        pixels, size, (least, most) = _hand(body), body.regions["middle"].height, MIDDLE_FINGER_MM
    size *= MM_PER_INCH / body.dpi if body.dpi and round(body.dpi) not in DEFAULT_TAGS else np.nan
    values = np.concatenate([[size if least < size < most else np.nan], pixels])
    return np.log(np.where(values > 0, values, np.nan)).astype(np.float32)


def _hand(body: Body) -> Points:
    thumb, fingers = body.regions.get("thumb"), [body.regions[name] for name in FINGERS[1:]]
    valleys = body.valleys
    return np.concatenate(
        [
            # Lengths are steadier than widths, so each is taken twice: to the base, and on into the palm.
            [finger.height for finger in fingers],
            [finger.height + body.regions["palm"].height / 4 for finger in fingers],
            *(_widths(body, finger, 0.12, 0.72, 3) for finger in fingers),
            _widths(body, thumb, 0.15, 0.55, 2) if thumb else np.full(2, np.nan),
            lengths(valleys[[1, 2, 1]] - valleys[[2, 3, 3]]),
            _widths(body, body.regions["palm"], 0.1, 0.25, 1),
        ]
    )


def _foot(body: Body) -> Points:
    sole = body.regions["sole"]
    heel = sole.centre - sole.up * sole.height / 2
    return np.concatenate(
        [
            _widths(body, sole, 0.28, 0.96, 10),
            lengths(body.tips - heel),
            lengths(body.valleys - heel),
            lengths(body.tips[2:] - body.tips[0]),
        ]
    )


def _widths(body: Body, region: Region, start: float, stop: float, bands: int) -> Points:
    """The skin's mean width on a region's axis, in bands between two shares of its height from the top."""
    rows, steps = 8 * bands, 96
    spacing = (stop - start) / (rows - 1)
    middle = region.centre - region.up * region.height * ((start + stop) / 2 - 0.5)
    strip = Region(middle, region.up, 1.6 * region.width, region.height * spacing * rows)
    skin = skin_under(body, strip, (rows, 2 * steps))
    # From the axis outwards, to either side.
    runs = np.minimum.accumulate(np.stack([skin[:, steps:], skin[:, steps - 1 :: -1]]), axis=2)
    # Skin that never ends belongs to a neighbour.
    reaches = np.where(runs[..., -1] > HALF_SKIN, np.nan, runs.sum(axis=2) / (2 * HALF_SKIN))
    return np.asarray(reaches.sum(axis=0).reshape(bands, -1).mean(axis=1) * strip.width / (2 * steps))
