"""Friction ridges: minutiae and ridge flow from a patch of skin, and how alike two patches are."""

import numpy as np

from thenar.cues.ridges import codes
from thenar.cues.ridges.codes import Code, minutiae, period, quality
from thenar.cues.ridges.extraction import extract
from thenar.cues.ridges.matching import compare, pairing
from thenar.cues.ridges.points import Minutiae
from thenar.cues.ridges.settings import BALL, FINGER, FINGERTIP, Settings
from thenar.cues.ridges.shortening import query, short_codes
from thenar.images import Floats, Mask

__all__ = [
    "BALL",
    "FINGER",
    "FINGERTIP",
    "Code",
    "Minutiae",
    "Settings",
    "compare",
    "encode",
    "minutiae",
    "pairing",
    "period",
    "quality",
    "query",
    "short_codes",
]


def encode(pixels: Floats, mask: Mask | None, settings: Settings) -> Code | None:
    """The code of a patch with brightness from 0 to 1, or None if it resolves no ridges."""
    ridges = extract(np.asarray(pixels, np.float32), mask)
    if (
        ridges is None
        or len(ridges.minutiae) < settings.min_minutiae
        or ridges.trust.sum() > settings.max_area
    ):
        return None
    return codes.from_ridges(ridges, ridges.minutiae.best(settings.max_minutiae))
