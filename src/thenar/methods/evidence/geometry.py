"""The proportions of a hand or foot as a cue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thenar.anatomy.measures import measurements
from thenar.cues import geometry
from thenar.methods.evidence.protocols import Code, Cue
from thenar.methods.parts import Found, Part


@dataclass(frozen=True)
class Geometry(Cue):
    @property
    def version(self) -> str:
        return "2"

    def encode(self, part: Part, region: str) -> Code:
        assert isinstance(part, Found)
        return measurements(part.body)

    def compare(self, references: Sequence[Code], probes: Sequence[Code]) -> NDArray[np.floating]:
        return -geometry.distance(np.array(references), np.array(probes))
