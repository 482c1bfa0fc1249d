"""The first stage of a search: every short code against one query."""

import numpy as np
from numpy.typing import NDArray

from thenar.cues.short import PIECE_WORDS, Query, ShortCode
from thenar.runtime.jit import kernel
from thenar.runtime.lanes import cast, full, load, minimum, popcount, store

_LANES = 32


class ShortCodes:
    """Short codes in numbered slots, interleaved so that one vector holds the same word of 32 codes."""

    def __init__(self, pieces: int) -> None:
        self._words = np.zeros((0, pieces, PIECE_WORDS, _LANES), np.uint32)
        self._filled = np.zeros(0, np.bool_)

    def put(self, slot: int, code: ShortCode | None) -> None:
        """Fill a slot, or wipe it."""
        if slot >= len(self._filled):
            extra = max(len(self._words), slot // _LANES + 1 - len(self._words))
            self._words = np.concatenate([self._words, np.zeros((extra, *self._words.shape[1:]), np.uint32)])
            self._filled = np.concatenate([self._filled, np.zeros(extra * _LANES, np.bool_)])
        self._words[slot // _LANES, ..., slot % _LANES] = 0 if code is None else code
        self._filled[slot] = code is not None

    def add_closeness(self, query: Query, totals: NDArray[np.float32]) -> None:
        """For each filled slot, add how many bits nearer it is than the average. NaN counts as nothing yet."""
        if query.variants.shape[0] != self._words.shape[1]:
            raise ValueError("The query is for other short codes.")
        filled = self._filled[: len(totals)]
        if filled.any():
            _add_nearness(scan(self._words[: -(-len(filled) // _LANES)], query), filled, totals)


@kernel
def _add_nearness(
    distances: NDArray[np.uint16], filled: NDArray[np.bool_], totals: NDArray[np.float32]
) -> None:
    """A kernel, so that the shards of one search do not queue for the interpreter lock."""
    total = count = 0
    for slot in range(len(filled)):
        total, count = total + distances[slot] * filled[slot], count + filled[slot]
    for slot in range(len(filled)):
        if filled[slot]:
            totals[slot] = (0 if np.isnan(totals[slot]) else totals[slot]) + total / count - distances[slot]


@kernel
def scan(words: NDArray[np.uint32], query: Query) -> NDArray[np.uint16]:
    """The distance of each code, as `cues.short` defines it."""
    variants, groups = query
    pieces, count = variants.shape[:2]
    distances = np.empty(len(words) * _LANES, np.uint16)
    to_variant, to_group = np.empty(count * _LANES, np.uint8), np.empty(len(groups) * _LANES, np.uint16)
    for batch in range(len(words)):
        to_group.fill(0)
        for piece in range(pieces):
            start = (batch * pieces + piece) * PIECE_WORDS * _LANES
            # Held in registers while all the variants pass by.
            a, b = load(words, start, _LANES), load(words, start + _LANES, _LANES)
            c, d = load(words, start + 2 * _LANES, _LANES), load(words, start + 3 * _LANES, _LANES)
            e, f = load(words, start + 4 * _LANES, _LANES), load(words, start + 5 * _LANES, _LANES)
            g, h = load(words, start + 6 * _LANES, _LANES), load(words, start + 7 * _LANES, _LANES)
            for variant in range(count):
                bits = variants[piece, variant]
                first = (
                    popcount(a ^ bits[0])
                    + popcount(b ^ bits[1])
                    + popcount(c ^ bits[2])
                    + popcount(d ^ bits[3])
                )
                last = (
                    popcount(e ^ bits[4])
                    + popcount(f ^ bits[5])
                    + popcount(g ^ bits[6])
                    + popcount(h ^ bits[7])
                )
                store(to_variant, variant * _LANES, minimum(first + last, 255))
            for group in range(len(groups)):
                nearest = full(np.uint8(255), _LANES)
                for member in range(groups.shape[1]):
                    nearest = minimum(nearest, load(to_variant, groups[group, member] * _LANES, _LANES))
                store(
                    to_group,
                    group * _LANES,
                    load(to_group, group * _LANES, _LANES) + cast(nearest, np.uint16),
                )
        best = load(to_group, 0, _LANES)
        for group in range(1, len(groups)):
            best = minimum(best, load(to_group, group * _LANES, _LANES))
        store(distances, batch * _LANES, best)
    return distances
