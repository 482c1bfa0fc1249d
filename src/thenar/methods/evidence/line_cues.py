"""The line cue as it is set for each part. `lines.Settings` gives the units."""

import functools
from dataclasses import replace

from thenar.cues import lines
from thenar.methods.evidence.lines import Doubt, Lines
from thenar.methods.parts import Frame


def _poses(degrees: tuple[float, ...], scales: tuple[float, ...]) -> tuple[tuple[float, float], ...]:
    return tuple((turn, scale) for scale in scales for turn in degrees)


# Nothing on the back of a hand marks where to crop, so crops differ by up to half their width.
# Strangers share fewer veins than creases, and a badly placed crop has little else, so most veins count.
# A palm shows its creases in near-infrared too. They are sharper than veins, and lie alike in most people.
VEIN_CROP = Lines(
    lines.Settings(
        wavelengths=(11, 19, 32),
        plain_share=0.1,
        doubt_of_plainness=0.5,
        usual_plainness=0.74,
        most_redundancy=2.3,
        reach=10,
        poses=_poses(degrees=(0, -7, 7, -14, 14), scales=(1, 0.9, 1.11))
        + _poses(degrees=(0, -8, 8), scales=(0.81, 1.23, 0.73, 1.37)),
        guesses=2,
        short_reach=6,
        short_margin=1,
        short_depth=0.01,
        dirt=lines.Dirt(discount=0.5, reach=1.15, coarse_agreement=0.15),
        stiffness=22,
    ),
    doubts=(Doubt(smoothness=1.5, times=1.17), Doubt(smoothness=1.75, times=1)),
)
# A sharp, evenly lit fist shows long plain veins, which agree by chance more than those of a grainy one.
VEINS = Lines(
    lines.Settings(
        blocks=(7, 7),
        wavelengths=(12, 20, 35),
        plain_share=0.1,
        doubt_of_plainness=0.7,
        usual_plainness=0.7,
        most_redundancy=2.4,
        reach=8,
        poses=_poses(degrees=(0, -7, 7, -14, 14), scales=(1, 0.9, 1.11, 0.81, 1.23)),
        guesses=2,
        short_reach=5,
        short_margin=4,
        short_depth=0.004,
        dirt=lines.Dirt(coarse_agreement=0.15, trust=1.1),
        stiffness=18,
    ),
    Frame(height=1.25, width=1.1, lift=0.06),
    open_hand_doubt=1.35,
    rim=10,
)
PALM_CROP = Lines(
    lines.Settings(
        wavelengths=(9, 15, 27),
        plain_share=0.21,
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
        wavelengths=(10, 17, 29),
        lighting=1.9,
        plain_share=0.12,
        most_redundancy=1.87,
        reach=6,
        short_reach=4,
        poses=_poses(degrees=(0, -7, 7), scales=(1, 0.9, 1.11)),
        stiffness=7,
    ),
    # The pads under the fingers look alike in everyone.
    Frame(height=1.28, width=1.2, lift=-0.06),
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
