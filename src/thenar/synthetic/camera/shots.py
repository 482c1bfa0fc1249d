"""One hand, posed and lit, on its own: ready to be put into a scene."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from thenar.images import Floats
from thenar.synthetic import limbs
from thenar.synthetic.camera.casting import Viewpoint, cast
from thenar.synthetic.camera.postures import Build, Posture
from thenar.synthetic.camera.shading import Light, shade
from thenar.synthetic.camera.solids import solid
from thenar.synthetic.fields import Box, Points, floats, ramp

ARM_REACH = 170.0  # mm from the centre of the palm
ARM_FADE = 12.0  # mm
MARGIN = 28.0  # mm around the joints
SKIN_DEPTH = 8.0  # mm from the bones to the landmarks on the skin


@dataclass(frozen=True, eq=False)
class Cutout:
    """A right hand with its fingers up. Points are (x, y) in its pixels, from the thumb outwards."""

    colour: Floats
    cover: Floats
    density: float
    """Pixels per millimetre."""
    tips: Points
    bases: Points
    valleys: Points
    wrist: Points
    centre: Points


@dataclass(frozen=True, eq=False)
class Sitting:
    """Everything that decides how a person's hand looks in one shot."""

    person: int
    side: str
    tone: float
    build: Build
    posture: Posture
    viewpoint: Viewpoint
    light: Light
    arm_shown: float = math.inf
    """Millimetres from the centre of the palm at which the arm is lost in the dark, or behind the hand."""
    box: Box | None = None
    """What is cut out, if not just the hand. A video keeps one, or its blotches and clothes would flicker."""


def cutout(sitting: Sitting, density: float, rng: Generator) -> Cutout:
    hand = solid(limbs.hand(sitting.person, sitting.side), sitting.build, sitting.posture)
    view = sitting.viewpoint
    on_skin = np.array([0, 0, SKIN_DEPTH * np.cos(np.radians(view.roll))])
    marks = hand.tips, hand.bases + on_skin, hand.valleys + on_skin / 2, [hand.wrist + on_skin], [on_skin]
    tips, bases, valleys, wrist, centre = (view.seen(np.array(points))[0][:, :2] for points in marks)
    joints = np.vstack([tips, bases, [(-70, ARM_REACH - MARGIN), (70, -50)]])
    (left, top), (right, bottom) = joints.min(axis=0) - MARGIN, joints.max(axis=0) + MARGIN
    left, top, _, _ = box = sitting.box or (left, top, right, bottom)
    relief = cast(hand, view, box, density)
    colour = shade(relief, sitting.person, sitting.side, sitting.tone, sitting.light, rng)
    placed = ((points - (left, top)) * density for points in (tips, bases, valleys, wrist[0], centre[0]))
    x, y, _ = relief.skin
    cover = relief.cover * ramp(np.maximum(y + 0.008 * x * x - sitting.arm_shown, 0), ARM_FADE, 0)
    return Cutout(colour, floats(cover), density, *placed)
