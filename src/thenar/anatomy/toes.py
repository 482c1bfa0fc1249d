"""Find the five toes along the front of a sole.

Toes press against each other, so a gap is often just a dent and a dark line. Every dent is weighed,
and the four that best fit the usual widths of toes are taken: a hidden gap costs only accuracy.
"""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from thenar.anatomy.body import Points
from thenar.anatomy.morphology import darkness, disc
from thenar.anatomy.outlines import unit, values_at
from thenar.images import Floats

# Lengths are shares of the foot's width.
TOE_WIDTHS = np.array([0.33, 0.2, 0.17, 0.15, 0.15])
TOE_SPREAD = 0.06
"""How much a toe's width varies."""
CLEAR_DENT = 0.05
FAINT_DENT = 0.015
"""Depths of a dent in the front edge: one that counts nearly in full, and the least that counts as seen."""
DENT_WORTH = 4
"""In log odds, of a deep dent against unusual widths."""
MOST_DENTS = 9
TIP_CAP = 0.015
"""How much of a toe's end is averaged for its tip."""
FORWARD_LEAN = 1.5
"""How many times as much a tip is sought forwards as outwards."""

SEAM_RADIUS = 0.03
SEAM_SPAN = 0.12
"""A seam is too thin to hold a disc of that radius, and a level line of this length."""
SEAM_DARKNESS = 0.15
FADED_SEAM = 0.1
"""How much darker than the toes beside it a seam is, where it starts and where it ends."""
DARKEST_SEAM = 0.3
"""Greater darkness counts for no more."""
BACKGROUND_DARKNESS = 0.9
LONGEST_SEAM = 0.4
SEAM_MOUTH = 0.08
EDGE_MARGIN = 0.05
"""Past its mouth, a seam keeps this far from the foot's outer edge."""
START_PIXELS = 2
"""How far beside its dent a seam may start."""

# The front edge is found along rays from a hub in the sole.
HUB_DEPTH = 0.8
"""Behind the foremost toe."""
RAY_LENGTH = 1.1
BEARINGS = np.radians(np.arange(-50, 85, 0.75))
EDGE_SMOOTHING, WIDEST_DENT = 0.8, 21
"""Both in rays."""


@dataclass(frozen=True, eq=False)
class Toes:
    tips: Points
    valleys: Points
    gaps_seen: int
    """How many of the four gaps were seen and not merely assumed."""


def find_toes(grey: Floats, skin: Floats, width: float) -> Toes:
    """Toes in an upright forefoot, `width` pixels wide and centred, with the big toe on the left."""
    grey = grey * skin
    seams = darkness(grey, disc(SEAM_RADIUS * width))
    hub = np.array([grey.shape[1] / 2, np.argmax(skin.max(axis=1) > 0.5) + HUB_DEPTH * width])
    rays = np.stack([np.sin(BEARINGS), -np.cos(BEARINGS)], axis=1)
    radii = np.arange(RAY_LENGTH * width, 0, -0.5)
    pads = values_at(skin * (seams < SEAM_DARKNESS), hub + rays[:, None] * radii[:, None]) > 0.5
    reach = cv2.GaussianBlur(radii[pads.argmax(axis=1)][None], (0, 0), EDGE_SMOOTHING)
    dents = (cv2.morphologyEx(reach, cv2.MORPH_CLOSE, np.ones((1, WIDEST_DENT), np.uint8)) - reach)[0] / width
    front = hub + rays * reach.T
    envelope = hub + rays * (reach[0] + dents * width)[:, None]
    gaps = _choose_gaps(dents, (envelope[:, 0] - hub[0]) / width + 0.5)
    tips = []
    for toe in np.split(front, gaps):
        # Small toes hide behind their neighbours, so "farthest" leans outwards.
        heights = toe @ unit(np.array([0, -FORWARD_LEAN]) + unit(toe[len(toe) // 2] - hub))
        tips.append(np.average(toe, axis=0, weights=np.maximum(heights - heights.max() + TIP_CAP * width, 0)))
    between = np.maximum(darkness(grey, np.ones((1, round(SEAM_SPAN * width) | 1), np.uint8)), 1 - skin)
    valleys = [_follow_seam(between, front[gap], width) for gap in gaps]
    return Toes(np.array(tips), np.array(valleys), int((dents[gaps] > FAINT_DENT).sum()))


def _choose_gaps(dents: Points, places: Points) -> list[int]:
    """The four rays with the best mix of a clear dent and a usual place across the foot."""
    deepest = np.flatnonzero((dents[1:-1] > dents[:-2]) & (dents[1:-1] >= dents[2:])) + 1
    usual = np.abs(places[1:-1, None] - np.cumsum(TOE_WIDTHS)[:4]).argmin(axis=0) + 1
    spare = np.linspace(1, len(dents) - 2, 4).astype(int)
    rays = np.unique(np.concatenate([deepest[np.argsort(-dents[deepest])[:MOST_DENTS]], usual, spare]))
    choices = np.array(list(itertools.combinations(rays, 4)))
    widths = np.diff(places[choices], prepend=0, append=1, axis=1)
    oddness = (((widths - TOE_WIDTHS) / TOE_SPREAD) ** 2).sum(axis=1) / 2
    evidence = DENT_WORTH * np.tanh(dents[choices] / CLEAR_DENT).sum(axis=1)
    return [int(ray) for ray in choices[np.argmax(evidence - oddness)]]


def _follow_seam(between: Floats, start: Points, width: float) -> Points:
    """Go down the darkest path from a dent, to where it fades into the ball."""
    column, row = np.clip(start.round(), 0, np.array(between.shape[::-1]) - 1).astype(int).tolist()
    gains = np.full(between.shape[1], -np.inf)
    gains[max(0, column - START_PIXELS) : column + START_PIXELS + 1] = 0
    best, end = 0.0, (column, row)
    for y in range(row + 1, min(len(between), row + round(LONGEST_SEAM * width))):
        sideways = np.maximum(gains[:-2], gains[2:]) - SEAM_DARKNESS
        gains[1:-1] = np.maximum(gains[1:-1], sideways)
        gains += np.minimum(between[y], DARKEST_SEAM) - FADED_SEAM
        # Beside the little toe lies open background, which is no seam.
        if y > row + SEAM_MOUTH * width:
            edge = np.flatnonzero(between[y] < BACKGROUND_DARKNESS).max(initial=0)
            gains[max(0, edge - round(EDGE_MARGIN * width)) :] = -np.inf
        if gains.max() > best:
            best, end = gains.max(), (int(gains.argmax()), y)
    return np.array(end, np.float64)
