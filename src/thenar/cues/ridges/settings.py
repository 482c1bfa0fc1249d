"""What differs between one finger and the ball of a foot."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    min_minutiae: int = 5
    """With fewer, the patch counts as showing no ridges."""
    max_minutiae: int = 128
    """The surest ones are kept. The matcher can index 1,024."""
    shortlist: int = 24
    """Pairs with similar neighbourhoods that vote on the alignment."""
    alignments: int = 3
    """How many of the best-supported alignments may be followed through."""
    spare_unpaired: float = 16.0
    """By how many the clear minutiae without a mate may outnumber the pairs, before a match is doubted."""


FINGER = Settings()
FINGERTIP = Settings(min_minutiae=8, max_minutiae=96)
BALL = Settings(min_minutiae=12, max_minutiae=512, shortlist=96, alignments=4, spare_unpaired=math.inf)
