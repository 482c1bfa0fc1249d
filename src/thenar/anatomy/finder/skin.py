"""The skin of a sighted hand: the network's coarse mask, with its edge moved onto the image's own."""

import math

import cv2
import numpy as np

from thenar.anatomy.body import Points
from thenar.anatomy.finder import looks
from thenar.anatomy.finder.network import Pyramid
from thenar.anatomy.finder.search import Sighting
from thenar.anatomy.masks import View
from thenar.anatomy.outlines import outline_of, right_of, smoothed, unit, values_at
from thenar.anatomy.regions import placement
from thenar.images import Floats, Mask

DENSITY = 1.1
"""The least pixels per millimetre at which a hand is outlined, if the sample has them."""
PAST_WRIST = 4.0  # mm of the arm that are kept
SURE_SKIN = 22.0  # mm around the centre of the palm, which are skin whatever lies on them
EDGE_REACH = 3.0  # mm that the edge may move
EDGE_STEPS = 13
EDGE_SMOOTHING = 1.5  # mm along the outline
_SUBPIXEL_BITS = 3


def view_for(pyramid: Pyramid, sighting: Sighting) -> View:
    pixels, factor = pyramid.shrunk(sighting.aim.scale / DENSITY)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
    levels = np.multiply(grey, 1 / pyramid.sample.white, dtype=np.float32)
    return View((levels,), factor, np.ones(levels.shape, bool), pyramid.sample.dpi)


def skin_of(sighting: Sighting, view: View) -> tuple[Mask, Points]:
    """The hand without its arm, and its outline. Both are in the view's pixels."""
    region, shape = sighting.look.region, (looks.SIDE, looks.SIDE)
    matrix = placement(region.scaled(1 / view.scale), shape)
    to_look = cv2.invertAffineTransform(placement(region, shape))
    centre, wrist = sighting.landmarks[[looks.CENTRE, looks.WRIST]] @ to_look[:, :2].T + to_look[:, 2]
    in_look = sighting.aim.scale * looks.SIDE / region.width
    coarse = (cv2.resize(sighting.look.skin(), shape) > 0).view(np.uint8)
    coarse[max(0, math.ceil(wrist[1] + PAST_WRIST * in_look)) :] = 0
    seed = centre.clip(0, looks.SIDE - 1).astype(int).tolist()
    cv2.circle(coarse, seed, round(SURE_SKIN * in_look), 1, cv2.FILLED)
    cv2.floodFill(coarse, None, seed, 2)
    outline = outline_of(coarse == 2, smoothing=1) @ matrix[:, :2].T + matrix[:, 2]
    outline = _on_edges(outline, view.grey, sighting.aim.scale / view.scale, EDGE_SMOOTHING * in_look)
    outline = outline.clip(0, np.array(view.grey.shape[::-1]) - 1)
    corners = np.rint(outline * 2**_SUBPIXEL_BITS).astype(np.int32)
    return cv2.fillPoly(np.zeros(view.grey.shape, np.uint8), [corners], 1, shift=_SUBPIXEL_BITS) > 0, outline


def _on_edges(outline: Points, grey: Floats, density: float, smoothing: float) -> Points:
    """Each point moved to the steepest slope across the outline. Where there is none, it stays."""
    outwards = right_of(unit(np.roll(outline, 1, axis=0) - np.roll(outline, -1, axis=0)))
    offsets = np.linspace(-1, 1, EDGE_STEPS) * EDGE_REACH * density
    profiles = values_at(grey, outline[:, None] + outwards[:, None] * offsets[:, None])
    middles = (offsets[1:] + offsets[:-1]) / 2
    slopes = np.diff(profiles, axis=1) ** 2 * np.exp(-((middles / offsets[-1]) ** 2))
    weights = (slopes / (slopes.max(axis=1, keepdims=True) + 1e-12)) ** 2 + 1e-3
    moves = outwards * (weights @ middles / weights.sum(axis=1))[:, None]
    return smoothed(outline + moves, smoothing)
