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
_VIEW = struct.Struct("4B")
"""Finger, view and impression, quality, and the number of minutiae."""
_PADDING = b"\0\xff"
_NBIS_PY_BEST = 63
"""nbis-py 0.1.3 also writes a bare view after the header: no number of views, and no extended data."""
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
    view = _VIEW.pack(0, 0, record.quality, len(found)) + packed.tobytes()
    body = view if for_nbis_py else bytes([1, 0]) + view + bytes(2)
    per_cm = round((record.dpi or USUAL_DPI) / _CM_PER_INCH)
    length = _HEADER.size + len(body)
    return _HEADER.pack(ISO_MAGIC + _VERSION, length, 0, record.width, record.height, per_cm, per_cm) + body


def read_iso(data: bytes) -> list[Record]:
    """Each finger view of a record, in the standard's layout or in nbis-py's."""
    if not data.startswith(ISO_MAGIC + _VERSION):
        raise _bad("This is not an ISO/IEC 19794-2 record of 2005. Later editions are not read.")
    if len(data) < _HEADER.size + _VIEW.size:
        raise _bad("The record is cut short.")
    _, length, _, width, height, across, down = _HEADER.unpack_from(data)
    if not _ends_at(data, length):
        # That standard has the same magic, but gives the length in two bytes.
        if _ends_at(data, int.from_bytes(data[8:10])):
            raise _bad("This is an ANSI INCITS 378 record, not ISO/IEC 19794-2.")
        raise _bad(f"The record should have {length} bytes, but has {len(data)}.")
    if (across or down) and not _RESOLUTIONS[0] <= min(across, down) <= max(across, down) <= _RESOLUTIONS[1]:
        raise _bad(f"The resolution of {across} x {down} pixels per centimetre cannot be right.")
    body = data[_HEADER.size : length]
    from_nbis_py = body[0] == 0 and _view_size(body) == len(body)
    stretch, records = across / down if down else 1.0, []
    for view in [body] if from_nbis_py else _views(body):
        found = _minutiae(view, stretch, _NBIS_PY_BEST if from_nbis_py else 100)
        quality = min(_VIEW.unpack_from(view)[2], 100)
        records.append(Record(found, width, round(height * stretch), across * _CM_PER_INCH or None, quality))
    return records


def _ends_at(data: bytes, length: int) -> bool:
    """Whether only padding follows. Readers hand over a buffer of fixed size, filled with 0 or as blank flash."""
    return _HEADER.size + _VIEW.size <= length <= len(data) and not data[length:].strip(_PADDING)


def _view_size(view: bytes) -> int:
    return _VIEW.size + _MINUTIA.itemsize * int.from_bytes(view[_VIEW.size - 1 : _VIEW.size])


def _views(body: bytes) -> list[bytes]:
    """After their number and a reserved byte come the views, each followed by its extended data."""
    if not body[0]:
        raise _bad("The record holds no finger view.")
    views, start = [], 2
    for _ in range(body[0]):
        end = start + _view_size(body[start:])
        views.append(body[start:end])
        start = end + 2 + int.from_bytes(body[end : end + 2])
    # Some writers count the padding in the record's length.
    if start > len(body) or body[start:].strip(_PADDING):
        raise _bad("The record's length does not fit its minutiae and extended data.")
    return views


def _minutiae(view: bytes, stretch: float, best_quality: int) -> Minutiae:
    packed = np.frombuffer(view, _MINUTIA, offset=_VIEW.size)
    kinds, qualities = (packed["x"] >> 14).astype(np.int64), packed["quality"] / best_quality
    if (kinds > BIFURCATION).any() or (qualities > 1).any():
        raise _bad("A minutia has a type or a quality that the standard does not allow.")
    return Minutiae(
        np.column_stack([packed["x"] & MAX_COORDINATE, (packed["y"] & MAX_COORDINATE) * stretch]),
        packed["angle"] * (-np.pi / 128) % (2 * np.pi),
        kinds,
        qualities if qualities.any() else qualities + _UNRATED,
    )


def _bad(message: str) -> UsageError:
    return UsageError("bad_minutiae", message)
