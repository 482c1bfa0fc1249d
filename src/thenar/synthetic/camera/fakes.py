"""Films of a picture of a hand that is held up to a camera, for testing that a door stays shut."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from thenar.images import Mask
from thenar.synthetic.fields import Points, rotation

Frame: TypeAlias = NDArray[np.uint8]
Medium: TypeAlias = Literal["flat print", "bent print", "cut-out", "screen"]
Handling: TypeAlias = Literal["waved", "shaken", "covered"]
MEDIA: tuple[Medium, ...] = get_args(Medium)
HANDLINGS: tuple[Handling, ...] = get_args(Handling)

# Lengths are shares of the frame's width.
SWAY = np.array([0.04, 0.03, 8, 0.06, 0.15, 0.15])
"""Across, down, turn in degrees, zoom, and perspective in each direction."""
TREMOR = 0.004
BEND = (0.003, 0.014)
BEND_WAVELENGTH = (0.6, 1.6)
GRID = 16  # pixels between the points at which the warp is computed
NOISE = 2  # grey levels


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Frame
    hand: Mask


def film(
    picture: Picture,
    medium: Medium,
    handling: Handling,
    holder: Sequence[Picture],
    rng: Generator,
    times: Points,
) -> Iterator[Frame]:
    """A frame for each of the `times`, in seconds.

    `holder` is a recording of a live hand, played to and fro. It gives the room, and the hand that covers the picture.
    """
    height, width = picture.pixels.shape[:2]
    size = width, height
    room = np.asarray(cv2.resize(cv2.blur(holder[0].pixels, (width // 4,) * 2), size), np.uint8)
    sheet = _layer(picture, whole=medium != "cut-out")
    sway, reaching = _Wobble(rng, SWAY * rng.uniform(0.2, 1)), _Wobble(rng, SWAY)
    flexing = _Wobble(rng, np.full(2, rng.uniform(*BEND) * (medium in ("bent print", "cut-out"))))
    waves, pushes = (np.array([rotation(angle)[0] for angle in rng.uniform(0, 360, 2)]) for _ in range(2))
    waves *= 2 * np.pi / rng.uniform(*BEND_WAVELENGTH, (2, 1))
    phases, side = rng.uniform(0, 2 * np.pi, 2), rng.uniform(0, 360)
    beside = np.array([*rotation(side)[0] * rng.uniform(0.2, 0.45), side + 90, 0, 0, 0])
    grain = rng.normal(0, NOISE, (2 * height, width, 3)).astype(np.int16)
    grid = (np.mgrid[: height // GRID, : width // GRID][::-1].transpose(1, 2, 0) + 0.5) * GRID
    grid = (grid - np.array(size) / 2) / width

    for time, live in zip(times, itertools.cycle([*holder, *holder[-2:0:-1]])):
        places = _posed(grid, sway.at(time))
        places += (np.sin(places @ waves.T + phases) * flexing.at(time)) @ pushes
        jolt = rng.normal(0, TREMOR, 2) * (handling == "shaken")
        # A rolling shutter reads the lower rows later.
        frame = _over(room, sheet, places + jolt * (1 + grid[..., 1:]))
        if handling == "shaken":
            frame = np.asarray(cv2.blur(frame, (1 + np.abs(jolt * width).astype(int)).tolist()), np.uint8)
        if medium == "screen":
            rows = np.arange(height)[:, None, None]
            flicker = 1 + 0.04 * np.sin(rows / 9 + 40 * time) + 0.02 * np.sin(rows * 1.3 + 70 * time)
            frame = (15 + frame * flicker.astype(np.float32) * 0.9).clip(0, 255).astype(np.uint8)
        if handling == "covered":
            cover = cv2.resize(_layer(live, whole=False), size)
            frame = _over(frame, cover, _posed(grid, beside + reaching.at(time)))
        start = rng.integers(height)
        yield (frame + grain[start : start + height]).clip(0, 255).astype(np.uint8)


class _Wobble:
    """Several quantities that each swing to and fro, about once a second."""

    def __init__(self, rng: Generator, reach: Points) -> None:
        self._reach, self._rates, self._phases = reach, *rng.uniform((2, 0), (8, 7), (len(reach), 2)).T

    def at(self, time: float) -> Points:
        return np.asarray(self._reach * np.sin(self._rates * time + self._phases))


def _posed(grid: Points, pose: Points) -> Points:
    turned = (grid - pose[:2]) @ rotation(pose[2]) * (1.05 + pose[3])
    return np.asarray(turned / (1 + turned @ pose[4:, None]))


def _layer(picture: Picture, *, whole: bool) -> Frame:
    return np.dstack([picture.pixels, (picture.hand | whole) * np.uint8(255)])


def _over(behind: Frame, layer: cv2.typing.MatLike, places: Points) -> Frame:
    height, width = behind.shape[:2]
    pixels = (places * width + (width / 2, height / 2)).astype(np.float32)
    dense = cv2.resize(pixels, (width, height))
    seen = cv2.remap(layer, dense[..., 0], dense[..., 1], cv2.INTER_LINEAR)
    share = seen[..., 3] / np.float32(255)
    return np.asarray(cv2.blendLinear(seen[..., :3], behind, share, 1 - share), np.uint8)
