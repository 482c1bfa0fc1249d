"""Compare templates of images that can be read in several ways, and pay for the extra chances.

Each reading gets a share of the false accept rate, and the shares of one image add up to 1. A pair of
readings must beat the product of its two shares, so the promise holds whichever pair matches best.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from thenar.methods.base import Scores
from thenar.methods.templates import Template
from thenar.scoring.fusion import charged

LIKELIEST_SHARE = 0.7


def best_of(
    compare: Callable[[Sequence[Template], Sequence[Template]], Scores],
    references: Sequence[Template],
    probes: Sequence[Template],
) -> Scores:
    """`compare` scores single readings."""
    if not (references and probes and any(one.alternatives for one in (*references, *probes))):
        return compare(references, probes)
    (known, known_shares, rows), (asked, asked_shares, columns) = apart(references), apart(probes)
    scores = charged(compare(known, asked), np.outer(known_shares, asked_shares))
    return np.asarray(np.maximum.reduceat(np.maximum.reduceat(scores, rows), columns, axis=1), np.float64)


def apart(templates: Sequence[Template]) -> tuple[list[Template], Scores, NDArray[np.intp]]:
    """Every reading as a template of its own, its share, and where those of each template start."""
    readings, shares, starts = list[Template](), list[float](), []
    for template in templates:
        others = len(template.alternatives)
        starts.append(len(readings))
        readings += [Template(arrays) for arrays in template.readings] if others else [template]
        shares += [LIKELIEST_SHARE, *[(1 - LIKELIEST_SHARE) / others] * others] if others else [1]
    return readings, np.array(shares), np.array(starts)


def merged(template: Template) -> Template:
    """One reading with every key. Where two readings have the same key, the likelier one gives it."""
    if not template.alternatives:
        return template
    return Template({key: code for arrays in reversed(template.readings) for key, code in arrays.items()})
