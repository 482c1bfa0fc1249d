"""What every method is: two operations, make templates and compare them, and a few optional parts."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, Self, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from thenar.cues.short import Query, ShortCodes
from thenar.errors import UnusableImage, UsageError
from thenar.images import Sample
from thenar.methods.templates import Arrays, Model, Template
from thenar.scoring.calibration import Calibration

Scores: TypeAlias = NDArray[np.float64]
Picture: TypeAlias = tuple[str, NDArray[np.uint8]]
"""A title and a grey or RGB image, for `thenar inspect`."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """What one run of a method made of one sample. A preview, the pictures and a decision all share it."""

    method: "Method"
    sample: Sample
    outcome: Template | UnusableImage

    @property
    def template(self) -> Template:
        """Raises the refusal, if there was one."""
        if isinstance(self.outcome, UnusableImage):
            raise copy.copy(self.outcome)
        return self.outcome

    def outlines(self) -> list[NDArray[np.float64]]:
        """Closed (x, y) paths around what was found, even if it was then refused."""
        return []

    def pictures(self) -> Iterator[Picture]:
        """Each step, as far as the run got."""
        return self.method.stages(self.sample) if isinstance(self.method, Illustrated) else iter(())

    def paired_with(self, probe: Self) -> Iterator[Picture]:
        """Pictures of how this reference and a probe were paired up."""
        yield from ()


class Method(ABC):
    """One method, bound to one trait and perhaps a model. Immutable, thread-safe and picklable.

    A subclass supplies `extract` and `compare`. It has one of the optional parts below if it has that
    part's members. `fitting` gives it a model.
    """

    name: str
    version: str = "1"
    """Changes whenever stored templates stop being valid. Galleries then rebuild theirs."""
    model_version: str = "1"
    """Changes whenever fitted models stop being valid. Users must then calibrate again."""

    def __init__(self, trait: str) -> None:
        self.trait = trait
        self.model: Model | None = None

    @abstractmethod
    def extract(self, sample: Sample) -> Template:
        """Make a template, or raise `UnusableImage`."""

    @abstractmethod
    def compare(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        """Finite scores of shape (references, probes) on the method's own scale. Higher is more alike.

        Each depends only on its two templates and the model. Runs on one thread.
        """

    def analyse(self, sample: Sample) -> Analysis:
        """As `extract`, keeping whatever else the run has to show, and a refusal in place of raising it."""
        try:
            return Analysis(self, sample, self.extract(sample))
        except UnusableImage as refusal:
            return Analysis(self, sample, copy.copy(refusal))

    def extract_stored(self, sample: Sample) -> Template:
        """As `extract`, for a sample that was once good enough to enrol. Refusing it would lock its owner out."""
        return self.extract(sample)

    @property
    def calibration(self) -> Calibration | None:
        """What the scores mean as error rates. Without it the method cannot decide."""
        return Calibration.from_arrays(self.model.arrays, "calibration") if self.model else None

    def rated(self, scores: Scores) -> Scores:
        """Scores from `compare` as -log10 of the chance that two different people look this alike."""
        if self.calibration is None:
            raise uncalibrated(self)
        return self.calibration.score(scores)


@runtime_checkable
class Learning(Protocol):
    """Cannot compare until something is fitted, such as an eigenspace."""

    def learn(self, templates: Sequence[Template], subjects: Sequence[str] | None) -> Arrays:
        """What `compare` needs. Without `subjects`, only what needs no labels."""


@runtime_checkable
class SelfCalibrating(Protocol):
    """Measures its own error rates, where one curve over its scores would not do."""

    def calibrate(self, templates: Sequence[Template], subjects: Sequence[str]) -> Arrays:
        """The arrays of its model."""


@runtime_checkable
class Shortlisting(Protocol):
    """Narrows a large search down. Any other method has every template compared."""

    def short_codes(self, templates: Sequence[Template]) -> dict[str, tuple[list[int], ShortCodes]]:
        """For the first stage: under each name, which of the templates have such a code, and their codes."""

    def queries(self, probe: Template) -> dict[str, Query]:
        """What to scan the short codes of the same names for."""


@runtime_checkable
class Symmetric(Protocol):
    """Compares a set with itself in half the time."""

    symmetric: bool
    """Whether swapping a reference and a probe changes no bit of their score."""


@runtime_checkable
class Illustrated(Protocol):
    def stages(self, sample: Sample) -> Iterator[Picture]:
        """Pictures of each step, yielded as it is reached, so that a refusal shows how far it got."""


@runtime_checkable
class Itemised(Protocol):
    def shares(self, reference: Template, probe: Template) -> dict[str, float]:
        """What each cue adds to the score."""


@runtime_checkable
class FingerWise(Protocol):
    """Can take part in the protocol `fingers`, if its trait is `hand`."""

    def finger_scores(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        """As `compare`, with a last axis from the thumb to the little finger."""


def as_reported(method: Method, scores: Scores) -> Scores:
    """Error rates where the method is calibrated, and its own scale where it is not."""
    return scores if method.calibration is None else method.rated(scores)


def uncalibrated(method: Method) -> UsageError:
    return UsageError(
        "needs_model",
        f"The method {method.name} must be fitted first: "
        f"thenar calibrate DATASET --trait {method.trait} --method {method.name}",
    )
