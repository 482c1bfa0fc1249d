"""The default method: every cue that an image offers, each calibrated, fused into one error rate."""

import functools
import json
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from thenar.anatomy.body import FINGERS
from thenar.cues.short import Query, ShortCode
from thenar.images import Sample
from thenar.methods import codes, stages
from thenar.methods.base import Method, Picture, Scores
from thenar.methods.evidence import Code, Ridges, Searchable
from thenar.methods.recipes import RECIPES, Recipe, Source
from thenar.methods.templates import Arrays, Template
from thenar.scoring import fusion
from thenar.scoring.calibration import MIN_IMPOSTOR_PAIRS, Calibration, impostor_pairs


class Default(Method):
    name = "default"
    version = "2"

    def __init__(self, trait: str) -> None:
        super().__init__(trait)
        self.recipe = RECIPES[trait]

    def extract(self, sample: Sample) -> Template:
        encoded = codes.encode(self.recipe.find(sample), self.recipe.sources)
        main = self.recipe.sources[0]
        quality = min(main.cue.quality(one.part, one.code) for one in encoded.values() if one.source is main)
        return Template({key: one.code for key, one in encoded.items()}, quality)

    def compare(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        scores, weights = self._calibrated_cues(self._raw(references, probes), self._constants)
        if not scores:
            return np.zeros((len(references), len(probes)))
        return fusion.fuse(
            np.stack(list(scores.values()), axis=-1), weights, self._constants["correlation"][0]
        )

    def finger_scores(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        """For hands: each finger on its own, in shape (references, probes, fingers)."""
        return np.dstack(
            [
                self.compare(codes.of_finger(references, each), codes.of_finger(probes, each))
                for each in FINGERS
            ]
        )

    def shares(self, reference: Template, probe: Template) -> dict[str, float]:
        scores, weights = self._calibrated_cues(self._raw([reference], [probe]), self._constants)
        evidence = np.array([score[0, 0] for score in scores.values()]) * weights
        shares = evidence / max(evidence.sum(), 1e-12) * self.compare([reference], [probe])[0, 0]
        return {codes.title(key): float(share) for key, share in zip(scores, shares, strict=True)}

    def short_codes(self, template: Template) -> dict[str, ShortCode]:
        return {key: cue.short_code(code) for key, cue, code in self._leading(template)}

    def queries(self, probe: Template) -> dict[str, Query]:
        return {key: cue.query(code) for key, cue, code in self._leading(probe)}

    def screen(self, references: Sequence[Template], probe: Template) -> Scores | None:
        known, totals = codes.by_key(references), np.zeros(len(references))
        for key, cue, code in self._leading(probe):
            if key in known:
                if (rough := cue.screen([*known[key].values()], code)) is None:
                    return None
                totals[[*known[key]]] += rough - np.median(rough)
        return totals

    def _leading(self, template: Template) -> Iterator[tuple[str, Searchable, Code]]:
        for key, code in template.arrays.items():
            source = self._source_of(key)
            if source.leads_search:
                yield key, cast(Searchable, source.cue), code

    def learn(self, templates: Sequence[Template], subjects: Sequence[str] | None) -> Arrays:
        """Refit each cue that the images show often enough. Its tail never gets steeper than the shipped one."""
        shipped = _shipped(self.trait)
        if subjects is None:
            return shipped
        fitted = self.fit_constants(templates, subjects, MIN_IMPOSTOR_PAIRS // 2)
        for name in fitted:
            if name.endswith("/slope"):
                fitted[name] = np.minimum(fitted[name], shipped[name])
        return {**shipped, **fitted}

    def fit_constants(
        self, templates: Sequence[Template], subjects: Sequence[str], min_pairs: int
    ) -> dict[str, NDArray[np.float64]]:
        """The calibration of each cue with `min_pairs` impostor pairs, and the correlation between the cues."""
        different = impostor_pairs(np.asarray(subjects))
        impostors = {key: raw[different] for key, raw in self._raw(templates, templates).items()}
        constants: dict[str, NDArray[np.float64]] = {}
        for source in self.recipe.sources:
            own = [raw for key, raw in impostors.items() if self._source_of(key) is source]
            pooled = np.concatenate([[], *own])
            pooled = pooled[~np.isnan(pooled)]
            if len(pooled) >= min_pairs:
                constants |= Calibration.fit(pooled, len(set(subjects))).to_arrays(source.name)
        scores, weights = self._calibrated_cues(impostors, constants)
        if len(scores) > 1:
            correlation = fusion.fit_correlation(np.stack([*scores.values()], -1), weights)
            constants["correlation"] = np.array([min(1, correlation + fusion.CAUTION)])
        return constants

    def _calibrate(self, templates: Sequence[Template], subjects: Sequence[str]) -> Self:
        return self.fitted(templates, subjects)

    @property
    def calibration(self) -> Calibration | None:
        return Calibration.from_arrays(self._constants, self.recipe.sources[0].name)

    def rated(self, scores: Scores) -> Scores:
        return scores

    def outlines(self, sample: Sample) -> list[NDArray[np.float64]]:
        return [part.outline() for part in self.recipe.find(sample).values()]

    def stages(self, sample: Sample) -> Iterator[Picture]:
        return stages.of_sample(self.recipe, sample)

    def alignment(self, reference: Sample, probe: Sample) -> Iterator[Picture]:
        return stages.of_pair(self.recipe, reference, probe)

    def _raw(self, references: Sequence[Template], probes: Sequence[Template]) -> dict[str, Scores]:
        """Per key that both sides have somewhere: raw similarities, NaN where either lacks it."""
        known, asked = codes.by_key(references), codes.by_key(probes)
        similarities = {}
        # In a fixed order, so that a pair's score is the same to the last bit in any batch.
        for key in sorted(known.keys() & asked.keys()):
            raw = similarities[key] = np.full((len(references), len(probes)), np.nan)
            compared = self._source_of(key).cue.compare([*known[key].values()], [*asked[key].values()])
            raw[np.ix_([*known[key]], [*asked[key]])] = compared
        return similarities

    def _calibrated_cues(self, raw: dict[str, Scores], constants: Arrays) -> tuple[dict[str, Scores], Scores]:
        scores, weights = {}, []
        for key, similarities in raw.items():
            source = self._source_of(key)
            if calibration := Calibration.from_arrays(constants, source.name):
                scores[key] = calibration.score(similarities)
                weights.append(source.weight)
        return scores, np.array(weights, float)

    def _source_of(self, key: str) -> Source:
        return codes.source_of(key, self.recipe.sources)

    @property
    def _constants(self) -> Arrays:
        """A site's own, and the shipped ones for any cue that is newer than its calibration."""
        return {**_shipped(self.trait), **(self.model.arrays if self.model else {})}


class RidgesOnly(Default):
    """The ridge cue alone."""

    name = "ridges"

    def __init__(self, trait: str) -> None:
        super().__init__(trait)
        ridges = tuple(source for source in self.recipe.sources if isinstance(source.cue, Ridges))
        self.recipe = Recipe(self.recipe.find, ridges)


@functools.cache
def _shipped(trait: str) -> Arrays:
    """Written by `scripts/fit_calibration.py`."""
    constants = json.loads(resources.files(__package__).joinpath("calibration.json").read_bytes())[trait]
    return {name: np.array(values, float) for name, values in constants.items()}
