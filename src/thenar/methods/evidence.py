"""Each cue as the default method uses it: a code from a region of a part, and how alike two codes are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.anatomy.measures import measurements
from thenar.cues import geometry, lines, ridges
from thenar.cues.short import Query, ShortCode
from thenar.errors import UnusableImage
from thenar.images import Floats, Mask
from thenar.methods import checks, drawing
from thenar.methods.drawing import Canvas
from thenar.methods.parts import AS_FOUND, Cropped, Found, Frame, Part

Code: TypeAlias = NDArray[Any]

_AGREEING_BLOCK = 150  # bits; strangers' blocks rarely gain this much
_RIM = 6  # patch pixels along the outline, where skin curves away in the same way for everyone


class Cue(Protocol):
    def encode(self, part: Part, region: str) -> Code:
        """Raises `UnusableImage` if the region holds none of this evidence."""

    def quality(self, part: Part, code: Code) -> int:
        """From 0 to 100, for a template that rests on this cue."""
        return part.quality

    def compare(self, references: Sequence[Code], probes: Sequence[Code]) -> NDArray[np.floating]:
        """Raw similarities of shape (references, probes)."""

    def draw(self, part: Part, region: str, code: Code) -> Canvas | None:
        """The evidence, on its region."""
        return None

    def links(self, reference: Code, probe: Code) -> NDArray[np.float64]:
        """Rows of (x, y, x, y): places in the two drawings that were paired up."""
        return np.empty((0, 4))


class Searchable(Cue, Protocol):
    """A cue that can lead a search among many."""

    def short_code(self, code: Code) -> ShortCode: ...

    def query(self, code: Code) -> Query: ...

    def screen(self, references: Sequence[Code], probe: Code) -> NDArray[np.floating] | None:
        """A ranking that is cheaper than `compare`, if the cue has one."""
        return None


@dataclass(frozen=True)
class Lines(Searchable):
    settings: lines.Settings
    frame: Frame = AS_FOUND
    max_smoothness: float = math.inf
    """Past this blur, little is left but shading that all people share. Veins are soft by nature."""
    doubts: tuple[tuple[float, float], ...] = ((0, 1),)
    """Smoothness, and how many times more than calibrated strangers agree at it. Linear in between."""
    by_pigment: bool = False
    """Whether to read the skin's redness, which no shadow changes, in place of its brightness."""

    def encode(self, part: Part, region: str) -> Code:
        pixels, skin, smoothness = self._patch(part, region)
        doubt = np.interp(smoothness, *np.transpose(self.doubts))
        corners = part.corners(region, self.frame) if isinstance(part, Found) else lines.WHOLE_IMAGE
        code = lines.encode(pixels, skin, self.settings, doubt, corners)
        checks.check_pattern(code)
        return code

    def compare(self, references: Sequence[Code], probes: Sequence[Code]) -> NDArray[np.floating]:
        return lines.compare(references, probes, self.settings)

    def short_code(self, code: Code) -> ShortCode:
        return lines.short_code(code, self.settings)

    def query(self, code: Code) -> Query:
        return lines.query(code, self.settings)

    def screen(self, references: Sequence[Code], probe: Code) -> NDArray[np.floating]:
        return lines.screen(references, probe, self.settings)

    def draw(self, part: Part, region: str, code: Code) -> Canvas:
        pixels, skin, _ = self._patch(part, region)
        return drawing.traced(pixels, skin, lines.enhance(pixels, skin))

    def links(self, reference: Code, probe: Code) -> NDArray[np.float64]:
        blocks = lines.pair_blocks(reference, probe, self.settings)
        return blocks[blocks[:, 4] > _AGREEING_BLOCK, :4] * drawing.ZOOM

    def _patch(self, part: Part, region: str) -> tuple[Floats, Mask, float]:
        """What to encode, where it is skin, and how smooth it is."""
        if not all(part.size(region)):
            raise UnusableImage("cut_off", f"The {region} is not in view. Move it towards the middle.")
        pixels, skin = part.patch(region, self.settings.patch, self.frame)
        seen = lines.clarity(pixels, skin)
        if isinstance(part, Cropped):
            return pixels, skin, seen.smoothness
        checks.check_lines(seen, self.max_smoothness)
        shown = part.pigment(region, self.settings.patch, self.frame) if self.by_pigment else pixels
        if shown is None:
            raise UnusableImage("no_colour", "The image shows no colour.")
        inner = cv2.erode(skin.view(np.uint8), np.ones((2 * _RIM + 1,) * 2, np.uint8)) > 0
        return shown, inner, seen.smoothness


@dataclass(frozen=True)
class Ridges(Searchable):
    settings: ridges.Settings
    widths: tuple[int, int]
    """In pixels: narrower regions cannot resolve ridges, and wider ones are shrunk to this."""

    def encode(self, part: Part, region: str) -> Code:
        resolved = part.size(region)[1] >= self.widths[0]
        code = ridges.encode(*self._patch(part, region), self.settings) if resolved else None
        if code is None:
            raise UnusableImage(
                "no_ridges",
                "The image shows no skin ridges. Press flat on a clean sensor, at 300 dpi or more.",
            )
        return code

    def quality(self, part: Part, code: Code) -> int:
        return min(part.quality, ridges.quality(code))

    def compare(self, references: Sequence[Code], probes: Sequence[Code]) -> NDArray[np.floating]:
        return ridges.compare(references, probes, self.settings)

    def short_code(self, code: Code) -> ShortCode:
        return ridges.short_code(code)

    def query(self, code: Code) -> Query:
        return Query.unordered(ridges.short_variants(code), len(ridges.short_code(code)))

    def draw(self, part: Part, region: str, code: Code) -> Canvas:
        found = ridges.minutiae(code)
        return drawing.dotted(
            self._patch(part, region)[0], found.positions, found.directions, ridges.period(code)
        )

    def links(self, reference: Code, probe: Code) -> NDArray[np.float64]:
        here, there = ridges.pairing(reference, probe, self.settings).T
        return np.hstack(
            [ridges.minutiae(reference).positions[here], ridges.minutiae(probe).positions[there]]
        )

    def _patch(self, part: Part, region: str) -> tuple[Floats, Mask | None]:
        height, width = part.size(region)
        shrink = min(1, self.widths[1] / min(height, width))
        shape = round(height * shrink), round(width * shrink)
        # A print is not lit like skin: its white background and black ridges are no reason to mask.
        return (part.sample.grey(shape), None) if isinstance(part, Cropped) else part.patch(region, shape)


@dataclass(frozen=True)
class Geometry(Cue):
    def encode(self, part: Part, region: str) -> Code:
        assert isinstance(part, Found)
        return measurements(part.body)

    def compare(self, references: Sequence[Code], probes: Sequence[Code]) -> NDArray[np.floating]:
        return -geometry.distance(np.array(references), np.array(probes))
