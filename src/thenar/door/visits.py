"""What the loop asks of the deciding side, what it is told, and what it says to the person at the door."""

import uuid
from dataclasses import dataclass, field
from typing import Literal, Protocol

from thenar.access.answers import Reason
from thenar.access.cameras import Trouble
from thenar.access.tracking import Glimpse
from thenar.images import Sample
from thenar.methods.base import Analysis


@dataclass(frozen=True)
class Film:
    """The few frames of a visit on which it is decided."""

    attempts: list[Analysis]
    followers: list[Sample | Glimpse]
    """The frame after each attempt, where the hand must be seen to move."""
    lingering: str | None = None
    """Who was let in just before, if the view has hardly been empty since."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Sending a film again under its key logs nothing twice."""

    @property
    def frames(self) -> list[Sample]:
        """For a side that must find the hands for itself."""
        return [
            each if isinstance(each, Sample) else each.sample for each in (*self.attempts, *self.followers)
        ]


@dataclass(frozen=True)
class Answer:
    accepted: bool
    reason: Reason | None
    subject: str | None
    card: str | None = None
    replayed: bool = False
    door: Literal["opened", "failed"] | None = None
    """What became of the lock, if there is one to tell."""


@dataclass(frozen=True)
class Prompt:
    code: str
    message: str


SHOW = Prompt("show_hand", "Show your hand")
HOLD = Prompt("hold_still", "Hold still")
MOVE = Prompt("move_fingers", "Spread and close your fingers")
ONE_HAND = Prompt("several_hands", "Show one hand at a time")
FINGERS_IN_VIEW = Prompt("show_fingers", "Move back until your fingers are in view")
CLOSER = Prompt("too_small", "Move closer")
LEAVE = Prompt("take_away", "Take your hand away")
WAIT = Prompt("unavailable", "One moment")
NO_CAMERA = Prompt("no_camera", "The camera gives no picture")


class Decider(Protocol):
    """A gallery or a server. Both raise a `ThenarError` when they cannot answer."""

    def report(self, trouble: Trouble) -> str:
        """Say that this door has pictures and how its outputs are, and learn its trait."""

    def decide(self, film: Film) -> Answer: ...
