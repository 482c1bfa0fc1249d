"""The default method: every cue that an image offers, each calibrated, fused into one error rate."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from thenar.anatomy.body import FINGERS
from thenar.cues.short import Query, ShortCodes
from thenar.errors import UsageError
from thenar.images import Sample
from thenar.methods import codes, readings, stages
from thenar.methods.base import Method, Picture, Scores
from thenar.methods.evidence import Searchable
from thenar.methods.evidence.ridges import Ridges
from thenar.methods.rating import Rating, Similarities
from thenar.methods.recipes import RECIPES, Source
from thenar.methods.templates import Arrays, Template
from thenar.scoring.calibration import Calibration

Held = TypeVar("Held")


class Default(Method):
    name = "default"
    symmetric = True

    def __init__(self, trait: str) -> None:
        super().__init__(trait)
        self.recipe = RECIPES[trait]

    @functools.cached_property
    def version(self) -> str:  # type: ignore[override]
        return self.recipe.version

    def analyse(self, sample: Sample) -> stages.Findings:
        return stages.run(self, self.recipe, sample)

    def extract(self, sample: Sample) -> Template:
        return self.analyse(sample).template

    def extract_stored(self, sample: Sample) -> Template:
        return stages.run(self, self.recipe, sample, stored=True).template

    def compare(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        return readings.best_of(self._compare_readings, references, probes)

    def _compare_readings(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        return self._whole_rating().fused(
            self.similarities(references, probes), (len(references), len(probes))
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
        known, asked, score = readings.best_pair(self._compare_readings, reference, probe)
        shares = self._whole_rating().shares(self.similarities([known], [asked]))
        left = score / max(sum(shares.values()), 1e-12)
        return {codes.title(key): left * share for key, share in shares.items()}

    def short_codes(self, templates: Sequence[Template]) -> dict[str, tuple[list[int], ShortCodes]]:
        known = codes.by_key([readings.merged(template) for template in templates])
        return {key: ([*own], cue.short_codes([*own.values()])) for key, cue, own in self._leading(known)}

    def queries(self, probe: Template) -> dict[str, Query]:
        queries: dict[str, Query] = {}
        for arrays in probe.readings:
            for key, cue, code in self._leading(arrays):
                queries[key] = queries[key].or_else(cue.query(code)) if key in queries else cue.query(code)
        return queries

    def _leading(self, by_key: Mapping[str, Held]) -> Iterator[tuple[str, Searchable, Held]]:
        for key, held in by_key.items():
            source = self._source_of(key)
            if source.leads_search:
                yield key, cast(Searchable, source.cue), held

    def calibrate(self, templates: Sequence[Template], subjects: Sequence[str]) -> Arrays:
        return self.rating.learn(self.similarities, templates, subjects)

    @property
    def calibration(self) -> Calibration | None:
        return self.rating.calibration

    def rated(self, scores: Scores) -> Scores:
        return scores

    def stages(self, sample: Sample) -> Iterator[Picture]:
        return self.analyse(sample).pictures()

    def similarities(self, references: Sequence[Template], probes: Sequence[Template]) -> Similarities:
        """Of the likeliest readings, per key that both sides have somewhere: NaN where either lacks it."""
        known, asked = codes.by_key(references), codes.by_key(probes)
        similarities = {}
        # In a fixed order, so that a pair's score is the same to the last bit in any batch.
        for key in sorted(known.keys() & asked.keys()):
            raw = similarities[key] = np.full((len(references), len(probes)), np.nan)
            compared = self._source_of(key).cue.compare([*known[key].values()], [*asked[key].values()])
            raw[np.ix_([*known[key]], [*asked[key]])] = compared
        return similarities

    def _whole_rating(self) -> Rating:
        """Scoring without one of the cues would lose its evidence, and nobody would know."""
        rating = self.rating
        for source in self.recipe.sources:
            if replace(rating, sources=(source,)).calibration is None:
                raise UsageError(
                    "needs_model",
                    f"The cue {source.name} of {self.trait} has no calibration. Fit one for it.",
                )
        return rating

    def _source_of(self, key: str) -> Source:
        return codes.source_of(key, self.recipe.sources)

    @property
    def rating(self) -> Rating:
        return Rating(self.trait, self.recipe.sources, self.model.arrays if self.model else {})


class RidgesOnly(Default):
    """The ridge cue alone."""

    name = "ridges"

    def __init__(self, trait: str) -> None:
        super().__init__(trait)
        ridges = tuple(source for source in self.recipe.sources if isinstance(source.cue, Ridges))
        self.recipe = replace(self.recipe, sources=ridges)
