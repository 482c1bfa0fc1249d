"""What every protocol is: which pairs to compare, and what to make of their scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from thenar.errors import UsageError
from thenar.evaluation.intervals import Indices, Rate
from thenar.evaluation.labels import Labels
from thenar.evaluation.matrix import Matrix
from thenar.evaluation.results import Result
from thenar.images import Mask


@dataclass(frozen=True)
class Options:
    references: int | None
    """Enrolment images of a subject in `k-six`. None is six, or half of its images if that is fewer."""
    attempts: Sequence[int]
    """Tries that a claimant gets in the `k-` protocols."""
    rank: int
    """Length of the candidate list in identification."""

    def __post_init__(self) -> None:
        if not self.attempts or any(
            n is not None and n < 1 for n in (self.references, self.rank, *self.attempts)
        ):
            raise UsageError("bad_option", "References, attempts and rank must each be at least 1.")


class Protocol(ABC):
    name: ClassVar[str]
    summary: ClassVar[str]
    by_finger: ClassVar[bool] = False
    """Whether it needs a score for each finger."""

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
