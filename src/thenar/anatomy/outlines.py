"""Outlines, and the plane geometry that hands and feet share."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.anatomy.body import Points
from thenar.anatomy.morphology import depth_of, shrunk
from thenar.images import Floats, Mask

_QUARTER_TURN = np.array([-1.0, 1.0])


def outline_of(mask: Mask, smoothing: float = 1.5) -> Points:
    """The outer edge of the largest part, clockwise on screen, with points one pixel apart."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = smoothed(max(contours, key=cv2.contourArea)[::-1, 0].astype(np.float64), smoothing)
    ring = np.vstack([points, points[:1]])
    travelled = np.concatenate([[0], np.cumsum(lengths(np.diff(ring, axis=0)))])
    steps = np.arange(0, max(travelled[-1], 1))
    return np.stack([np.interp(steps, travelled, axis) for axis in ring.T], axis=1)


def smoothed(ring: Points, sigma: float) -> Points:
    """A closed curve of shape (points, 2), blurred along its length."""
    reach = int(3 * sigma) + 1
    wrapped = ring.take(np.arange(-reach, len(ring) + reach), axis=0, mode="wrap")
    return np.asarray(cv2.GaussianBlur(wrapped, (1, 2 * reach + 1), sigma)[reach:-reach], np.float64)


def widest_discs(mask: Mask, most: int, spacing: float = 1.3) -> list[tuple[Points, float]]:
    """Centres and radii of the largest discs that fit in the mask and lie `spacing` radii apart."""
    depth = depth_of(mask)
    discs: list[tuple[Points, float]] = []
    while len(discs) < most:
        _, radius, _, centre = cv2.minMaxLoc(depth)
        if radius < (discs[0][1] / 2 if discs else 1):
            break
        discs.append((np.array(centre, np.float64), radius))
        cv2.circle(depth, centre, round(spacing * radius), 0, cv2.FILLED)
    return discs


def long_axis(mask: Mask) -> tuple[Points, Points, float]:
    """The centroid, the direction of greatest extent (of either sign), and length over width."""
    moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
    spreads, axes = np.linalg.eigh([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    return centroid, axes[:, 1], float(np.sqrt(spreads[1] / max(spreads[0], 1e-9)))


def behind(shape: tuple[int, ...], point: Points, up: Points) -> Mask:
    """The pixels on the far side of the line through `point`, looking against `up`."""
    across = ((np.arange(shape[1]) - point[0]) * up[0]).astype(np.float32)
    down = ((np.arange(shape[0]) - point[1]) * up[1]).astype(np.float32)
    return np.asarray(across < -down[:, None])


def values_at(image: Floats, points: Points) -> Floats:
    """Interpolate an image at points of shape (..., 2), continuing its edge outwards."""
    where = points.reshape(-1, points.shape[-2], 2).astype(np.float32)
    values = cv2.remap(image, where[..., 0], where[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(values, np.float32).reshape(points.shape[:-1])


def on_frame(points: Points, seen: Mask, margin: float = 1.5) -> NDArray[np.bool_]:
    """Which points lie within `margin` pixels of the edge of what was seen, or beyond it."""
    where = points.reshape(1, -1, 2).astype(np.float32)
    inside = cv2.remap(shrunk(seen, margin).view(np.uint8), where[..., 0], where[..., 1], cv2.INTER_NEAREST)
    return np.asarray(inside == 0).reshape(points.shape[:-1])


def lengths(vectors: Points) -> Points:
    return np.asarray(np.hypot(vectors[..., 0], vectors[..., 1]))


def length(vector: Points) -> float:
    return math.hypot(*vector.tolist())


def unit(vectors: Points) -> Points:
    return vectors / np.maximum(lengths(vectors), 1e-9)[..., None]


def right_of(up: Points) -> Points:
    """A quarter turn clockwise on screen."""
    return np.asarray(up[..., ::-1] * _QUARTER_TURN)
