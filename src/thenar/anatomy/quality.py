"""Rate a capture from 0 to 100, and refuse it with advice when it is beyond use."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from thenar.anatomy.body import Points, Region
from thenar.anatomy.masks import View, silhouettes
from thenar.anatomy.morphology import blobs
from thenar.anatomy.outlines import long_axis, on_frame, outline_of, right_of, unit, values_at, widest_discs
from thenar.anatomy.regions import grid_over
from thenar.errors import UnusableImage

Limb = Literal["hand", "foot"]

SHARP_EDGE = 2.5
"""The width of an edge in focus, in sample pixels."""
MIN_THICKNESS = 30
"""Sample pixels across a palm or sole, below which its digits cannot be made out."""
MAX_SOFTNESS = 0.135
"""The width of its edge, as a share of that thickness, above which they cannot either."""
EXPOSURE = (0.06, 0.94)
"""Of white. An image with nearly every pixel below the first or above the second shows nothing."""
MAX_SLENDERNESS = 4
"""A longer blob is no hand or foot, however small."""
BURNT_LEVEL = 0.98
PATCH_PIXELS = 48
"""The side of the copy of a region on which it is rated."""
EDGE_PROFILE = 0.12
"""How far to either side of the outline its softness is measured, as a share of the body's size."""

_ADVICE = {
    "no_hand": "No hand was found. Hold the hand towards the sensor, with the palm in view.",
    "closed_hand": "The hand is closed. Open it, and show the palm.",
    "no_foot": "No foot was found. Stand with the whole bare sole on the glass.",
    "cut_off": "The {limb} is cut off by the edge of the image. Move it towards the middle.",
    "too_blurred": "The image is too blurred. Hold the {limb} still, and check the focus.",
    "too_dark": "The image is too dark. Add light or lengthen the exposure.",
    "too_bright": "The image is too bright. Dim the light or shorten the exposure.",
    "too_small": "The {limb} is too small in the image. Move closer or raise the resolution.",
    "wrong_trait": "This looks like a {other} and not a {limb}. Show a {limb}, or choose the other trait.",
}


@dataclass(frozen=True)
class Bounds:
    """For each measure, the value at which a capture is refused and the value at which it is flawless."""

    pixels: tuple[float, float]
    """The region's width in the sample."""
    softness: tuple[float, float] | None = (0.12, 0.005)
    """The width of the body's edge, as a share of the region's. None where no edge is in view."""
    brightness: tuple[float, float] = (0.04, 0.25)
    """The region's median, where white is 1."""
    burnt: tuple[float, float] = (0.6, 0.0)
    """The share of the region that is pure white."""
    unseen: tuple[float, float] = (0.25, 0.0)
    """The share of the region outside the image."""


def refusal(code: str, limb: Limb) -> UnusableImage:
    other = "foot" if limb == "hand" else "hand"
    return UnusableImage(code, _ADVICE[code].format(limb=limb, other=other))


def not_found(view: View, limb: Limb) -> UnusableImage:
    """Why nothing was found, where the exposure, the size or the focus plainly explains it."""
    darkest, brightest = np.quantile(view.grey, [0.02, 0.98])
    if brightest < EXPOSURE[0] or darkest > EXPOSURE[1]:
        return refusal("too_dark" if brightest < EXPOSURE[0] else "too_bright", limb)
    for blob in filter(view.stands_out, blobs(next(silhouettes(view), ~view.seen), 1)):
        thickness = 2 * widest_discs(blob, 1)[0][1]
        if (
            thickness * view.scale < MIN_THICKNESS
            and blob.mean() < 0.5
            and long_axis(blob)[2] < MAX_SLENDERNESS
        ):
            return refusal("too_small", limb)
        if _softness(view, outline_of(blob), thickness) > MAX_SOFTNESS:
            return refusal("too_blurred", limb)
    return refusal(f"no_{limb}", limb)


def rate(view: View, outline: Points, region: Region, limb: Limb, bounds: Bounds) -> int:
    """The quality of a body with this outline and main region, both in the view."""
    grid = grid_over(region, PATCH_PIXELS)
    patch = values_at(view.grey, grid)
    measures: dict[str, tuple[float, tuple[float, float]]] = {
        "too_small": (
            math.log(region.width * view.scale),
            (math.log(bounds.pixels[0]), math.log(bounds.pixels[1])),
        ),
        "cut_off": (float(on_frame(grid, view.seen, 0).mean()), bounds.unseen),
        "too_dark": (float(np.median(patch)), bounds.brightness),
        "too_bright": (float((patch > BURNT_LEVEL).mean()), bounds.burnt),
    }
    if bounds.softness:
        measures["too_blurred"] = (_softness(view, outline, region.width), bounds.softness)
    quality = 100.0
    for code, (value, (useless, flawless)) in measures.items():
        merit = (value - useless) / (flawless - useless)
        if merit <= 0:
            raise refusal(code, limb)
        quality *= min(1.0, merit) ** 0.5
    return round(quality)


def _softness(view: View, outline: Points, size: float) -> float:
    """The width of the sharper stretches of the edge: rise over steepest slope, as a share of `size`."""
    outwards = right_of(unit(np.roll(outline, 2, axis=0) - np.roll(outline, -2, axis=0)))
    chosen = np.flatnonzero(~on_frame(outline, view.seen))[::4]
    if not len(chosen):
        return 0.0
    offsets, step = np.linspace(-EDGE_PROFILE, EDGE_PROFILE, 33, retstep=True)
    profiles = values_at(
        view.grey, outline[chosen, None] + outwards[chosen, None] * (size * offsets[:, None])
    )
    rises = np.ptp(profiles, axis=1)
    widths = step * rises / np.maximum(np.abs(np.diff(profiles, axis=1)).max(axis=1), 1e-6)
    # The pixels' own size is rated apart.
    return float(np.quantile(widths[rises >= np.median(rises)], 0.3)) - SHARP_EDGE / (size * view.scale)
