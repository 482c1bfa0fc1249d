"""The encrypted store of subjects, and the decisions made against it."""

from typing import TYPE_CHECKING

from thenar.gallery.answers import Candidate, Identification, Verification
from thenar.gallery.api_keys import ROLES, ApiKey
from thenar.gallery.lockout import Limits, Slowed
from thenar.gallery.log import Event, csv_lines
from thenar.gallery.records import Records
from thenar.gallery.subjects import Subject
from thenar.runtime import lazy

if TYPE_CHECKING:
    from thenar.gallery.duplicates import Duplicate
    from thenar.gallery.enrolment import Enrolment, LeftOut
    from thenar.gallery.gallery import Gallery
    from thenar.gallery.selection import MIN_QUALITY

__all__ = [
    "MIN_QUALITY",
    "ROLES",
    "ApiKey",
    "Candidate",
    "Duplicate",
    "Enrolment",
    "Event",
    "Gallery",
    "Identification",
    "LeftOut",
    "Limits",
    "Records",
    "Slowed",
    "Subject",
    "Verification",
    "csv_lines",
]

# These bring NumPy, OpenCV and Numba with them.
_HOMES = {
    **dict.fromkeys(("Enrolment", "LeftOut"), "enrolment"),
    "Duplicate": "duplicates",
    "Gallery": "gallery",
    "MIN_QUALITY": "selection",
}

if not TYPE_CHECKING:
    __getattr__ = lazy.exports(__name__, _HOMES)
