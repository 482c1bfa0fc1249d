"""Compare templates of images that can be read in several ways, and pay for the extra chances.

Each reading gets a share of the false accept rate, and the shares of one image add up to 1. A pair of
readings must beat the product of its two shares, so the promise holds whichever pair matches best.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.methods.base import Scores
from thenar.methods.templates import Template
from thenar.scoring.fusion import charged

LIKELIEST_SHARE = 0.7


class Apart(NamedTuple):
    readings: list[Template]
    """Each as a template of its own."""
    shares: Scores
    starts: NDArray[np.intp]
    """Where the readings of each template start."""


Compare: TypeAlias = Callable[[Sequence[Template], Sequence[Template]], Scores]
"""Scores single readings."""


def best_of(compare: Compare, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
    if not (references and probes and any(one.alternatives for one in (*references, *probes))):
        return compare(references, probes)
    known, asked = apart(references), apart(probes)
    by_reference = np.maximum.reduceat(_charged(compare, known, asked), known.starts)
    return np.asarray(np.maximum.reduceat(by_reference, asked.starts, axis=1), np.float64)


def best_pair(compare: Compare, reference: Template, probe: Template) -> tuple[Template, Template, float]:
    """The two readings that give `best_of` its score, and that score."""
    known, asked = apart([reference]), apart([probe])
    scores = _charged(compare, known, asked)
    row, column = divmod(int(scores.argmax()), len(asked.readings))
    return known.readings[row], asked.readings[column], float(scores[row, column])


def _charged(compare: Compare, known: Apart, asked: Apart) -> Scores:
    return charged(compare(known.readings, asked.readings), np.outer(known.shares, asked.shares))


def apart(templates: Sequence[Template]) -> Apart:
    readings, shares, starts = list[Template](), list[float](), []
    for template in templates:
        others = len(template.alternatives)
        starts.append(len(readings))
        readings += [Template(arrays) for arrays in template.readings] if others else [template]
        shares += [LIKELIEST_SHARE, *[(1 - LIKELIEST_SHARE) / others] * others] if others else [1]
    return Apart(readings, np.array(shares), np.array(starts))


def merged(template: Template) -> Template:
    """One reading with every key. Where two readings have the same key, the likelier one gives it."""
    if not template.alternatives:
        return template
    return Template({key: code for arrays in reversed(template.readings) for key, code in arrays.items()})
