"""What a caller asks of `verify` and `identify`, and what comes back."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from thenar.errors import GalleryError
from thenar.gallery import names

Reason: TypeAlias = Literal["no_match", "locked", "expired"]


@dataclass(frozen=True, kw_only=True)
class Decision:
    """True if accepted. `retry_after` is the seconds that a lock still lasts.

    `extrapolated` says that the threshold lies beyond what the calibration's data could show.
    `replayed` says that this idempotency key was answered before: the door has already opened.
    """

    accepted: bool
    reason: Reason | None
    threshold: float
    extrapolated: bool
    retry_after: int | None = None
    replayed: bool = False

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True, kw_only=True)
class Verification(Decision):
    """`score` is the best of every attempt against every reference.

    `fault` is why the subject's record could not be used. It is for staff: a terminal's user must see only
    `no_match`, as for a name that is not enrolled. Without a terminal it is raised instead.
    """

    subject: str
    score: float
    fault: GalleryError | None = None


@dataclass(frozen=True)
class Candidate:
    subject: str
    score: float


@dataclass(frozen=True, kw_only=True)
class Identification(Decision):
    """`subject` is None unless accepted. `candidates` are the most alike, matching or not."""

    subject: str | None
    candidates: list[Candidate]


@dataclass(frozen=True)
class Request:
    """What a caller asks, apart from the images."""

    trait: str | None
    far: float
    dpi: float | None
    terminal: str | None
    idempotency_key: str | None

    def __post_init__(self) -> None:
        if self.terminal is not None:
            names.clean(self.terminal)  # A blank one must not pass for a trusted caller.
