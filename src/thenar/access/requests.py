"""What a caller asks."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from thenar.access.callers import Caller
from thenar.access.deadlines import Deadline
from thenar.errors import UsageError
from thenar.images import ImageLike
from thenar.methods.base import Analysis
from thenar.scoring import decision
from thenar.storage import names

MAX_ATTEMPTS = 20
MAX_FILMED = 2
MAX_CANDIDATES = 1000


@dataclass(frozen=True)
class Request:
    caller: Caller
    attempts: Sequence[ImageLike | Analysis]
    """An image that the gallery's method has analysed already, as for a preview, is not analysed again."""
    claim: str | None = None
    """Who the person says they are. Without it they are searched for."""
    trait: str | None = None
    far: float = decision.DEFAULT_FAR
    dpi: float | None = None
    top: int = 5
    idempotency_key: str | None = None
    shown: float = field(default_factory=lambda: time.time())
    """When the hand was shown, in seconds since 1970."""
    deadline: Deadline | None = None
    """For a warm gallery. A cold one may have to compile and load, so by default it starts after matching."""
    followers: Sequence[ImageLike] | None = None
    """At a camera door, the frame that followed each attempt. The hand must then be seen to move."""
    lingering: str | None = None
    """Who has just been decided on at this camera, and may still be in view."""

    def __post_init__(self) -> None:
        decision.threshold(self.far)
        if self.claim is not None:
            object.__setattr__(self, "claim", names.clean(self.claim))
        most = MAX_FILMED if self.followers is not None else 1 if self.claim is None else MAX_ATTEMPTS
        if not 0 < len(self.attempts) <= most:
            raise UsageError("bad_attempts", f"To {self.action}, give from 1 to {most} images.")
        if not 0 < self.top <= MAX_CANDIDATES:
            raise UsageError("bad_top", f"Ask for from 1 to {MAX_CANDIDATES} candidates, not {self.top}.")

    @property
    def action(self) -> Literal["verify", "identify"]:
        return "identify" if self.claim is None else "verify"
