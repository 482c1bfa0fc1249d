"""One probe against a gallery (Wild 2008, 2.1 and 7.2.2)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from thenar.evaluation.intervals import RULE_OF_3, Indices, Rate, percent
from thenar.evaluation.labels import Labels
from thenar.evaluation.matrix import Matrix
from thenar.evaluation.metrics import REFUSED, Errors, Outcomes, Pairs, Source
from thenar.evaluation.protocols.base import Protocol
from thenar.evaluation.protocols.verification import curve_rates
from thenar.evaluation.results import Result
from thenar.images import Mask
from thenar.methods.base import Scores

_FIXED_FPIRS = (1e-1, 1e-2, 1e-3)
_LISTED_RANKS = (1, 2, 5, 10, 20)


@dataclass(frozen=True)
class _Searches:
    """What each probe found. A mate that ties with others ranks behind them; a refused one never ranks."""

    probes: Indices
    member: Mask
    best: Scores
    mate: Scores
    rank: Scores


class _Identification(Protocol):
    """The first half of the people are members, and each of their subjects is enrolled with one image."""

    keeps_to_roles = True

    @classmethod
    def lacks(cls, labels: Labels) -> str | None:
        enrolled = _first_of_each(labels, labels.may_enrol & _members(labels))
        probes = np.setdiff1d(labels.images[labels.may_probe], enrolled)
        if len(enrolled) < 2 or not np.isin(labels.subject[probes], labels.subject[enrolled]).any():
            return "two subjects with references among the first half of the people, and a probe of one"
        return None if not _members(labels)[probes].all() else "probes of the second half of the people"

    def wanted(self, references: Indices, usable: Mask) -> Mask:
        return np.asarray(np.isin(references, self._enrolled(usable))[:, None] & self.labels.may_probe)

    def _enrolled(self, usable: Mask) -> Indices:
        """Each member's first usable image. One who has none stays a member, and is never found."""
        candidates = self.labels.may_enrol & _members(self.labels)
        enrollable = np.isin(self.labels.subject, self.labels.subject[candidates & usable])
        return _first_of_each(self.labels, candidates & (usable | ~enrollable))

    def _search(self, matrix: Matrix) -> _Searches:
        subject, enrolled = self.labels.subject, self._enrolled(matrix.usable)
        probes = np.setdiff1d(self.labels.images[self.labels.may_probe], enrolled)
        best, mate, rank = np.full(len(probes), REFUSED), np.full(len(probes), REFUSED), np.zeros(len(probes))
        for band, scores in matrix.bands(enrolled):
            own = subject[band, None] == subject[probes]
            best = np.maximum(best, scores[:, probes].max(axis=0))
            mate = np.maximum(mate, scores[:, probes].max(axis=0, where=own, initial=REFUSED))
        for _, scores in matrix.bands(enrolled):
            rank += (scores[:, probes] >= mate).sum(axis=0)
        member = np.isin(subject[probes], subject[enrolled])
        return _Searches(probes, member, best, mate, np.where(mate > REFUSED, rank, np.inf))

    def _missed(self, searches: _Searches, rank: int) -> Rate:
        """The share of members' probes whose mate is not among the first `rank` candidates."""
        return self.labels.resampling.share(
            searches.rank[searches.member] > rank, searches.probes[searches.member]
        )


class Prepaid(_Identification):
    name = "prepaid"
    summary = (
        "Open set: half of the people are enrolled with one image, and everybody else must be turned away "
        "(Wild 2008, 7.2.2). EER to ZeroFNMR only ask who is let in; FNIR also asks for the right name."
    )

    def run(self, matrix: Matrix) -> Iterator[Result]:
        found, rank = self._search(matrix), self.options.rank

        def searches(member_scores: Scores) -> Source:
            scores = np.where(found.member, member_scores, found.best)
            return lambda: [Pairs(scores, found.member, (found.probes, found.probes))]

        def errors(member_scores: Scores) -> Errors:
            return Errors.measure(searches(member_scores), self.labels.resampling)

        entry = Outcomes.measure(searches(found.best), self.labels.resampling)
        rates = curve_rates(entry, self.failure_to_acquire(matrix), fixed=())
        modes = {
            "best match": errors(np.where(found.rank <= 1, found.mate, REFUSED)),
            "threshold": errors(found.mate),
            f"threshold and rank {rank}": errors(np.where(found.rank <= rank, found.mate, REFUSED)),
        }
        for fpir in (fpir for fpir in _FIXED_FPIRS if fpir * entry.system.impostor >= RULE_OF_3):
            rates |= {
                f"FNIR at FPIR {percent(fpir)}, by {mode}": e.fnmr_at(fpir) for mode, e in modes.items()
            }
        rates |= {f"FNIR with no stranger let in, by {mode}": e.zero_fmr() for mode, e in modes.items()}
        rates[f"FNIR by rank {rank} alone"] = self._missed(found, rank)
        result = Result.of_curve(matrix.method, self.name, "", rates, entry, "searches")
        result.counts["enrolled subjects"] = len(self._enrolled(matrix.usable))
        yield result


class PayPerEntry(_Identification):
    name = "pay-per-entry"
    summary = "Closed set: how often a member is among the first candidates (Wild 2008, 7.2.2)."

    def run(self, matrix: Matrix) -> Iterator[Result]:
        found, enrolled = self._search(matrix), len(self._enrolled(matrix.usable))
        ranks = np.sort(found.rank[found.member])
        listed = sorted(rank for rank in {*_LISTED_RANKS, self.options.rank} if rank < enrolled)
        rates = {f"Found by rank {rank}": self._missed(found, rank).complement() for rank in listed}
        counts = {"genuine searches": len(ranks), "enrolled subjects": enrolled}
        cmc = np.searchsorted(ranks, np.arange(1, enrolled + 1), "right") / len(ranks)
        yield Result(matrix.method, self.name, "", rates, counts, cmc=cmc)


def _members(labels: Labels) -> Mask:
    return labels.person < (labels.people + 1) // 2


def _first_of_each(labels: Labels, images: Mask) -> Indices:
    """For each subject, the first of these images."""
    return labels.images[images][np.unique(labels.subject[images], return_index=True)[1]]
