"""Each finger alone, and the five fused by each rule (Wild 2008, 7.2.1)."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator

import numpy as np

from thenar.anatomy.body import FINGERS
from thenar.evaluation.intervals import Indices
from thenar.evaluation.labels import Labels
from thenar.evaluation.matrix import FITTING_FOLDS, Matrix, folds_left_out
from thenar.evaluation.metrics import REFUSED, Outcomes
from thenar.evaluation.protocols.verification import AllPairs, verification_result
from thenar.evaluation.results import Result
from thenar.methods.base import Scores
from thenar.scoring import rules

_RULES = ("sum", "product", "max", "min", "median")


class Fingers(AllPairs):
    name = "fingers"
    summary = "Each finger alone and all five fused, on all pairs (Wild 2008, 7.2.1)."
    by_finger = True

    @classmethod
    def lacks(cls, labels: Labels) -> str | None:
        too_few = f"at least {FITTING_FOLDS} people" if labels.people < FITTING_FOLDS else None
        return super().lacks(labels) or too_few

    def run(self, matrix: Matrix) -> Iterator[Result]:
        fold = self.labels.folds(FITTING_FOLDS)
        low, high = self._ranges(matrix, fold)

        def single(finger: int, references: Indices) -> Scores:
            return matrix.rows(references)[..., finger]

        def fused(rule: str, references: Indices) -> Scores:
            scores, folds = matrix.rows(references), np.ix_(fold[references], fold)
            scored = scores[..., 0] > REFUSED
            normalised = rules.normalise(scores[scored], low[folds][scored], high[folds][scored])
            scores[scored, 0] = rules.fuse(normalised, rule)
            return scores[..., 0]

        variants = {name: functools.partial(single, finger) for finger, name in enumerate(FINGERS)}
        variants |= {f"{rule} rule": functools.partial(fused, rule) for rule in _RULES}
        for variant, rows in variants.items():
            outcomes = Outcomes.measure(
                self.source(dataclasses.replace(matrix, rows=rows)), self.labels.resampling
            )
            yield verification_result(
                matrix.method, self.name, outcomes, self.failure_to_acquire(matrix), variant
            )

    def _ranges(self, matrix: Matrix, fold: Indices) -> tuple[Scores, Scores]:
        """For each two folds, every finger's lowest and highest score among the people of neither."""
        shape = (FITTING_FOLDS, FITTING_FOLDS, len(FINGERS))
        low, high = np.full(shape, np.inf), np.full(shape, -np.inf)
        for band, scores in matrix.bands(self.labels.images):
            scored = self.wanted(band, matrix.usable) & (scores[..., 0] > REFUSED)
            for folds in itertools.product(range(FITTING_FOLDS), repeat=2):
                others = ~np.isin(fold, list(folds_left_out(*folds)))
                seen = scores[scored & others[band, None] & others]
                low[folds] = np.minimum(low[folds], seen.min(axis=0, initial=np.inf))
                high[folds] = np.maximum(high[folds], seen.max(axis=0, initial=-np.inf))
        return np.where(low <= high, low, 0), np.where(low <= high, high, 1)
