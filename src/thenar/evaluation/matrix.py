"""One method's scores on a data set: computed once, kept on disk, and read back a band at a time."""

import contextlib
import itertools
import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from thenar.anatomy.body import FINGERS
from thenar.comparing import batch
from thenar.errors import UsageError
from thenar.evaluation.intervals import Indices
from thenar.evaluation.labels import Labels
from thenar.evaluation.matching import Extracted, usable
from thenar.evaluation.metrics import REFUSED
from thenar.evaluation.progress import Progress
from thenar.images import Mask, Sample
from thenar.methods.base import FingerWise, Method, Scores, as_reported
from thenar.methods.fitting import fitted, lacks_model
from thenar.methods.templates import Template

FITTING_FOLDS = 4
BAND_SCORES = 2**19
"""Scores in memory at once."""
_SPOOL_BYTES = 2**24
_MIN_BANDS = 8
"""A band is scored as one rectangle, so several are needed to save work on a triangle."""

Wanted: TypeAlias = Callable[[Indices], Mask]
"""For some references, which probes they must be compared with: (references, all images)."""


@dataclass(frozen=True)
class Matrix:
    """All that a protocol sees of a method. Rows are references and columns probes."""

    method: str
    usable: Mask
    rows: Callable[[Indices], Scores]
    calibrated: bool = False

    def bands(self, references: Indices) -> Iterator[tuple[Indices, Scores]]:
        for band in in_bands(references, len(self.usable)):
            yield band, self.rows(band)


def in_bands(items: Indices, width: int, at_least: int = 1) -> list[Indices]:
    height = max(1, min(BAND_SCORES // width, math.ceil(len(items) / at_least)))
    return [items[top : top + height] for top in range(0, len(items), height)]


class Scorer:
    """Compares a data set's templates. A method that must be fitted never meets the people it learnt from."""

    def __init__(
        self,
        method: Method,
        extracted: Sequence[Extracted],
        labels: Labels,
        pool: Executor | None,
        progress: Progress,
    ) -> None:
        self._method, self._extracted, self._labels = method, extracted, labels
        self._pool, self._progress = pool, progress
        self.usable = np.array([isinstance(item, Template) for item in extracted])
        self._fold = labels.folds(FITTING_FOLDS) if lacks_model(method) else np.zeros_like(labels.person)
        self._fitted: dict[frozenset[int], Method] = {}

    @contextlib.contextmanager
    def matrix(self, wanted: Sequence[Wanted], by_finger: bool = False) -> Iterator[Matrix]:
        """The scores that are wanted, with a last axis of five if `by_finger`. Others may read as refused."""
        images = self._labels.images
        shape = (len(images), len(FINGERS)) if by_finger else (len(images),)
        row_bytes = math.prod(shape) * np.dtype(np.float64).itemsize
        with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
            places: dict[int, int] = {}
            bands = in_bands(images, len(images), _MIN_BANDS)
            for band in self._progress(bands, len(bands), f"Comparing with {self._method.name}"):
                asked = np.any([want(band) for want in wanted], axis=0) & self.usable
                references = band[asked.any(axis=1) & self.usable[band]]
                scores = np.full((len(references), *shape), REFUSED)
                self._fill(scores, references, images[asked.any(axis=0)], by_finger)
                places.update(zip(references.tolist(), itertools.count(spool.tell(), row_bytes)))
                spool.write(scores.tobytes())

            def rows(references: Indices) -> Scores:
                scores = np.full((len(references), *shape), REFUSED)
                for row, reference in zip(scores, references.tolist(), strict=True):
                    if reference in places:
                        spool.seek(places[reference])
                        spool.readinto(row.data)
                return scores

            calibrated = not by_finger and self._method.calibration is not None
            yield Matrix(self._method.name, self.usable, rows, calibrated)

    def _fill(self, scores: Scores, references: Indices, probes: Indices, by_finger: bool) -> None:
        folds = (np.unique(self._fold[side]).tolist() for side in (references, probes))
        for own, other in itertools.product(*folds):
            rows, columns = np.flatnonzero(self._fold[references] == own), probes[self._fold[probes] == other]
            method = self._fitted_without(own, other)
            known, asked = self._templates(references[rows]), self._templates(columns)
            bands = batch.score_rows(_ByFinger(method) if by_finger else method, known, asked, self._pool)
            block = np.concatenate(list(bands))
            scores[np.ix_(rows, columns)] = block if by_finger else as_reported(method, block)

    def _fitted_without(self, own: int, other: int) -> Method:
        if not lacks_model(self._method):
            return self._method
        left_out = folds_left_out(own, other)
        if left_out not in self._fitted:
            training = np.flatnonzero(~np.isin(self._fold, list(left_out)) & self.usable)
            if self._labels.people < FITTING_FOLDS or not len(training):
                raise UsageError(
                    "too_little_data",
                    f"{self._method.name} is fitted on other people than it is tested on, which takes usable "
                    f"images of at least {FITTING_FOLDS} people. Or pass a model fitted elsewhere.",
                )
            subjects = [self._labels.entries[image].subject for image in training]
            self._fitted[left_out] = fitted(self._method, self._templates(training), subjects)
        return self._fitted[left_out]

    def _templates(self, images: Indices) -> list[Template]:
        return usable(self._extracted[image] for image in images.tolist())


def folds_left_out(own: int, other: int) -> frozenset[int]:
    """The folds kept out of a fit that will compare these two. Always two, so that all fits are alike."""
    return frozenset({own, other if other != own else (own + 1) % FITTING_FOLDS})


class _ByFinger(Method):
    """Lets the batch code spread `finger_scores` as it spreads `compare`."""

    def __init__(self, method: Method) -> None:
        super().__init__(method.trait)
        self._method = method

    def extract(self, sample: Sample) -> Template:
        return self._method.extract(sample)

    def compare(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        assert isinstance(self._method, FingerWise)
        return np.asarray(self._method.finger_scores(references, probes), np.float64)
