"""What comes back from `verify` and `identify`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

from thenar.errors import GalleryError

Reason: TypeAlias = Literal["no_match", "locked", "expired", "not_allowed", "replay", "not_live"]
ACCEPTED = "accepted"
"""The outcome of a decision without a reason."""


@dataclass(frozen=True)
class Candidate:
    subject: str
    score: float


@dataclass(frozen=True)
class Refused:
    """A trait none of whose images could be used, and what to tell the person at its sensor."""

    trait: str
    code: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Decision:
    """True if accepted."""

    accepted: bool
    reason: Reason | None
    subject: str | None
    """The name that was claimed. Without a claim, None unless accepted."""
    score: float
    """The best of every attempt against every reference. Of several traits, their fused score."""
    scores: dict[str, float] = field(default_factory=dict)
    """The best of each trait that counted, against the subject claimed or the first candidate."""
    refused: list[Refused] = field(default_factory=list)
    """Of several traits, those that the decision had to do without."""
    candidates: list[Candidate]
    """Without a claim, the most alike, matching or not."""
    threshold: float
    extrapolated: bool
    """Whether the threshold lies beyond what the calibration's data could show."""
    time: datetime = field(compare=False)
    """When the hand was shown."""
    card: str | None = None
    """The subject's card number, if accepted."""
    detail: str | None = None
    """For staff, what lies behind `not_allowed`: suspended, not_yet_valid, wrong_group or outside_hours.

    Behind `no_match` it is `traits_disagree` if one trait showed one subject and another a second.
    """
    retry_after: int | None = None
    """The seconds that a lock still lasts."""
    replayed: bool = False
    """Whether this idempotency key was answered before, so that the door has already been told."""
    door_failed: bool = False
    """Whether the door did not open then."""
    fault: GalleryError | None = None
    """Why the subject's record could not be used. It is for staff: a terminal's user must see only `no_match`."""

    def __bool__(self) -> bool:
        return self.accepted


def outcome(reason: Reason | None, fault: GalleryError | None) -> str:
    """A decision in one word, for the log and the metrics."""
    return fault.code if fault and reason == "no_match" else reason or ACCEPTED
