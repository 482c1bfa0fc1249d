"""Turn whatever the user hands over into a sample: upright pixels and a resolution."""

import contextlib
import functools
import importlib
import io
import math
import os
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from thenar.errors import ThenarError, UnusableImage, UsageError

MAX_PIXELS = 200_000_000
MIN_SIDE = 32

# Pillow's own guard warns at 89 megapixels, which an A4 scan at 1200 dpi passes.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# Memory handed back to the system between images costs more to fault in again than the work done in it.
# Freeing one large array teaches glibc to keep the smaller ones.
np.empty(16 << 20, np.uint8)
warnings.filterwarnings("error", category=Image.DecompressionBombWarning)

_STRIP = 32  # rows
_BOMB = (Image.DecompressionBombError, Image.DecompressionBombWarning)
_DEEP = re.compile(r"RGB[AX]?;16[BLN]|'ppm'.*', \d{4,5}\)")
"""Deep files that go to OpenCV. Of 16-bit colour Pillow keeps the high byte, which is nearly black if only
10 bits are used, and it scales a 10-bit PGM in Python, at a second for each megapixel."""

Pixels: TypeAlias = NDArray[np.uint8] | NDArray[np.uint16]
Floats: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.bool_]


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


ImageLike: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[np.generic] | Sample


def load(image: ImageLike, dpi: float | None = None) -> Sample:
    """Decode a path, bytes, a Pillow image or an array. `dpi` overrides the file's own tag."""
    if dpi is not None and not 0 < dpi < math.inf:
        raise UsageError("bad_dpi", f"The resolution must be a positive number of dots per inch, not {dpi}.")
    if isinstance(image, Sample):
        sample = image if _is_plain(image.pixels) else Sample(_from_array(image.pixels), image.dpi)
    elif isinstance(image, np.ndarray):
        sample = Sample(_from_array(image))
    elif isinstance(image, Image.Image):
        sample = _decode(lambda: image)
    elif isinstance(image, bytes):
        sample = _decode(lambda: Image.open(io.BytesIO(image), formats=_formats()))
    elif isinstance(image, str | os.PathLike):
        sample = _from_path(image)
    else:
        kind = type(image).__name__
        raise UsageError("bad_image", f"An image is a path, bytes, a Pillow image or an array, not {kind}.")
    _check_size(*sample.pixels.shape[:2])
    return sample if dpi is None else Sample(sample.pixels, dpi)


def pixel_count(data: bytes) -> int:
    """From the header alone. 0 for what `load` will refuse without decoding."""
    try:
        return math.prod(Image.open(io.BytesIO(data), formats=_formats()).size)
    except Exception:
        return 0


def _from_path(path: str | os.PathLike[str]) -> Sample:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return _decode(lambda: Image.open(file, formats=_formats()))
    except OSError as error:
        raise UsageError("unreadable_file", f"Cannot read {os.fspath(path)}: {error.strerror}.") from error


@functools.cache
def _formats() -> list[str]:
    """The decoders that may see a file. Pillow has others, and one of them runs Ghostscript."""
    formats = ["PNG", "JPEG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "JPEG2000"]
    with contextlib.suppress(ImportError):
        importlib.import_module("pi_heif").register_heif_opener()
        formats.append("HEIF")
    with contextlib.suppress(ImportError):
        importlib.import_module("wsq")
        formats.append("WSQ")
    return formats


def _decode(opener: Callable[[], Image.Image]) -> Sample:
    try:
        picture = opener()
        _check_size(picture.height, picture.width)
        return Sample(_from_array(_pixels(picture)), _tagged_dpi(picture))
    except (ThenarError, MemoryError):
        raise
    except _BOMB as error:
        raise _too_large() from error
    except UnidentifiedImageError as error:
        raise UnusableImage(
            "not_an_image",
            "The file is not a PNG, JPEG, TIFF, BMP, WebP or PGM image. "
            "HEIC and WSQ need the extra: pip install '.[formats]' in Thenar's folder.",
        ) from error
    except Exception as error:  # A damaged file can make a decoder raise nearly anything.
        raise UnusableImage("damaged_image", f"The image file is truncated or damaged ({error}).") from error


def _pixels(picture: Image.Image) -> NDArray[Any]:
    if not (isinstance(picture, ImageFile.ImageFile) and picture.fp and _DEEP.search(str(picture.tile))):
        return _upright(_as_array(_flatten(picture)), picture)
    picture.fp.seek(0)
    pixels = cv2.imdecode(
        np.frombuffer(picture.fp.read(), np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    )
    if pixels is None:
        raise OSError("its pixels cannot be read")
    return pixels[..., ::-1] if pixels.ndim == 3 else pixels


def _as_array(picture: Image.Image) -> NDArray[Any]:
    """In strips that stay in the cache. At once, Pillow takes as long to hand a scan over as to decode it."""
    picture.load()  # which may turn a TIFF, and so change its size
    if picture.height <= 16 * _STRIP:
        return np.asarray(picture)
    first = np.asarray(picture.crop((0, 0, picture.width, 1)))
    pixels = np.empty((picture.height, *first.shape[1:]), first.dtype)
    for top in range(0, picture.height, _STRIP):
        pixels[top : top + _STRIP] = picture.crop((0, top, picture.width, min(top + _STRIP, picture.height)))
    return pixels


def _upright(pixels: NDArray[Any], picture: Image.Image) -> NDArray[Any]:
    """Call it once the picture is loaded: Pillow turns a TIFF by itself, and then drops the tag."""
    turn = picture.getexif().get(ExifTags.Base.Orientation)
    if turn in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1]


def _flatten(picture: Image.Image) -> Image.Image:
    if picture.mode in ("L", "RGB", "I", "F") or picture.mode.startswith("I;16"):
        return picture
    return picture.convert("RGBA" if picture.has_transparency_data else "RGB")


def _tagged_dpi(picture: Image.Image) -> float | None:
    dpi = float(picture.info.get("dpi", (0,))[0])
    return round(dpi, 1) if 0 < dpi < math.inf else None


def _is_plain(array: NDArray[np.generic]) -> bool:
    """Whether a sample's pixels are what the class says. A caller may have put anything there."""
    if array.ndim == 2:
        return array.dtype in (np.uint8, np.uint16)
    return array.dtype == np.uint8 and array.shape[2:] == (3,)


def _from_array(array: NDArray[np.generic]) -> Pixels:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "uif" or not (
        array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    ):
        raise UsageError(
            "bad_image",
            f"An image array is grey, RGB or RGBA numbers, not {array.dtype} of shape {array.shape}.",
        )
    _check_size(*array.shape[:2])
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


def _check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise _too_large()
    if min(height, width) < MIN_SIDE:
        raise UnusableImage(
            "too_small",
            f"The image is too small: {width} x {height} pixels. Move closer or raise the resolution.",
        )


def _too_large() -> UnusableImage:
    return UnusableImage(
        "too_large", f"The image has more than {MAX_PIXELS // 10**6} megapixels. Lower the resolution."
    )
