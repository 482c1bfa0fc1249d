"""The build of a hand beyond its outline, and how it is held. Angles are in degrees."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from thenar.synthetic.fields import Points

CURL = np.array([1.0, 0.9, 0.6])
"""How a relaxed finger shares its bend between its three joints."""


@dataclass(frozen=True, eq=False)
class Build:
    """Each is a multiple of the usual."""

    breadth: float = 1
    palm_length: float = 1
    finger_length: float = 1
    finger_girth: float = 1
    wrist: float = 1
    flesh: float = 1
    """Of the pads of the palm."""
    boniness: float = 1
    """How far the knuckles stand out."""
    arch: float = 1
    """How far the outer fingers start below the middle one."""
    thumb_drop: float = 1
    """How far down the palm the thumb leaves it."""


@dataclass(frozen=True, eq=False)
class Posture:
    splay: Points
    """Each finger's direction, from the index outwards: clockwise from straight up."""
    bends: Points
    """Of shape (fingers, joints), from the knuckle to the tip. Positive closes the hand."""
    thumb_swing: Points
    """The direction of each of the thumb's three bones."""
    thumb_lift: Points
    """How far each rises from the plane of the palm."""
    arm: tuple[float, float] = (0, 0)
    """The wrist's bend: sideways, and towards the palm."""
    cup: float = 0
    """Millimetres by which the edges of the palm come forwards."""
    fist: bool = False


def any_build(rng: Generator) -> Build:
    stout = rng.normal(0, 0.05)
    spreads = np.array([0.05, 0.055, 0.085, 0.06, 0.09, 0.11, 0.35, 0.25, 0.45])
    middles = np.array([0.03, -0.02, -0.03, 0.01, -0.03, 0.02, 0, 0.05, 0]) + stout * np.array(
        [1, 0, -0.6, 1.3, 1.5, 1.5, -5, 0, 0]
    )
    return Build(*np.exp(rng.normal(middles, spreads)))


def open_hand(rng: Generator, ease: float = 1) -> Posture:
    """From fingers together to fingers spread. With an `ease` of 0 the hand is flat and its fingers are apart."""
    spread = rng.uniform(0.75 - 1.15 * ease, 1.2 + 0.35 * ease)
    splay = np.array([3, 0, -4, -9]) + spread * np.array([8, 0.5, -7, -19])
    splay += (0.25 + max(spread, 0)) * ease * rng.normal(0, (3, 2, 2, 5))
    splay = np.minimum.accumulate(splay - 2.5 * np.arange(4)) + 2.5 * np.arange(4) + ease * rng.normal(0, 4)
    curl = ease * (rng.exponential(8) - 7 + rng.normal(0, 3, (4, 1)))
    swing = rng.uniform(44 - 12 * ease, 58 + 6 * ease)
    joints = np.array([0, rng.uniform(-48 * ease, 8), rng.uniform(-22 * ease, 12 + 22 * ease)])
    lift = 8 + ease * (rng.exponential(9) + rng.normal(0, 6, 3) - 5)
    arm = rng.normal(0, 4 + 7 * ease), rng.normal(-12 * ease, 22 * ease)
    cup = ease * rng.uniform(-2, 7)
    return Posture(splay, curl.clip(-12, 32) * CURL, swing + joints.cumsum(), lift.clip(-8, 50), arm, cup)


def fist(rng: Generator) -> Posture:
    """Clenched, or closed around a bar. The thumb lies beside the fingers or under them."""
    bends = np.array([rng.triangular(55, 100, 118), rng.uniform(80, 105), 55]) + rng.normal(0, 4, (4, 3))
    swing = rng.triangular(-5, 10, 45)
    swings = np.array([swing, swing - rng.uniform(10, 40), swing - rng.uniform(35, 85)])
    lift = rng.uniform(25, 70) + rng.normal(0, 5, 3)
    arm = rng.normal(0, 11), rng.normal(0, 13)
    return Posture(rng.normal((1, 0, 0, 2), 2), bends, swings, lift, arm, rng.uniform(1, 9), fist=True)
