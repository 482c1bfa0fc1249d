"""What the network is shown and what it answers. Training and finding share these terms.

A look is a square of the image. From any look the network tells where hands are, which way they point and
how large they are. From a close-up, in which one hand stands upright, it also tells that hand's landmarks.
"""

import cv2
import numpy as np

from thenar.anatomy.body import Points, Region
from thenar.images import Floats, Mask

SIDE = 128
"""Of a look, in pixels."""
PLACE_STRIDE, LANDMARK_STRIDE, SKIN_STRIDE = 8, 4, 2
"""Pixels of a look for each cell of an answer."""

# The planes of the first answer: what lies at each place.
HAND, FOOT, FIST, THUMB_RIGHT, LOG_SCALE = range(5)
OFFSET = slice(5, 7)
"""From the middle of the cell to the centre of the palm, in cells."""
DIRECTION_BINS = 12
DIRECTION = slice(7, 7 + DIRECTION_BINS)
"""The odds of each way that the fingers may point, clockwise from straight up."""

# The planes of the second: a heat map for each landmark, then the skin. In each group the thumb comes first
# and the fingers follow from left to right, so that a doubt about the side moves no finger.
TIPS, BASES, VALLEYS = slice(0, 5), slice(5, 10), slice(10, 14)
WRIST, CENTRE = 14, 15
LANDMARKS = 16
SKIN = slice(LANDMARKS, LANDMARKS + (LANDMARK_STRIDE // SKIN_STRIDE) ** 2)

USUAL_SCALE = 0.5
"""Pixels of a look per millimetre at which `LOG_SCALE` is 0. Millimetres are those of a hand of usual size."""
OPEN_CLOSE_UP, FIST_CLOSE_UP = (222.0, 35.0), (165.0, 0.0)
"""A close-up's side, and how far its middle lies from the palm's towards the fingers, in millimetres."""
COLOUR_GAIN = 2
"""Skin may be just as bright as the wall behind it, and differ only by a little colour."""


def close_up(centre: Points, up: Points, scale: float, *, fist: bool) -> Region:
    """The square that shows one hand upright. `scale` is in pixels per millimetre."""
    side, lift = FIST_CLOSE_UP if fist else OPEN_CLOSE_UP
    return Region(centre + up * lift * scale, up, side * scale, side * scale)


def standardised(planes: Floats, seen: Mask) -> Floats:
    """Red, green and blue planes, freed of exposure and colour cast. What lies beyond the image's edge is 0."""
    roots = np.sqrt(planes)
    mean, spread = cv2.meanStdDev(roots[1], mask=seen.view(np.uint8))
    roots[::2] += COLOUR_GAIN * (roots[::2] - roots[1])
    for plane in roots:
        plane -= np.float32(cv2.mean(plane, seen.view(np.uint8))[0])
    roots *= seen / np.float32(spread.item() + 0.02 * mean.item() + 1e-4)
    return roots
