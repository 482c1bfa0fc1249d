"""A researcher's own class as a `Method`.

The class needs `extract`, and `compare` or `compare_all`. It may have `learn`, `version`, `takes_region` and
`region_size`. That is the whole interface (docs/own-method.md). The adapter here turns its templates into arrays
that a gallery can store, and from then on it is a method like any other.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from thenar.comparing import guards, values
from thenar.errors import MethodFault, UnusableImage
from thenar.images import Sample
from thenar.methods import fitting
from thenar.methods.aligned import Cutter
from thenar.methods.base import Method, Picture, Scores
from thenar.methods.templates import Arrays, Template, under

_WHOLE, _LEARNT = "own", "learnt"


class Origin(Protocol):
    """Where the researcher's object comes from, in this process and in any that this is sent to."""

    def shared(self) -> Any:
        """The one that extracts and compares."""

    def fresh(self) -> Any:
        """One that may be changed without harm."""


@dataclass(frozen=True)
class Given:
    instance: object

    def shared(self) -> Any:
        return self.instance

    def fresh(self) -> Any:
        return copy.deepcopy(self.instance)


def has_operations(candidate: object) -> bool:
    return _has(candidate, "extract") and (_has(candidate, "compare") or _has(candidate, "compare_all"))


def adopt(origin: Origin, trait: str, name: str, version: str = "1") -> Method:
    """`version` stands in if the class has none."""
    return (_OwnLearning if _has(origin.shared(), "learn") else _Own)(origin, trait, name, version)


class _Own(Method):
    """A template holds one of the researcher's, or one for each sole if they asked for a region of feet."""

    def __init__(self, origin: Origin, trait: str, name: str, version: str) -> None:
        super().__init__(trait)
        self._origin, self.name = origin, name
        own = origin.shared()
        region = getattr(own, "takes_region", None)
        self._cutter = None if region is None else Cutter(trait, region, getattr(own, "region_size", None))
        self.version = self.model_version = str(getattr(own, "version", version))
        if self._cutter:
            self.version += f" {self._cutter.version}"

    def extract(self, sample: Sample) -> Template:
        return self._extract(sample, stored=False)

    def extract_stored(self, sample: Sample) -> Template:
        return self._extract(sample, stored=True)

    def compare(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        """Of several soles, the best pair counts."""
        if not references or not probes:
            return np.empty((len(references), len(probes)))
        (known, rows), (asked, columns) = _apart(references), _apart(probes)
        own, learnt = self._origin.shared(), self._learnt()
        if _has(own, "compare_all"):
            with guards.running(what := f"{self.name}.compare_all"):
                answer = own.compare_all(known, asked, *learnt)
            scores = guards.table(what, answer, (len(known), len(asked)))
        else:
            with guards.running(what := f"{self.name}.compare"):
                answers = [[own.compare(reference, probe, *learnt) for probe in asked] for reference in known]
            scores = np.array([[guards.number(what, answer) for answer in row] for row in answers])
        guards.check_finite(what, scores)
        return np.asarray(np.maximum.reduceat(np.maximum.reduceat(scores, rows), columns, axis=1))

    def stages(self, sample: Sample) -> Iterator[Picture]:
        for region in self._cutter.cut(sample) if self._cutter else ():
            yield region.name, np.rint(255 * region.pixels * region.mask).astype(np.uint8)

    def _learnt(self) -> tuple[object, ...]:
        """What `compare` takes after the templates."""
        return ()

    def _extract(self, sample: Sample, stored: bool) -> Template:
        shown: dict[str, object]
        if self._cutter:
            regions = self._cutter.cut(sample, stored)
            shown = {str(region.side) if self.trait == "foot" else _WHOLE: region for region in regions}
            quality = min(region.quality for region in regions)
        else:
            # A copy, because a gallery goes on to store the sample.
            shown, quality = {_WHOLE: Sample(sample.pixels.copy(), sample.dpi)}, 100
        own, arrays = self._origin.shared(), dict[str, Any]()
        with guards.running(f"{self.name}.extract", UnusableImage):
            for part, image in shown.items():
                arrays |= _named(part, own.extract(image))
        return Template(arrays, quality)


class _OwnLearning(_Own):
    def learn(self, templates: Sequence[Template], subjects: Sequence[str] | None) -> Arrays:
        labels = subjects and [
            subject if part == _WHOLE else f"{subject}-{part}"
            for template, subject in zip(templates, subjects, strict=True)
            for part in _parts(template)
        ]
        examples, _ = _apart(templates)
        with guards.running(f"{self.name}.learn"):
            # On an object of its own, or one fit would leak into the scores of the people that it saw.
            learnt = self._origin.fresh().learn(examples, labels)
        if learnt is None:
            raise MethodFault(
                "bad_method",
                f"{self.name}.learn returned None. Return what it learnt, and compare gets that as a third argument.",
            )
        return _named(_LEARNT, learnt)

    def _learnt(self) -> tuple[object, ...]:
        return (values.from_arrays(under(fitting.learnt(self), _LEARNT)),)


def _has(own: object, operation: str) -> bool:
    return callable(getattr(own, operation, None))


def _named(prefix: str, value: object) -> dict[str, Any]:
    return {f"{prefix}/{name}": array for name, array in values.to_arrays(value).items()}


def _parts(template: Template) -> list[str]:
    return list(dict.fromkeys(name.partition("/")[0] for name in template.arrays))


def _apart(templates: Sequence[Template]) -> tuple[list[Any], list[int]]:
    """The researcher's own templates, and where those of each of ours start."""
    own, starts = list[Any](), []
    for template in templates:
        starts.append(len(own))
        own += [values.from_arrays(under(template.arrays, part)) for part in _parts(template)]
    return own, starts
