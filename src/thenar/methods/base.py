"""What every method is: make templates, compare them, and say what the scores mean."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.cues.short import Query, ShortCode
from thenar.errors import UnusableImage, UsageError
from thenar.images import Sample
from thenar.methods.templates import Arrays, Model, Template
from thenar.scoring.calibration import Calibration, check_enough_people, impostor_pairs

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
        return self.method.stages(self.sample)

    def paired_with(self, probe: Self) -> Iterator[Picture]:
        """Pictures of how this reference and a probe were paired up."""
        yield from ()


class Method(ABC):
    """One method, bound to one trait and perhaps a model. Immutable, thread-safe and picklable.

    A subclass supplies `extract` and `compare`, and `learn` if it has anything to fit.
    """

    name: str
    version: str = "1"
    """Changes whenever stored templates stop being valid. Galleries then rebuild theirs."""
    model_version: str = "1"
    """Changes whenever fitted models stop being valid. Users must then calibrate again."""
    needs_model: ClassVar[bool] = False
    """Whether `compare` cannot work until something is fitted, such as an eigenspace."""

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

    def learn(self, templates: Sequence[Template], subjects: Sequence[str] | None) -> Arrays:
        """Fit what `compare` needs. Without `subjects`, fit only what needs no labels."""
        return {}

    def short_codes(self, template: Template) -> dict[str, ShortCode]:
        """For the first stage of a large search. A method with none has every template compared."""
        return {}

    def queries(self, probe: Template) -> dict[str, Query]:
        """What to scan the short codes of the same names for."""
        return {}

    def screen(self, references: Sequence[Template], probe: Template) -> Scores | None:
        """The second stage, if there is one: a cheap ranking of the references."""
        return None

    def stages(self, sample: Sample) -> Iterator[Picture]:
        """Pictures of each step, yielded as it is reached, so that a refusal shows how far it got."""
        yield from ()

    def shares(self, reference: Template, probe: Template) -> dict[str, float]:
        """What each cue adds to the score."""
        return {self.name: float(self.compare([reference], [probe])[0, 0])}

    @property
    def calibration(self) -> Calibration | None:
        """What the scores mean as error rates. Without it the method cannot decide."""
        return Calibration.from_arrays(self.model.arrays, "calibration") if self.model else None

    def rated(self, scores: Scores) -> Scores:
        """Scores from `compare` as -log10 of the chance that two different people look this alike."""
        if self.calibration is None:
            raise self.uncalibrated()
        return self.calibration.score(scores)

    def uncalibrated(self) -> UsageError:
        return UsageError(
            "needs_model",
            f"The method {self.name} must be fitted first: "
            f"thenar calibrate DATASET --trait {self.trait} --method {self.name}",
        )

    def with_model(self, model: Model) -> Self:
        if (model.method, model.trait, model.version) != (self.name, self.trait, self.model_version):
            raise UsageError(
                "wrong_model",
                f"The model is for {model.method} {model.version} on {model.trait}, "
                f"not {self.name} {self.model_version} on {self.trait}. Run `thenar calibrate` again.",
            )
        bound = copy.copy(self)
        bound.model = model
        return bound

    def with_arrays(self, arrays: Arrays) -> Self:
        """A copy whose model holds these arrays."""
        return self.with_model(Model(self.name, self.trait, self.model_version, arrays))

    def fitted(self, templates: Sequence[Template], subjects: Sequence[str] | None = None) -> Self:
        """A copy that can `compare`, having learnt from these templates."""
        return self.with_arrays(self.learn(templates, subjects))

    def calibrated(self, templates: Sequence[Template], subjects: Sequence[str]) -> Self:
        """A copy that can also decide. Refuses a set too small to show an error rate."""
        check_enough_people(np.asarray(subjects))
        return self._calibrate(templates, subjects)

    def _calibrate(self, templates: Sequence[Template], subjects: Sequence[str]) -> Self:
        learnt = self.fitted(templates, subjects)
        assert learnt.model is not None
        impostors = learnt.compare(templates, templates)[impostor_pairs(np.asarray(subjects))]
        calibration = Calibration.fit(impostors, len(set(subjects)))
        return self.with_arrays({**learnt.model.arrays, **calibration.to_arrays("calibration")})
