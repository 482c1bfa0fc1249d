"""A sample in the compressed form that it came in. A JPEG is a tenth the size of any lossless copy of its pixels."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thenar.images import formats
from thenar.images.sample import Pixels, Sample
from thenar.images.stored import ORIENTATIONS, Stored, placed, turned

_GLANCE = np.s_[::64, ::64]
"""Enough pixels to rule out a wrong orientation quickly."""


@dataclass(frozen=True)
class Original:
    """An image file without metadata, and what its tags used to say of the way to show it."""

    file: bytes
    orientation: int = 1
    """As EXIF numbers them."""
    stretched: tuple[int, int] | None = None
    """The height and width at which its pixels are square, before it is turned. None if they are."""

    def pixels(self) -> Pixels:
        return placed(_decoded(_opened(self.file)), self.stretched, self.orientation)


def split(stored: Stored, dpi: float | None) -> tuple[Sample, Original | None]:
    """The sample, and an original that gives exactly its pixels, if there is one."""
    if stored.stripped and (file := stored.stripped()):
        # The sample is made from the very bytes that will be kept.
        sample = dataclasses.replace(stored, decode=_opened(file).decode).sample(dpi)
        return sample, Original(file, stored.turn, stored.stretched(dpi))
    sample = stored.sample(dpi)
    return sample, _matching(sample, file) if stored.embedded and (file := stored.embedded()) else None


def _matching(sample: Sample, file: bytes) -> Original | None:
    """A page can crop, cover or recolour its image, so only the pixels can tell whether it did."""
    try:
        inner = _opened(file)
        if sorted((inner.height, inner.width)) != sorted(sample.pixels.shape[:2]):
            return None
        pixels = _decoded(inner)
    except Exception:  # What the outer format's decoder forgave. The sample itself is sound.
        return None
    for orientation in ORIENTATIONS:
        shown = turned(pixels, orientation)
        if np.array_equal(shown[_GLANCE], sample.pixels[_GLANCE]) and np.array_equal(shown, sample.pixels):
            return Original(file, orientation) if shown.dtype == sample.pixels.dtype else None
    return None


def _opened(file: bytes) -> Stored:
    return formats.reader(file)(file)


def _decoded(stored: Stored) -> NDArray[Any]:
    pixels = stored.decode()
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
