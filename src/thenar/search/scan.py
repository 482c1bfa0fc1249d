"""The first stage of a search: every short code against one query."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thenar.cues.short import Query, ShortCodes
from thenar.runtime.arrays import empty
from thenar.runtime.jit import inline, kernel
from thenar.runtime.lanes import cast, full, load, maximum, minimum, store

LANES = 64
_SIGNS = 4  # components that one look-up covers
_PATTERNS = 2**_SIGNS

Scan = tuple[NDArray[np.uint16], NDArray[np.int64], int]
"""A query as the kernel takes it: where in the tables each variant looks, the groups, and `unrelated`."""


def prepared(queries: Mapping[str, Query]) -> dict[str, Scan]:
    return {name: _prepared(query) for name, query in queries.items()}


def _prepared(query: Query) -> Scan:
    octets = np.packbits(query.signs, axis=-1, bitorder="little")
    patterns = np.stack([octets % _PATTERNS, octets // _PATTERNS], axis=-1).reshape(*octets.shape[:2], -1)
    places = (patterns + _PATTERNS * np.arange(patterns.shape[-1], dtype=np.uint16)) * LANES
    return places, query.groups, query.unrelated


class Slots:
    """Short codes in numbered slots, interleaved so that one vector holds the same component of 64 codes."""

    def __init__(self, count: int, pieces: int, components: int) -> None:
        # Zeros take no memory until they are written to.
        self._values = np.zeros((-(-count // LANES), pieces, components, LANES), np.int8)
        self._filled = np.zeros(count, np.bool_)
        self._used = 0

    def put(self, slots: NDArray[np.intp], codes: ShortCodes) -> None:
        self._values[slots // LANES, ..., slots % LANES] = codes
        self._filled[slots] = True
        self._used = max(self._used, slots.max() + 1)

    def wipe(self, slot: int) -> None:
        if self._filled[slot]:
            self._values[slot // LANES, ..., slot % LANES] = self._filled[slot] = False

    def add_closeness(self, scan: Scan, totals: NDArray[np.float32]) -> None:
        """For each filled slot in `totals`, add how much nearer it is than the average. NaN is nothing yet."""
        pieces, _, tables = scan[0].shape
        if (pieces, tables * _SIGNS) != self._values.shape[1:3]:
            raise ValueError("The query is for other short codes.")
        filled = self._filled[: min(self._used, len(totals))]
        if filled.any():
            _add_nearness(distances(self._values[: -(-len(filled) // LANES)], *scan), filled, totals)


@kernel
def _add_nearness(found: NDArray[np.uint16], filled: NDArray[np.bool_], totals: NDArray[np.float32]) -> None:
    """A kernel, so that the shards of one search do not queue for the interpreter lock."""
    total = count = 0
    for slot in range(len(filled)):
        total, count = total + found[slot] * filled[slot], count + filled[slot]
    for slot in range(len(filled)):
        if filled[slot]:
            totals[slot] = (0 if np.isnan(totals[slot]) else totals[slot]) + total / count - found[slot]


@kernel
def distances(
    values: NDArray[np.int8], places: NDArray[np.uint16], groups: NDArray[np.int64], unrelated: int
) -> NDArray[np.uint16]:
    """The distance of each code, as `cues.short` defines it.

    Four components have only sixteen patterns of signs. Their distances are tabled once for a piece, and each
    of its many variants then costs one addition for every four components.
    """
    pieces, variants, count = places.shape
    found = empty(len(values) * LANES, np.uint16)
    to_variant, to_group = empty(variants * LANES, np.uint8), empty(len(groups) * LANES, np.uint16)
    room = empty((count * _PATTERNS + 1) * LANES, np.int8)
    tables = room[-room.ctypes.data % LANES :]  # A load across two cache lines costs double.
    for batch in range(len(values)):
        to_group.fill(0)
        for piece in range(pieces):
            _tabulate(values, (batch * pieces + piece) * count * _SIGNS * LANES, count, tables)
            for variant in range(variants):
                row = (piece * variants + variant) * count
                store(to_variant, variant * LANES, _looked_up(tables, places, row, count))
            for group in range(len(groups)):
                nearest = full(np.uint8(unrelated), LANES)
                for member in range(groups.shape[1]):
                    nearest = minimum(nearest, load(to_variant, groups[group, member] * LANES, LANES))
                so_far = load(to_group, group * LANES, LANES)
                store(to_group, group * LANES, so_far + cast(nearest, np.uint16))
        best = load(to_group, 0, LANES)
        for group in range(1, len(groups)):
            best = minimum(best, load(to_group, group * LANES, LANES))
        store(found, batch * LANES, best)
    return found


@inline
def _tabulate(values: NDArray[np.int8], start: int, count: int, tables: NDArray[np.int8]) -> None:
    """With no sign set, the positive components count. Setting a sign takes its component away."""
    for table in range(count):
        first = start + table * _SIGNS * LANES
        a, b = load(values, first, LANES), load(values, first + LANES, LANES)
        c, d = load(values, first + 2 * LANES, LANES), load(values, first + 3 * LANES, LANES)
        positive = maximum(a, 0) + maximum(b, 0) + maximum(c, 0) + maximum(d, 0)
        for upper in range(4):
            rest = positive - c if upper & 1 else positive
            rest = rest - d if upper & 2 else rest
            row = (table * _PATTERNS + 4 * upper) * LANES
            store(tables, row, rest)
            store(tables, row + LANES, rest - a)
            store(tables, row + 2 * LANES, rest - b)
            store(tables, row + 3 * LANES, rest - a - b)


@inline
def _looked_up(tables: NDArray[np.int8], places: NDArray[np.uint16], start: int, count: int) -> Any:
    total = full(np.int8(0), LANES)
    for at in range(start, start + count, 4):
        a, b = load(tables, places.flat[at], LANES), load(tables, places.flat[at + 1], LANES)
        c, d = load(tables, places.flat[at + 2], LANES), load(tables, places.flat[at + 3], LANES)
        total = total + ((a + b) + (c + d))
    return total
