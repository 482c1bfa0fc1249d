"""Images and scores that are already in memory, with their labels."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from thenar.errors import UsageError
from thenar.evaluation import files
from thenar.evaluation.intervals import Indices
from thenar.evaluation.labels import Labels
from thenar.evaluation.matrix import Matrix
from thenar.evaluation.metrics import REFUSED
from thenar.inputs import datasets
from thenar.methods.base import Scores

LabelsLike: TypeAlias = Iterable[Any] | Mapping[str, Iterable[Any]]
"""Each item's subject, or columns named as in an index. A data frame will do."""
_MISSING = ("nan", "<NA>", "NaT")


def entries(labels: LabelsLike, count: int, role: str | None = None) -> list[datasets.Entry]:
    """An entry for each of `count` items, named by its position."""
    table: Any = labels if hasattr(labels, "columns") or isinstance(labels, Mapping) else {"subject": labels}
    if "subject" not in table:
        raise _bad("The labels need a column called subject. person, visit and role are optional.")
    columns = {name: _column(table[name], count) for name in datasets.LABELS if name in table}
    if "" in columns["subject"]:
        raise _bad(f"The subject of item {columns['subject'].index('')} is empty.")
    columns |= {"role": [role] * count} if role else {}
    names = (f"{role or 'image'} {number:0{len(str(count))}}" for number in range(count))
    return datasets.checked(
        datasets.labelled(Path(name), dict(zip(columns, cells, strict=True)), name)
        for name, *cells in zip(names, *columns.values(), strict=True)
    )


def _column(values: Any, count: int) -> list[str]:
    cells = np.asarray(list(values) if isinstance(values, Iterator) else values, object)
    if cells.shape != (count,):
        raise _bad(
            f"Expected a list of {count:,} labels, one for each item, but got the shape {cells.shape}."
        )
    return ["" if cell is None or str(cell) in _MISSING else str(cell) for cell in cells]


def read_matrix(
    name: str, scores: ArrayLike, labels: LabelsLike, probe_labels: LabelsLike | None, distances: bool
) -> tuple[Labels, Matrix]:
    """Rows are references and columns probes. Without `probe_labels` both are the same images."""
    numbers = _numbers(scores)
    rows, columns = numbers.shape
    if probe_labels is None:
        if rows != columns:
            raise _bad(f"The scores are {rows} x {columns}. Pass probe_labels for the columns.")
        given, first_probe = entries(labels, rows), 0
        _mirror_a_triangle(numbers)
        np.fill_diagonal(numbers, np.nan)
    else:
        given = datasets.checked(
            [*entries(labels, rows, "reference"), *entries(probe_labels, columns, "probe")]
        )
        first_probe = rows
    numbers = files.as_similarities(numbers, distances)
    usable = np.zeros(len(given), bool)
    usable[:rows] = (numbers > REFUSED).any(axis=1)
    usable[first_probe:] |= (numbers > REFUSED).any(axis=0)
    ordered = Labels(given, "Score matrix")
    positions = {entry.path: position for position, entry in enumerate(given)}
    position = np.array([positions[entry.path] for entry in ordered.entries])

    def band(references: Indices) -> Scores:
        found = np.full((len(references), len(given)), REFUSED)
        has_row = position[references] < rows
        found[has_row, first_probe:] = numbers[position[references][has_row]]
        return found[:, position]

    return ordered, Matrix(name, usable[position], band)


def _numbers(scores: ArrayLike) -> Scores:
    try:
        numbers = np.array(scores, np.float64)
    except (TypeError, ValueError) as error:
        raise _bad(f"The scores are not a table of numbers ({error}).") from error
    if numbers.ndim != 2 or not numbers.size:
        raise _bad(f"The scores must have the shape (references, probes), not {numbers.shape}.")
    return numbers


def _mirror_a_triangle(numbers: Scores) -> None:
    """People often fill in only one side of the diagonal, and leave the other zero or NaN."""
    for square in numbers, numbers.T:
        if not np.nan_to_num(np.tril(square, -1)).any():
            below = np.tri(len(square), k=-1, dtype=bool)
            square[below] = square.T[below]
            return


def _bad(message: str) -> UsageError:
    return UsageError("bad_dataset", message)
