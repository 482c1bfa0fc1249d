"""One reference against one probe."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from thenar.errors import UsageError
from thenar.evaluation.intervals import RULE_OF_3, Indices, Rate, percent
from thenar.evaluation.labels import Labels
from thenar.evaluation.matrix import Matrix
from thenar.evaluation.metrics import REFUSED, Errors, Outcomes, Pairs, Source
from thenar.evaluation.protocols.base import Options, Protocol
from thenar.evaluation.results import Result, WorstPair
from thenar.evaluation.visits import is_dated_backwards
from thenar.images import Mask

FIXED_FMRS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
_PROMISES = (2.0, 3.0, 4.0)
"""Calibrated scores at which the promised FMR is checked."""
_WORST_PAIRS = 8


def verification_result(
    method: str, protocol: str, outcomes: Outcomes, failure_to_acquire: Rate, variant: str = ""
) -> Result:
    rates = curve_rates(outcomes, failure_to_acquire, FIXED_FMRS)
    return Result.of_curve(method, protocol, variant, rates, outcomes, "pairs")


def curve_rates(outcomes: Outcomes, failure_to_acquire: Rate, fixed: Sequence[float]) -> dict[str, Rate]:
    """The usual measures of both curves. Of the `fixed` rates that the data cannot show, one is listed."""
    shown = sum(rate * outcomes.system.impostor >= RULE_OF_3 for rate in fixed) + 1

    def of_curve(errors: Errors | None, kind: str, accepts: str, rejects: str) -> dict[str, Rate]:
        measures: dict[str, Callable[[Errors], Rate]] = {
            f"{kind}EER": Errors.eer,
            f"{kind}MinHTER": Errors.min_hter,
        }
        for rate in fixed[:shown]:
            measures[f"{rejects} at {accepts} {percent(rate)}"] = functools.partial(Errors.fnmr_at, fmr=rate)
        measures |= {f"Zero{accepts}": Errors.zero_fmr, f"Zero{rejects}": Errors.zero_fnmr}
        return {name: measure(errors) if errors else Rate(None) for name, measure in measures.items()}

    return {
        **of_curve(outcomes.system, "", "FAR", "FRR"),
        "failure to acquire": failure_to_acquire,
        **of_curve(outcomes.matcher, "matching ", "FMR", "FNMR"),
    }


class Verification(Protocol):
    """The error curve of all the pairs that are `wanted`."""

    def source(self, matrix: Matrix) -> Source:
        images, subject = self.labels.images, self.labels.subject

        def pairs() -> Iterator[Pairs]:
            for band, scores in matrix.bands(images):
                wanted = self.wanted(band, matrix.usable)
                rows, probes = np.nonzero(wanted)
                yield Pairs(scores[wanted], subject[band[rows]] == subject[probes], (band[rows], probes))

        return pairs

    def run(self, matrix: Matrix) -> Iterator[Result]:
        promises: Sequence[float] = _PROMISES if matrix.calibrated else ()
        outcomes = Outcomes.measure(self.source(matrix), self.labels.resampling, promises)
        result = verification_result(matrix.method, self.name, outcomes, self.failure_to_acquire(matrix))
        for score in promises:
            if outcomes.matcher and 10**-score * outcomes.matcher.impostor >= RULE_OF_3:
                at = f"at score {score:g}"
                names = (f"FMR {at} (promises {percent(10**-score)})", f"FNMR {at}", f"FAR {at}", f"FRR {at}")
                rates = (*outcomes.matcher.at(score), *outcomes.system.at(score))
                result.rates.update(zip(names, rates, strict=True))
        result.worst.extend(self._worst(self.source(matrix)))
        yield result

    def _worst(self, source: Source) -> list[WorstPair]:
        """The genuine pairs that scored lowest, then the impostors that scored highest."""
        found: dict[bool, list[tuple[float, int, int]]] = {True: [], False: []}
        for pairs in source():
            assert pairs.images
            for genuine, sign in ((True, 1), (False, -1)):
                chosen = np.flatnonzero((pairs.genuine == genuine) & (pairs.scores > REFUSED))
                if len(chosen) > _WORST_PAIRS:
                    chosen = chosen[np.argpartition(sign * pairs.scores[chosen], _WORST_PAIRS)[:_WORST_PAIRS]]
                new = zip(sign * pairs.scores[chosen], *(side[chosen] for side in pairs.images), strict=True)
                found[genuine] = sorted([*found[genuine], *new])[:_WORST_PAIRS]
        names = self.labels.names
        return [
            WorstPair(genuine, names[reference], names[probe], float(badness if genuine else -badness))
            for genuine, worst in found.items()
            for badness, reference, probe in worst
        ]


class AllPairs(Verification):
    name = "all-pairs"
    summary = "Every two images are compared once (Wild 2008, 7.2.1)."

    def wanted(self, references: Indices, usable: Mask) -> Mask:
        return references[:, None] < self.labels.images


class CrossVisit(Verification):
    name = "cross-visit"
    summary = "Every reference against every probe: by their roles, or else first visit against later ones."
    keeps_to_roles = True

    def __init__(self, labels: Labels, options: Options) -> None:
        super().__init__(labels, options)
        if not labels.has_roles and (unclear := _unclear_visit(labels)):
            raise UsageError(
                "bad_dataset",
                f"The visit {unclear!r} does not show which visit came first. "
                "Write dates as 2024-01-31, number the visits, or give each image a role.",
            )

    @classmethod
    def lacks(cls, labels: Labels) -> str | None:
        if not labels.has_roles and len({bool(entry.visit) for entry in labels.entries}) > 1:
            return "a visit for every image"
        enrols, probes = _sides(labels)
        shared = np.intersect1d(labels.subject[enrols], labels.subject[probes])
        return super().lacks(labels) or (
            None if len(shared) else "a subject with two visits, or with the roles reference and probe"
        )

    def wanted(self, references: Indices, usable: Mask) -> Mask:
        enrols, probes = _sides(self.labels)
        return np.asarray(enrols[references, None] & probes & (references[:, None] != self.labels.images))

    def notes(self) -> list[str]:
        labels, (enrols, probes) = self.labels, _sides(self.labels)
        occasion = labels.subject * len(labels.images) + labels.visit
        if np.isin(occasion[probes], occasion[enrols]).any():
            return ["Some probes are not marked as from another visit than their references, which flatters."]
        if not labels.has_roles and not all(re.search(r"\d", entry.visit) for entry in labels.entries):
            first = labels.entries[labels.visit.argmin()].visit
            return [f"Visits without a number are taken in the order of the alphabet: {first!r} first."]
        return []


def _unclear_visit(labels: Labels) -> str | None:
    """A date that cannot be read, or that is a subject's first visit under only some readings."""
    visits = [entry.visit for entry in labels.entries]
    if not labels.visit_orders:
        return next(filter(is_dated_backwards, visits))
    for order in labels.visit_orders[1:]:
        place = np.array([order[visit] for visit in visits])
        first = place == np.minimum.reduceat(place, labels.first)[labels.subject]
        if len(differing := np.flatnonzero(first != _sides(labels)[0])):
            return visits[int(differing[0])]
    return None


def _sides(labels: Labels) -> tuple[Mask, Mask]:
    """Which images are references, and which are probes."""
    if labels.has_roles:
        return labels.may_enrol, labels.may_probe
    first_visit = labels.visit == labels.visit[labels.first][labels.subject]
    return first_visit, ~first_visit
