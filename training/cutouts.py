"""The things that training pastes into scenes: generated hands of every kind, and what is no hand."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from thenar.synthetic import limbs, poses, scenes
from thenar.synthetic.camera import postures, shading
from thenar.synthetic.camera.casting import Viewpoint
from thenar.synthetic.camera.shots import Cutout, Sitting, cutout
from thenar.synthetic.fields import MM_PER_INCH, Points, Sheet, floats

DENSITY = 0.7  # pixels per mm
PEOPLE = 120
FIRST_PERSON = 1_000_000
"""Tests and documents use people with small numbers, whom the network must never have seen."""
BALL = np.array([0, -50])
"""Of a foot, in millimetres: the part that looks most like a hand."""
HEADROOM = 200
"""The stored level of a brightness of 1."""

Kind = Literal["open", "fist", "foot"]


@dataclass(frozen=True, eq=False)
class Piece:
    """Upright, with the thumb on the right. Points are in its pixels, from the thumb outwards."""

    pixels: NDArray[np.uint8]
    """Red, green and blue, each times the cover, and then the cover."""
    kind: Kind
    lamp: shading.Lamp
    centre: Points
    size: float = 1
    """Of the hand, where 1 is usual."""
    landmarks: Points | None = None
    """Tips, bases, valleys, wrist and centre."""


def any_piece(rng: Generator) -> Piece:
    person = FIRST_PERSON + int(rng.integers(PEOPLE))
    kind = rng.choice(["open", "fist", "flat", "foot"], p=[0.64, 0.25, 0.06, 0.05])
    if kind in ("flat", "foot"):
        return _on_glass(person % 20 + FIRST_PERSON, kind == "foot", rng)
    fist = kind == "fist"
    lamp = rng.choice(["room", "scanner", "infrared"], p=[0.12, 0, 0.88] if fist else [0.6, 0.15, 0.25])
    back = fist or (lamp == "infrared" and rng.random() < 0.35)
    slant = 3 if lamp == "scanner" else 12
    distance = 5000 if lamp == "scanner" else rng.uniform(150, 550)
    sitting = Sitting(
        person,
        "right",
        rng.random(),
        postures.any_build(rng),
        postures.fist(rng) if fist else postures.open_hand(rng),
        Viewpoint(180 * back + rng.normal(0, slant), rng.normal(0, slant), distance),
        shading.any_light(lamp, rng),
        rng.uniform(42 if fist else 54, 75) if rng.random() < 0.2 else np.inf,
    )
    return _piece(cutout(sitting, DENSITY, rng), fist, lamp)


def _piece(hand: Cutout, fist: bool, lamp: shading.Lamp) -> Piece:
    landmarks = np.vstack([hand.tips, hand.bases, hand.valleys, hand.wrist, hand.centre])
    pixels = _stored(hand.colour, hand.cover)
    if hand.bases[1, 0] < hand.bases[4, 0]:
        pixels = np.ascontiguousarray(pixels[:, ::-1])
        landmarks[:, 0] = pixels.shape[1] - 1 - landmarks[:, 0]
    breadth = np.linalg.norm(hand.bases[1] - hand.bases[4]) / (56 if fist else 63)
    length = np.linalg.norm(hand.bases[2] - hand.wrist) / (102 if fist else 106)
    size = float(np.sqrt(breadth * length) / hand.density)
    return Piece(pixels, "fist" if fist else "open", lamp, landmarks[-1], size, landmarks)


def _stored(colour: NDArray[np.float32], cover: NDArray[np.float32]) -> NDArray[np.uint8]:
    level = HEADROOM * 0.8 / np.quantile(colour[cover > 0.5].max(axis=1), 0.85)
    return np.dstack([(colour * level).clip(0, 255) * cover[..., None], 255 * cover]).astype(np.uint8)


def _on_glass(person: int, foot: bool, rng: Generator) -> Piece:
    """A hand or foot as `synthetic.capture` draws them."""
    limb = limbs.foot(person, "right", None) if foot else limbs.hand(person, "right")
    fist = not foot and rng.random() < 0.3
    if foot:
        splay = rng.uniform(0, 1.5)
        toes = (
            replace(
                toe.turned(splay * toe.angle + rng.normal(0, 4)), length=toe.length * rng.uniform(0.85, 1.3)
            )
            for toe in limb.digits
        )
        pose = poses.Pose(limb, tuple(toes), None)
    else:
        pose = poses.fist(limb, rng) if fist else poses.open_hand(limb, rng, touching=rng.random() < 0.25)
    origin, frame = np.array([85.0, 150.0]), np.array([200.0, 320.0])
    look = scenes.Look(fist or rng.random() < 0.4, rng.random(), False, rng.random() < 0.3)
    pixels = scenes.render([scenes.Placed(pose, np.eye(2), origin)], frame, DENSITY * MM_PER_INCH, look, rng)
    colour = floats(pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)) / 255
    x, y = np.broadcast_arrays(*Sheet.blank((*-origin, *(frame - origin)), DENSITY).grid())
    cover = floats(np.clip(0.5 - pose.surface(floats(x), floats(y)).outside * DENSITY, 0, 1))
    lamp: shading.Lamp = "infrared" if look.infrared else "scanner"
    if foot:
        return Piece(_stored(colour, cover), "foot", lamp, (origin + BALL) * DENSITY, rng.uniform(0.9, 1.2))
    bases = np.array([digit.point(0.6 if fist else 0) for digit in pose.digits])
    valleys = np.vstack([bases[:1], (bases[1:-1] + bases[2:]) / 2]) if fist else pose.valleys
    # Its fist is as long as an open palm, so the middle of its back lies nearer the knuckles.
    marks = pose.tips, bases, valleys, np.array([-1, 57]), np.array([0, -12 if fist else 0])
    return _piece(
        Cutout(colour, cover, DENSITY, *((points + origin) * DENSITY for points in marks)), fist, lamp
    )
