"""What differs between one finger and the ball of a foot."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    min_minutiae: int = 5
    """With fewer, the patch counts as showing no ridges."""
    max_minutiae: int = 128
    """The surest ones are kept. The matcher can index 1,024."""
    max_area: float = 9000
    """Square periods of clear ridges: 20 square centimetres, more than a finger rolled from nail to nail."""
    shortlist: int = 32
    """Pairs with similar neighbourhoods that vote on the alignment."""
    alignments: int = 4
    """How many of the best-supported alignments may be followed through."""
    spare_unpaired: float = 16.0
    """By how many the clear minutiae without a mate may outnumber the pairs, before a match is doubted."""


FINGER = Settings()
FINGERTIP = Settings(min_minutiae=8, max_minutiae=96)
BALL = Settings(
    min_minutiae=12, max_minutiae=512, shortlist=96, alignments=4, max_area=math.inf, spare_unpaired=math.inf
)
