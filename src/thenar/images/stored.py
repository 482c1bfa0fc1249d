"""An image as its file holds it, and the steps from there to a sample that all formats share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.images.sample import MAX_PIXELS, Pixels, Sample, check_size, from_array, too_large

ORIENTATIONS = range(1, 9)
"""As EXIF and TIFF number them. The first is upright."""
_LEAST_STRETCH = 1.005
"""Two resolutions that are closer than this ratio differ only by rounding."""
_MOST_STRETCH = 8
"""No scanner's two resolutions are further apart, so such a tag is rubbish."""


@dataclass(frozen=True)
class Stored:
    """What a file's header says. Nothing is decoded until the size has been checked."""

    height: int
    width: int
    decode: Callable[[], NDArray[Any]]
    """Gives grey, RGB or RGBA numbers, with zero for black."""
    dpi: tuple[float, float] = (0, 0)
    """Across and down, or zero if unknown."""
    orientation: object = 1
    """Whatever the tag holds."""
    padding: int = 0
    """How many pixels are decoded beside the image's own."""
    stripped: Callable[[], bytes | None] | None = None
    """Gives the same file without metadata, if it can."""
    embedded: Callable[[], bytes | None] | None = None
    """Gives a file without metadata that may hold the same picture, such as the JPEG inside a PDF."""

    @property
    def turn(self) -> int:
        return next((each for each in ORIENTATIONS if each == self.orientation), 1)

    @property
    def pixel_count(self) -> int:
        return math.prod(self._square_size()) + self.padding

    def sample(self, dpi: float | None = None) -> Sample:
        """`dpi` replaces the tag in both directions."""
        check_size(self.height, self.width)
        if math.prod(self.stretched(dpi) or (self.height, self.width)) + self.padding > MAX_PIXELS:
            raise too_large()
        pixels = placed(from_array(self.decode()), self.stretched(dpi), self.turn)
        tagged = round(max(self.dpi), 1) if self._is_tagged() else None
        return Sample(pixels, dpi or tagged or None)

    def stretched(self, dpi: float | None) -> tuple[int, int] | None:
        """The size that makes its pixels square, unless they are."""
        return None if dpi or self._square_size() == (self.height, self.width) else self._square_size()

    def _is_tagged(self) -> bool:
        return all(0 < dpi < math.inf for dpi in self.dpi) and max(self.dpi) <= _MOST_STRETCH * min(self.dpi)

    def _square_size(self) -> tuple[int, int]:
        """Height and width once the coarser direction is stretched to the finer, which loses nothing."""
        (across, down), finer = self.dpi, max(self.dpi)
        if not self._is_tagged() or finer < _LEAST_STRETCH * min(self.dpi):
            return self.height, self.width
        return round(self.height * finer / down), round(self.width * finer / across)


def visible_grey(grey_and_alpha: NDArray[Any]) -> NDArray[Any]:
    """Grey that is black where it was transparent."""
    return np.where(grey_and_alpha[..., 1] > 0, grey_and_alpha[..., 0], 0)


def placed(pixels: NDArray[Any], stretched: tuple[int, int] | None, orientation: int) -> Pixels:
    """Square and upright."""
    if stretched:  # The exact kind gives the same pixels on every machine that reads a gallery.
        pixels = cv2.resize(pixels, stretched[::-1], interpolation=cv2.INTER_LINEAR_EXACT)
    return np.ascontiguousarray(turned(pixels, orientation))


def turned(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """A view that is upright."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down, across = -1 if orientation in (3, 4, 7, 8) else 1, -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::down, ::across]
