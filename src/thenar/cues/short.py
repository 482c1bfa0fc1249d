"""Short codes: a few hundred bytes of a code, for finding candidates among millions.

A short code is a fixed number of 256-bit pieces. A probe offers variants of each piece, for the places it
may have moved to. A reference's distance is the sum, over its pieces, of the least Hamming distance to a
variant, where all pieces must take their variants from the same group: neighbouring skin moves together.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

PIECE_WORDS = 8

ShortCode: TypeAlias = NDArray[np.uint32]
"""Shape (pieces, PIECE_WORDS)."""


class Query(NamedTuple):
    variants: NDArray[np.uint32]
    """Shape (pieces, variants, PIECE_WORDS)."""
    groups: NDArray[np.int64]
    """Shape (groups, members): indices of variants."""

    @classmethod
    def unordered(cls, variants: NDArray[np.uint32], pieces: int) -> "Query":
        """Any piece may match any of these (variants, PIECE_WORDS)."""
        return cls(np.tile(variants, (pieces, 1, 1)), np.arange(len(variants))[None])

    def or_else(self, other: "Query") -> "Query":
        """A reference is as near as it is to the nearer of the two."""
        groups = np.vstack([self.groups, other.groups + self.variants.shape[1]])
        return Query(np.concatenate([self.variants, other.variants], axis=1), groups)
