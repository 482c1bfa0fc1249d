"""The line cue as it is set for each part. `lines.Settings` gives the units."""

import functools
from dataclasses import replace

from thenar.cues import lines
from thenar.methods.evidence.lines import Doubt, Lines
from thenar.methods.parts import Frame


def _poses(degrees: tuple[float, ...], scales: tuple[float, ...]) -> tuple[tuple[float, float], ...]:
    return tuple((turn, scale) for scale in scales for turn in degrees)


# Nothing on the back of a hand marks where to crop, so crops differ by up to half their width.
_VEINS = lines.Settings(
    reach=10,
    poses=_poses(degrees=(0, -7, 7, -14, 14), scales=(1, 0.9, 1.11))
    + _poses(degrees=(0, -8, 8), scales=(0.81, 1.23, 0.73, 1.37)),
    short_reach=6,
    short_margin=1,
    short_depth=0.01,
)
# Strangers share fewer veins than creases, and a badly placed crop has little else, so most veins count.
# A palm shows its creases in near-infrared too. They are sharper than veins, and lie alike in most people.
VEIN_CROP = Lines(
    replace(_VEINS, plain_share=0.1, dirt=lines.Dirt(discount=0.5, reach=1.15, coarse_agreement=0.15)),
    doubts=(Doubt(smoothness=1.5, times=1.08), Doubt(smoothness=1.75, times=1)),
)
VEINS = Lines(
    replace(
        _VEINS,
        blocks=(6, 6),
        plain_share=0.18,
        guesses=2,
        short_margin=3,
        short_depth=0.004,
        dirt=lines.Dirt(coarse_agreement=0.1, trust=1.3),
    ),
    Frame(height=1.25, width=1.25),
    open_hand_doubt=1.12,
)
PALM_CROP = Lines(
    lines.Settings(
        doubt_of_plainness=0.5,
        short_reach=2,
        short_margin=1,
        short_depth=0.004,
        dirt=lines.Dirt(discount=0.5, reach=1.15, coarse_agreement=0.05),
    )
)

# Blur leaves the shading that all people share. Sharp creases have a smoothness of 1.1 to 2.2.
_BLURRED = 2.8
_hand_lines = functools.partial(
    Lines,
    max_smoothness=_BLURRED,
    doubts=(Doubt(smoothness=2.1, times=1), Doubt(smoothness=_BLURRED, times=1.12)),
)
# The broad view survives blur. The fine wrinkles survive a cupped palm, and differ more between people.
PALM = _hand_lines(
    lines.Settings(
        guesses=3,
        blocks=(6, 6),
        wavelengths=(11, 19, 32),
        plain_share=0.18,
        reach=6,
        short_reach=4,
        poses=_poses(degrees=(0, -7, 7), scales=(1, 0.9, 1.11)),
    ),
    Frame(height=1.4, width=1.3, lift=0.02),
)
WRINKLES = _hand_lines(
    lines.Settings(
        guesses=3,
        blocks=(7, 7),
        wavelengths=(8, 14, 26),
        reach=7,
        short_reach=4,
        poses=_poses(degrees=(0, -5, 5, -10, 10), scales=(1, 0.92, 1.09, 0.85, 1.18)),
        dirt=lines.Dirt(coarse_agreement=0.13),
    )
)
PIGMENT = replace(WRINKLES, by_pigment=True)
FOLDS = _hand_lines(
    lines.Settings(
        blocks=(15, 5),
        halved=True,
        guesses=2,
        reach=6,
        short_reach=3,
        poses=_poses(degrees=(0, -3, 3), scales=(1, 0.95, 1.05)),
        # Fingers are enlarged so much that specks of dirt reach the coarse grid.
        dirt=lines.Dirt(coarse_agreement=0.35),
    ),
    Frame(height=1.05, lift=-0.02),
)
SOLE = Lines(
    lines.Settings(
        blocks=(13, 5),
        wavelengths=(8, 14, 26),
        reach=4,
        short_reach=4,
        poses=_poses(degrees=(0, -3, 3), scales=(1, 0.96, 1.04)),
        dirt=lines.Dirt(coarse_agreement=0.1),
    ),
    max_smoothness=_BLURRED,
    doubts=(
        Doubt(smoothness=1.6, times=1),
        Doubt(smoothness=2.1, times=1.11),
        Doubt(smoothness=_BLURRED, times=1.35),
    ),
)
