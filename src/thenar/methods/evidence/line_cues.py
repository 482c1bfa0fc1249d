"""The line cue as it is set for each part."""

import functools
from dataclasses import replace

from thenar.cues import lines
from thenar.methods.evidence.lines import Lines
from thenar.methods.parts import Frame


def _poses(turns: tuple[float, ...], scales: tuple[float, ...]) -> tuple[tuple[float, float], ...]:
    return tuple((turn, scale) for scale in scales for turn in turns)


# Nothing on the back of a hand marks where to crop, so crops differ by up to half their width.
_VEINS = lines.Settings(
    reach=10,
    poses=_poses((0, -7, 7, -14, 14), (1, 0.9, 1.11)) + _poses((0, -8, 8), (0.81, 1.23, 0.73, 1.37)),
    short_reach=6,
    dirt=lines.Dirt(0.5, 0.15),
)
_WHOLE_HAND_VEINS = replace(_VEINS, guesses=2, dirt=lines.Dirt(coarse_agreement=0.1, trust=1.3))
_PALM_CROP = lines.Settings(short_reach=2, dirt=lines.Dirt(0.5, 0.03))
# The main creases survive blur. The fine wrinkles survive a cupped palm, and differ more between people.
_PALM = lines.Settings(guesses=3, reach=6, short_reach=4, poses=_poses((0, -7, 7), (1, 0.9, 1.11)))
_WRINKLES = lines.Settings(
    guesses=3,
    blocks=(7, 7),
    wavelengths=(8, 14, 26),
    reach=7,
    short_reach=4,
    poses=_poses((0, -5, 5, -10, 10), (1, 0.92, 1.09, 0.85, 1.18)),
)
# Fingers are enlarged so much that specks of dirt reach the coarse grid.
_FINGER_CREASES = lines.Settings(
    blocks=(15, 5),
    guesses=2,
    reach=6,
    poses=_poses((0, -3, 3), (1, 0.95, 1.05)),
    dirt=lines.Dirt(coarse_agreement=0.35),
)
_SOLE = lines.Settings(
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

VEIN_CROP = Lines(_VEINS, doubts=_CREASED)
PALM_CROP = Lines(_PALM_CROP)
VEINS = Lines(_WHOLE_HAND_VEINS, Frame(1.25, 1.25))
PALM = _hand_lines(_PALM, Frame(1.25, 1.15, 0.1))
WRINKLES = _hand_lines(_WRINKLES)
PIGMENT = _hand_lines(_WRINKLES, by_pigment=True)
FOLDS = _hand_lines(_FINGER_CREASES, Frame(1.05, 1, -0.02))
SOLE = _sole_lines(_SOLE)
