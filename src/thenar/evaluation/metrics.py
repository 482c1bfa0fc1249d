"""Error rates from genuine and impostor scores. A score is accepted when it reaches the threshold.

`Errors` counts whatever pairs it is given. `Outcomes` gives it all of them, for FAR and FRR, and those that
have a score, for FMR and FNMR (ISO/IEC 19795-1).
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.errors import UsageError
from thenar.evaluation.intervals import RULE_OF_3, Indices, Rate, Resampling, ratio
from thenar.images import Mask
from thenar.methods.base import Scores

REFUSED = -np.inf
"""The score of a pair with an unusable image. No threshold accepts it."""

IMPOSTOR_SAMPLE = 2**18
"""Impostor scores kept in memory to serve as thresholds. All of them are counted."""
_RESAMPLED_THRESHOLDS = 256
_HISTOGRAM_BINS = 60


@dataclass(frozen=True)
class Pairs:
    """Some comparisons, with the number of each one's two images if that is known."""

    scores: Scores
    genuine: Mask
    images: tuple[Indices, Indices] | None = None

    def scored(self) -> "Pairs":
        kept = self.scores > REFUSED
        images = (self.images[0][kept], self.images[1][kept]) if self.images else None
        return Pairs(self.scores[kept], self.genuine[kept], images)


Source: TypeAlias = Callable[[], Iterable[Pairs]]
"""Goes through the same comparisons at each call, a part at a time."""


@dataclass(frozen=True)
class Curve:
    """Both error rates at rising thresholds, along the last axis."""

    thresholds: Scores
    fmr: Scores
    fnmr: Scores

    @property
    def eer(self) -> float:
        """As in FVC2000: the mean of both rates, at the better of the two points around their crossing."""
        after = int(np.argmax(self.fmr <= self.fnmr))
        before = after if self.fmr[after] == self.fnmr[after] else max(0, after - 1)
        return float((self.fmr + self.fnmr)[[before, after]].min() / 2)

    @property
    def crossing(self) -> Scores:
        """Where the rates meet. Unlike `eer`, it needs no thresholds between the genuine scores."""
        return np.asarray(np.maximum(self.fmr, self.fnmr).min(axis=-1))

    @property
    def min_hter(self) -> Scores:
        return np.asarray((self.fmr + self.fnmr).min(axis=-1) / 2)

    def fnmr_at(self, fmr: float) -> Scores:
        return np.asarray(np.where(self.fmr > fmr, 1, self.fnmr).min(axis=-1))

    def at(self, threshold: float) -> tuple[Scores, Scores]:
        place = np.searchsorted(self.thresholds, threshold)
        return self.fmr[..., place], self.fnmr[..., place]


@dataclass(frozen=True)
class Histogram:
    """The share of all pairs of each kind between one edge and the next."""

    edges: Scores
    genuine: Scores
    impostor: Scores


@dataclass(frozen=True)
class Errors:
    """The error curve of some comparisons, and that curve in each resampling of the people."""

    curve: Curve
    resampled: Curve | None
    histogram: Histogram
    genuine: int
    impostor: int
    attempts: int
    """Different probes among the genuine pairs: the n of the rule of 3."""

    def eer(self) -> Rate:
        return self._rate(self.curve.eer, lambda curve: curve.crossing)

    def min_hter(self) -> Rate:
        return self._rate(float(self.curve.min_hter), lambda curve: curve.min_hter)

    def fnmr_at(self, fmr: float) -> Rate:
        if fmr * self.impostor < RULE_OF_3:
            return Rate(None)
        return self._rate(float(self.curve.fnmr_at(fmr)), lambda curve: curve.fnmr_at(fmr))

    # One extreme score decides each of the next two, and resampling cannot show how an extreme varies.
    def zero_fmr(self) -> Rate:
        return Rate.of(float(self.curve.fnmr_at(0)), None, self.attempts)

    def zero_fnmr(self) -> Rate:
        lossless = self.curve.fmr[self.curve.fnmr == 0]
        return Rate.of(lossless.min(), None, self.impostor) if len(lossless) else Rate(None)

    def at(self, threshold: float) -> tuple[Rate, Rate]:
        """FMR and FNMR at one of the `marks` that were measured."""
        fmr, fnmr = self.curve.at(threshold)
        return (
            Rate.of(float(fmr), self.resampled.at(threshold)[0] if self.resampled else None, self.impostor),
            self._rate(float(fnmr), lambda curve: curve.at(threshold)[1]),
        )

    def _rate(self, value: float, measure: Callable[[Curve], Scores]) -> Rate:
        return Rate.of(value, measure(self.resampled) if self.resampled else None, self.attempts)

    @classmethod
    def measure(cls, source: Source, people: Resampling | None = None, marks: Sequence[float] = ()) -> Self:
        """Go through the comparisons twice: to choose thresholds, then to count the errors at each.

        Every genuine score is a threshold, so the curve has all its corners however many impostors there are.
        """
        genuine, sample, attempts = _survey(source)
        seen = np.concatenate([genuine, sample])
        seen = seen[seen > REFUSED]
        edges = _bin_edges(seen if len(seen) else np.zeros(1))
        thresholds = np.unique(np.concatenate([seen, edges, marks, [np.inf]]))
        tally = _Tally(people, _landmarks(genuine, marks)) if people else None
        refused, impostors = np.zeros(len(thresholds), np.intp), 0
        for pairs in source():
            scores = np.sort(pairs.scores[~pairs.genuine])
            refused += np.searchsorted(scores, thresholds)
            impostors += len(scores)
            if tally:
                tally.add(pairs)
        fmr, fnmr = (impostors - refused) / impostors, np.searchsorted(genuine, thresholds) / len(genuine)
        bounds = np.searchsorted(thresholds, edges)
        histogram = Histogram(edges, np.diff(fnmr[bounds]), -np.diff(fmr[bounds]))
        resampled = tally.curves() if tally else None
        return cls(Curve(thresholds, fmr, fnmr), resampled, histogram, len(genuine), impostors, attempts)


