"""A hand or foot as Wild's preprocessing leaves it: cut out, upright and with its landmarks."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from thenar.anatomy.body import Body, Points, Region
from thenar.anatomy.outlines import lengths, outline_of, right_of, unit
from thenar.anatomy.regions import patch_of
from thenar.images import Floats, Mask, Sample
from thenar.published import binary

SIDE = 1024
"""Pixels along each side of the working image: about 100 dpi, whatever the sample's resolution."""
UP = np.array([0.0, -1.0])

OUR_LANDMARKS = "outline and landmarks by Thenar: Wild's could not be placed"

_MARGIN = 1.2
_LEAST_OVERLAP = 0.85


@dataclass(frozen=True, eq=False)
class Limb:
    """Right limbs are mirrored, so the thumb or big toe is always on the left."""

    trait: str
    side: str
    image: Sample
    """Black outside the outline."""
    outline: Points
    """Clockwise, a pixel apart."""
    tips: Points
    """Five, from the left, or none."""
    valleys: Points
    frame: Region
    """Where the working image lies in the sample."""
    quality: int
    notes: tuple[str, ...]

    @cached_property
    def mask(self) -> Mask:
        return binary.inside(self.outline, (SIDE, SIDE))

    def turned(self, up: Points) -> "Limb":
        """A copy in which `up` points up, with the background blacked out."""
        region = Region(np.full(2, (SIDE - 1) / 2), up, SIDE, SIDE)
        outline, tips, valleys = (
            placed(points, region) for points in (self.outline, self.tips, self.valleys)
        )
        grey = patch_of(self.image, region, (SIDE, SIDE)) * binary.inside(outline, (SIDE, SIDE))
        frame = self.in_sample(region)
        return replace(self, image=as_sample(grey), outline=outline, tips=tips, valleys=valleys, frame=frame)

    def in_sample(self, region: Region) -> Region:
        """Where a region of the working image lies in the sample."""
        axes = np.array([right_of(self.frame.up) * (-1 if self.side == "right" else 1), -self.frame.up])
        step = self.frame.width / SIDE
        centre = self.frame.centre + step * (region.centre - (SIDE - 1) / 2) @ axes
        return Region(centre, region.up @ axes, step * region.width, step * region.height)


def cropped(trait: str, sample: Sample, body: Body, up: Points) -> Limb:
    """The surroundings of a body that Thenar's anatomy found, with that outline and those landmarks."""
    region, grey = _frame(body, up), surroundings(sample, body, up)
    outline, tips, valleys = (placed(points, region) for points in (body.outline, body.tips, body.valleys))
    if body.side == "right":
        outline, tips, valleys = (points * (-1, 1) + (SIDE - 1, 0) for points in (outline, tips, valleys))
    outline = outline_of(binary.inside(outline, grey.shape))
    return Limb(
        trait, str(body.side), as_sample(grey), outline, tips, valleys, region, body.quality, (OUR_LANDMARKS,)
    )


def surroundings(sample: Sample, body: Body, up: Points, *, colour: bool = False) -> Floats:
    """The working image, before any of it is blacked out."""
    patch = patch_of(sample, _frame(body, up), (SIDE, SIDE), colour=colour)
    return patch[:, ::-1] if body.side == "right" else patch


def _frame(body: Body, up: Points) -> Region:
    axes = np.array([right_of(up), up])
    spread = body.outline @ axes.T
    centre = (spread.min(axis=0) + spread.max(axis=0)) / 2 @ axes
    side = _MARGIN * float(np.ptp(spread, axis=0).max())
    return Region(centre, up, side, side)


def as_sample(grey: Floats) -> Sample:
    return Sample(np.asarray(cv2.convertScaleAbs(grey, alpha=255), np.uint8))


def placed(points: Points, region: Region) -> Points:
    """Where points lie in the working image that is cut from a square region."""
    axes = np.array([right_of(region.up), -region.up]) * SIDE / region.width
    return np.asarray((points.reshape(-1, 2) - region.centre) @ axes.T + (SIDE - 1) / 2)


def check_overlap(found: Mask, expected: Mask) -> None:
    """Wild assumes a black background. On any other, his threshold picks out something else."""
    if (found & expected).sum() < _LEAST_OVERLAP * (found | expected).sum():
        raise binary.Unsuited


def nearest(outline: Points, point: Points) -> int:
    return int(lengths(outline - point).argmin())


def starting_at(outline: Points, point: Points) -> Points:
    return np.roll(outline, -nearest(outline, point), axis=0)


def polygon_axis(polygon: Points, roughly: Points) -> tuple[Points, Points]:
    """The centre of mass and the major axis of the best-fitting ellipse (4.3.1)."""
    if len(polygon) < 3 or not (moments := cv2.moments(polygon.astype(np.float32)))["m00"]:
        raise binary.Unsuited
    angle = np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    axis = np.array([np.cos(angle), np.sin(angle)])
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    return centre, unit(axis * np.copysign(1, axis @ roughly))


def around(outline: Points, tip: Points, radius: float) -> slice:
    """The stretch of outline about a tip that stays within `radius` of it (5.4, 5.5)."""
    middle = nearest(outline, tip)
    outside = np.flatnonzero(lengths(outline - tip) >= radius)
    return slice(
        outside[outside < middle].max(initial=-1) + 1, outside[outside > middle].min(initial=len(outline))
    )


def digit_edge(outline: Points, tip: Points, valleys: Points) -> slice:
    """A finger's or toe's stretch of outline, which ends on both sides as far away as its nearer valley."""
    floors = outline[[nearest(outline, valley) for valley in valleys]]
    return around(outline, tip, float(lengths(floors - tip).min()))
