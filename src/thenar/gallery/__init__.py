"""The one face of a gallery, for Python, the command line and the service alike."""

from typing import TYPE_CHECKING

from thenar.access.answers import Candidate, Decision, Refused
from thenar.access.api_keys import ApiKey
from thenar.access.callers import ROLES
from thenar.access.doors import Door
from thenar.access.limits import Limits
from thenar.access.log import Event, csv_lines
from thenar.errors import Slowed
from thenar.gallery.listing import Subject
from thenar.gallery.records import Records
from thenar.runtime import lazy
from thenar.upkeep.importing import Imported

if TYPE_CHECKING:
    from thenar.gallery.gallery import Gallery

__all__ = [
    "ROLES",
    "ApiKey",
    "Candidate",
    "Decision",
    "Door",
    "Event",
    "Gallery",
    "Imported",
    "Limits",
    "Records",
    "Refused",
    "Slowed",
    "Subject",
    "csv_lines",
]

if not TYPE_CHECKING:
    # It brings NumPy, OpenCV and Numba with it.
    __getattr__ = lazy.exports(__name__, {"Gallery": "gallery"})
