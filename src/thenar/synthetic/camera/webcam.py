"""A hand held up to a webcam, with its owner's face and a room behind it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from thenar.images import Floats
from thenar.synthetic.camera import postures, rooms, shading
from thenar.synthetic.camera.casting import Viewpoint
from thenar.synthetic.camera.shots import Sitting, cutout
from thenar.synthetic.fields import Points, blur, floats, heading, rotation, seeded

FRAME = np.array([360.0, 270.0])  # mm, where the hand is
DPI = 45.16
"""Gives 640 x 480 pixels."""
EASE = 0.35
"""Someone who wants to be let in holds the hand fairly flat."""
PALM_BELOW_MIDDLE = 32.0  # mm
ROOM_SIDE = 240  # pixels; the room is out of focus
NOISE = 1.5  # grey levels


@dataclass(frozen=True, eq=False)
class Shot:
    """Points are (x, y) in its pixels, from the thumb outwards."""

    pixels: NDArray[np.uint8]
    tips: Points
    valleys: Points


def sitting_of(person: int, side: str, tone: float, rng: Generator) -> Sitting:
    light = replace(shading.any_light("room", rng), slant=rng.uniform(10, 35), ambient=0.6, lines=0.7)
    viewpoint = Viewpoint(*rng.normal(0, 4, 2))
    build = postures.any_build(seeded("build", person))
    return Sitting(person, side, tone, build, postures.open_hand(rng, EASE), viewpoint, light)


def backdrop(density: float, rng: Generator) -> Floats:
    width, height = np.rint(FRAME * density).astype(int).tolist()
    return floats(cv2.resize(blur(rooms.room(rng, ROOM_SIDE, 14, faces=1), 0.8), (width, width))[:height])


def photographed(
    sitting: Sitting, behind: Floats, angle: float, shift: Points, skin: Generator, sensor: Generator
) -> Shot:
    """`shift` is in millimetres. `skin` decides blotches and clothes, which stay the same through a video."""
    size = behind.shape[1], behind.shape[0]
    density = size[0] / FRAME[0]
    hand = cutout(sitting, density, skin)
    linear = rotation(angle) @ np.diag([1 if sitting.side == "right" else -1, 1])
    centre = (FRAME / 2 + shift - PALM_BELOW_MIDDLE * heading(angle)) * density
    matrix = np.column_stack([linear, centre - linear @ hand.centre])
    layer = np.dstack([hand.colour * hand.cover[..., None], hand.cover])
    layer = cv2.warpAffine(layer, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    levels = 255 * (layer[..., :3] + behind * (1 - layer[..., 3:]))
    levels += NOISE * sensor.standard_normal(levels.shape, np.float32)
    tips, valleys = (points @ linear.T + matrix[:, 2] for points in (hand.tips, hand.valleys))
    return Shot(np.rint(levels.clip(0, 255)).astype(np.uint8), tips, valleys)
