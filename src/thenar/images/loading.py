"""From a path, bytes, a Pillow image or an array to a sample, or to a refusal that names the cause."""

import contextlib
import dataclasses
import functools
import math
import os
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, UnidentifiedImageError

from thenar.errors import ThenarError, UnusableImage, UsageError, unreadable
from thenar.images import formats, originals, stripping
from thenar.images.originals import Original
from thenar.images.sample import Sample, check_size, from_array, is_plain, too_large
from thenar.images.stored import Stored

MAX_FILE_BYTES = 2 * 10**9
"""Room for the most pixels allowed, in 16-bit RGBA without compression."""
MAX_SENT_MB = 600
"""Through a pipe, or to a worker: the most pixels allowed, in 8-bit colour without compression."""

ImageLike: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[np.generic] | Sample


def load(image: ImageLike, dpi: float | None = None) -> Sample:
    """Decode a path, bytes, a Pillow image or an array. `dpi` overrides the file's own tag."""
    opened = _opened(image, dpi)
    with _decoding():
        return opened if isinstance(opened, Sample) else opened.sample(dpi)


def load_with_original(image: ImageLike, dpi: float | None = None) -> tuple[Sample, Original | None]:
    """As `load`, with a compressed form of exactly these pixels if the image came in one.

    A sample does not carry its original, because whoever holds it may change its pixels.
    """
    opened = _opened(image, dpi)
    with _decoding():
        return (opened, None) if isinstance(opened, Sample) else originals.split(opened, dpi)


def _opened(image: ImageLike, dpi: float | None) -> Sample | Stored:
    if dpi is not None and not 0 < dpi < math.inf:
        raise UsageError("bad_dpi", f"The resolution must be a positive number of dots per inch, not {dpi}.")
    if isinstance(image, Sample):
        if not is_plain(image.pixels):
            return Sample(from_array(image.pixels), dpi or image.dpi)
        check_size(*image.pixels.shape[:2])
        return image if dpi is None else Sample(image.pixels, dpi)
    if isinstance(image, np.ndarray):
        return Sample(from_array(image), dpi)
    if isinstance(image, str | os.PathLike):
        image = _contents(image)
    if not isinstance(image, bytes | Image.Image):
        kind = type(image).__name__
        raise UsageError("bad_image", f"An image is a path, bytes, a Pillow image or an array, not {kind}.")
    with _decoding():
        return _stored(image)


def pixel_count(data: bytes) -> int:
    """From the header alone. 0 for what `load` will refuse without decoding."""
    try:
        with _decoding():
            return _stored(data).pixel_count
    except ThenarError:
        return 0


def _stored(image: bytes | Image.Image) -> Stored:
    if isinstance(image, bytes):
        return formats.reader(image)(image)
    unread = isinstance(image, ImageFile.ImageFile) and image.tile and not image.tell() and image.fp
    if unread and image.format in ("PNG", "PPM", "TIFF", "WSQ"):  # Pillow would misread some of these.
        unread.seek(0)
        return _stored(unread.read())
    stored = formats.from_pillow(image)
    # Until Pillow has decoded a JPEG nobody can have changed it, except by asking for a smaller draft.
    if unread and image.format in ("JPEG", "MPO") and not getattr(image, "decoderconfig", None):
        unread.seek(0)
        return dataclasses.replace(stored, stripped=functools.partial(stripping.jpeg, unread.read()))
    return stored


def _contents(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            formats.reader(file.peek(formats.SIGNATURE_BYTES))  # so that a video is refused unread
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise UnusableImage("too_large", f"The file is larger than {MAX_FILE_BYTES // 10**9} GB.")
            return file.read()
    except OSError as error:
        raise unreadable(os.fspath(path), error) from error


@contextlib.contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (UnusableImage, MemoryError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise too_large() from error
    except UnidentifiedImageError as error:
        raise UnusableImage("damaged_image", "The image file's header is truncated or damaged.") from error
    except Exception as error:  # A damaged file can make a decoder raise nearly anything.
        raise UnusableImage("damaged_image", f"The image file is truncated or damaged ({error}).") from error
