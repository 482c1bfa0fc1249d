"""Wild's preprocessing of a foot (4.1.2, 4.2.2 and 4.5.2)."""

import dataclasses
import itertools

import cv2
import numpy as np

from thenar.anatomy.body import Body, Points, Region
from thenar.anatomy.feet import find_feet
from thenar.anatomy.morphology import blur, filled
from thenar.anatomy.outlines import length, lengths, outline_of, right_of, unit
from thenar.images import Mask, Sample
from thenar.published import binary
from thenar.published.binary import Unsuited
from thenar.published.pictures import picture
from thenar.published.wild import limb
from thenar.published.wild.limb import SIDE, UP, Limb

# Sizes are in the working image's pixels, of which a foot is about 850 long.
_CROP_MARGIN = 12
_EDGE_SIGMA = 1.0
_CANNY_LEVELS = (40, 100)
_CLOSING_BOX = 3
_TOE_SHARE = 0.29
"""The toes end within this share of the foot's length."""
_ANGLE_WINDOW = 24
_LEAST_TOE_EDGE = 40
_LEAST_VALLEY_ANGLE = np.radians(15)
_MOST_DISAGREEMENT = 35
"""A toe's tip further than this from ours is another toe's."""


def prepare(sample: Sample) -> list[Limb]:
    """Each foot with its major axis upright. Raises `UnusableImage` if there is none."""
    return [_foot(sample, body) for body in find_feet(sample)]


def foot_length(foot: Limb) -> float:
    """The unit of every size on a foot."""
    return float(np.ptp(foot.outline[:, 1]))


def sole_region(foot: Limb) -> Region:
    """The widest rectangle inside the middle three fifths of the foot (5.8)."""
    top, height = foot.outline[:, 1].min(), foot_length(foot)
    cover = foot.mask[round(top + height / 5) : round(top + 4 * height / 5)].sum(axis=0)
    columns = np.flatnonzero(binary.largest(cover[None] == cover.max()))
    return Region(np.array([columns.mean(), top + height / 2]), UP, len(columns), 3 * height / 5)


def _foot(sample: Sample, body: Body) -> Limb:
    ours = limb.cropped("foot", sample, body, body.regions["sole"].up)
    try:
        mask = _foot_mask(ours)
        foot = _with_toes(dataclasses.replace(ours, outline=outline_of(mask)), mask)
    except Unsuited:
        foot = ours
    centre, up = limb.polygon_axis(foot.outline, UP)
    # The outline starts half way along the outer edge (4.14).
    level = foot.outline[np.abs((foot.outline - centre) @ up) <= 2]
    outline = limb.starting_at(foot.outline, level[level[:, 0].argmax()])
    return dataclasses.replace(foot, outline=outline).turned(up)


def _foot_mask(ours: Limb) -> Mask:
    """Edges and bright pixels together, closed (4.6 to 4.8). Holes between the toes remain."""
    grey = blur(ours.image.grey(), _EDGE_SIGMA)
    # Wild cropped each scan by hand. This also keeps the other foot out.
    crop = binary.by_box(cv2.MORPH_DILATE, ours.mask, 2 * _CROP_MARGIN, 2 * _CROP_MARGIN)
    edges = cv2.Canny(picture(grey), *_CANNY_LEVELS, L2gradient=True) > 0
    grown = binary.by_box(
        cv2.MORPH_DILATE, crop & (edges | binary.above_otsu(grey)), _CLOSING_BOX, _CLOSING_BOX
    )
    mask = binary.largest(binary.by_box(cv2.MORPH_ERODE, binary.largest(grown), _CLOSING_BOX, _CLOSING_BOX))
    limb.check_overlap(filled(mask), ours.mask)
    return mask


def _with_toes(foot: Limb, mask: Mask) -> Limb:
    centre = limb.polygon_axis(foot.outline, UP)[0]
    skyline = _skyline(foot)
    troughs = _valley_candidates(skyline)
    ends = [0, *troughs, len(skyline)]
    toes = [skyline[start:stop] for start, stop in itertools.pairwise(ends)]
    tips = np.array([toe[lengths(toe - centre).argmax()] for toe in toes])
    if lengths(tips - foot.tips).max() > _MOST_DISAGREEMENT:
        raise Unsuited
    gaps = ~mask
    # Further down, a hole in the mask is a dark crease of the ball.
    gaps[round(_toe_line(foot)) :] = False
    return dataclasses.replace(foot, tips=tips, valleys=_refined(skyline[troughs], centre, gaps), notes=())


def _toe_line(foot: Limb) -> float:
    return float(foot.outline[:, 1].min() + _TOE_SHARE * foot_length(foot))


def _skyline(foot: Limb) -> Points:
    """The x-monotone outline of the toes, with points a pixel apart."""
    tops = foot.mask.argmax(axis=0)
    columns = np.flatnonzero((tops > 0) & (tops < _toe_line(foot)))
    corners = np.column_stack([columns, tops[columns]]).astype(np.float64)
    travelled = np.concatenate([[0], np.cumsum(lengths(np.diff(corners, axis=0)))])
    return np.column_stack([np.interp(np.arange(travelled[-1]), travelled, axis) for axis in corners.T])


def _valley_candidates(skyline: Points) -> list[int]:
    """The four places where the mean angle with the neighbouring points bends inwards most."""
    places = np.arange(_ANGLE_WINDOW, len(skyline) - _ANGLE_WINDOW)
    steps = np.arange(_ANGLE_WINDOW // 4, _ANGLE_WINDOW + 1)[:, None]
    before, after = skyline[places] - skyline[places - steps], skyline[places + steps] - skyline[places]
    bends = -angle_between(before, after).mean(axis=0)
    troughs = []
    for _ in range(4):
        if bends.max(initial=0) < _LEAST_VALLEY_ANGLE:
            raise Unsuited
        troughs.append(int(places[bends.argmax()]))
        bends[np.abs(places - troughs[-1]) < _LEAST_TOE_EDGE] = 0
    return sorted(troughs)


def angle_between(first: Points, second: Points) -> Points:
    """In radians, positive where `second` is clockwise of `first` on screen."""
    return np.asarray(np.arctan2((right_of(first) * second).sum(axis=-1), (first * second).sum(axis=-1)))


def _refined(candidates: Points, centre: Points, gaps: Mask) -> Points:
    """The lowest gap in a narrow triangle from each candidate to the centre of mass (4.23, 4.24)."""
    rays = candidates - centre
    thirds = angle_between(rays[:-1], rays[1:]) / 3
    valleys = []
    for candidate, left, right in zip(
        candidates, [2 * thirds[0], *thirds], [*thirds, 2 * thirds[-1]], strict=True
    ):
        across = right_of(unit(candidate - centre)) * length(candidate - centre)
        triangle = np.array([centre, candidate - across * np.tan(left), candidate + across * np.tan(right)])
        found = np.argwhere(binary.inside(triangle, (SIDE, SIDE)) & gaps)[:, ::-1]
        valleys.append(found[found[:, 1].argmax()] if len(found) else candidate)
    return np.array(valleys, np.float64)
