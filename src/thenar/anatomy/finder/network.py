"""Show the network a square of a sample."""

import math
import threading
from importlib import resources

import cv2
import numpy as np

from thenar.anatomy.body import Region
from thenar.anatomy.finder import looks
from thenar.anatomy.finder.answers import Look
from thenar.anatomy.regions import placement, warped
from thenar.images import Sample

WEIGHTS = resources.files(__package__).joinpath("weights.onnx")
VERSION = "d811bc7c"
"""The start of the weights' SHA-256. Other weights cut other patches, so templates carry this."""

HIGHLIGHTS = 0.95
"""The quantile of brightness that counts as the brightest. Glints lie above it."""

_of_thread = threading.local()


class Pyramid:
    """A sample at ever smaller sizes, so that no look skips pixels."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._levels: dict[int, cv2.typing.MatLike] = {1: sample.pixels}

    def shrunk(self, step: float) -> tuple[cv2.typing.MatLike, int]:
        """The copy to read if every `step`-th pixel is wanted, and how many times smaller it is."""
        factor = 2 ** max(0, math.floor(math.log2(min(step, *self.sample.pixels.shape[:2]) * 1.15)))
        if factor not in self._levels:
            finer = max(known for known in self._levels if known < factor)
            pixels = self._levels[finer]
            # Of a large scan, sixteen pixels for each one kept are plenty.
            if (skip := factor // finer // 2) > 2:
                pixels, finer = cv2.resize(pixels, None, fx=1 / skip, fy=1 / skip), finer * skip
            while finer < factor:
                finer *= 2
                pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
                self._levels[finer] = pixels
        return self._levels[factor], factor


def look_at(pyramid: Pyramid, region: Region, black: float = 0) -> Look:
    """Whatever is darker than the share `black` of the look's highlights is shown as black."""
    shape = looks.SIDE, looks.SIDE
    pixels, factor = pyramid.shrunk(region.width / looks.SIDE)
    matrix = placement(region.scaled(1 / factor), shape)
    shown = cv2.split(warped(pixels, matrix, shape, cv2.INTER_LINEAR))
    planes = np.multiply(np.broadcast_to(shown, (3, *shape)), 1 / pyramid.sample.white, dtype=np.float32)
    if black:
        planes = np.maximum(planes - np.float32(black * np.quantile(planes[1, ::2, ::2], HIGHLIGHTS)), 0)
    everywhere = np.ones(pixels.shape[:2], np.uint8)
    seen = warped(everywhere, matrix, shape, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT) > 0
    if not hasattr(_of_thread, "net"):
        _of_thread.net = cv2.dnn.readNetFromONNX(np.frombuffer(WEIGHTS.read_bytes(), np.uint8))
    _of_thread.net.setInput(looks.standardised(planes, seen)[None])
    places, maps = _of_thread.net.forward(["places", "maps"])
    return Look(region, places[0].copy(), maps[0].copy())
