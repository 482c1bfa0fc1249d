"""What an evaluation found, as objects, as JSON and as text."""

import dataclasses
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import rich.box
import rich.console
import rich.table

from thenar.evaluation.intervals import Rate
from thenar.evaluation.metrics import Curve, Errors, Histogram, Outcomes
from thenar.images import ImageLike
from thenar.methods.base import Scores

LEGEND = (
    "EER, MinHTER, FAR, FRR and FNIR count a refused image as a rejection. FMR, FNMR and the matching rates "
    "leave it out. n/a: the data cannot show this rate."
)
INTERVALS = "Intervals are 95%, from resampling people, and reach at least 3/n (the rule of 3)."
_DRAWN_POINTS = 300
_METHODS_ACROSS = 3
_MEASURES_ACROSS = 5
_LISTED_IN_TEXT = 5


@dataclass(frozen=True)
class WorstPair:
    genuine: bool
    reference: str
    probe: str
    score: float


@dataclass(frozen=True)
class Result:
    """One method under one protocol. Where that has several forms, `variant` says which."""

    method: str
    protocol: str
    variant: str
    rates: dict[str, Rate]
    counts: dict[str, int]
    det: Curve | None = field(default=None, repr=False)
    """Enough points of FMR against FNMR to draw the curve."""
    det_with_refusals: Curve | None = field(default=None, repr=False)
    """The same for FAR against FRR. It is `det` itself if nothing was refused."""
    histogram: Histogram | None = field(default=None, repr=False)
    cmc: Scores | None = field(default=None, repr=False)
    """The share of members found by rank 1, by rank 2 and so on."""
    worst: list[WorstPair] = field(default_factory=list, repr=False)

    @classmethod
    def of_curve(
        cls, method: str, protocol: str, variant: str, rates: dict[str, Rate], outcomes: Outcomes, unit: str
    ) -> Self:
        system, matcher = outcomes.system, outcomes.matcher
        counts = {f"genuine {unit}": system.genuine, f"impostor {unit}": system.impostor}
        with_refusals = _drawable(system)
        det = with_refusals if matcher is system else _drawable(matcher) if matcher else None
        return cls(method, protocol, variant, rates, counts, det, with_refusals, system.histogram)

    @property
    def label(self) -> str:
        return f"{self.method}: {self.variant}" if self.variant else self.method


@dataclass(frozen=True)
class Extraction:
    """How one method fared on the images themselves."""

    method: str
    version: str
    failure_to_acquire: Rate
    refused: dict[str, str]
    """Why each refused image was refused."""
    template_notes: dict[str, int]
    """How many templates carry each note, such as a fallback."""
    notes: list[str]


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[tuple[str, list[Rate]]]


@dataclass(frozen=True)
class Section:
    """Every result of one protocol."""

    protocol: str
    summary: str
    notes: list[str]
    results: list[Result]

    @property
    def counts(self) -> str:
        if all(result.counts == self.results[0].counts for result in self.results):
            return _listed(self.results[0].counts)
        return "; ".join(f"{_listed(result.counts)} in {result.label}" for result in self.results)

    def tables(self) -> Iterator[Table]:
        """Methods side by side, or a row for each variant of each method."""
        measures = list(dict.fromkeys(name for result in self.results for name in result.rates))
        if any(result.variant for result in self.results):
            for start in range(0, len(measures), _MEASURES_ACROSS):
                some = measures[start : start + _MEASURES_ACROSS]
                yield Table(
                    some, [(r.label, [r.rates.get(m, Rate(None)) for m in some]) for r in self.results]
                )
            return
        for start in range(0, len(self.results), _METHODS_ACROSS):
            shown = self.results[start : start + _METHODS_ACROSS]
            rows = [
                (name, [result.rates.get(name, Rate(None)) for result in shown])
                for name in measures
                if any(name in result.rates for result in shown)
            ]
            yield Table([result.method for result in shown], rows)


