"""A sample as the bytes that a gallery stores: its resolution, or 0, and then an image file without metadata.

If that file must be turned or stretched to give the sample, a placement stands between the two.
"""

import hashlib
import io
import struct

import cv2
import numpy as np

from thenar.images import Original, Sample
from thenar.runtime import workers

_DPI = struct.Struct("<d")
_PLACED = b"placed"
_PLACEMENT = struct.Struct(f"<{len(_PLACED)}sBII")
"""That word, the orientation, and the stretched height and width or zeros."""
_LARGE_BYTES = 2**22
"""From here on PNG would keep a person waiting. TIFF with Zstandard is as small, and three times as fast."""
_SUFFIXES = {b"\xff\xd8": "jpg", b"\x89P": "png"}
"""Of the kinds of file that any program opens, by their first bytes."""


def digest(sample: Sample, salt: str) -> str:
    """Tells whether an image was seen before."""
    hasher = hashlib.sha256(repr((salt, sample.pixels.shape)).encode())
    hasher.update(np.ascontiguousarray(sample.pixels).data)
    return hasher.hexdigest()


def pack(sample: Sample, original: Original | None = None) -> bytes:
    """`original` is the one that `images.load_with_original` gave with this sample."""
    if original is None or len(original.file) > sample.pixels.nbytes:
        original = Original(_tiff(sample) if sample.pixels.nbytes >= _LARGE_BYTES else _png(sample))
    placement = _PLACEMENT.pack(_PLACED, original.orientation, *original.stretched or (0, 0))
    return b"".join([_DPI.pack(sample.dpi or 0), b"" if _is_as_shown(original) else placement, original.file])


def unpack(packed: bytes) -> Sample:
    return Sample(np.require(_original(packed).pixels(), requirements="W"), dpi_of(packed))


def dpi_of(packed: bytes) -> float | None:
    return float(_DPI.unpack_from(packed)[0]) or None


def as_file(packed: bytes) -> tuple[str, bytes]:
    """The suffix and content of a file that shows the sample's pixels in any program."""
    original = _original(packed)
    if _is_as_shown(original) and (suffix := _SUFFIXES.get(original.file[:2])):
        return suffix, original.file
    return "png", _png(unpack(packed))


def _original(packed: bytes) -> Original:
    if not packed.startswith(_PLACED, _DPI.size):
        return Original(packed[_DPI.size :])
    _, orientation, height, width = _PLACEMENT.unpack_from(packed, _DPI.size)
    return Original(packed[_DPI.size + _PLACEMENT.size :], orientation, (height, width) if height else None)


def _is_as_shown(original: Original) -> bool:
    return original.orientation == 1 and original.stretched is None


def _png(sample: Sample) -> bytes:
    pixels = sample.pixels if sample.pixels.ndim == 2 else cv2.cvtColor(sample.pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", pixels)[1].tobytes()


def _tiff(sample: Sample) -> bytes:
    import tifffile

    file = io.BytesIO()
    tifffile.imwrite(
        file,
        sample.pixels,
        photometric="minisblack" if sample.pixels.ndim == 2 else "rgb",
        compression="zstd",
        compressionargs={"level": 1},
        predictor=True,
        metadata=None,
        software=False,
        maxworkers=workers.CORES,
    )
    return file.getvalue()
