"""Templates and scores for many images, by one of our methods or by a researcher's own."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any, TypeAlias

import numpy as np

from thenar.comparing import batch, registry
from thenar.comparing.registry import MethodLike
from thenar.errors import UnusableImage, UsageError
from thenar.images import ImageLike
from thenar.methods.base import Method, Scores, as_reported
from thenar.methods.fitting import fitted, lacks_model
from thenar.methods.templates import Template

Extracted: TypeAlias = Template | UnusableImage


def templates(
    images: Iterable[ImageLike],
    *,
    trait: str,
    method: MethodLike = registry.DEFAULT,
    dpi: float | None = None,
    pool: Executor | None = None,
) -> list[Extracted]:
    """Each image's template, or the `UnusableImage` that says why it has none."""
    return list(batch.extract_all(registry.get_method(trait, method), several(images), dpi, pool))


def score_matrix(
    references: Iterable[ImageLike | Extracted],
    probes: Iterable[ImageLike | Extracted],
    *,
    trait: str,
    method: MethodLike = registry.DEFAULT,
    dpi: float | None = None,
    pool: Executor | None = None,
) -> Scores:
    """The scores of `thenar score`, of shape (references, probes), with NaN for an unusable image.

    Each side holds images, or results of `templates` for the same method.
    """
    matcher = registry.get_method(trait, method)

    def extracted(items: list[ImageLike | Extracted]) -> list[Extracted]:
        new = batch.extract_all(matcher, (i for i in items if not isinstance(i, Extracted)), dpi, pool)
        return [item if isinstance(item, Extracted) else next(new) for item in items]

    sides = several(references), several(probes)
    rows, columns = map(extracted, sides)
    try:
        scores = list(score_each(fitted_without_labels(matcher, rows), rows, columns, pool))
    except (KeyError, ValueError) as error:
        if not any(map(usable, sides)):
            raise
        raise UsageError(
            "wrong_template",
            f"The templates do not fit {matcher.name} on {trait}. They were made for another method or trait, "
            "or by an earlier release. Make them again from the images.",
        ) from error
    return np.array(scores).reshape(len(rows), len(columns))


def fitted_without_labels(method: Method, references: Sequence[Extracted]) -> Method:
    """The method, having learnt from the references if it cannot compare otherwise."""
    return fitted(method, usable(references)) if lacks_model(method) and usable(references) else method


def usable(extracted: Iterable[Extracted]) -> list[Template]:
    return [item for item in extracted if isinstance(item, Template)]


def score_each(
    method: Method, references: Sequence[Extracted], probes: Sequence[Extracted], pool: Executor | None
) -> Iterator[Scores]:
    """One row of scores for each reference, with NaN for an unusable image."""
    scored = np.array([isinstance(probe, Template) for probe in probes], bool)
    bands = batch.score_rows(method, usable(references), usable(probes), pool)
    rows = (row for band in bands for row in as_reported(method, band))
    for reference in references:
        row = np.full(len(probes), np.nan)
        if isinstance(reference, Template):
            row[scored] = next(rows)
        yield row


def several(images: Iterable[Any]) -> list[Any]:
    # One path, file or picture can be iterated too, as characters, bytes or rows.
    if isinstance(images, str | bytes) or not isinstance(images, Iterable) or getattr(images, "ndim", 0) == 2:
        raise UsageError("bad_image", "Pass a list of images, even if there is only one.")
    return list(images)
