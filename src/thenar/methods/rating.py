"""From the cues' raw similarities to one error rate: the shipped constants, their use, and their fitting."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from typing import TypeAlias

import numpy as np

from thenar.methods import codes
from thenar.methods.base import Scores
from thenar.methods.recipes import Source
from thenar.methods.templates import Arrays, Template
from thenar.scoring import fusion
from thenar.scoring.calibration import MIN_IMPOSTOR_PAIRS, Calibration

Similarities: TypeAlias = dict[str, Scores]
"""By the key of a code: raw similarities of one shape, NaN where either side lacks that code."""
Comparer: TypeAlias = Callable[[Sequence[Template], Sequence[Template]], Similarities]

_MIN_PAIRS_OF_A_CUE = MIN_IMPOSTOR_PAIRS // 2  # only pairs of the same side are compared
_PAIRS_FOR_CORRELATION = 200_000
_BAND = 32  # templates compared with all later ones at a time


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
        together = fusion.fuse(
            np.stack([*scores.values()], axis=-1), weights, self._constants["correlation"][0]
        )
        main = self.sources[0]
        own = [score for key, score in scores.items() if codes.source_of(key, self.sources) is main]
        if not (main.alone and own):
            return together
        alone = np.fmax.reduce(own)
        either = np.maximum(fusion.charged(together, 1 - main.alone), fusion.charged(alone, main.alone))
        return np.where(np.isnan(alone), together, either)

    def shares(self, raw: Similarities) -> dict[str, float]:
        """What each key adds to the score of a single pair."""
        scores, weights = self._calibrated_cues(raw, self._constants)
        evidence = np.array([score[0, 0] for score in scores.values()]) * weights
        shares = evidence / max(evidence.sum(), 1e-12) * self.fused(raw, (1, 1))[0, 0]
        return dict(zip(scores, shares.tolist(), strict=True))

    def learn(self, compare: Comparer, templates: Sequence[Template], subjects: Sequence[str]) -> Arrays:
        """Refit each cue that the images show often enough. Its tail never gets steeper than a shipped one."""
        shipped = _shipped(self.trait)
        impostors = impostor_similarities(compare, templates, subjects)
        fitted: dict[str, Scores] = {}
        for name, raw in self.by_source(impostors).items():
            curve = Calibration.fit(raw, len(set(subjects)))
            if usual := Calibration.from_arrays(shipped, name):
                curve = replace(curve, slope=min(curve.slope, usual.slope))
            fitted |= curve.to_arrays(name)
        if (correlation := self.correlation(impostors, fitted)) is not None:
            fitted["correlation"] = np.array([correlation])
        return {**shipped, **fitted}

    def by_source(self, impostors: Similarities) -> dict[str, Scores]:
        """Each source's similarities over all its sides and regions, if they are enough for a curve."""
        pooled: dict[str, list[Scores]] = {}
        for key, raw in impostors.items():
            pooled.setdefault(codes.source_of(key, self.sources).name, []).append(raw[~np.isnan(raw)])
        joined = {name: np.concatenate(parts) for name, parts in pooled.items()}
        return {name: raw for name, raw in joined.items() if len(raw) >= _MIN_PAIRS_OF_A_CUE}

    def correlation(self, impostors: Similarities, curves: Arrays) -> float | None:
        """Between the scores that these curves give, with some caution. None for fewer than two cues."""
        step = 1 + max(map(len, impostors.values()), default=0) // _PAIRS_FOR_CORRELATION
        scores, weights = self._calibrated_cues({key: raw[::step] for key, raw in impostors.items()}, curves)
        if len(scores) < 2:
            return None
        return min(1, fusion.fit_correlation(np.stack([*scores.values()], -1), weights) + fusion.CAUTION)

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


def impostor_similarities(
    compare: Comparer, templates: Sequence[Template], subjects: Sequence[str]
) -> Similarities:
    """One entry for each pair of different subjects. Compares in bands, and each pair only one way round."""
    labels, bands, sizes = np.asarray(subjects), [], []
    for top in range(0, len(templates), _BAND):
        different = np.triu(labels[top : top + _BAND, None] != labels[top:])
        compared = compare(templates[top : top + _BAND], templates[top:])
        bands.append({key: raw[different] for key, raw in compared.items()})
        sizes.append(int(different.sum()))
    return {
        key: np.concatenate(
            [band.pop(key, np.full(size, np.nan)) for band, size in zip(bands, sizes, strict=True)]
        )
        for key in sorted(set().union(*bands))
    }


@functools.cache
def _shipped(trait: str) -> Arrays:
    """Written by `training/calibration.py`. A new trait has no curves yet."""
    stored = json.loads(resources.files(__package__).joinpath("calibration.json").read_bytes())
    constants = {"correlation": [0], **stored.get(trait, {})}
    return {name: np.array(values, float) for name, values in constants.items()}
