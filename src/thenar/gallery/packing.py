"""A sample as the bytes that a gallery stores."""

import hashlib
import struct
from collections.abc import Iterator

import cv2
import numpy as np
from isal import isal_zlib

from thenar.images import Pixels, Sample

_DPI = struct.Struct("<d")
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_GREY, _PNG_RGB = 0, 2
_PNG_UP_FILTER = 2
"""Each byte is stored as its difference from the one above."""
_STRIP_BYTES = 2**19
"""Small enough to stay in the cache from one step to the next."""


def digest(sample: Sample, salt: str) -> str:
    """Tells whether an image was seen before."""
    hasher = hashlib.sha256(repr((salt, sample.pixels.shape)).encode())
    hasher.update(np.ascontiguousarray(sample.pixels).data)
    return hasher.hexdigest()


def pack(sample: Sample) -> bytes:
    """The resolution, or 0, and then the pixels as a PNG file."""
    return b"".join([_DPI.pack(sample.dpi or 0), *_png(sample.pixels)])


def unpack(packed: bytes) -> Sample:
    keeping_depth = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    pixels = np.asarray(cv2.imdecode(np.frombuffer(packed, np.uint8, offset=_DPI.size), keeping_depth))
    if pixels.ndim == 3:
        cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)
    return Sample(pixels, _DPI.unpack_from(packed)[0] or None)


def _png(pixels: Pixels) -> Iterator[bytes]:
    """ISA-L deflates a scan four times as fast as the zlib in OpenCV's and Pillow's writers, and smaller."""
    height, width = pixels.shape[:2]
    colour = _PNG_GREY if pixels.ndim == 2 else _PNG_RGB
    yield _PNG_SIGNATURE
    yield from _chunk(b"IHDR", struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, colour))
    rows = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    deflater, above = isal_zlib.compressobj(1), np.zeros_like(rows[0])
    for strip in np.array_split(rows, min(height, 1 + rows.size // _STRIP_BYTES)):
        filtered = np.empty((len(strip), 1 + strip.shape[1]), np.uint8)
        filtered[:, 0] = _PNG_UP_FILTER
        np.subtract(strip[0], above, out=filtered[0, 1:])
        np.subtract(strip[1:], strip[:-1], out=filtered[1:, 1:])
        above = strip[-1]
        if deflated := deflater.compress(filtered.data):
            yield from _chunk(b"IDAT", deflated)
    yield from _chunk(b"IDAT", deflater.flush())
    yield from _chunk(b"IEND", b"")


def _chunk(kind: bytes, content: bytes) -> tuple[bytes, ...]:
    check = isal_zlib.crc32(content, isal_zlib.crc32(kind))
    return len(content).to_bytes(4), kind, content, check.to_bytes(4)
