"""Several traits of the same subjects: their data sets paired up, and their scores fused as a gallery does."""

import copy
import functools
import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import TypeAlias

import numpy as np

from thenar.comparing import batch
from thenar.errors import UnusableImage, UsageError
from thenar.evaluation import arguments
from thenar.evaluation.intervals import Indices
from thenar.evaluation.labels import Labels
from thenar.evaluation.matrix import Matrix
from thenar.evaluation.metrics import REFUSED
from thenar.images import ImageLike, Mask
from thenar.inputs.datasets import Entry
from thenar.methods import skins
from thenar.methods.base import Scores
from thenar.runtime import workers
from thenar.scoring import fusion

Dataset: TypeAlias = str | os.PathLike[str] | Iterable[Entry]
_Groups: TypeAlias = tuple[tuple[str, ...], ...]

FUSED = "fused"


class Showings:
    """A showing is one image of each trait. Those of one subject, visit and role pair up in order of name."""

    def __init__(self, datasets: Mapping[str, Dataset], pattern: str | None) -> None:
        if not isinstance(datasets, Mapping) or len(datasets) < 2:
            raise UsageError("bad_dataset", "Give a data set for each of two or more different traits.")
        whole = {trait: arguments.labelled(dataset, None, pattern)[0] for trait, dataset in datasets.items()}
        occasions = [_by_occasion(labels) for labels in whole.values()]
        paired = [
            each for key in occasions[0] for each in zip(*(own[key] for own in occasions), strict=False)
        ]
        if not paired:
            raise UsageError(
                "bad_dataset",
                "No images pair up. A subject needs the same name, visits and roles in every trait's data set.",
            )
        leading = next(iter(whole.values()))
        title = " + ".join(labels.title for labels in whole.values())
        shared = Labels([leading.entries[images[0]] for images in paired], title)
        by_path = {leading.entries[images[0]].path: images for images in paired}
        paired = [by_path[entry.path] for entry in shared.entries]
        self.labels: dict[str, Labels] = {}
        """By trait. They differ only in the names of the images."""
        self.paths: dict[str, list[Path]] = {}
        self._unpaired = {trait: len(labels.entries) - len(paired) for trait, labels in whole.items()}
        for (trait, labels), images in zip(whole.items(), zip(*paired, strict=True), strict=True):
            self.paths[trait] = [labels.entries[image].path for image in images]
            self.labels[trait] = copy.copy(shared)
            self.labels[trait].names = [f"{trait}/{labels.names[image]}" for image in images]

    @property
    def images(self) -> dict[str, ImageLike]:
        named = (zip(self.labels[trait].names, own, strict=True) for trait, own in self.paths.items())
        return dict(itertools.chain(*named))

    def fused_labels(self, usable: Mapping[str, Mask]) -> Labels:
        """Each showing goes by the name of its first usable image."""
        own = [self.labels[trait] for trait in usable]
        labels = copy.copy(own[0])
        labels.names = [
            own[trait].names[image] for image, trait in enumerate(np.argmax([*usable.values()], 0))
        ]
        return labels

    def same_skin(self, dpi: float | None, pool: Executor | None) -> list[_Groups]:
        """For each showing, its traits in groups that count once."""
        carried = (
            {trait: batch.carry(path, pool) for trait, path in zip(self.paths, paths, strict=True)}
            for paths in zip(*self.paths.values(), strict=True)
        )
        return list(workers.in_order(functools.partial(_same_skin, dpi), carried, pool))

    def notes(self, same_skin: list[_Groups]) -> list[str]:
        notes = [
            f"Images of {t} left out for want of a partner: {n:,}." for t, n in self._unpaired.items() if n
        ]
        once = [group for groups in same_skin for group in groups if len(group) > 1]
        return notes + [
            f"{' and '.join(group)} may show the same skin in {once.count(group):,} of {len(same_skin):,} "
            "showings. There the best of them counts, and they do not add up."
            for group in dict.fromkeys(once)
        ]


def fused(matrices: Mapping[str, Matrix], same_skin: list[_Groups]) -> Matrix:
    """A trait that is refused on either side is left out. A pair with no trait left is refused."""
    probes = {groups: np.array([own == groups for own in same_skin]) for groups in set(same_skin)}

    def rows(references: Indices) -> Scores:
        alone = {trait: matrix.rows(references) for trait, matrix in matrices.items()}
        together = np.empty((len(references), len(same_skin)))
        for groups, columns in probes.items():
            scores = {t: np.where(own > REFUSED, own, np.nan)[:, columns] for t, own in alone.items()}
            together[:, columns] = fusion.across_traits(scores, groups)
        return np.where(np.max([*alone.values()], axis=0) > REFUSED, together, REFUSED)

    return Matrix(FUSED, np.any([matrix.usable for matrix in matrices.values()], axis=0), rows, True)


def _by_occasion(labels: Labels) -> dict[tuple[str, str, str], list[int]]:
    images = defaultdict(list)
    for image, entry in enumerate(labels.entries):
        images[entry.subject, entry.visit, entry.role].append(image)
    return images


def _same_skin(dpi: float | None, showing: Mapping[str, ImageLike]) -> _Groups:
    glances = {}
    for trait, source in showing.items():
        try:
            glances[trait] = [skins.Glance.at(batch.load(source, dpi), trait)]
        except UnusableImage:
            glances[trait] = []
    return skins.grouped(skins.marks(glances))
