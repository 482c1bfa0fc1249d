"""A bounded part of an index, searched by a cascade."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thenar.cues.short import Query
from thenar.methods.base import Method, Shortlisting
from thenar.methods.templates import Template
from thenar.search.scan import ShortCodes

CAPACITY = 16_384
_SCREENED = 4
"""The coarse search passes on one in this many to the full comparison."""

Hit = tuple[int, float]


class Probe(NamedTuple):
    template: Template
    queries: Mapping[str, Query]
    top: int
    shortlist: int
    """How many templates of each shard the scan of short codes passes on."""
    ticket: int
    """The same for every pass of one search, so that a later pass need not scan again."""


class Shard:
    """Takes its work in batches, to be worth a trip over the network."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._shortlisting = method if isinstance(method, Shortlisting) else None
        self._keys: list[int] = []
        self._templates: list[bytes] = []  # as objects, a crop's template takes a fifth more memory
        self._short: dict[str, ShortCodes] = {}
        self._scanned: tuple[int, NDArray[np.float32]] | None = None

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, key: int, template: Template) -> None:
        self._keys.append(key)
        self._templates.append(template.to_bytes())
        self._shorten(len(self) - 1, template)

    def extend(self, entries: Iterable[tuple[int, Template]]) -> None:
        for key, template in entries:
            self.add(key, template)

    def remove(self, keys: Iterable[int]) -> None:
        """The last template moves into each gap."""
        for key in keys:
            slot, last = self._keys.index(key), len(self) - 1
            self._keys[slot], self._templates[slot] = self._keys[last], self._templates[last]
            for codes in self._short.values():
                codes.put(slot, None)
                codes.put(last, None)
            del self._keys[last], self._templates[last]
            if slot != last:
                self._shorten(slot, Template.from_bytes(self._templates[slot]))

    def search_each(self, probes: Sequence[Probe], share: slice) -> list[list[Hit]]:
        """All the probes have queries; or none has, and they are compared with a `share` of the slots."""
        if probes[0].queries:
            return [self.search(probe) for probe in probes]
        scores = self._method.compare(
            self._at(np.arange(len(self))[share]), [probe.template for probe in probes]
        )
        return [
            ranked(zip(self._keys[share], column.tolist(), strict=True), probe.top)
            for probe, column in zip(probes, scores.T, strict=True)
        ]

    def search(self, probe: Probe) -> list[Hit]:
        """The best keys with their scores from the full comparison. The stages before it only leave out."""
        finalists = probe.shortlist // _SCREENED + probe.top
        scanned = self._scanned
        if scanned is None or scanned[0] != probe.ticket:
            scanned = self._scanned = probe.ticket, self.closeness(probe.queries)
        slots = _best(scanned[1], max(probe.shortlist, finalists))
        if not len(slots):
            return []
        templates = self._at(slots)
        screening = self._shortlisting if len(slots) > finalists else None
        if screening and (rough := screening.screen(templates, probe.template)) is not None:
            kept = _best(rough, finalists)
            slots, templates = slots[kept], [templates[row] for row in kept]
        scores = self._method.compare(templates, [probe.template])[:, 0]
        return [(self._keys[slots[row]], float(scores[row])) for row in _best(scores, probe.top)]

    def closeness(self, queries: Mapping[str, Query]) -> NDArray[np.float32]:
        """The first stage. NaN for templates that have nothing in common with the probe, such as the other hand."""
        totals = np.full(len(self), np.nan, np.float32)
        for name, query in queries.items():
            if name in self._short:
                self._short[name].add_closeness(query, totals)
        return totals

    def _shorten(self, slot: int, template: Template) -> None:
        for name, code in self._shortlisting.short_codes(template).items() if self._shortlisting else ():
            if name not in self._short:
                self._short[name] = ShortCodes(len(code))
            self._short[name].put(slot, code)

    def _at(self, slots: NDArray[np.intp]) -> list[Template]:
        return [Template.from_bytes(self._templates[slot]) for slot in slots.tolist()]


def ranked(hits: Iterable[Hit], top: int) -> list[Hit]:
    """Ties go by key, so that the order does not depend on how the work was split."""
    return heapq.nsmallest(top, hits, key=lambda hit: (-hit[1], hit[0]))


def _best(values: NDArray[np.floating], count: int) -> NDArray[np.intp]:
    """The places of the highest values that are not NaN, in no order."""
    places = np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))
    return np.asarray(places[~np.isnan(values[places])])