@dataclass(frozen=True)
class Outcomes:
    """The errors of the whole system, and those of its matcher alone."""

    system: Errors
    """A pair with a refused image is a rejection."""
    matcher: Errors | None
    """Such pairs are left out. None if that leaves no genuine or no impostor pair."""

    @classmethod
    def measure(cls, source: Source, people: Resampling | None = None, marks: Sequence[float] = ()) -> Self:
        system = Errors.measure(source, people, marks)
        if system.curve.fmr[0] == 1 and system.curve.fnmr[0] == 0:  # Nothing was refused.
            return cls(system, system)
        if system.curve.fmr[0] == 0 or system.curve.fnmr[0] == 1:
            return cls(system, None)
        return cls(system, Errors.measure(lambda: (pairs.scored() for pairs in source()), people, marks))


class Thinned:
    """A fair sample of bounded size from a stream of scores, always with the lowest and the highest."""

    def __init__(self) -> None:
        self._chance = np.random.default_rng(0)
        self._share = 1.0
        self._kept, self._extremes = np.empty(0), np.empty(0)

    def add(self, scores: Scores) -> None:
        both = np.concatenate([self._extremes, scores])
        self._extremes = np.array([both.min(), both.max()]) if len(both) else both
        self._kept = np.concatenate([self._kept, self._some(scores, self._share)])
        while len(self._kept) > IMPOSTOR_SAMPLE:
            self._kept, self._share = self._some(self._kept, 0.5), self._share / 2

    @property
    def scores(self) -> Scores:
        return self._kept if self._share == 1 else np.concatenate([self._kept, self._extremes])

    def _some(self, scores: Scores, share: float) -> Scores:
        return scores if share == 1 else scores[self._chance.random(len(scores)) < share]


def _survey(source: Source) -> tuple[Scores, Scores, int]:
    """All genuine scores in order, a sample of the impostor scores, and the number of genuine attempts."""
    parts, probes, sample = [np.empty(0)], set(), Thinned()
    for pairs in source():
        parts.append(pairs.scores[pairs.genuine])
        sample.add(pairs.scores[~pairs.genuine])
        if pairs.images:
            probes.update(pairs.images[1][pairs.genuine].tolist())
    genuine = np.sort(np.concatenate(parts))
    if not len(genuine) or not len(sample.scores):
        kind = "impostor" if len(genuine) else "genuine"
        raise UsageError("too_little_data", f"There are no {kind} pairs, so there is no error curve.")
    return genuine, sample.scores, len(probes) or len(genuine)


def _bin_edges(scores: Scores) -> Scores:
    margin = max(np.ptp(scores) * 1e-3, np.abs(scores).max() * 1e-9) or 0.5
    return np.linspace(scores.min(), scores.max() + margin, _HISTOGRAM_BINS + 1)


def _landmarks(genuine: Scores, marks: Sequence[float]) -> Scores:
    """Few enough thresholds to resample at: the genuine scores, thinned where losses are already many."""
    ranks = [spacing(1, len(genuine), _RESAMPLED_THRESHOLDS) for spacing in (np.geomspace, np.linspace)]
    first_scored = min(int((genuine == REFUSED).sum()), len(genuine) - 1)
    chosen = genuine[np.append(np.rint(ranks).astype(np.intp) - 1, first_scored)]
    return np.unique(np.concatenate([chosen[chosen > REFUSED], marks, [np.inf]]))


class _Tally:
    """Scores counted by whose they are and by how many of the thresholds they reach."""

    def __init__(self, people: Resampling, thresholds: Scores) -> None:
        self._people, self._thresholds = people, thresholds
        self._genuine = np.zeros((people.groups, len(thresholds)))
        self._impostor = np.zeros((people.groups, people.groups, len(thresholds)))

    def add(self, pairs: Pairs) -> None:
        assert pairs.images
        known, asked = (self._people.group[side] for side in pairs.images)
        reached = np.searchsorted(self._thresholds, pairs.scores, "right")
        np.add.at(self._genuine, (asked[pairs.genuine], reached[pairs.genuine]), 1.0)
        cells = np.ravel_multi_index((known, asked, reached), self._impostor.shape)
        np.add.at(self._impostor.reshape(-1), cells[~pairs.genuine], 1.0)

    def curves(self) -> Curve:
        impostor: NDArray[np.float32] = self._impostor.astype(np.float32)
        missed, refused = self._people.totals(self._genuine), self._people.pair_totals(impostor)
        fnmr, rejected = (ratio(c.cumsum(axis=1), c.sum(axis=1, keepdims=True)) for c in (missed, refused))
        both_kinds_drawn = ~np.isnan(fnmr + rejected)[:, 0]
        return Curve(self._thresholds, 1 - rejected[both_kinds_drawn], fnmr[both_kinds_drawn])
