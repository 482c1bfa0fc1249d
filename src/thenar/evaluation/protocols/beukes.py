"""Verification with few enrolment images, cross-validated over people (Beukes 2018, 5.5 and 5.6)."""

import itertools
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from thenar.errors import UsageError
from thenar.evaluation.intervals import Indices, Rate, ratio
from thenar.evaluation.labels import Labels
from thenar.evaluation.matrix import Matrix
from thenar.evaluation.protocols import classifiers
from thenar.evaluation.protocols.base import Options, Protocol
from thenar.evaluation.protocols.trials import Enrolments, System, Trial, enrol
from thenar.evaluation.results import Result
from thenar.images import Mask
from thenar.methods.base import Scores

PERMUTATIONS = 10
FOLDS = 4
_THESIS_REFERENCES = 6


class _CrossValidated(Protocol):
    systems: tuple[System, ...] = (System("score", "score"), System("rank", "rank"))
    references = 1
    """How many images a subject enrols with."""
    hindsight: ClassVar[bool] = False
    """Whether the reference is chosen from all of a subject's images, probes included."""

    @classmethod
    def lacks(cls, labels: Labels) -> str | None:
        able = len(np.unique(labels.person[labels.shots[labels.subject] > 1]))
        return f"at least {2 * FOLDS} people with two images of a subject" if able < 2 * FOLDS else None

    @property
    def attempts(self) -> list[int]:
        most = int(self.labels.shots.max()) - self.references
        return sorted({min(attempts, most) for attempts in self.options.attempts})

    def wanted(self, references: Indices, usable: Mask) -> Mask:
        return np.ones((len(references), len(usable)), bool)

    def notes(self) -> list[str]:
        notes = []
        if max(self.options.attempts) > self.attempts[-1]:
            notes.append(f"No subject has the images for more than {self.attempts[-1]} attempts.")
        if short := int((self.labels.shots <= self.references).sum()):
            notes.append(f"Subjects with no image to spare for a probe, and so only impostors: {short}.")
        if fewer := int(np.isin(self.labels.shots - self.references, range(1, self.attempts[-1])).sum()):
            notes.append(f"Subjects with fewer than {self.attempts[-1]} probes, who try them all: {fewer}.")
        return notes

    def run(self, matrix: Matrix) -> Iterator[Result]:
        people = self.labels.resampling
        enrolments = enrol(matrix, self.labels, self.references, self.hindsight)
        variants = list(itertools.product(self.systems, classifiers.CRITERIA, self.attempts))
        # The last place on the last axis counts the claims.
        rejects = np.zeros((people.groups, len(variants) + 1))
        accepts = np.zeros((people.groups, people.groups, len(variants) + 1))
        for permutation, tested in itertools.product(range(PERMUTATIONS), range(FOLDS)):
            fold = (self.labels.folds(FOLDS, permutation) - tested) % FOLDS
            self._count(Trial(matrix, self.labels, enrolments, fold), enrolments, rejects, accepts)
        # The first row of each is the rate itself, and the others are its resamplings.
        frr = np.vstack([rejects.sum(axis=0), people.totals(rejects)])
        far = np.vstack([accepts.sum(axis=(0, 1)), people.pair_totals(accepts)])
        genuine, impostor = int(frr[0, -1]), int(far[0, -1])
        counts = {"trials": PERMUTATIONS * FOLDS, "genuine claims": genuine, "impostor claims": impostor}
        far, frr = (ratio(totals[:, :-1], totals[:, -1:]).clip(0, 1) for totals in (far, frr))
        for column, (system, criterion, attempts) in enumerate(variants):
            variant = f"{system.label}, {criterion}, {attempts} attempt{'s' * (attempts > 1)}"
            # Every permutation tests the same claims again, so only one of them counts as evidence.
            rates = _rates(far[:, column], frr[:, column], impostor / PERMUTATIONS, genuine / PERMUTATIONS)
            yield Result(matrix.method, self.name, variant, rates, counts)

    def _count(self, trial: Trial, enrolments: Enrolments, rejects: Scores, accepts: Scores) -> None:
        labels, group = self.labels, self.labels.resampling.group
        subjects, starts = np.unique(labels.subject[trial.evaluation], return_index=True)
        for band, decided in trial.decisions(self.systems):
            references, probes = enrolments.reference[band], enrolments.probes[band]
            own, others = (np.stack(side) for side in zip(*decided, strict=True))
            genuine = self._failures((own & probes).sum(axis=2), probes.sum(axis=1))
            np.add.at(rejects, group[references], np.vstack([genuine, np.ones(len(band))]).T)
            passed = np.add.reduceat(others, starts, axis=2, dtype=np.intp)
            claims = labels.subject[references, None] != subjects
            impostor = np.vstack(
                [1 - self._failures(passed, labels.shots[subjects]), [np.ones(claims.shape)]]
            )
            clients, tops = np.unique(labels.subject[references], return_index=True)
            by_subject = np.add.reduceat(impostor * claims, tops, axis=1).transpose(1, 2, 0)
            np.add.at(
                accepts, np.ix_(group[labels.first[clients]], group[labels.first[subjects]]), by_subject
            )

    def _failures(self, successes: Indices, images: Indices) -> Scores:
        """The chance of being turned away, for each row of `successes` and each number of attempts."""
        possible = np.arange(images.max() + 1)
        tables = np.stack([classifiers.all_fail(possible, possible[:, None], n) for n in self.attempts])
        return np.concatenate(tables[:, images, successes].swapaxes(0, 1))


