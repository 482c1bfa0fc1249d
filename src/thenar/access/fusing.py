"""Matching when several traits are shown. The score has paid for every chance, so its threshold need not."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from thenar.access import matching
from thenar.access.answers import Candidate
from thenar.access.matching import Match
from thenar.access.screening import Probes
from thenar.errors import Damaged
from thenar.members import cache, references, self_check
from thenar.members.live_index import Hit, Indexes
from thenar.methods import skins
from thenar.methods.base import Method
from thenar.scoring import fusion
from thenar.scoring.decision import DEFAULT_FAR, threshold
from thenar.storage.store import Store

SHORTLIST = 5
"""Subjects that each trait puts forward at least. One who is lower in all cannot add up to a match."""


class Fusing:
    """The probes of one request."""

    def __init__(self, store: Store, methods: Mapping[str, Method], probes: Probes) -> None:
        self._store, self._probes = store, probes
        self._methods = {trait: methods[trait] for trait in probes.analyses}
        with store.reading() as transaction:
            self._factors = {trait: self_check.read(transaction, trait).factor for trait in self._methods}

    def with_claim(self, name: str) -> Match:
        """A trait that the subject lacks is left out, and costs nothing."""
        tried = {trait: self._trait_with_claim(trait, name) for trait in self._methods}
        counted = {trait: match for trait, match in tried.items() if match.samples}
        faults = [match.fault for match in tried.values() if match.fault]
        damage = next((fault for fault in faults if isinstance(fault, Damaged)), None)
        if damage or not counted:
            return Match(name, fault=damage or next(iter(faults), None))
        paid = {
            trait: np.array(max(0, match.score / self._factors[trait] - math.log10(match.comparisons)))
            for trait, match in counted.items()
        }
        return Match(
            name,
            {trait: match.samples[trait] for trait, match in counted.items()},
            float(fusion.across_traits(paid, self._groups(name, list(counted)))),
            sum(match.comparisons for match in counted.values()),
            scores={trait: match.score for trait, match in counted.items()},
        )

    def among_all(self, indexes: Indexes, top: int) -> Match:
        """Each trait searches alone. Whoever any of them puts forward is then matched by all.

        A subject gets the share of the false accept rate that they have of the references. The shares of
        the whole gallery add up to 1, so the shortlist changes who is found but never a score.
        """
        hits, sizes = dict[str, Sequence[Hit]](), dict[str, int]()
        for trait in self._methods:
            search = functools.partial(self._search, indexes, trait, max(top, SHORTLIST))
            hits[trait], sizes[trait] = cache.retrying(self._store, search)
        size = sum(sizes.values())
        clear = {
            trait: {hit.subject for hit in found if self._is_clear(trait, hit.score, sizes[trait])}
            for trait, found in hits.items()
        }
        matches = {}
        for name in sorted({hit.subject for found in hits.values() for hit in found}):
            match = self.with_claim(name)
            if match.fault and any(name in names for names in clear.values()):
                return replace(match, comparisons=size)
            if match.samples:
                score = fusion.charged(np.array(match.score), match.comparisons / size)
                matches[name] = replace(match, score=float(score))
        ranked = sorted(matches, key=lambda name: -matches[name].score)[:top]
        if not ranked:
            return Match(comparisons=size)
        best = matches[ranked[0]]
        disputed = any(
            names - {best.subject} and not self._is_clear(trait, best.scores.get(trait, 0), 1)
            for trait, names in clear.items()
        )
        candidates = [Candidate(name, matches[name].score) for name in ranked]
        return replace(best, comparisons=size, candidates=candidates, disputed=disputed)

    def _trait_with_claim(self, trait: str, name: str) -> Match:
        method, probes = self._methods[trait], self._probes.templates(trait)
        return cache.retrying(self._store, lambda: matching.with_claim(self._store, method, probes, name))

    def _search(self, indexes: Indexes, trait: str, top: int) -> tuple[Sequence[Hit], int]:
        with self._store.reading() as transaction:
            index = indexes.current(transaction, self._methods[trait])
        (hits,), size = index.best(self._probes.templates(trait), top)
        return hits, size

    def _is_clear(self, trait: str, score: float, comparisons: int) -> bool:
        """At the default rate: the one that the caller asks for must not hide a second person."""
        return score >= threshold(DEFAULT_FAR, comparisons) * self._factors[trait]

    def _groups(self, name: str, traits: list[str]) -> Sequence[Sequence[str]]:
        """An image that is enrolled under two traits makes them one skin, whatever is shown now."""
        with self._store.reading() as transaction:
            rows = references.of_subject(transaction, name)
        enrolled = {trait: {row["digest"] for row in rows if row["trait"] == trait} for trait in traits}
        return skins.grouped({trait: self._probes.marks[trait] | enrolled[trait] for trait in traits})
