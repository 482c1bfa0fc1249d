"""Short codes: a few hundred bytes of a code, for finding candidates among millions.

A cue describes small pieces of skin as vectors. A reference keeps each vector, and a probe keeps only the
signs, but offers variants of each piece for the places it may have moved to. A piece's distance to a variant
is the size of those components whose signs differ. A reference's distance is the sum over its pieces of the
nearest variant, where all pieces take their variants from one group: neighbouring skin moves together.
"""

from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.runtime.jit import kernel

FARTHEST = 255
"""The sizes of a piece's components add up to this, so that any distance fits a byte."""

Vectors: TypeAlias = NDArray[np.int16]
"""Shape (..., components). The components are a multiple of 16."""
ShortCodes: TypeAlias = NDArray[np.int8]
"""Shape (references, pieces, components)."""


class Query(NamedTuple):
    signs: NDArray[np.bool_]
    """Shape (pieces, variants, components): which are positive."""
    groups: NDArray[np.int64]
    """Shape (groups, members): indices of variants."""
    depth: float
    """The share of all strangers that may lie nearer than a mate. A search looks that far down."""
    unrelated: int = FARTHEST
    """A piece counts as no farther than this, so that one which is hidden or torn cannot outweigh the rest."""

    def or_else(self, other: Self) -> Self:
        """A reference is as near as it is to the nearer of the two."""
        groups = np.vstack([self.groups, other.groups + self.signs.shape[1]])
        return self._replace(signs=np.concatenate([self.signs, other.signs], axis=1), groups=groups)


def shortened(vectors: Vectors) -> ShortCodes:
    codes = np.empty(vectors.shape, np.int8)
    _scale(np.ascontiguousarray(vectors).reshape(-1, vectors.shape[-1]), codes.reshape(-1, vectors.shape[-1]))
    return codes


@kernel
def _scale(vectors: Vectors, scaled: NDArray[np.int8]) -> None:
    for row in range(len(vectors)):
        # One is added to each size, so that a blank piece becomes an even one, as far from all as chance.
        whole = vectors.shape[1]
        for value in vectors[row]:
            whole += abs(int(np.int64(value)))  # In Numba, `int` alone would keep 16 bits.
        # Rounding the running sum, and not each size, keeps the total exact.
        running, given, step = 0, 0, FARTHEST / whole
        for column in range(vectors.shape[1]):
            value = int(np.int64(vectors[row, column]))
            running += abs(value) + 1
            size = min(int(running * step + 0.5) - given, 127)
            given += size
            scaled[row, column] = size if value > 0 or (value == 0 and column % 2) else -size
