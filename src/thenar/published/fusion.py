"""Any methods, fused by any rule (Wild 6.4 and 6.5)."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thenar.errors import ThenarError, UsageError
from thenar.images import Sample
from thenar.methods import fitting
from thenar.methods.base import Illustrated, Learning, Method, Picture, Scores
from thenar.methods.templates import Arrays, Template, under
from thenar.scoring import rules

_MOST_TRAINING_TEMPLATES = 200
_UNLABELLED_QUANTILE = 0.95
"""Without labels, a matcher votes for the pairs that it likes better than this share of all."""


class Fused(Method):
    """Min-max normalised scores of several methods, combined by one of `scoring.rules.RULES`.

    `weights` stand until labels allow better ones to be fitted, or for good if they are `fixed`. An image is
    refused if any method refuses it, except those named in `optional`. Such a method is left out if most
    training images lack it. Otherwise a pair that lacks it gets its lowest score, so hiding a cue never helps
    an impostor.
    """

    def __init__(
        self,
        trait: str,
        methods: Sequence[Method],
        rule: str,
        *,
        weights: Sequence[float] | None = None,
        fixed: bool = False,
        optional: Sequence[str] = (),
    ) -> None:
        super().__init__(trait)
        rules.check_rule(rule)
        names = [method.name for method in methods]
        if len(names) < 2 or len(set(names)) < len(names) or any(method.trait != trait for method in methods):
            raise UsageError(
                "bad_fusion",
                f"A fusion takes two or more different methods for {trait}, as in sum:shape+eigen.",
            )
        self.weights = np.ones(len(names)) if weights is None else np.array(weights, np.float64)
        if self.weights.shape != (len(names),) or not all(0 < weight < np.inf for weight in self.weights):
            raise UsageError("bad_fusion", "A fusion takes one positive weight for each of its methods.")
        self.methods, self.rule, self.optional = tuple(methods), rule, tuple(optional)
        self.fixed = fixed
        self.name = f"{rule}:{'+'.join(names)}"
        self.version = "-".join([self.version, *(method.version for method in methods)])
        self.model_version = "-".join([self.model_version, *(method.model_version for method in methods)])

    def extract(self, sample: Sample) -> Template:
        return self._extract(sample, stored=False)

    def extract_stored(self, sample: Sample) -> Template:
        return self._extract(sample, stored=True)

    def _extract(self, sample: Sample, stored: bool) -> Template:
        parts: dict[str, Template] = {}
        notes: list[str] = []
        for method in self.methods:
            try:
                parts[method.name] = method.extract_stored(sample) if stored else method.extract(sample)
                notes += parts[method.name].notes
            except ThenarError as error:
                if method.name not in self.optional:
                    raise
                notes.append(f"fused without {method.name} ({error.code})")
        arrays = {
            f"{name}/{key}": array for name, part in parts.items() for key, array in part.arrays.items()
        }
        return Template(arrays, min(part.quality for part in parts.values()), tuple(dict.fromkeys(notes)))

    def learn(self, templates: Sequence[Template], subjects: Sequence[str] | None) -> Arrays:
        if len(templates) < 2:
            raise UsageError("too_few_images", f"{self.name} is fitted on at least two usable images.")
        if subjects is None:
            chosen = np.arange(len(templates))[:: 1 + (len(templates) - 1) // _MOST_TRAINING_TEMPLATES]
        else:
            chosen = np.argsort(subjects, kind="stable")[:_MOST_TRAINING_TEMPLATES]
        some = [templates[at] for at in chosen]
        pairs = np.triu_indices(len(some), 1)

        arrays: dict[str, NDArray[Any]] = {}
        used, columns = [], []
        for at, method in enumerate(self.methods):
            if len(_parts(some, method)) < max(2, len(some) / 2):
                continue
            if isinstance(method, Learning):
                own = _parts(templates, method)
                method = fitting.fitted(method, [*own.values()], subjects and [subjects[row] for row in own])
                arrays |= {f"{method.name}/{key}": array for key, array in fitting.learnt(method).items()}
            used.append(at)
            columns.append(_scores(method, some, some)[pairs])
        raw = np.column_stack(columns)
        low, high = np.nanmin(raw, axis=0), np.nanmax(raw, axis=0)
        scores = np.nan_to_num(rules.normalise(raw, low, high))

        weights, thresholds = self.weights[used], np.quantile(scores, _UNLABELLED_QUANTILE, axis=0)
        if subjects is not None:
            same = np.equal(*(np.asarray(subjects)[chosen][side] for side in pairs))
            if 0 < same.mean() < 1:
                thresholds = rules.fit_thresholds(scores[same], scores[~same])
                if self.rule.startswith("weighted") and not self.fixed:
                    weights = rules.fit_weights(scores[same], scores[~same], self.rule, thresholds)
        return dict(arrays, used=np.array(used), low=low, high=high, weights=weights, thresholds=thresholds)

    def compare(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        scores = self._normalised(references, probes)
        return rules.fuse(scores, self.rule, self._learnt["weights"], self._learnt["thresholds"])

    def shares(self, reference: Template, probe: Template) -> dict[str, float]:
        """Each method's normalised score."""
        scores = self._normalised([reference], [probe])[0, 0]
        return {method.name: float(score) for method, score in zip(self._used(), scores, strict=True)}

    def stages(self, sample: Sample) -> Iterator[Picture]:
        shown = set()
        for method in self.methods:
            try:
                for title, picture in method.stages(sample) if isinstance(method, Illustrated) else ():
                    # Methods that share their preprocessing also share its pictures.
                    if (key := (title, picture.tobytes())) not in shown:
                        shown.add(key)
                        yield title, picture
            except ThenarError:
                if method.name not in self.optional:
                    raise

    @property
    def _learnt(self) -> Arrays:
        return fitting.learnt(self)

    def _used(self) -> Iterator[Method]:
        for at in self._learnt["used"]:
            method = self.methods[at]
            learning = isinstance(method, Learning)
            yield fitting.with_arrays(method, under(self._learnt, method.name)) if learning else method

    def _normalised(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        raw = np.dstack([_scores(method, references, probes) for method in self._used()])
        return np.nan_to_num(rules.normalise(raw, self._learnt["low"], self._learnt["high"]))


def _parts(templates: Sequence[Template], method: Method) -> dict[int, Template]:
    """One method's own templates, by position, from those that have one."""
    return {
        at: Template(arrays, template.quality)
        for at, template in enumerate(templates)
        if (arrays := under(template.arrays, method.name))
    }


def _scores(method: Method, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
    """One method's scores, with NaN where it has no template."""
    rows, columns = _parts(references, method), _parts(probes, method)
    scores = np.full((len(references), len(probes)), np.nan)
    if rows and columns:
        scores[np.ix_(list(rows), list(columns))] = method.compare([*rows.values()], [*columns.values()])
    return scores
