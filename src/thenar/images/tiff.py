"""TIFF, by tifffile and imagecodecs. They give the stored numbers; the tags say what colours those are."""

import io
import itertools
import logging
import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from thenar.errors import UnusableImage
from thenar.images import stripping
from thenar.images.stored import Stored, visible_grey

if TYPE_CHECKING:
    from tifffile import TiffPage

_PAGES_SEARCHED = 16
_MOST_CHANNELS = 5  # CMYK and alpha
_UNITS_PER_INCH = {2: 1.0, 3: 2.54}  # by ResolutionUnit: inches, centimetres
_CHANNELS = {
    "MINISWHITE": 1,
    "MINISBLACK": 1,
    "PALETTE": 1,
    "RGB": 3,
    "YCBCR": 3,
    "CIELAB": 3,
    "SEPARATED": 4,
}
_PILLOW_MODES = {"YCBCR": "YCbCr", "CIELAB": "LAB", "SEPARATED": "CMYK"}
_PACKED_IMAGES = ["JPEG", "PNG", "WEBP", "JPEG2000"]

# It logs each odd tag, which Python would print. What matters, it raises.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read(data: bytes) -> Stored:
    """The first of the largest pages, since a thumbnail may come before it."""
    import tifffile

    file = tifffile.TiffFile(io.BytesIO(data))
    pages = [page.aspage() for page in itertools.islice(file.pages, _PAGES_SEARCHED)]
    pages += [below.aspage() for below in itertools.islice(pages[0].pages or (), _PAGES_SEARCHED)]
    page = max(pages, key=lambda page: page.imagelength * page.imagewidth)
    if _colours(page) not in _CHANNELS or page.samplesperpixel > _MOST_CHANNELS or page.imagedepth > 1:
        raise UnusableImage("not_an_image", "The TIFF holds no grey or colour picture. Export it as one.")
    height, width = int(page.imagelength), int(page.imagewidth)
    tiled = math.prod(page.chunks) * math.prod(page.chunked) // page.samplesperpixel if page.is_tiled else 0
    unit = _UNITS_PER_INCH.get(page.resolutionunit, 0) if "XResolution" in page.tags else 0
    across, down = page.resolution
    dpi = (across * unit, (down if "YResolution" in page.tags else across) * unit)
    orientation = page.tags.valueof("Orientation")
    padding = max(0, tiled - height * width)
    embedded = partial(_stripped, page, data) if page.compression == tifffile.COMPRESSION.JPEG else None
    return Stored(height, width, partial(_decode, page, data), dpi, orientation, padding, embedded=embedded)


def _stripped(page: "TiffPage", data: bytes) -> bytes | None:
    """A new TIFF of this page's JPEG strips or tiles, with only the tags that it takes to decode them."""
    import tifffile

    places = zip(page.dataoffsets, page.databytecounts, strict=True)
    pieces = [stripping.jpeg(data[start : start + length]) for start, length in places]
    if None in pieces or page.shape[2:] not in ((), (3,)) or page.bitspersample != 8:
        return None
    file = io.BytesIO()
    try:
        tifffile.imwrite(
            file,
            filter(None, pieces),
            shape=page.shape,
            dtype=np.uint8,
            photometric=page.photometric,
            compression="jpeg",
            compressionargs={"outcolorspace": page.photometric},
            subsampling=page.subsampling or (1, 1) if page.shape[2:] else None,
            jpegtables=page.jpegtables and stripping.jpeg(page.jpegtables),
            tile=(page.tilelength, page.tilewidth) if page.is_tiled else None,
            rowsperstrip=page.rowsperstrip,
            metadata=None,
            software=False,
        )
    except (ValueError, StopIteration):  # A layout that tifffile reads, but does not write.
        return None
    return file.getvalue()


def _colours(page: "TiffPage") -> str:
    if "PhotometricInterpretation" not in page.tags:
        return "RGB" if page.samplesperpixel >= 3 else "MINISBLACK"
    return str(getattr(page.photometric, "name", ""))


def _decode(page: "TiffPage", data: bytes) -> NDArray[Any]:
    import tifffile

    _check_segments(page, data)
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)
    colours = _colours(page)
    if colours == "YCBCR" and page.compression in tifffile.TIFF.IMAGE_COMPRESSIONS:
        colours = "RGB"  # The decoder has converted it.
    count = _CHANNELS[colours]
    if samples.shape[2] < count:
        raise ValueError("it lacks a colour channel")
    pixels = _shown(samples[..., :count], colours, page)
    if samples.shape[2] == count or not any(page.extrasamples[:1]):
        return pixels
    pixels = np.dstack([pixels, samples[..., count] > 0])
    return visible_grey(pixels) if pixels.shape[2] == 2 else pixels


def _check_segments(page: "TiffPage", data: bytes) -> None:
    """tifffile would fill a missing strip with black, and unpack a JPEG strip of whatever size it claims."""
    import tifffile

    if len(page.dataoffsets) < math.prod(page.chunked):
        raise ValueError("some of its strips are missing")
    for start, length in zip(page.dataoffsets, page.databytecounts, strict=True):
        if not 0 < start < start + length <= len(data):
            raise ValueError("some of its strips are missing")
        if page.compression in tifffile.TIFF.IMAGE_COMPRESSIONS:
            strip = (page.jpegheader or b"") + data[start : start + length]
            if math.prod(Image.open(io.BytesIO(strip), formats=_PACKED_IMAGES).size) > math.prod(page.chunks):
                raise ValueError("a strip is larger than its header says")


def _shown(samples: NDArray[Any], colours: str, page: "TiffPage") -> NDArray[Any]:
    """Grey or RGB, with zero for black."""
    if colours == "PALETTE":
        return np.asarray(page.colormap).T[samples[..., 0].astype(np.uint16)]
    # Packed colour, such as 5-6-5, has a number of bits for each channel, and comes scaled to 8.
    bits = page.bitspersample if isinstance(page.bitspersample, int) else 8
    white = 1 if samples.dtype.kind == "f" else 2**bits - 1
    if bits < 8 or (bits > 8 and colours in _PILLOW_MODES):
        samples, white = np.rint(samples * np.float32(255 / white)).astype(np.uint8), 255
    if colours in _PILLOW_MODES:
        picture = Image.frombytes(_PILLOW_MODES[colours], samples.shape[1::-1], samples.tobytes())
        return np.asarray(picture.convert("RGB"))
    return white - samples if colours == "MINISWHITE" else samples
