"""Which cues serve which trait."""

import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TypeAlias

from thenar.anatomy.body import FINGERS, Body
from thenar.anatomy.crops import without_hair
from thenar.anatomy.feet import find_feet
from thenar.anatomy.finder import network
from thenar.anatomy.hands import read_hand
from thenar.anatomy.veins import read_vein_hand
from thenar.images import Sample
from thenar.methods.checks import check_crop
from thenar.methods.evidence import Cue, line_cues, ridges
from thenar.methods.evidence.geometry import Geometry
from thenar.methods.parts import Cropped, Found, Part

ANY_SIDE = "any"

Reading: TypeAlias = dict[str, Part]
"""The parts in an image, by side. Only parts of the same side are ever compared."""


@dataclass(frozen=True)
class Source:
    """One cue on one or more regions, which share a calibration."""

    name: str
    """Also names its calibration, so a change that raises strangers' similarities needs a new name."""
    cue: Cue
    regions: tuple[str, ...]
    weight: float = 1
    """Of each region in the fusion."""
    leads_search: bool = False
    """Whether a large search shortlists by it. The cue must be `Searchable`."""
    alone: float = 0
    """For the first source: the share of the false accept rate with which it also counts on its own."""


@dataclass(frozen=True)
class Recipe:
    """How the default method makes a template for one trait."""

    find: Callable[[Sample], list[Reading]]
    """The ways to read an image, the likeliest first."""
    sources: tuple[Source, ...]
    """An image without the first is refused. The others may be missing."""
    finder_version: str = "1"
    """Changes whenever `find` would cut other regions from the same image, as it does with new weights."""
    find_stored: Callable[[Sample], list[Reading]] | None = None
    """In place of `find`, for a sample that is known to show a subject."""

    @property
    def version(self) -> str:
        """That of the templates. A change to one trait's finder or cues leaves the other traits' alone."""
        cues = (f"{source.name}={source.cue.version}" for source in self.sources)
        return " ".join([f"finder={self.finder_version}", *cues])


def _crop(sample: Sample) -> list[Reading]:
    return [{ANY_SIDE: Cropped(sample, check_crop(sample))}]


def _vein_crop(sample: Sample) -> list[Reading]:
    return _crop(without_hair(sample))


def _print(sample: Sample) -> list[Reading]:
    return [{ANY_SIDE: Cropped(sample)}]


def _feet(sample: Sample) -> list[Reading]:
    return [{body.side or ANY_SIDE: Found(sample, body) for body in find_feet(sample)}]


def _hands(read: Callable[[Sample, bool], list[Body]], stored: bool, sample: Sample) -> list[Reading]:
    done: dict[Hashable, object] = {}
    return [{body.side or ANY_SIDE: Found(sample, body, done)} for body in read(sample, stored)]


def _sighted(read: Callable[[Sample, bool], list[Body]], *sources: Source) -> Recipe:
    """For a trait that the hand finder serves."""
    find, find_stored = (functools.partial(_hands, read, stored) for stored in (False, True))
    return Recipe(find, sources, f"2-{network.VERSION}", find_stored)


_FINGERTIPS = tuple(f"{finger}-tip" for finger in FINGERS)

RECIPES = {
    "vein-crop": Recipe(_vein_crop, (Source("lines", line_cues.VEIN_CROP, ("veins",), leads_search=True),)),
    "palm-crop": Recipe(_crop, (Source("lines", line_cues.PALM_CROP, ("palm",), leads_search=True),)),
    "vein": _sighted(read_vein_hand, Source("lines", line_cues.VEINS, ("veins",), leads_search=True)),
    "finger": Recipe(_print, (Source("skin-ridges", ridges.PRINT, ("finger",), leads_search=True),)),
    "hand": _sighted(
        read_hand,
        # A poor camera shows nothing else, and the other cues would only water it down.
        Source("lines", line_cues.PALM, ("palm",), 0.7, leads_search=True, alone=0.6),
        Source("wrinkles", line_cues.WRINKLES, ("palm",), leads_search=True),
        Source("pigment", line_cues.PIGMENT, ("palm",), 0.7, leads_search=True),
        Source("folds", line_cues.FOLDS, FINGERS, 0.5, leads_search=True),
        Source("geometry", Geometry(), ("hand",), 0.3),
        Source("skin-ridges", ridges.FINGERTIP, _FINGERTIPS, 0.7),
    ),
    "foot": Recipe(
        _feet,
        (
            Source("lines", line_cues.SOLE, ("sole",), leads_search=True),
            Source("geometry", Geometry(), ("foot",), 0.3),
            Source("skin-ridges", ridges.BALL, ("ball",)),
        ),
    ),
}
