"""Wild's three geometric features (5.2 to 5.4).

He measures in pixels of one scanner. Resolution tags cannot be trusted, so sizes here are shares of
the hand's mean finger length or of the foot's length.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from thenar.anatomy.body import FINGERS, Points
from thenar.anatomy.outlines import length, lengths
from thenar.anatomy.regions import patch_of
from thenar.images import Floats
from thenar.methods.base import Picture, Scores
from thenar.methods.templates import Arrays
from thenar.published.pictures import chart, picture
from thenar.published.warping import warp_costs
from thenar.published.wild import feet, hands
from thenar.published.wild.limb import UP, Limb, around, polygon_axis
from thenar.published.wild.matcher import FingerMatcher, euclidean, manhattan, similarity, stacked

_CONTOUR_STEP = {"hand": 10 / 500, "foot": 15 / 1000}
"""Every 10th or 15th point, on a finger of about 500 pixels or a foot of about 1000."""
_SLICES = {"hand": 3, "foot": 15}
_TOE_SLICES = 2

# The far end of each min-max normalisation, which Wild too set by hand: about the least alike pair.
_GREATEST_SILHOUETTE = {"hand": (0.15, 0.6, 0.09), "foot": (3.0, 6.0, 0.04)}
"""Warping cost, length and area. On feet the first two count half: they jump when two toes touch."""
_GREATEST_SHAPE = {"hand": 0.25, "foot": 0.8}
_GREATEST_LENGTHS = {"hand": 0.3, "foot": 0.25}

_CREASE_WINDOWS = ((0.25, 0.45), (0.55, 0.75))
"""Where the two creases are looked for, as shares of the finger from its tip."""
_CORE_WIDTH, _CORE_SHAPE = 1 / 8, (200, 16)
"""The strip in which they are looked for: its width in finger lengths, and its size in pixels."""
_CREASE_SLICE = 0.02
"""Of the finger's length: Wild's 30 pixels at 500 dpi."""
_FINGER_WEIGHTS = np.outer([0.5, 1, 1, 1, 1], [1, 1, 1, 6, 6])
"""The thumb's length changes as it opens (7.2.1). Of each finger, two half widths vary less than three phalanges."""
_TOE_WEIGHTS = np.array([1] * 5 + [0.1] * 4)
"""Five lengths, then four angles in radians."""


class Silhouette(FingerMatcher):
    """Distances from the centre of mass to the outline, matched by dynamic time warping."""

    name = "silhouette"

    def features(self, limb: Limb) -> Arrays:
        arrays: dict[str, Floats] = {}
        for part, contour in enumerate(_contours(limb)):
            places = np.linspace(0, len(contour) - 1, round(_length(contour) / _CONTOUR_STEP[self.trait]) + 1)
            kept = contour[np.rint(places).astype(int)]
            arrays[f"radii{part}"] = lengths(kept - _centre(contour)).astype(np.float32)
            arrays[f"size{part}"] = np.array(
                [_length(kept), cv2.contourArea(kept.astype(np.float32))], np.float32
            )
        return arrays

    def part_scores(self, references: Sequence[Arrays], probes: Sequence[Arrays]) -> Scores:
        parts = []
        for part in range(len(FINGERS) if self.trait == "hand" else 1):
            costs = _warped(*([limb[f"radii{part}"] for limb in limbs] for limbs in (references, probes)))
            sizes = np.abs(stacked(references, f"size{part}")[:, None] - stacked(probes, f"size{part}"))
            parts.append(similarity(np.dstack([costs, sizes]), np.array(_GREATEST_SILHOUETTE[self.trait])))
        return np.asarray(np.stack(parts, axis=2).mean(axis=3))

    def pictures(self, limb: Limb) -> Iterator[Picture]:
        radii = [array for name, array in self.features(limb).items() if name.startswith("radii")]
        yield "distance from the centre of mass", chart(radii)


class Shape(FingerMatcher):
    """The mean widths of three slices of each finger, or of fifteen of the foot."""

    name = "shape"

    def features(self, limb: Limb) -> Arrays:
        if self.trait == "foot":
            widths = _widths(limb.outline, feet.foot_length(limb), _SLICES["foot"])[None, _TOE_SLICES:]
            return {"widths": widths / feet.foot_length(limb)}
        fingers = hands.fingers_of(limb)
        return {
            "widths": np.array(
                [_widths(one.upright, one.length, _SLICES["hand"]) / one.length for one in fingers]
            )
        }

    def part_scores(self, references: Sequence[Arrays], probes: Sequence[Arrays]) -> Scores:
        distances = manhattan(stacked(references, "widths"), stacked(probes, "widths"))
        return similarity(distances, _GREATEST_SHAPE[self.trait])

    def pictures(self, limb: Limb) -> Iterator[Picture]:
        yield "widths from the top down", chart(list(self.features(limb)["widths"]))


