"""Skin ridges as a cue, and its settings for each part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thenar.cues import ridges
from thenar.cues.short import Query, ShortCodes
from thenar.errors import UnusableImage
from thenar.images import Floats, Mask
from thenar.methods import drawing
from thenar.methods.drawing import Canvas
from thenar.methods.evidence.protocols import Code, Searchable
from thenar.methods.parts import Cropped, Part


@dataclass(frozen=True)
class Ridges(Searchable):
    settings: ridges.Settings
    widths: tuple[int, int]
    """In pixels: narrower regions cannot resolve ridges, and wider ones are shrunk to this."""

    @property
    def version(self) -> str:
        return "2"

    def encode(self, part: Part, region: str) -> Code:
        resolved = part.size(region)[1] >= self.widths[0]
        code = ridges.encode(*self._patch(part, region), self.settings) if resolved else None
        if code is None:
            raise UnusableImage(
                "no_ridges",
                "The image shows no skin ridges. Press flat on a clean sensor, at 300 dpi or more.",
            )
        return code

    def quality(self, part: Part, region: str, code: Code) -> int:
        return min(part.quality, ridges.quality(code))

    def compare(self, references: Sequence[Code], probes: Sequence[Code]) -> NDArray[np.floating]:
        return ridges.compare(references, probes, self.settings)

    def short_codes(self, codes: Sequence[Code]) -> ShortCodes:
        return ridges.short_codes(codes)

    def query(self, code: Code) -> Query:
        return ridges.query(code)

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


PRINT = Ridges(ridges.FINGER, (64, 1000))
FINGERTIP = Ridges(ridges.FINGERTIP, (130, 500))
BALL = Ridges(ridges.BALL, (330, 900))
