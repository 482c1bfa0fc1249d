"""Beukes's two ways to the region of interest (3.2). Each raises `Unsuited` on the other kind of image."""

import cv2
import numpy as np

from thenar.anatomy.body import Points
from thenar.anatomy.morphology import blur, depth_of, filled, hull_of
from thenar.anatomy.outlines import long_axis, outline_of
from thenar.images import Floats, Mask
from thenar.published import binary
from thenar.published.binary import Unsuited

IMAGE_SIDE = 240
"""Pixels along the shorter side of a Bosphorus image. The sizes below are in those pixels."""
_SMOOTHING_SIGMA = 1.5
_SHADOW_BOX = 16
_FINGER_DISC = 0.8
"""Diameter, in radii of the largest circle inside the hand. A finger is about 0.6 wide."""
_BODY_REACH = 1.6
"""In the same radii. Bosphorus images end at the wrist; a forearm would pull the centre of mass down."""
_THUMB_LINE, _WRIST_DISC = 0.8, 0.8
"""Shares of the hand's height and width."""
_LEAST_HAND_RADIUS = 16
_LEAST_PALM_SHARE = 0.08
_LEAST_PALM_SOLIDITY = 0.8
"""Of its hull. An open hand fills less."""
_MOST_ON_FRAME = 0.2
"""The share of the image's edge that an arm may cross."""


def open_hand(grey: Floats) -> tuple[Floats, Mask]:
    """The upright image and the back of a dark, open hand on a bright plate."""
    plate = binary.largest(binary.above_otsu(blur(grey, _SMOOTHING_SIGMA)))
    hand = filled(binary.largest(hull_of(plate) & ~plate))
    _, radius, _, middle = cv2.minMaxLoc(depth_of(hand))
    if radius < _LEAST_HAND_RADIUS:
        raise Unsuited
    opened = binary.largest(binary.opened_by_disc(hand, _FINGER_DISC * radius))
    y, x = np.indices(grey.shape)
    body = opened & (np.hypot(x - middle[0], y - middle[1]) < _BODY_REACH * radius)
    centre = long_axis(body)[0]
    upwards = _middle_webbing(outline_of(hand), opened, radius) - centre

    side = max(grey.shape)
    upright = cv2.getRotationMatrix2D(centre.tolist(), np.degrees(np.arctan2(upwards[0], -upwards[1])), 1)
    upright[:, 2] += side / 2 - centre
    unshadowed = binary.by_box(cv2.MORPH_ERODE, body, _SHADOW_BOX, _SHADOW_BOX)
    region = cv2.warpAffine(unshadowed.astype(np.float32), upright, (side, side)) > 0.5
    region = binary.by_box(cv2.MORPH_OPEN, region, round(_THUMB_LINE * 2 * np.hypot(*upwards)), 1)
    column, row = np.rint(long_axis(binary.largest(region))[0]).astype(int)
    region = binary.largest(binary.opened_by_disc(region, _WRIST_DISC * 2 * region[row, column:].sum()))
    turned = cv2.warpAffine(grey, upright, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(turned, np.float32), region


def _middle_webbing(outline: Points, body: Mask, radius: float) -> Points:
    """Between the middle and ring fingers: the middle of three short contacts of outline and body."""
    x, y = np.rint(outline).astype(int).T
    touching = binary.by_box(cv2.MORPH_DILATE, body, 3, 3)[y, x]
    contacts = np.flatnonzero(touching)
    gaps = np.diff(contacts, append=contacts[:1] + len(outline))
    fingers = np.flatnonzero(gaps > radius)
    if len(fingers) not in (4, 5, 6):
        raise Unsuited
    starts = contacts[fingers] + gaps[fingers]
    lengths = (np.roll(contacts[fingers], -1) - starts) % len(outline)
    longest_of_three = np.max([np.roll(lengths, step) for step in (-1, 0, 1)], axis=0)
    middle = longest_of_three.argmin()
    if longest_of_three[middle] > radius:
        raise Unsuited
    return np.asarray(outline[(starts[middle] + lengths[middle] // 2) % len(outline)])


def framed_palm(grey: Floats) -> tuple[Floats, Mask]:
    """The image and the convex hull of a bright palm or fist in dark surroundings (3.2.6)."""
    palm = binary.largest(binary.above_otsu(blur(grey, _SMOOTHING_SIGMA)))
    region = hull_of(palm)
    framed = np.append(palm[[0, -1]], palm[:, [0, -1]]).mean() <= _MOST_ON_FRAME
    if not framed or palm.mean() < _LEAST_PALM_SHARE or palm.sum() < _LEAST_PALM_SOLIDITY * region.sum():
        raise Unsuited
    return grey, region
