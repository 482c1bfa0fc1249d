"""Veins and creases as a cue."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.cues import lines
from thenar.cues.short import Query, ShortCodes
from thenar.errors import UnusableImage
from thenar.images import Floats, Mask
from thenar.methods import checks, drawing
from thenar.methods.drawing import Canvas
from thenar.methods.evidence.protocols import Code, Searchable
from thenar.methods.parts import AS_FOUND, Cropped, Examined, Found, Frame, Part

_AGREEING_BLOCK = 110  # bits; strangers' blocks rarely gain this much
_DETAIL, _MERIT_OF_DETAIL = (0.002, 0.012), (0.5, 1)  # Faint lines match less well, but they do match.
_BARE, _DOUBT_OF_BARE = (0.15, 0.3), (1.25, 1)  # Detail over contrast: low where only the main lines show.
_FLAT = 0.001  # of white; less than one grey level
_DEEP_SHADE = 0.25  # of the brightness of well-lit skin


class Doubt(NamedTuple):
    """How many times more than usual strangers agree in patches of this `Clarity.smoothness`."""

    smoothness: float
    times: float


@dataclass(frozen=True)
class Lines(Searchable):
    settings: lines.Settings
    frame: Frame = AS_FOUND
    max_smoothness: float = math.inf
    """Past this blur, little is left but shading that all people share. Veins are soft by nature."""
    doubts: tuple[Doubt, ...] = (Doubt(smoothness=0, times=1),)
    """By rising smoothness, and linear in between."""
    open_hand_doubt: float = 1
    """The least doubt for a hand that shows its fingers, where the curve is that of fists."""
    by_pigment: bool = False
    """Whether to read the skin's redness, which no shadow changes, in place of its brightness."""
    rim: int = 6
    """Patch pixels left out along the outline, where skin curves away in the same way for everyone."""
    version: str = "4"

    def encode(self, part: Part, region: str) -> Code:
        if isinstance(part, Found):
            return part.once(region, self, lambda: self._encode(part, region))
        return self._encode(part, region)

    def _encode(self, part: Part, region: str) -> Code:
        pixels, skin, seen = self._patch(part, region)
        corners = part.corners(region, self.frame) if isinstance(part, Found) else lines.WHOLE_IMAGE
        code = lines.encode(pixels, skin, self.settings, self._doubt(part, seen), corners)
        checks.check_pattern(code, self.settings)
        return code

    def _doubt(self, part: Part, seen: lines.Clarity) -> float:
        doubt = float(np.interp(seen.smoothness, *np.transpose(self.doubts)))
        if isinstance(part, Cropped):
            return doubt
        if len(part.body.tips):
            doubt = max(doubt, self.open_hand_doubt)
        return doubt * float(np.interp(seen.detail / seen.contrast, _BARE, _DOUBT_OF_BARE))

    def quality(self, part: Part, region: str, code: Code) -> int:
        if isinstance(part, Cropped):  # Its check has weighed the lines already.
            return part.quality
        detail = part.examined(region, self.settings, self.frame).clarity.detail
        return round(part.quality * float(np.interp(detail, _DETAIL, _MERIT_OF_DETAIL)))

    def compare(self, references: Sequence[Code], probes: Sequence[Code]) -> NDArray[np.floating]:
        return lines.compare(references, probes, self.settings)

    def short_codes(self, codes: Sequence[Code]) -> ShortCodes:
        return lines.short_codes(codes, self.settings)

    def query(self, code: Code) -> Query:
        return lines.query(code, self.settings)

    def draw(self, part: Part, region: str, code: Code) -> Canvas:
        pixels, skin, _ = self._patch(part, region)
        return drawing.traced(pixels, skin, lines.enhance(pixels, skin, self.settings))

    def links(self, reference: Code, probe: Code) -> NDArray[np.float64]:
        blocks = lines.pair_blocks(reference, probe, self.settings)
        return blocks[blocks[:, 4] > _AGREEING_BLOCK, :4] * drawing.ZOOM

    def _patch(self, part: Part, region: str) -> Examined:
        """What to encode, and where it is skin."""
        if not all(part.size(region)):
            raise UnusableImage("cut_off", f"The {region} is not in view. Move it towards the middle.")
        pixels, skin, seen = part.examined(region, self.settings, self.frame)
        if isinstance(part, Cropped):
            return Examined(pixels, skin, seen)
        checks.check_lines(seen, self.max_smoothness)
        shown = part.pigment(region, self.settings.patch, self.frame) if self.by_pigment else pixels
        if shown is None:
            raise UnusableImage("no_colour", "The image shows no colour.")
        rim = self.rim // 2 if self.settings.halved else self.rim
        inner = cv2.erode(_lit(pixels, skin).view(np.uint8), np.ones((2 * rim + 1,) * 2, np.uint8)) > 0
        return Examined(shown, inner, seen)


def _lit(pixels: Floats, skin: Mask) -> Mask:
    """The skin that is neither in deep shade nor burnt out.

    The edge of a shadow or a cover is a line that any two strangers share. Burnt-out skin shows only the
    main creases, which they share too.
    """
    broad = cv2.blur(pixels, (7, 7))  # A crease or a mole is no shade.
    levels = np.sort(broad[::4, ::4][skin[::4, ::4]])
    if not len(levels):
        return skin
    clipped = cv2.erode(pixels, np.ones((3, 3), np.uint8)) >= pixels.max(where=skin, initial=0) - _FLAT
    return np.asarray(skin & (broad > _DEEP_SHADE * levels[len(levels) * 4 // 5]) & ~clipped)
