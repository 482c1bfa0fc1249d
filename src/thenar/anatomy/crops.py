"""Which part of an image that is already cut out is skin."""

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.images import Floats, Mask, Sample, load
from thenar.images.sample import BLACK

SIDE = 128
"""A crop is judged at no more than this size, which the lengths below assume."""
WHITE = 0.985
_FAR_FROM_SKIN, _UNLIKE_SKIN = 0.9, 0.25  # in log brightness, from the skin in the middle
_VEIN_DEPTH = 0.4  # of the way from skin to background: veins that run into it are no part of it
_STEP = 0.16  # change of log brightness within five pixels
_STEP_OVER_SKIN = 6  # times the usual such change in the middle
_SHARP = 0.13  # difference in log brightness from the nearest pixels
_SHARP_OVER_SKIN = 12  # times the usual such difference in the middle
_FRAME = 8  # pixels
_MOSTLY_SKIN = 0.5  # share of the image
_MIN_SOLIDITY = 0.8  # the largest piece of skin over the hull of all pieces
_HAIR = 0.1  # how much darker than the skin beside it a hair is, at least
_HAIR_SKEW = -0.4  # of the finest detail: hair is only ever dark, while noise goes both ways
_HAIRY = 0.005  # share of the image


def skin_of(pixels: Floats) -> Mask:
    """All but the glare and the background. Hands have much the same outline, so it must not count."""
    # Closing fills the lines, which in an enhanced image are as dark as any background.
    light = np.log(cv2.morphologyEx(cv2.blur(pixels, (3, 3)), cv2.MORPH_CLOSE, _square(11)) + BLACK)
    steepness = cv2.morphologyEx(light, cv2.MORPH_GRADIENT, _square(5))
    step = max(_STEP, _STEP_OVER_SKIN * middle_of(steepness))
    brighter = light - middle_of(light)
    # No vein is brighter than skin, so a bright background may be fainter than a dark one.
    background = (
        _behind_a_step(np.abs(brighter) > _FAR_FROM_SKIN, steepness - step / 2)
        | _faint_background(-brighter, _UNLIKE_SKIN, steepness - step)
        | _faint_background(brighter, _UNLIKE_SKIN / 2, steepness - step / 2)
    )
    marks = _solid(pixels > WHITE, 3) | _too_sharp(pixels)
    hidden = cv2.dilate(background, _square(11)) + cv2.dilate(marks, _square(7))
    return np.asarray(hidden == 0)


def _faint_background(unlike: Floats, least: float, excess_steepness: Floats) -> NDArray[np.uint8]:
    """A broad vein or a highlight can pass for one, but it does not fill two corners."""
    corners = [0, 0, -1, -1], [0, -1, 0, -1]
    areas = np.zeros(unlike.shape, np.uint8)
    if (unlike[corners] > least).sum() >= 2:
        areas = _behind_a_step(unlike > least, excess_steepness)
    if areas[corners].sum() < 2:
        return np.zeros_like(areas)
    return np.asarray(areas & (unlike > _VEIN_DEPTH * np.median(unlike[areas > 0])), np.uint8)


def _too_sharp(pixels: Floats) -> NDArray[np.uint8]:
    """Edges far harder than any on skin: a frame, a stamped date, a glint. They are the same for everyone."""
    levels = np.log(pixels + 0.05)
    detail = levels - cv2.GaussianBlur(levels, (0, 0), 1.5)
    limit = max(_SHARP, _SHARP_OVER_SKIN * middle_of(np.abs(detail)))
    # Away from the edge, what is sharp and dark is more likely a crease or a hair.
    inside = detail[_FRAME:-_FRAME, _FRAME:-_FRAME]
    np.maximum(inside, 0, out=inside)
    return np.asarray(np.abs(detail) > limit, np.uint8)


def _behind_a_step(unlike: Mask, excess_steepness: Floats) -> NDArray[np.uint8]:
    """The areas that reach the edge of the image and begin abruptly, as shading does not."""
    count, labels = cv2.connectedComponents(unlike.view(np.uint8))
    areas = np.asarray(labels, np.int32)
    rim = unlike & (cv2.erode(unlike.view(np.uint8), _square(3)) == 0)
    abrupt = np.bincount(areas[rim], excess_steepness[rim], count) > 0
    edge = np.concatenate([areas[0], areas[-1], areas[:, 0], areas[:, -1]])
    return np.asarray((abrupt & (np.bincount(edge, minlength=count) > 0))[areas], np.uint8)


def shows_a_limb(pixels: Floats, skin: Mask) -> bool:
    """At the scale of a whole hand or foot, the outline and the shading are much the same for everyone."""
    # A small limb leaves a flat, dark background to be taken for the skin.
    below, above = np.diff(np.log(_ranked(pixels, [0.05, 0.5, 0.95]) + BLACK))
    if above > max(below, _FAR_FROM_SKIN):
        return True
    if not 0 < skin.mean() < _MOSTLY_SKIN:
        return False
    pieces, _ = cv2.findContours(skin.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.vstack(pieces))
    return max(map(cv2.contourArea, pieces)) < _MIN_SOLIDITY * cv2.contourArea(hull)


def without_hair(sample: Sample) -> Sample:
    """A crop with its thin, strong, dark lines painted over. No vein is both that thin and that dark."""
    height, width = sample.pixels.shape[:2]
    if min(height, width) < 1.5 * SIDE:
        return sample
    pixels = sample.grey((2 * SIDE, 2 * SIDE))
    closed = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, _square(5))
    strands = closed - pixels > _HAIR * (closed + BLACK)
    if strands.mean() < _HAIRY or _skew(pixels - cv2.blur(pixels, (5, 5))) > _HAIR_SKEW:
        return sample
    hair = cv2.dilate(strands.view(np.uint8), _square(3))
    shaved = cv2.resize(np.where(hair, closed, pixels), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return load((shaved * sample.white + 0.5).astype(sample.pixels.dtype))


def _skew(values: cv2.typing.MatLike) -> float:
    squares = values * values
    return float((squares * values).mean() / (squares.mean() ** 1.5 + 1e-12))


def _solid(mask: Mask, width: int) -> NDArray[np.uint8]:
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _square(width)), np.uint8)


def _square(width: int) -> NDArray[np.uint8]:
    return np.ones((width, width), np.uint8)


def middle_of(pixels: cv2.typing.MatLike) -> float:
    return float(_ranked(pixels, 0.5))


def _ranked(pixels: cv2.typing.MatLike, shares: float | list[float]) -> Floats:
    """Quantiles of the middle of an image. Sorting so few values is quicker than calling `np.quantile`."""
    ordered = np.sort(_centre(pixels), axis=None)
    return np.asarray(
        np.interp(np.multiply(shares, len(ordered) - 1), np.arange(len(ordered)), ordered), np.float32
    )


def _centre(pixels: cv2.typing.MatLike) -> Floats:
    height, width = pixels.shape
    return np.asarray(pixels[height // 4 : -height // 4 : 2, width // 4 : -width // 4 : 2], np.float32)
