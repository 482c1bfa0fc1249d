"""Wild's preprocessing of a hand (4.1.1, 4.3 and 4.5.1)."""

import contextlib
import dataclasses
import itertools
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.anatomy.body import Points, Region
from thenar.anatomy.hands import find_hand
from thenar.anatomy.morphology import blur
from thenar.anatomy.outlines import behind, length, lengths, long_axis, outline_of, right_of, unit
from thenar.anatomy.quality import refusal
from thenar.images import Floats, Mask, Sample
from thenar.published import binary
from thenar.published.binary import Unsuited
from thenar.published.wild import limb
from thenar.published.wild.limb import SIDE, UP, Limb

_MASK_SIGMA = 1.3
"""Wild's 2 pixels at 167 dpi."""
_REDNESS_GAIN = 6
"""A pixel keeps all of its brightness if red leads by a sixth of it, as on skin."""
_WRIST_SHARE = 0.5
_ARM_PASSES = 2
_BENDING_WINDOW = 1 / 15
"""Of the outline's length."""
_LEAST_FINGER = 40
"""Pixels; a finger has about 300."""
_CUT_WIDTH = 3
"""Pixels."""
_ON_LINE = 1.0
"""Pixels between a contour point and an axis that still count as on it."""
_LEAST_EDGE_POINTS = 10
_STRAIGHT_SHARE = 0.9
"""Of the points on a finger's edge, those that a line is fitted to."""
_PALM_GAP = 0.2
"""From the valley down to the palm region, in finger lengths."""
_TIP_SHARES = (1 / 2, 1 / 3, 1 / 3, 1 / 3, 1 / 3)
_MOST_DISAGREEMENT = 0.2
"""A landmark further than this from ours, in finger lengths, is on something else."""


@dataclass(frozen=True, eq=False)
class Finger:
    """One finger, cut off at the valley nearer to its tip."""

    edge: Points
    centre: Points
    up: Points
    tip: Points
    length: float

    @property
    def upright(self) -> Points:
        """The edge as distances right of the axis and down from the tip."""
        return np.asarray((self.edge - self.tip) @ np.array([right_of(self.up), -self.up]).T)

    def region(self, width: float, height: float) -> Region:
        """A rectangle along the axis, from the tip down."""
        return Region(self.tip - self.up * height / 2, self.up, width, height)


def prepare(sample: Sample) -> list[Limb]:
    """The hand with the outer edge of its palm upright. Raises `UnusableImage` if there is none."""
    body = find_hand(sample)
    up = body.regions["palm"].up
    ours = limb.cropped("hand", sample, body, up)
    brightnesses = [ours.image.grey()]
    if sample.pixels.ndim == 3:
        brightnesses.insert(0, _of_skin(limb.surroundings(sample, body, up, colour=True)))
    for brightness in brightnesses:
        with contextlib.suppress(Unsuited):
            hand = _with_landmarks(ours, _from_wrist(_hand_mask(brightness, ours)))
            break
    else:
        hand = dataclasses.replace(ours, outline=_from_wrist(_parted(ours)))
    try:
        return [hand.turned(_palm_boundary(hand))]
    except Unsuited:
        raise refusal("no_hand", "hand") from None


def fingers_of(hand: Limb) -> list[Finger]:
    fingers = []
    for at, tip in enumerate(hand.tips):
        edge = hand.outline[limb.digit_edge(hand.outline, tip, hand.valleys[max(0, at - 1) : at + 1])]
        centre, up = limb.polygon_axis(edge, tip - edge.mean(axis=0))
        top = centre + up * ((edge - centre) @ up).max()
        fingers.append(Finger(edge, centre, up, top, float(((top - edge[[0, -1]]) @ up).min())))
        if fingers[-1].length < _LEAST_FINGER:
            raise Unsuited
    return fingers


def finger_length(fingers: list[Finger]) -> float:
    """The mean without the thumb, which is the unit of every size on a hand."""
    return float(np.mean([finger.length for finger in fingers[1:]]))


def fingertip_regions(hand: Limb) -> list[Region]:
    """The top third of each finger's bounding box, and the top half of the thumb's (5.7)."""
    regions = []
    for finger, share in zip(fingers_of(hand), _TIP_SHARES, strict=True):
        across = finger.upright[:, 0]
        box = finger.region(float(np.ptp(across)), share * finger.length)
        middle = right_of(finger.up) * (across.min() + across.max()) / 2
        regions.append(dataclasses.replace(box, centre=box.centre + middle))
    return regions


def palm_region(hand: Limb) -> Region:
    """A square of one finger length, below the valley of the middle and ring fingers (5.5)."""
    side = finger_length(fingers_of(hand))
    return Region(hand.valleys[2] - UP * (_PALM_GAP + 0.5) * side, UP, side, side)


def _parted(ours: Limb) -> Mask:
    """Thenar's mask with a cut from each valley, since its outline goes around fingers that touch."""
    mask = ours.mask.astype(np.uint8)
    for valley, left, right in zip(ours.valleys[1:], ours.tips[1:-1], ours.tips[2:], strict=True):
        beyond = valley + SIDE * unit(unit(left - valley) + unit(right - valley))
        cv2.line(mask, valley.astype(int).tolist(), beyond.astype(int).tolist(), (0,), _CUT_WIDTH)
    return mask > 0


def _of_skin(colours: Floats) -> Floats:
    """Brightness in red, but dark where red does not lead. Wild's box held nothing but the hand."""
    red, green, blue = np.moveaxis(colours, 2, 0)
    return np.asarray(np.clip(_REDNESS_GAIN * (red - np.maximum(green, blue)), 0, red))