class Lengths(FingerMatcher):
    """Each finger's phalanges and half widths, or the toes' lengths and the angles between them."""

    name = "lengths"

    def features(self, limb: Limb) -> Arrays:
        if self.trait == "foot":
            return {"measures": _toe_measures(limb)[None] * _TOE_WEIGHTS}
        fingers = hands.fingers_of(limb)
        measures = np.array([_finger_measures(limb, finger) for finger in fingers])
        return {"measures": measures / hands.finger_length(fingers) * _FINGER_WEIGHTS}

    def part_scores(self, references: Sequence[Arrays], probes: Sequence[Arrays]) -> Scores:
        distances = euclidean(stacked(references, "measures"), stacked(probes, "measures"))
        return similarity(distances, _GREATEST_LENGTHS[self.trait])

    def combined(self, parts: Scores) -> Scores:
        # One Euclidean distance over all 25 measures, from those of the single fingers.
        return np.asarray(1 - np.sqrt(np.square(1 - parts).mean(axis=-1)))

    def pictures(self, limb: Limb) -> Iterator[Picture]:
        marked = picture(limb.image.pixels)
        if self.trait == "foot":
            lines = list(zip(_toe_bases(limb), limb.tips, strict=True))
        else:
            lines = [
                (centre - across, centre + across)
                for finger in hands.fingers_of(limb)
                for across in [finger.up[::-1] * (-30, 30)]
                for centre in finger.tip - finger.up * _creases(limb, finger)[:, None]
            ]
        cv2.polylines(marked, list(np.array(lines).astype(np.int32)), False, (255,), 3)
        yield "toes" if self.trait == "foot" else "finger creases", marked


def _contours(limb: Limb) -> list[Points]:
    if limb.trait == "foot":
        return [limb.outline / feet.foot_length(limb)]
    fingers = hands.fingers_of(limb)
    return [finger.edge / hands.finger_length(fingers) for finger in fingers]


def _length(contour: Points) -> float:
    return float(lengths(np.diff(contour, axis=0)).sum())


def _centre(contour: Points) -> Points:
    return polygon_axis(contour, UP)[0]


def _warped(references: list[Floats], probes: list[Floats]) -> Scores:
    """Unbanded warping costs. The probes run side by side, each read off at its own length."""
    ends = np.array([len(probe) for probe in probes])
    padded = np.zeros((ends.max(), len(probes)), np.float32)
    for lane, probe in enumerate(probes):
        padded[: len(probe), lane] = probe
    costs = np.empty((len(references), len(probes)))
    for row, reference in enumerate(references):
        repeated = np.repeat(reference[:, None], len(probes), axis=1)
        beginnings = warp_costs(repeated, padded, len(repeated) + len(padded))
        costs[row] = beginnings[ends - 1, np.arange(len(probes))]
    return costs


def _sides(upright: Points, height: float) -> tuple[Points, Points]:
    """The leftmost and rightmost x in each row of pixels from the top: the y-monotone outline."""
    rows = np.arange(max(1, round(height)))
    ys = np.rint(upright[:, 1] - upright[:, 1].min()).astype(int)
    # Points are a pixel apart, so each row's neighbours make sure that it has both of its ends.
    near = np.abs(ys - rows[:, None]) <= 1
    xs = upright[:, 0]
    return np.where(near, xs, np.inf).min(axis=1), np.where(near, xs, -np.inf).max(axis=1)


def _widths(upright: Points, height: float, slices: int) -> Points:
    left, right = _sides(upright, height)
    return np.array([part.mean() for part in np.array_split(right - left, slices)])


def _creases(hand: Limb, finger: hands.Finger) -> Points:
    """How far from the tip the darkest slice of each window lies."""
    rows = _CORE_SHAPE[0]
    core = patch_of(hand.image, finger.region(_CORE_WIDTH * finger.length, finger.length), _CORE_SHAPE)
    height = round(_CREASE_SLICE * rows)
    medians = np.median(np.lib.stride_tricks.sliding_window_view(core, height, axis=0), axis=(1, 2))
    starts = [
        round(start * rows) + medians[round(start * rows) : round(stop * rows)].argmin()
        for start, stop in _CREASE_WINDOWS
    ]
    return np.asarray((np.array(starts) + height / 2) / rows * finger.length)


def _finger_measures(hand: Limb, finger: hands.Finger) -> Points:
    left, right = _sides(finger.upright, finger.length)
    return np.array([*np.diff([0, *_creases(hand, finger), finger.length]), -left.mean(), right.mean()])


def _toe_bases(foot: Limb) -> Points:
    """Midway between each toe's two valleys. The outer two are made up as in (5.4) and (5.5)."""
    first = foot.outline[around(foot.outline, foot.tips[0], length(foot.valleys[0] - foot.tips[0]))][0]
    last = foot.outline[around(foot.outline, foot.tips[4], length(foot.valleys[3] - foot.tips[4]))][-1]
    valleys = np.vstack([first, foot.valleys, last])
    return np.asarray((valleys[:-1] + valleys[1:]) / 2)


def _toe_measures(foot: Limb) -> Points:
    angles = feet.angle_between(foot.tips[:-1] - foot.valleys, foot.tips[1:] - foot.valleys)
    return np.concatenate([lengths(foot.tips - _toe_bases(foot)) / feet.foot_length(foot), angles])