def _rates(far: Scores, frr: Scores, impostors: float, clients: float) -> dict[str, Rate]:
    """Equations 5.1 to 5.5. Precision comes from rates, as if clients and impostors were equally many."""

    def rate(values: Scores, trials: float) -> Rate:
        return Rate(None) if np.isnan(values[0]) else Rate.of(values[0], values[1:], trials)

    return {
        "FAR": rate(far, impostors),
        "FRR": rate(frr, clients),
        "AER": rate((far + frr) / 2, clients),
        "Precision": rate(ratio(far, 1 - frr + far), impostors).complement(),
        "Recall": rate(frr, clients).complement(),
    }


class KOne(_CrossValidated):
    name = "k-one"
    summary = (
        "One enrolment image, each in turn. Thresholds are set on other people, in 10 permutations of "
        "4 folds (Beukes 2018, 5.5). A row names its classifier, its threshold and the attempts allowed."
    )


class KOneIdeal(KOne):
    name = "k-one-ideal"
    summary = (
        "As k-one, but each reference is the most representative of all the subject's images, probes "
        "included. That takes hindsight, so no site can reach these rates (Beukes 2018, 5.7.1)."
    )
    hindsight = True


class KSix(_CrossValidated):
    name = "k-six"
    summary = (
        "Several enrolment images. PES0 keeps the most representative, PES1 also normalises each client's "
        "scores, and PES2 gives each client a threshold instead (Beukes 2018, 5.6)."
    )

    def __init__(self, labels: Labels, options: Options) -> None:
        super().__init__(labels, options)
        self._usual_shots = int(np.median(labels.shots[labels.shots > 1]))
        self.references = options.references or min(_THESIS_REFERENCES, self._usual_shots // 2)
        if self.references >= self._usual_shots:
            raise UsageError(
                "too_little_data",
                f"{self.references} references leave no probe of a subject's {self._usual_shots} images.",
            )
        self.systems = (System("PES0 score", "score"), System("PES0 rank", "rank"))
        if self.references > 1:
            personal = (System(f"PES2 {kind}", kind, personal=True) for kind in ("score", "rank"))
            self.systems += (System("PES1 score", "z-score"), *personal)

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.references == 1:
            notes.insert(0, "PES1 and PES2 are left out: they need a second enrolment image.")
        if self.references != _THESIS_REFERENCES:
            cause = (
                "As asked"
                if self.options.references
                else f"Scaled down to {self._usual_shots} images a subject"
            )
            notes.insert(0, f"{cause}: each enrols with {self.references}, not {_THESIS_REFERENCES}.")
        return notes
