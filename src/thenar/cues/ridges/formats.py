"""Minutiae files: NBIS's .xyt, and the record format of ISO/IEC 19794-2:2005."""

import re
import struct
from dataclasses import dataclass

import numpy as np

from thenar.cues.ridges.points import BIFURCATION, UNKNOWN, Minutiae
from thenar.errors import UsageError

ISO_MAGIC = b"FMR\0"
MAX_COORDINATE = 2**14 - 1
USUAL_DPI = 500
"""What a file that states no resolution is taken to have."""

_VERSION = b" 20\0"
_HEADER = struct.Struct(">8sIHHHHH")
"""Magic and version, length, equipment, width, height, and pixels per centimetre across and down."""
_MINUTIA = np.dtype([("x", ">u2"), ("y", ">u2"), ("angle", "u1"), ("quality", "u1")])
_ISO_MINUTIAE = 255
_ISO_START = _HEADER.size + 6
"""After the header: the number of views, a reserved byte, then finger, view, quality and count."""
_NBIS_PY_START = _HEADER.size + 4
"""nbis-py 0.1.3 leaves out the first two of those bytes, and the length of the extended data at the end."""
_NBIS_PY_BEST = 63
_CM_PER_INCH = 2.54
_RESOLUTIONS = (40, 2000)
"""Pixels per centimetre: about 100 to 5,000 dpi."""
_XYT_MINUTIAE = 10_000
_NUMBER = r"[+-]?\d{1,9}(?:\.\d*)?"
_XYT_LINE = re.compile(rf"{_NUMBER}(?:(?:\s+{_NUMBER}){{2,3}}|(?:\s*,\s*{_NUMBER}){{2,3}})", re.ASCII)
"""Spaces or commas, but not both: that comma would be a decimal one."""
_UNRATED = 0.7
"""The quality of minutiae in a file that gives none."""


@dataclass(frozen=True, eq=False)
class Record:
    """The minutiae of one finger, and what their file says of the image."""

    minutiae: Minutiae
    width: int
    height: int
    dpi: float | None = None
    quality: int = 0


def write_xyt(record: Record) -> bytes:
    """As mindtct writes it: y upwards, and degrees anticlockwise, pointing away from the ridge that ends."""
    found = record.minutiae
    x, y = np.rint(found.positions).T
    degrees = np.rint(180 - np.degrees(found.directions)) % 360
    rows = np.column_stack([x, record.height - y, degrees, np.rint(100 * found.qualities)]).astype(int)
    return "".join("{} {} {} {}\n".format(*row) for row in rows).encode()


def read_xyt(data: bytes) -> Record:
    """The file does not give the image's height, so the topmost minutia is put at y = 0."""
    rows = []
    for number, line in enumerate(data.decode("utf-8-sig", "replace").splitlines(), 1):
        if not line.strip():
            continue
        if not _XYT_LINE.fullmatch(line.strip()):
            raise _bad(f"Line {number} is not x, y, angle and perhaps quality, as in: 120 85.5 270 60")
        x, y, degrees, quality = [*map(float, line.replace(",", " ").split()), 0][:4]
        if not (0 <= x <= MAX_COORDINATE and 0 <= y <= MAX_COORDINATE and abs(degrees) <= 360):
            raise _bad(f"Line {number}: x and y run from 0 to {MAX_COORDINATE}, and angles up to 360.")
        if not 0 <= quality <= 100:
            raise _bad(f"Line {number}: the quality runs from 0 to 100.")
        rows.append((x, y, degrees, quality / 100 or _UNRATED))
        if len(rows) > _XYT_MINUTIAE:
            raise _bad(f"There are more than {_XYT_MINUTIAE:,} minutiae.")
    across, up, angles, qualities = np.array(rows, np.float64).reshape(-1, 4).T
    width, height = (int(np.ceil(side.max(initial=0))) for side in (across, up))
    directions = np.radians(180 - angles) % (2 * np.pi)
    found = Minutiae(
        np.column_stack([across, height - up]), directions, np.full(len(rows), UNKNOWN), qualities
    )
    return Record(found, width + 1, height)


