"""Films of a generated hand at a webcam."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.synthetic.camera import webcam
from thenar.synthetic.camera.postures import CURL, Posture
from thenar.synthetic.camera.shading import Lamp
from thenar.synthetic.fields import MM_PER_INCH, Points, seeded

Gesture: TypeAlias = Literal["rigid", "spread", "wiggle"]

SPREAD = np.array([7.0, 1.0, -5.0, -11.0])  # degrees, from the index outwards
WIGGLE = 10.0  # degrees
BEATS = (0.6, 1.2)  # a second
DRIFT = 3.0  # mm
DIMMED = np.float32(0.05)
"""The room, beside a hand under an infrared lamp."""
BOX = (-115.0, -165.0, 140.0, 170.0)  # mm around the palm's centre, with room for any posture


def film(
    person: int, visit: int, gesture: Gesture, times: Points, lamp: Lamp = "room"
) -> Iterator[NDArray[np.uint8]]:
    """A frame of 640 x 480 for each of the `times`, in seconds. Each visit has its own room, light and posture."""
    rng = seeded("film", person, visit)
    sitting = webcam.sitting_of(person, "right", seeded("film tone", person).uniform(), rng)
    behind = webcam.backdrop(webcam.DPI / MM_PER_INCH, rng)
    if lamp == "infrared":
        sitting, behind = replace(sitting, light=replace(sitting.light, lamp=lamp)), behind * DIMMED
    angle, place = rng.uniform(-10, 10), rng.uniform(-12, 12, 2)
    rate, phases = 2 * np.pi * rng.uniform(*BEATS), rng.uniform(0, 2 * np.pi, 4)
    for time in times:
        posed = replace(sitting, box=BOX, posture=_moved(sitting.posture, gesture, rate * time + phases))
        shift = place + DRIFT * np.sin(2 * time + phases[:2])
        shot = webcam.photographed(posed, behind, angle, shift, seeded("film skin", person, visit), rng)
        yield shot.pixels


def _moved(posture: Posture, gesture: Gesture, phases: Points) -> Posture:
    shares = (1 + np.sin(phases)) / 2
    if gesture == "spread":
        return replace(posture, splay=posture.splay + SPREAD * shares[0])
    if gesture == "wiggle":
        return replace(posture, bends=posture.bends + WIGGLE * np.outer(shares, CURL))
    return posture
