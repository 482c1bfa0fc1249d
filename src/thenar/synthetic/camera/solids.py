"""A posed hand as a set of round cones that melt into each other.

Millimetres, as in `limbs`: x grows towards the thumb, y towards the wrist, and z out of the palm.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from thenar.synthetic.camera.postures import Build, Posture
from thenar.synthetic.fields import Points, heading
from thenar.synthetic.limbs import Digit, Limb

TRUNK = 0
"""The group of the palm and arm. Each digit is a group of its own, so that digits never melt together."""
KNUCKLE_DROP = 20.0
"""From the crease at a finger's base to the joint on which it turns."""
PHALANGES = np.array([0.33, 0.32, 0.35])
"""Shares of a finger's length beyond that crease."""
THUMB_BONES = np.array([41.0, 30.0, 19.0])
OUT_OF_PALM = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Cone:
    start: Points
    end: Points
    radii: tuple[float, float]
    group: int
    to_skin: Points
    """Of shape (3, 4): from space to the limb at rest, where its skin is drawn."""


@dataclass(frozen=True, eq=False)
class Solid:
    cones: list[Cone]
    tips: Points
    bases: Points
    """Where each digit leaves the palm, from the thumb outwards. In a fist, the knuckles."""
    valleys: Points
    wrist: Points


def solid(limb: Limb, build: Build, posture: Posture) -> Solid:
    # Bent knuckles add to the back of a hand.
    stretch = np.array([build.breadth, build.palm_length * (1.12 if posture.fist else 1), 1])
    palm_skin = np.eye(3, 4) / stretch[:, None]
    cones: list[Cone] = []

    def at(x: float, y: float, z: float) -> Points:
        return np.asarray(stretch * (x, y, z + posture.cup * (x / 35) ** 2))

    def flesh(start: Points, end: Points, *radii: float) -> None:
        cones.append(Cone(start, end, (radii[0], radii[-1]), TRUNK, palm_skin))

    knuckles, bases, roots, tips = [], [], [], []
    for group, (digit, splay, bends) in enumerate(
        zip(limb.digits[1:], posture.splay, posture.bends, strict=True), 2
    ):
        x, y = digit.base - KNUCKLE_DROP * heading(0.35 * digit.angle)
        y += (build.arch - 1) * (digit.base[1] - limb.digits[2].base[1])
        knuckle, radius = at(x, y, -1), digit.radius * build.finger_girth
        ways = _ways(np.full(3, splay), bends.cumsum())
        base = knuckle + KNUCKLE_DROP * ways[0]
        bones = digit.length * build.finger_length * PHALANGES - (0, 0, 0.8 * radius)
        joints = base + np.cumsum(bones[:, None] * ways, axis=0)
        across = np.append(heading(splay + 90), 0)
        girths = radius * np.array([1.02, 1.0, 0.9, 0.8])
        cones += _digit(digit, group, np.vstack([base - 5 * ways[0], joints]), girths, across, -5)
        flesh(at(0.5 * x, 44, -2), knuckle + np.array([0, 3, 0]), 12, 10.5 - build.boniness * posture.fist)
        flesh(knuckle, knuckle + 12 * ways[0], (0.75 if posture.fist else 1) * radius)
        if posture.fist:
            peak = knuckle + np.array([0, -2.0 - 3.2 * build.boniness, -4])
            cones.append(Cone(knuckle + np.array([0, 14, -3]), peak, (7.5, 6.5), group, palm_skin))
        knuckles.append(knuckle)
        bases.append(base)
        roots.append(knuckle + 12 * ways[0] + 1.5 * np.cross(ways[0], across))
        tips.append(joints[-1] + girths[-1] * ways[-1])
    for root, neighbour in pairwise(roots):
        flesh(root, neighbour, 5.5)
    for joint, neighbour in pairwise(knuckles):
        flesh(joint + np.array([0, 2, 1]), neighbour + np.array([0, 2, 1]), 4 if posture.fist else 8.5)
    flesh(at(24, -17, 3), at(-28, -10, 3), 8.5 * build.flesh)

    drop = min(build.thumb_drop, 2)
    saddle = at(14, 42, 5) if posture.fist else at(18, 40 + 3 * drop, 3)
    ways = _ways(posture.thumb_swing, posture.thumb_lift)
    bones = THUMB_BONES * build.finger_length**0.5 - (3 * drop - 2, 0, 0)
    thumb = saddle + np.cumsum(bones[:, None] * ways, axis=0)
    girths = limb.digits[0].radius * build.finger_girth * np.array([1.05, 0.95, 0.8])
    across = np.append(heading(posture.thumb_swing[1] + 90), 0)
    cones += _digit(limb.digits[0], 1, thumb, girths, across, 0)
    flesh(saddle, thumb[0], 15 * build.flesh, girths[0])
    flesh(at(13, 33, 7), (thumb[0] + at(22, 8, 6)) / 2, 13 * build.flesh, 11 * build.flesh)
    web = thumb[0] + (11 - 6 * drop) * ways[1], knuckles[0] + np.array([0, 12 + 11 * drop, 0])
    flesh(*web, 5)
    flesh(thumb[0], at(18, 6, 0), 9)
    heel = (at(-17, 42, 3), at(-27, 2, 4)) if posture.fist else (at(-23, 40, 2), at(-33, 4, 0))
    flesh(*heel, 13 * build.flesh, 11.5 * build.flesh)

    wrist = at(-1, 57, -1)
    arm = _ways(np.array([180 + posture.arm[0]]), np.array([posture.arm[1]]))[0]
    for side in -1, 0, 1:
        beside = np.array([side * build.wrist * build.breadth, 0, 0])
        flesh(wrist + 11 * beside, wrist + 260 * arm + 19 * beside, 15 * build.wrist, 23 * build.wrist)

    marks = np.array(knuckles) - (0, 6, 0) if posture.fist else np.array(bases)
    thumb_valley = (web[0] + web[1]) / 2 + np.array([4, -5, 0])
    return Solid(
        cones,
        np.vstack([thumb[-1] + girths[-1] * ways[-1], tips]),
        np.vstack([thumb[0] + 6 * ways[1], marks]),
        np.vstack([thumb_valley, (marks[1:] + marks[:-1]) / 2]),
        wrist,
    )


def _ways(swings: Points, lifts: Points) -> Points:
    """Unit vectors, turned clockwise from straight up and then raised out of the palm."""
    swing, lift = np.radians(swings), np.radians(lifts)
    return np.column_stack([np.sin(swing) * np.cos(lift), -np.cos(swing) * np.cos(lift), np.sin(lift)])


def _digit(
    rest: Digit, group: int, joints: Points, radii: Points, across: Points, start: float
) -> list[Cone]:
    """The bones between `joints`, wearing the skin of `rest` from `start` mm beyond its base."""
    lengths = np.linalg.norm(np.diff(joints, axis=0), axis=1)
    stretch = (rest.length - start) / (lengths.sum() + radii[-1])
    along, aside = np.append(heading(rest.angle), 0), np.append(heading(rest.angle + 90), 0)
    cones = []
    for bone, length in enumerate(lengths):
        way = (joints[bone + 1] - joints[bone]) / length
        pad = np.cross(way, across)
        turn = stretch * np.outer(along, way) + np.outer(aside, across) + np.outer(OUT_OF_PALM, pad)
        origin = np.append(rest.base, 0) + (start + stretch * lengths[:bone].sum()) * along
        to_skin = np.column_stack([turn, origin - turn @ joints[bone]])
        cones.append(Cone(joints[bone], joints[bone + 1], (radii[bone], radii[bone + 1]), group, to_skin))
    return cones
