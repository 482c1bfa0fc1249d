"""A bounded part of an index: templates, and the short codes that point to the promising ones."""

import heapq
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from thenar.methods.base import Method, Shortlisting
from thenar.methods.templates import Template
from thenar.search.scan import Scan, Slots

CAPACITY = 16_384
_SHORTENED_AT_ONCE = 1024

Hit: TypeAlias = tuple[int, float]


class Scans(NamedTuple):
    """What the first stage is asked for."""

    by_name: Mapping[str, Scan]
    depth: float
    """The share of the templates to pass on."""
    least: int
    """How many to pass on, if that share is fewer."""
    below: float = np.inf
    """Keys from this one on are left out."""


class Shortlist(NamedTuple):
    slots: NDArray[np.intp]
    closeness: NDArray[np.float32]
    searched: int


class Candidates(NamedTuple):
    """What the second stage is asked for: the `top` best of these slots for a probe."""

    slots: NDArray[np.intp]
    probe: Template
    top: int


class Shard:
    """Takes its work in batches, to be worth a trip over the network."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._keys = np.zeros(CAPACITY, np.int64)
        self._templates: list[bytes] = []  # as objects, a crop's template takes a fifth more memory
        self._short: dict[str, Slots] = {}
        self._unshortened = np.zeros(CAPACITY, np.bool_)
        self._shortening = threading.Lock()

    def __len__(self) -> int:
        return len(self._templates)

    def extend(self, keys: Sequence[int], templates: Sequence[bytes]) -> None:
        slots = slice(len(self), len(self) + len(keys))
        self._keys[slots], self._unshortened[slots] = keys, True
        self._templates += templates

    def remove(self, keys: Iterable[int]) -> None:
        """The last template moves into each gap."""
        for key in keys:
            last = len(self) - 1
            (slot,) = np.flatnonzero(self._keys[: last + 1] == key).tolist()
            self._keys[slot], self._templates[slot] = self._keys[last], self._templates[last]
            self._unshortened[slot], self._unshortened[last] = True, False
            for codes in self._short.values():
                codes.wipe(slot)
                codes.wipe(last)
            del self._templates[last]

    def compare_all(self, probes: Sequence[tuple[Template, int]], share: slice) -> list[list[Hit]]:
        """For each probe, so many of the best keys in a `share` of the slots."""
        slots = np.arange(len(self))[share]
        scores = self._method.compare(self._at(slots), [probe for probe, _ in probes])
        keys = self._keys[slots].tolist()
        return [
            ranked(zip(keys, column.tolist(), strict=True), top)
            for (_, top), column in zip(probes, scores.T, strict=True)
        ]

    def shortlist(self, scans: Scans) -> Shortlist:
        wanted = np.flatnonzero(self._keys[: len(self)] < scans.below)
        closeness = self.closeness(scans.by_name, wanted[-1] + 1 if len(wanted) else 0)[wanted]
        best = _best(closeness, scans.least + round(scans.depth * len(wanted)))
        return Shortlist(wanted[best], closeness[best], len(wanted))

    def closeness(self, scans: Mapping[str, Scan], slots: int) -> NDArray[np.float32]:
        """Of the first `slots`. NaN for those with nothing in common with the probe, such as the other hand."""
        self._shorten()
        totals = np.full(slots, np.nan, np.float32)
        for name in scans.keys() & self._short.keys():
            self._short[name].add_closeness(scans[name], totals)
        return totals

    def best_of(self, candidates: Candidates) -> list[Hit]:
        """Keys with their scores from the full comparison. A shortlist only leaves out."""
        slots, probe, top = candidates
        scores = self._method.compare(self._at(slots), [probe])[:, 0]
        return ranked(zip(self._keys[slots].tolist(), scores.tolist(), strict=True), top)

    def _shorten(self) -> None:
        """Left until a scan needs them: a small gallery never does, and shards then work side by side."""
        method = cast(Shortlisting, self._method)
        with self._shortening:
            waiting = np.flatnonzero(self._unshortened)
            for start in range(0, len(waiting), _SHORTENED_AT_ONCE):
                slots = waiting[start : start + _SHORTENED_AT_ONCE]
                for name, (rows, codes) in method.short_codes(self._at(slots)).items():
                    if name not in self._short:
                        self._short[name] = Slots(CAPACITY, *codes.shape[1:])
                    self._short[name].put(slots[rows], codes)
                self._unshortened[slots] = False

    def _at(self, slots: NDArray[np.intp]) -> list[Template]:
        return [Template.from_bytes(self._templates[slot]) for slot in slots.tolist()]


def ranked(hits: Iterable[Hit], top: int) -> list[Hit]:
    """Ties go by key, so that the order does not depend on how the work was split."""
    return heapq.nsmallest(top, hits, key=lambda hit: (-hit[1], hit[0]))


def _best(values: NDArray[np.floating], count: int) -> NDArray[np.intp]:
    """The places of the highest values that are not NaN, in no order."""
    places = np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))
    return np.asarray(places[~np.isnan(values[places])])
