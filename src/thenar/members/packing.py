"""A sample as the bytes that a gallery stores."""

import hashlib
import struct

import cv2
import numpy as np

from thenar.images import Sample

_DPI = struct.Struct("<d")


def digest(sample: Sample, salt: str) -> str:
    """Tells whether an image was seen before."""
    hasher = hashlib.sha256(repr((salt, sample.pixels.shape)).encode())
    hasher.update(np.ascontiguousarray(sample.pixels).data)
    return hasher.hexdigest()


def pack(sample: Sample) -> bytes:
    """The resolution, or 0, and then the pixels as a PNG file."""
    return _DPI.pack(sample.dpi or 0) + png(sample)


def png(sample: Sample) -> bytes:
    pixels = sample.pixels if sample.pixels.ndim == 2 else cv2.cvtColor(sample.pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", pixels)[1].tobytes()


def unpack(packed: bytes) -> Sample:
    keeping_depth = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    pixels = np.asarray(cv2.imdecode(np.frombuffer(packed, np.uint8, offset=_DPI.size), keeping_depth))
    if pixels.ndim == 3:
        cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)
    return Sample(pixels, _DPI.unpack_from(packed)[0] or None)
