"""Copy a JPEG or PNG file's compressed pixels, and leave behind everything else that it holds.

Only parts that a decoder needs are copied, so metadata of a kind that is invented later stays out too.
Each function gives None for a file that it cannot follow to its end.
"""

import re
import struct

# ITU-T T.81, table B.1. Inside a scan, 0xFF is followed by zero or by the number of a restart.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_END, _SCAN, _COMMENT = 0xD9, 0xDA, 0xFE
_FRAMES_AND_TABLES = (*range(0xC0, 0xC8), *range(0xC9, 0xD0), 0xDB, 0xDC, 0xDD)
_APPLICATIONS = range(0xE0, 0xF0)
_JFIF = b"\xff\xe0\x00\x10JFIF\0\x01\x01\0\0\x01\0\x01\0\0"
"""With no resolution and no thumbnail."""
_ADOBE = b"\xff\xee\x00\x0eAdobe\0\x64\0\0\0\0"
"""Less its last byte, which names the colour space."""

_PNG_SIGNATURE_BYTES = 8
_CHUNK = struct.Struct(">I4s")
_CHECKSUM_BYTES = 4
_DEPTH_AND_COLOUR = slice(24, 26)
_PLAIN = (b"\x08\x00", b"\x10\x00", b"\x08\x02")
"""Grey in 8 or 16 bits, and RGB in 8."""


def jpeg(data: bytes) -> bytes | None:
    whole, kept = memoryview(data), list[bytes | memoryview]([data[:2]])
    found = _MARKER.search(data, 2)
    while found:
        start, marker = found.start(), found[0][1]
        if marker == _END:
            return b"".join([*kept, found[0]])
        end = start + 2 + max(2, int.from_bytes(data[start + 2 : start + 4]))
        found = _MARKER.search(data, end)
        if marker == _SCAN and found:
            kept.append(whole[start : found.start()])
        elif marker in _FRAMES_AND_TABLES:
            kept.append(whole[start:end])
        elif marker in _APPLICATIONS:
            kept.append(_colour_space(data[start:end]))
        elif marker != _COMMENT:
            break
    return None


def _colour_space(segment: bytes) -> bytes:
    """Two kinds of application segment tell a decoder whether the channels are RGB or YCbCr."""
    kind = segment[:2] + segment[4:9]
    if kind == b"\xff\xe0JFIF\0" and len(segment) >= len(_JFIF):
        return _JFIF
    if kind == b"\xff\xeeAdobe" and len(segment) > len(_ADOBE):
        return _ADOBE + segment[len(_ADOBE) : len(_ADOBE) + 1]
    return b""


def png(data: bytes) -> bytes | None:
    """None, too, if the file holds more than a sample does, such as pixels that are transparent."""
    if data[_DEPTH_AND_COLOUR] not in _PLAIN:
        return None
    whole, start = memoryview(data), _PNG_SIGNATURE_BYTES
    kept = [whole[:start]]
    while start + _CHUNK.size + _CHECKSUM_BYTES <= len(data):
        length, kind = _CHUNK.unpack_from(data, start)
        end = start + _CHUNK.size + length + _CHECKSUM_BYTES
        if kind == b"tRNS" or (kind == b"IEND" and length):
            break
        if kind in (b"IHDR", b"IDAT", b"IEND"):
            kept.append(whole[start:end])
        if kind == b"IEND":
            return b"".join(kept)
        start = end
    return None