def write_iso(record: Record, *, for_nbis_py: bool = False) -> bytes:
    """One view of an unknown finger, with the 255 surest minutiae at most."""
    if max(record.width, record.height) > MAX_COORDINATE:
        raise _bad(f"An ISO record cannot describe an image over {MAX_COORDINATE} pixels on a side.")
    found = record.minutiae.best(_ISO_MINUTIAE)
    x, y = np.rint(found.positions).clip(0, MAX_COORDINATE).astype(int).T
    packed = np.zeros(len(found), _MINUTIA)
    packed["x"], packed["y"] = found.kinds << 14 | x, y
    packed["angle"] = np.rint(found.directions * (-128 / np.pi)) % 256
    # A quality of 0 would mean that none was measured.
    packed["quality"] = np.rint(found.qualities * (_NBIS_PY_BEST if for_nbis_py else 100)).clip(1)
    view = bytes([0, 0, record.quality, len(found)]) + packed.tobytes()
    body = view if for_nbis_py else bytes([1, 0]) + view + bytes(2)
    per_cm = round((record.dpi or USUAL_DPI) / _CM_PER_INCH)
    length = _HEADER.size + len(body)
    return _HEADER.pack(ISO_MAGIC + _VERSION, length, 0, record.width, record.height, per_cm, per_cm) + body


def read_iso(data: bytes) -> Record:
    """A record with one view, in the standard's layout or in nbis-py's."""
    if not data.startswith(ISO_MAGIC + _VERSION):
        raise _bad("This is not an ISO/IEC 19794-2 record of 2005. Later editions are not read.")
    if len(data) < _NBIS_PY_START:
        raise _bad("The record is cut short.")
    _, length, _, width, height, across, down = _HEADER.unpack_from(data)
    if length != len(data):
        if int.from_bytes(data[8:10]) == len(data):
            raise _bad("This is an ANSI INCITS 378 record, not ISO/IEC 19794-2.")
        raise _bad(f"The record should have {length} bytes, but has {len(data)}.")
    views = data[_HEADER.size]
    from_nbis_py = views == 0 and length == _NBIS_PY_START + _MINUTIA.itemsize * data[_NBIS_PY_START - 1]
    start = _NBIS_PY_START if from_nbis_py else _ISO_START
    if not from_nbis_py:
        _check_one_view(data, views)
    if (across or down) and not _RESOLUTIONS[0] <= min(across, down) <= max(across, down) <= _RESOLUTIONS[1]:
        raise _bad(f"The resolution of {across} x {down} pixels per centimetre cannot be right.")
    packed = np.frombuffer(data, _MINUTIA, data[start - 1], start)
    kinds = (packed["x"] >> 14).astype(np.int64)
    qualities = packed["quality"] / (_NBIS_PY_BEST if from_nbis_py else 100)
    if (kinds > BIFURCATION).any() or (qualities > 1).any():
        raise _bad("A minutia has a type or a quality that the standard does not allow.")
    stretch = across / down if down else 1.0
    found = Minutiae(
        np.column_stack([packed["x"] & MAX_COORDINATE, (packed["y"] & MAX_COORDINATE) * stretch]),
        packed["angle"] * (-np.pi / 128) % (2 * np.pi),
        kinds,
        qualities if qualities.any() else qualities + _UNRATED,
    )
    return Record(
        found, width, round(height * stretch), across * _CM_PER_INCH or None, min(data[start - 2], 100)
    )


def _check_one_view(data: bytes, views: int) -> None:
    if views != 1:
        raise _bad(f"The record holds {views} finger views. Give a record with one.")
    end = _ISO_START + _MINUTIA.itemsize * int.from_bytes(data[_ISO_START - 1 : _ISO_START])
    if end + 2 + int.from_bytes(data[end : end + 2]) != len(data):
        raise _bad("The record's length does not fit its minutiae and extended data.")


def _bad(message: str) -> UsageError:
    return UsageError("bad_minutiae", message)
