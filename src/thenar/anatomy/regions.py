"""Resample a region from the original sample."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.anatomy.body import Body, Points, Region
from thenar.anatomy.morphology import blur, resized
from thenar.images import Floats, Mask, Sample

MARGIN = 4
"""Pixels read around a region, for the interpolation."""
HALF_SKIN = 127.5
"""The level of an interpolated mask on the outline."""
PIGMENT = np.array([-0.9, 0.6, 0.4], np.float32)
"""Weights of log red, green and blue. They nearly cancel, and so does shading."""
MIN_COLOUR = 0.002
"""The least spread of log green over red in a patch that is in colour."""
GLINT = 1.4
"""How many times as bright as the skin around it a glint is, at least."""
_CORNERS = np.array([[-1.0, 1], [1, 1], [1, -1], [-1, -1]])


def cut(sample: Sample, body: Body, region: Region, shape: tuple[int, int]) -> tuple[Floats, Mask]:
    """A region upright, as grey from 0 to 1 in `shape` (height, width), and which of it is skin."""
    return patch_of(sample, region, shape), skin_under(body, region, shape) > HALF_SKIN


def skin_under(body: Body, region: Region, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """A body's mask under a region, upright and interpolated, from 0 to twice `HALF_SKIN`."""
    to_mask = placement(region.scaled(1 / body.mask_scale), shape)
    levels = body.mask.view(np.uint8) * np.uint8(2 * HALF_SKIN)
    return np.asarray(warped(levels, to_mask, shape, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT), np.uint8)


def cut_pigment(sample: Sample, region: Region, shape: tuple[int, int]) -> Floats | None:
    """A region as in `cut`, but dark where the skin is red; None if the sample has no colour there.

    A crease is redder than the skin beside it wherever the lamp stands, while its shadow moves.
    """
    if sample.pixels.ndim == 2:
        return None
    colours = np.log(patch_of(sample, region, shape, colour=True) + 0.02)
    if np.std(colours[..., 1] - colours[..., 0]) < MIN_COLOUR:
        return None
    return np.asarray(0.6 * np.exp(colours @ PIGMENT), np.float32).clip(0, 1)


def patch_of(sample: Sample, region: Region, shape: tuple[int, int], *, colour: bool = False) -> Floats:
    """The pixels of `cut`, or with `colour` their three channels. Reads only the pixels under the region."""
    steps = [region.height / shape[0], region.width / shape[1]]
    # Sample about as densely as the original and average afterwards, or ridges would turn into moiré.
    rows, columns = (1 if max(steps) < 1.25 else 2 * math.ceil(step / 2.5) for step in steps)
    dense = (shape[0] * rows, shape[1] * columns)
    matrix = placement(region, dense)
    (left, right), (top, bottom) = map(_span, corners(region).T.tolist(), sample.pixels.shape[1::-1])
    matrix[:, 2] -= (left, top)
    source: cv2.typing.MatLike = sample.pixels[top:bottom, left:right]
    if not colour:
        source = cv2.cvtColor(source, cv2.COLOR_RGB2GRAY) if source.ndim == 3 else _without_glints(source)
    if dense == shape:
        levels = np.multiply(source, 1 / sample.white, dtype=np.float32)
        return np.asarray(warped(levels, matrix, shape, cv2.INTER_CUBIC), np.float32).clip(0, 1)
    upright = warped(source, matrix, dense, cv2.INTER_LINEAR).astype(np.float32)
    double = np.asarray(cv2.resize(upright, (2 * shape[1], 2 * shape[0]), interpolation=cv2.INTER_AREA))
    return (resized(blur(double.astype(np.float32), 0.6), shape) / np.float32(sample.white)).clip(0, 1)


def _span(places: list[float], size: int) -> tuple[int, int]:
    """The start and stop of the pixels to read along one axis: at least one, even for places outside."""
    return min(max(int(min(places) - MARGIN), 0), size - 1), min(max(int(max(places) + MARGIN + 1), 1), size)


def _without_glints(grey: cv2.typing.MatLike) -> cv2.typing.MatLike:
    """Paint over specks far brighter than any skin, which an infrared lamp leaves on hairs and sweat."""
    usual = GLINT * np.quantile(grey[:: 1 + len(grey) // 64], 0.8)
    if grey.max() <= usual:
        return grey
    glints = (grey > usual) & (grey > GLINT * cv2.medianBlur(grey, 5).astype(np.float32))
    clear = 1 - cv2.dilate(glints.view(np.uint8), np.ones((3, 3), np.uint8)).astype(np.float32)
    around = blur(grey * clear, 1.5) / np.maximum(blur(clear, 1.5), 1e-6)
    return np.where(clear > 0, grey, around).astype(grey.dtype)


def corners(region: Region) -> Points:
    """Top left, top right, bottom right and bottom left, in the sample's pixels."""
    (x, y), wide, high = region.up.tolist(), region.width / 2, region.height / 2
    return np.asarray(region.centre + _CORNERS @ ((-y * wide, x * wide), (x * high, y * high)))


def grid_over(region: Region, side: int) -> Points:
    """Points of shape (side, side, 2) that cover a region evenly."""
    top_left, top_right, _, bottom_left = corners(region)
    steps = np.linspace(0, 1, side)[:, None]
    return np.asarray(top_left + steps * (top_right - top_left) + steps[:, None] * (bottom_left - top_left))


def placement(region: Region, shape: tuple[int, int]) -> Points:
    """The affine map from a patch's pixels to the sample's."""
    (x, y), wide, high = region.up.tolist(), region.width / shape[1], region.height / shape[0]
    steps = (-y * wide, -x * high), (x * wide, -y * high)
    return np.array(
        [
            (across, down, middle - across * (shape[1] - 1) / 2 - down * (shape[0] - 1) / 2)
            for (across, down), middle in zip(steps, region.centre.tolist(), strict=True)
        ]
    )


def warped(
    image: cv2.typing.MatLike,
    matrix: Points,
    shape: tuple[int, int],
    interpolation: int,
    border: int = cv2.BORDER_REPLICATE,
) -> cv2.typing.MatLike:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, shape[::-1], flags=flags, borderMode=border)
