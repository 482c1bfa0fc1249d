"""What the default method asks of a cue."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.cues.short import Query, ShortCodes
from thenar.methods.drawing import Canvas
from thenar.methods.parts import Part

Code: TypeAlias = NDArray[Any]


class Cue(Protocol):
    @property
    def version(self) -> str:
        """Changes with anything that changes a code: steps, settings or weights. Galleries then rebuild."""
        return "1"

    def encode(self, part: Part, region: str) -> Code:
        """Raises `UnusableImage` if the region holds none of this evidence."""

    def quality(self, part: Part, region: str, code: Code) -> int:
        """From 0 to 100, for a template that rests on this cue."""
        return part.quality

    def compare(self, references: Sequence[Code], probes: Sequence[Code]) -> NDArray[np.floating]:
        """Raw similarities of shape (references, probes). Swapping two codes must change nothing."""

    def draw(self, part: Part, region: str, code: Code) -> Canvas | None:
        """The evidence, on its region."""
        return None

    def links(self, reference: Code, probe: Code) -> NDArray[np.float64]:
        """Rows of (x, y, x, y): places in the two drawings that were paired up."""
        return np.empty((0, 4))


class Searchable(Cue, Protocol):
    """A cue that can lead a search among many."""

    def short_codes(self, codes: Sequence[Code]) -> ShortCodes: ...

    def query(self, code: Code) -> Query: ...