@dataclass(frozen=True)
class Evaluation:
    """Everything that `evaluate` measured. Print it for the tables."""

    title: str
    facts: Mapping[str, int]
    trait: str | None
    sections: Sequence[Section]
    extractions: Sequence[Extraction] = ()
    identical: Sequence[Sequence[str]] = ()
    """Groups of byte-identical images."""
    notes: Sequence[str] = ()
    images: Mapping[str, ImageLike] = field(default_factory=dict, repr=False)

    @property
    def results(self) -> list[Result]:
        return [result for section in self.sections for result in section.results]

    @property
    def subtitle(self) -> str:
        return ", ".join(filter(None, [self.trait, _listed(self.facts)]))

    def result(
        self, method: str | None = None, protocol: str | None = None, variant: str | None = None
    ) -> Result:
        """The first result that fits what is given."""
        asked = {"method": method, "protocol": protocol, "variant": variant}
        for result in self.results:
            if all(value in (None, getattr(result, name)) for name, value in asked.items()):
                return result
        raise KeyError(asked)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "dataset": {"name": self.title, "trait": self.trait, **self.facts},
            "units": "Rates are fractions from 0 to 1; low and high bound their 95% interval.",
            "notes": list(self.notes),
            "identical": list(self.identical),
            "methods": [dataclasses.asdict(extraction) for extraction in self.extractions],
            "protocols": [
                {"name": s.protocol, "summary": s.summary, "notes": s.notes} for s in self.sections
            ],
            "results": [
                {
                    "method": result.method,
                    "protocol": result.protocol,
                    "variant": result.variant,
                    "counts": result.counts,
                    "rates": {name: dataclasses.asdict(rate) for name, rate in result.rates.items()},
                    "cmc": None if result.cmc is None else result.cmc.tolist(),
                    "worst": [dataclasses.asdict(pair) for pair in result.worst],
                }
                for result in self.results
            ],
        }

    def __str__(self) -> str:
        lines = [f"{self.title}: {self.subtitle}", *self.notes]
        lines += _some([f"  Identical: {', '.join(group)}" for group in self.identical])
        for section in self.sections:
            lines += ["", f"{section.protocol}: {section.counts}", *section.notes]
            lines += map(_text, section.tables())
        for extraction in self.extractions:
            lines += ["", f"{extraction.method}: failure to acquire {extraction.failure_to_acquire}"]
            lines += _some([f"  Refused {name}: {why}" for name, why in extraction.refused.items()])
            lines += [f"  Images noted {note!r}: {n:,}" for note, n in extraction.template_notes.items()]
            lines += [f"  {note}" for note in extraction.notes]
        return "\n".join([*lines, "", LEGEND, INTERVALS])


def _drawable(errors: Errors) -> Curve:
    curve = errors.curve
    levels = np.append(0, np.geomspace(1 / max(errors.genuine, errors.impostor), 1, _DRAWN_POINTS))
    steps = np.r_[np.searchsorted(curve.fnmr, levels, "right"), np.searchsorted(-curve.fmr, -levels)]
    kept = np.unique(np.r_[0, steps - 1, steps].clip(0, len(curve.fmr) - 1))
    return Curve(curve.thresholds[kept], curve.fmr[kept], curve.fnmr[kept])


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _some(lines: list[str]) -> list[str]:
    more = len(lines) - _LISTED_IN_TEXT
    return lines[:_LISTED_IN_TEXT] + [f"  And {more:,} more: see the JSON or the report."] * (more > 0)


def _text(table: Table) -> str:
    grid = rich.table.Table("", *table.headings, box=rich.box.SIMPLE_HEAD, show_edge=False)
    for name, rates in table.rows:
        grid.add_row(name, *map(str, rates))
    text = io.StringIO()
    rich.console.Console(
        file=text, width=1000, markup=False, emoji=False, color_system=None, force_jupyter=False
    ).print(grid)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
