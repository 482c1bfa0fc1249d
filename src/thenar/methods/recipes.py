"""Which cues serve which trait, and with what settings."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

from thenar.anatomy.body import FINGERS
from thenar.anatomy.crops import without_hair
from thenar.anatomy.feet import find_feet
from thenar.anatomy.hands import find_hand
from thenar.anatomy.veins import find_vein_hand
from thenar.cues import lines, ridges
from thenar.images import Sample
from thenar.methods.checks import check_crop
from thenar.methods.evidence import Cue, Geometry, Lines, Ridges
from thenar.methods.parts import Cropped, Found, Frame, Part

ANY_SIDE = "any"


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


@dataclass(frozen=True)
class Recipe:
    find: Callable[[Sample], dict[str, Part]]
    """The parts in an image, by side. Only parts of the same side are ever compared."""
    sources: tuple[Source, ...]
    """An image without the first is refused. The others may be missing."""


def _crop(sample: Sample) -> dict[str, Part]:
    return {ANY_SIDE: Cropped(sample, check_crop(sample))}


def _vein_crop(sample: Sample) -> dict[str, Part]:
    return _crop(without_hair(sample))


def _print(sample: Sample) -> dict[str, Part]:
    return {ANY_SIDE: Cropped(sample)}


def _vein_hand(sample: Sample) -> dict[str, Part]:
    # Back and palm look alike in outline, so the side is unknown. Two hands' veins differ anyway.
    return {ANY_SIDE: Found(sample, find_vein_hand(sample))}


def _hand(sample: Sample) -> dict[str, Part]:
    body = find_hand(sample)
    return {body.side or ANY_SIDE: Found(sample, body)}


def _feet(sample: Sample) -> dict[str, Part]:
    return {body.side or ANY_SIDE: Found(sample, body) for body in find_feet(sample)}


def _poses(turns: tuple[float, ...], scales: tuple[float, ...]) -> tuple[tuple[float, float], ...]:
    return tuple((turn, scale) for scale in scales for turn in turns)


# Nothing on the back of a hand marks where to crop, so crops differ by up to half their width.
VEINS = lines.Settings(
    reach=10,
    poses=_poses((0, -7, 7, -14, 14), (1, 0.9, 1.11)) + _poses((0, -8, 8), (0.81, 1.23, 0.73, 1.37)),
    short_reach=6,
    dirt=lines.Dirt(0.5, 0.15),
)
WHOLE_HAND_VEINS = replace(VEINS, guesses=2, dirt=lines.Dirt(coarse_agreement=0.1, trust=1.3))
PALM_CROP = lines.Settings(short_reach=2, dirt=lines.Dirt(0.5, 0.03))
# The main creases survive blur. The fine wrinkles survive a cupped palm, and differ more between people.
PALM = lines.Settings(guesses=3, reach=6, short_reach=4, poses=_poses((0, -7, 7), (1, 0.9, 1.11)))
WRINKLES = lines.Settings(
    guesses=3,
    blocks=(7, 7),
    wavelengths=(8, 14, 26),
    reach=7,
    short_reach=4,
    poses=_poses((0, -5, 5, -10, 10), (1, 0.92, 1.09, 0.85, 1.18)),
)
# Fingers are enlarged so much that specks of dirt reach the coarse grid.
FINGER_CREASES = lines.Settings(
    blocks=(15, 5),
    guesses=2,
    reach=6,
    poses=_poses((0, -3, 3), (1, 0.95, 1.05)),
    dirt=lines.Dirt(coarse_agreement=0.35),
)
SOLE = lines.Settings(
    blocks=(13, 5), wavelengths=(8, 14, 26), reach=4, short_reach=4, poses=_poses((0, -3, 3), (1, 0.96, 1.04))
)

# A palm shows its creases in near-infrared too. They are sharper than veins, and lie alike in most people.
_CREASED = ((1.5, 1.1), (1.75, 1))
# Blur leaves the shading that all people share. Sharp creases have a smoothness of 1.1 to 2.2.
_BLURRED = 2.8
_hand_lines = functools.partial(Lines, max_smoothness=_BLURRED, doubts=((2.1, 1), (_BLURRED, 1.12)))
_sole_lines = functools.partial(
    Lines, max_smoothness=_BLURRED, doubts=((1.6, 1), (2.1, 1.11), (_BLURRED, 1.35))
)
_FINGERTIPS = tuple(f"{finger}-tip" for finger in FINGERS)

RECIPES = {
    "vein-crop": Recipe(
        _vein_crop, (Source("lines", Lines(VEINS, doubts=_CREASED), ("veins",), leads_search=True),)
    ),
    "palm-crop": Recipe(_crop, (Source("lines", Lines(PALM_CROP), ("palm",), leads_search=True),)),
    "vein": Recipe(
        _vein_hand,
        (Source("lines", Lines(WHOLE_HAND_VEINS, Frame(1.25, 1.25)), ("veins",), leads_search=True),),
    ),
    "finger": Recipe(
        _print, (Source("ridges", Ridges(ridges.FINGER, (64, 1000)), ("finger",), leads_search=True),)
    ),
    "hand": Recipe(
        _hand,
        (
            Source("lines", _hand_lines(PALM, Frame(1.25, 1.15, 0.1)), ("palm",), 0.7, leads_search=True),
            Source("wrinkles", _hand_lines(WRINKLES), ("palm",), leads_search=True),
            Source("pigment", _hand_lines(WRINKLES, by_pigment=True), ("palm",), 0.7),
            Source("folds", _hand_lines(FINGER_CREASES, Frame(1.05, 1, -0.02)), FINGERS, 0.5),
            Source("geometry", Geometry(), ("hand",), 0.3),
            Source("ridges", Ridges(ridges.FINGERTIP, (130, 500)), _FINGERTIPS, 0.7),
        ),
    ),
    "foot": Recipe(
        _feet,
        (
            Source("lines", _sole_lines(SOLE), ("sole",), leads_search=True),
            Source("geometry", Geometry(), ("foot",), 0.3),
            Source("ridges", Ridges(ridges.BALL, (330, 900)), ("ball",)),
        ),
    ),
}