def _hand_mask(brightness: Floats, ours: Limb) -> Mask:
    skin = binary.above_otsu(blur(brightness, _MASK_SIGMA))
    mask = binary.largest(binary.by_box(cv2.MORPH_DILATE, skin, 3, 3))
    for _ in range(_ARM_PASSES):
        mask = _without_arm(mask)
    wrist = int(ours.outline[:, 1].max())
    limb.check_overlap(mask[:wrist], ours.mask[:wrist])
    return mask


def _without_arm(mask: Mask) -> Mask:
    """Cut across the major axis where the hand, past its widest slice, narrows to half of that."""
    centre, axis, _ = long_axis(mask)
    up = axis * np.copysign(1, axis @ UP)
    depths = np.rint((centre - np.argwhere(mask)[:, ::-1]) @ up).astype(int)
    # Slanted slices of a pixel grid ripple, which a few pixels of smoothing undo.
    widths = np.convolve(np.bincount(depths - depths.min()), np.ones(5), "same")
    wrist = widths.argmax() + np.argmax(widths[widths.argmax() :] < _WRIST_SHARE * widths.max())
    if wrist == widths.argmax():
        return mask
    return binary.largest(mask & ~behind(mask.shape, centre - up * (depths.min() + wrist), up))


def _from_wrist(mask: Mask) -> Points:
    """The outline, starting at the lowest point below the centre of mass (4.13)."""
    x = round(long_axis(mask)[0][0])
    return limb.starting_at(outline_of(mask), np.array([x, SIDE - 1 - mask[::-1, x].argmax()]))


def significance(distances: Points) -> Points:
    """Local bending of the radial distance function (4.19): positive in valleys, negative at tips."""
    reach = max(1, int(len(distances) * _BENDING_WINDOW))
    weights = 1 / np.arange(1, reach + 1)
    kernel = np.concatenate([weights[::-1], [-2 * weights.sum()], weights])
    return np.convolve(np.pad(distances, reach, mode="wrap"), kernel, "valid")


def _peaks(bending: Points) -> NDArray[np.intp]:
    """The lowest point of each of the five deepest dips below zero (4.20), in order along the outline."""
    dips = np.split(np.arange(len(bending)), np.flatnonzero(np.diff(bending < 0)) + 1)
    lowest = np.array([dip[bending[dip].argmin()] for dip in dips if bending[dip[0]] < 0], np.intp)
    if len(lowest) < 5:
        raise Unsuited
    return np.sort(lowest[np.argsort(bending[lowest])[:5]])


def _with_landmarks(ours: Limb, outline: Points) -> Limb:
    radial = lengths(outline - outline[0])
    peaks = _peaks(significance(radial))
    troughs = [peak + radial[peak:following].argmin() for peak, following in itertools.pairwise(peaks)]
    hand = dataclasses.replace(ours, outline=outline, tips=outline[peaks], valleys=outline[troughs])
    fingers = fingers_of(hand)
    tips = np.array([_crossing(outline, finger.centre, finger.up, finger.tip) for finger in fingers])
    valleys = np.array(
        [_crossing(outline, *_bisector(*fingers[at : at + 2]), hand.valleys[at]) for at in range(4)]
    )
    # The thumb's valley is a long curve with no one deepest point.
    errors = lengths(np.vstack([tips - ours.tips, (valleys - ours.valleys) * [[0.5], [1], [1], [1]]]))
    if errors.max() > _MOST_DISAGREEMENT * length(ours.tips[2] - ours.valleys[2]):
        raise Unsuited
    return dataclasses.replace(hand, tips=tips, valleys=valleys, notes=())


def _crossing(outline: Points, origin: Points, direction: Points, candidate: Points) -> Points:
    """The point of the outline on a line that is nearest to the candidate (4.21, 4.22)."""
    on_line = outline[np.abs((outline - origin) @ right_of(direction)) <= _ON_LINE]
    if not len(on_line):
        raise Unsuited
    return np.asarray(on_line[limb.nearest(on_line, candidate)])


def _bisector(left: Finger, right: Finger) -> tuple[Points, Points]:
    """A point and the direction of the line midway between two fingers' facing edges."""
    lines = []
    for finger, sign in (left, 1), (right, -1):
        across, down = finger.upright.T
        lower = (sign * across > 0) & (down > finger.length / 2)
        if lower.sum() < _LEAST_EDGE_POINTS:
            raise Unsuited
        # The outliers are where the edge bends into the valley.
        off = np.abs(across[lower] - across[lower].mean())
        lines.append(_fit_line(finger.edge[lower][off <= np.quantile(off, _STRAIGHT_SHARE)], finger.up))
    (first, first_up), (second, second_up) = lines
    direction = unit(first_up + second_up)
    slant = max(float(second_up @ direction), 1e-6)
    level_with_first = second + second_up * ((first - second) @ direction) / slant
    return (first + level_with_first) / 2, direction


def _fit_line(points: Points, roughly: Points) -> tuple[Points, Points]:
    direction = np.linalg.eigh(np.cov(points.T))[1][:, 1]
    return points.mean(axis=0), direction * np.copysign(1, direction @ roughly)


def _palm_boundary(hand: Limb) -> Points:
    """The direction of the palm's outer edge, for one finger length below the little finger (4.3.2)."""
    start = limb.digit_edge(hand.outline, hand.tips[4], hand.valleys[3:]).stop - 1
    stop = limb.around(hand.outline, hand.outline[start], finger_length(fingers_of(hand))).stop
    return _fit_line(hand.outline[start - 1 : stop], UP)[1]
