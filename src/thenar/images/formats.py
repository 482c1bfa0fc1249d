"""Which library reads which format. Pillow reads the headers of all but TIFF and PDF."""

import dataclasses
import importlib
import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile

from thenar.errors import UnusableImage, missing_extra
from thenar.images import pdf, stripping, tiff
from thenar.images.sample import MAX_PIXELS
from thenar.images.stored import Stored, visible_grey

SIGNATURE_BYTES = 64
_VIDEO = rb"....ftyp(iso|mp4|qt)|RIFF....AVI |\x1a\x45\xdf\xa3"
"""MP4 and QuickTime, AVI, and Matroska with WebM."""

# Pillow's own guard warns at 89 megapixels, which an A4 scan at 1200 dpi passes.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("error", category=Image.DecompressionBombWarning)


def reader(start: bytes) -> Callable[[bytes], Stored]:
    """What opens a file that starts like this. Its name plays no part."""
    for signature, read in _READERS.items():
        if re.match(signature, start[:SIGNATURE_BYTES], re.DOTALL):
            return read
    if re.match(_VIDEO, start, re.DOTALL):
        raise UnusableImage(
            "not_an_image",
            "The file is a video. `thenar capture --camera VIDEO --out hand.png` takes an image from it.",
        )
    cause = "is not a PNG, JPEG, TIFF, PDF or other image that Thenar reads" if start else "is empty"
    raise UnusableImage("not_an_image", f"The file {cause}.")


def from_pillow(picture: Image.Image) -> Stored:
    if picture.format == "TIFF":
        picture.load()  # Pillow turns a TIFF as it loads, and then drops the tag.
    return _described(picture, partial(_pillow_pixels, picture), picture.getexif())


def _described(picture: Image.Image, decode: Callable[[], NDArray[Any]], exif: Image.Exif) -> Stored:
    across, down = map(float, picture.info.get("dpi", (0, 0)))
    return Stored(picture.height, picture.width, decode, (across, down), exif.get(ExifTags.Base.Orientation))


def _pillow_pixels(picture: Image.Image) -> NDArray[Any]:
    if picture.mode in ("L", "RGB", "I", "F") or picture.mode.startswith("I;16"):
        return np.asarray(picture)
    return np.asarray(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))


def _open(kind: str, data: bytes) -> ImageFile.ImageFile:
    """Only the named decoder sees the file. Pillow has others, and one of them runs Ghostscript."""
    return Image.open(io.BytesIO(data), formats=[kind])


def _by_pillow(kind: str, data: bytes) -> Stored:
    return from_pillow(_open(kind, data))


def _jpeg(data: bytes) -> Stored:
    return dataclasses.replace(_by_pillow("JPEG", data), stripped=partial(stripping.jpeg, data))


def _png(data: bytes) -> Stored:
    """By libpng. Of 16-bit colour Pillow keeps the high byte, which is nearly black if 10 bits are used."""
    import imagecodecs

    def decode() -> NDArray[Any]:
        pixels = imagecodecs.png_decode(data)
        return visible_grey(pixels) if pixels.shape[2:] == (2,) else pixels

    picture = _open("PNG", data)
    # Pillow's own search for the tags would decode the pixels, which they may follow.
    if "exif" not in picture.info and (last := data.rfind(b"eXIf")) > data.rfind(b"IDAT"):
        picture.info["exif"] = data[last + 4 :]
    stored = _described(picture, decode, Image.Image.getexif(picture))
    return dataclasses.replace(stored, stripped=partial(stripping.png, data))


def _netpbm(data: bytes) -> Stored:
    """By OpenCV. Pillow takes a second for each megapixel of a 10-bit file."""

    def decode() -> NDArray[Any]:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is None:
            raise OSError("its pixels cannot be read")
        if pixels.dtype == np.uint8 and header.codec_name == "ppm":  # Its white is below 255.
            pixels = cv2.convertScaleAbs(pixels, alpha=255 / header.args[-1])
        return pixels[..., ::-1] if pixels.ndim == 3 else pixels

    picture = _open("PPM", data)
    header: Any = picture.tile[0]
    return Stored(picture.height, picture.width, decode)


def _heic(data: bytes) -> Stored:
    _extra("pi_heif", "HEIC").register_heif_opener()
    return _by_pillow("HEIF", data)


def _wsq(data: bytes) -> Stored:
    """By NIST's decoder itself. Its plug-in for Pillow reads the header, but fails to decode in Pillow 13."""

    def decode() -> NDArray[Any]:
        pixels, width, height, _ = importlib.import_module("_wsq").decompress(data)
        return np.frombuffer(pixels, np.uint8).reshape(height, width)

    _extra("wsq", "WSQ")
    picture = _open("WSQ", data)
    stored = Stored(picture.height, picture.width, decode)
    # The plug-in drops the resolution, which NIST's encoder writes as a line of a comment.
    tag = re.search(rb"NIST_COM \d+\n(?:[ -~]+\n){0,20}?PPI (\d{1,5})\b", data)
    return dataclasses.replace(stored, dpi=(int(tag[1]),) * 2) if tag else stored


def _extra(module: str, kind: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UnusableImage("not_an_image", missing_extra(f"A {kind} image", "formats").message) from error


_READERS: dict[bytes, Callable[[bytes], Stored]] = {
    rb"\x89PNG\r\n": _png,
    rb"\xff\xd8\xff": _jpeg,
    rb"II[*+]\0|MM\0[*+]": tiff.read,
    rb"%PDF-": pdf.read,
    rb"BM.{12}.\0\0\0": partial(_by_pillow, "BMP"),
    rb"P[1-6f]\s": _netpbm,
    rb"GIF8[79]a": partial(_by_pillow, "GIF"),
    rb"RIFF....WEBP": partial(_by_pillow, "WEBP"),
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51": partial(_by_pillow, "JPEG2000"),
    rb"....ftyp(....)*?avi[fs]": partial(_by_pillow, "AVIF"),
    rb"....ftyp(....)*?he[iv][cxms]": _heic,
    rb"\xff\xa0\xff": _wsq,
}
