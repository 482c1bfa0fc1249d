"""What every protocol is: which pairs to compare, and what to make of their scores."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thenar.errors import UsageError
from thenar.evaluation.intervals import Indices, Rate
from thenar.evaluation.labels import Labels
from thenar.evaluation.matrix import Matrix
from thenar.evaluation.results import Result
from thenar.images import Mask

DEFAULT_ATTEMPTS = (1, 3, 6)
DEFAULT_RANK = 5


@dataclass(frozen=True)
class Options:
    references: int | None
    """Enrolment images of a subject in `k-six`. None is six, or half of its images if that is fewer."""
    attempts: Sequence[int]
    """Tries that a claimant gets in the `k-` protocols."""
    rank: int
    """Length of the candidate list in identification."""

    def __post_init__(self) -> None:
        attempts = list(self.attempts) if isinstance(self.attempts, Collection) else []
        numbers = [self.rank, *attempts, 1 if self.references is None else self.references]
        if not attempts or not all(
            isinstance(number, int | np.integer) and number >= 1 for number in numbers
        ):
            raise UsageError(
                "bad_option", "References, rank and a list of attempts must be whole numbers of at least 1."
            )


class Protocol(ABC):
    name: ClassVar[str]
    summary: ClassVar[str]
    by_finger: ClassVar[bool] = False
    """Whether it needs a score for each finger."""
    keeps_to_roles: ClassVar[bool] = False
    """Whether it compares only references with probes."""

    def __init__(self, labels: Labels, options: Options) -> None:
        if lacking := self.lacks(labels):
            raise UsageError("too_little_data", f"The protocol {self.name} needs {lacking}.")
        self.labels, self.options = labels, options

    @classmethod
    def lacks(cls, labels: Labels) -> str | None:
        """What the data set would need for this protocol."""
        if len(labels.shots) < 2:
            return "at least two subjects"
        return "a subject with at least two images" if labels.shots.max() < 2 else None

    @abstractmethod
    def wanted(self, references: Indices, usable: Mask) -> Mask:
        """Which of all the images each of these references must be compared with."""

    @abstractmethod
    def run(self, matrix: Matrix) -> Iterator[Result]: ...

    def failure_to_acquire(self, matrix: Matrix) -> Rate:
        return self.labels.resampling.share(~matrix.usable, self.labels.images)

    def notes(self) -> list[str]:
        """Where this data set makes the protocol depart from its usual form."""
        return []
