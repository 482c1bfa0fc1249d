"""From the cues' raw similarities to one error rate: the shipped constants, their use, and their fitting."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.methods import codes
from thenar.methods.base import Scores
from thenar.methods.recipes import Source
from thenar.methods.templates import Arrays, Template
from thenar.scoring import fusion
from thenar.scoring.calibration import MIN_IMPOSTOR_PAIRS, Calibration, impostor_pairs

Similarities: TypeAlias = dict[str, Scores]
"""By the key of a code: raw similarities of one shape, NaN where either side lacks that code."""
Comparer: TypeAlias = Callable[[Sequence[Template], Sequence[Template]], Similarities]


@dataclass(frozen=True)
class Rating:
    trait: str
    sources: Sequence[Source]
    site: Arrays
    """What `thenar calibrate` fitted, or nothing."""

    @property
    def calibration(self) -> Calibration | None:
        """That of the main cue."""
        return Calibration.from_arrays(self._constants, self.sources[0].name)

    def fused(self, raw: Similarities, shape: tuple[int, ...]) -> Scores:
        scores, weights = self._calibrated_cues(raw, self._constants)
        if not scores:
            return np.zeros(shape)
        return fusion.fuse(
            np.stack(list(scores.values()), axis=-1), weights, self._constants["correlation"][0]
        )

    def shares(self, raw: Similarities) -> dict[str, float]:
        """What each key adds to the score of a single pair."""
        scores, weights = self._calibrated_cues(raw, self._constants)
        evidence = np.array([score[0, 0] for score in scores.values()]) * weights
        shares = evidence / max(evidence.sum(), 1e-12) * self.fused(raw, (1, 1))[0, 0]
        return dict(zip(scores, shares.tolist(), strict=True))

    def learn(
        self, compare: Comparer, templates: Sequence[Template], subjects: Sequence[str] | None
    ) -> Arrays:
        """Refit each cue that the images show often enough. Its tail never gets steeper than the shipped one."""
        shipped = _shipped(self.trait)
        if subjects is None:
            return shipped
        fitted = self.fit(compare, templates, subjects, MIN_IMPOSTOR_PAIRS // 2)
        for name in fitted:
            if name.endswith("/slope"):
                fitted[name] = np.minimum(fitted[name], shipped[name])
        return {**shipped, **fitted}

    def fit(
        self, compare: Comparer, templates: Sequence[Template], subjects: Sequence[str], min_pairs: int
    ) -> dict[str, NDArray[np.float64]]:
        """The calibration of each cue with `min_pairs` impostor pairs, and the correlation between the cues."""
        different = impostor_pairs(np.asarray(subjects))
        impostors = {key: raw[different] for key, raw in compare(templates, templates).items()}
        constants: dict[str, NDArray[np.float64]] = {}
        for source in self.sources:
            own = [raw for key, raw in impostors.items() if codes.source_of(key, self.sources) is source]
            pooled = np.concatenate([[], *own])
            pooled = pooled[~np.isnan(pooled)]
            if len(pooled) >= min_pairs:
                constants |= Calibration.fit(pooled, len(set(subjects))).to_arrays(source.name)
        scores, weights = self._calibrated_cues(impostors, constants)
        if len(scores) > 1:
            correlation = fusion.fit_correlation(np.stack([*scores.values()], -1), weights)
            constants["correlation"] = np.array([min(1, correlation + fusion.CAUTION)])
        return constants

    def _calibrated_cues(self, raw: Similarities, constants: Arrays) -> tuple[dict[str, Scores], Scores]:
        scores, weights = {}, []
        for key, similarities in raw.items():
            source = codes.source_of(key, self.sources)
            if calibration := Calibration.from_arrays(constants, source.name):
                scores[key] = calibration.score(similarities)
                weights.append(source.weight)
        return scores, np.array(weights, float)

    @property
    def _constants(self) -> Arrays:
        """A site's own, and the shipped ones for any cue that is newer than its calibration."""
        return {**_shipped(self.trait), **self.site}


@functools.cache
def _shipped(trait: str) -> Arrays:
    """Written by `training/calibration.py`."""
    constants = json.loads(resources.files(__package__).joinpath("calibration.json").read_bytes())[trait]
    return {name: np.array(values, float) for name, values in constants.items()}
