"""The sample, the forms that its pixels may take, and the limits on its size."""

import functools
from dataclasses import dataclass
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.errors import UnusableImage, UsageError

MAX_PIXELS = 200_000_000
MIN_SIDE = 32

# Memory handed back to the system between images costs more to fault in again than the work done in it.
# Freeing one large array teaches glibc to keep the smaller ones.
np.empty(16 << 20, np.uint8)

Pixels: TypeAlias = NDArray[np.uint8] | NDArray[np.uint16]
Floats: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.bool_]

BLACK = 0.015
"""Of white. It is added before a ratio or a logarithm, so that noise in shadows does not explode."""


@dataclass(frozen=True, eq=False)
class Sample:
    """One image as it was captured.

    `pixels` is (height, width) grey in 8 or 16 bits, or (height, width, 3) RGB in 8 bits.
    `dpi` is what the file or the user claims, which is often wrong.
    """

    pixels: Pixels
    dpi: float | None = None

    @functools.cached_property
    def white(self) -> float:
        """The brightest possible value: cameras often put 10 or 12 bits inside 16."""
        if self.pixels.dtype == np.uint8:
            return 255.0
        return float(2 ** max(8, int(self.pixels.max()).bit_length()) - 1)

    def grey(self, size: tuple[int, int] | None = None) -> Floats:
        """Brightness from 0 to 1, resized to `size` (height, width) if given."""
        pixels = self.pixels if self.pixels.ndim == 2 else cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)
        grey = np.multiply(pixels, 1 / self.white, dtype=np.float32)
        if size is None or size == grey.shape:
            return grey
        shrinking = size[0] * size[1] < grey.size
        resized = cv2.resize(grey, size[::-1], interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
        return np.asarray(resized, np.float32).clip(0, 1)


def is_plain(array: NDArray[np.generic]) -> bool:
    """Whether a sample's pixels are what the class says. A caller may have put anything there."""
    if array.ndim == 2:
        return array.dtype in (np.uint8, np.uint16)
    return array.dtype == np.uint8 and array.shape[2:] == (3,)


def from_array(array: NDArray[np.generic]) -> Pixels:
    """A sample's pixels from grey, RGB or RGBA numbers of any type."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "uif" or not (
        array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    ):
        raise UsageError(
            "bad_image",
            f"An image array is grey, RGB or RGBA numbers, not {array.dtype} of shape {array.shape}.",
        )
    check_size(*array.shape[:2])
    pixels = np.ascontiguousarray(array if array.dtype == np.uint8 else _to_integers(array))
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] == 4:
        # What is transparent was never seen by the user, so it must not count.
        pixels = cv2.copyTo(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), (pixels[..., 3] > 0).view(np.uint8))
    if pixels.dtype == np.uint8:
        return pixels
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / Sample(pixels).white), np.uint8)


def _to_integers(array: NDArray[Any]) -> NDArray[np.uint16]:
    if not 0 <= array.min() <= array.max() <= 65535:
        raise UnusableImage("bad_values", "Pixel values must lie between 0 and 65535.")
    if array.dtype.kind == "f":
        array = np.rint(array.astype(np.float32) * (65535 if array.max() <= 1 else 1))
    return array.astype(np.uint16)


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise too_large()
    if min(height, width) < MIN_SIDE:
        raise UnusableImage(
            "too_small",
            f"The image is too small: {width} x {height} pixels. Move closer or raise the resolution.",
        )


def too_large() -> UnusableImage:
    return UnusableImage(
        "too_large", f"The image has more than {MAX_PIXELS // 10**6} megapixels. Lower the resolution."
    )
