"""What a caller asks."""

import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from thenar.access.callers import Caller
from thenar.access.deadlines import Deadline
from thenar.access.tracking import Glimpse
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
    trait: str | list[str] | None = None
    """That of all the attempts, or one for each."""
    far: float = decision.DEFAULT_FAR
    dpi: float | None = None
    top: int = decision.DEFAULT_CANDIDATES
    idempotency_key: str | None = None
    shown: float = field(default_factory=lambda: time.time())
    """When the hand was shown, in seconds since 1970."""
    deadline: Deadline | None = None
    """For a warm gallery. A cold one may have to compile and load, so by default it starts after matching."""
    followers: Sequence[ImageLike | Glimpse] | None = None
    """At a camera door, the frame that followed each attempt. An open hand must then be seen to move."""
    lingering: str | None = None
    """Who has just been decided on at this camera, and may still be in view."""

    def __post_init__(self) -> None:
        decision.check_far(self.far)
        if self.claim is not None:
            object.__setattr__(self, "claim", names.clean(self.claim))
        self._check_attempts()
        if not 0 < self.top <= MAX_CANDIDATES:
            raise UsageError("bad_top", f"Ask for from 1 to {MAX_CANDIDATES} candidates, not {self.top}.")

    def _check_attempts(self) -> None:
        given, named = len(self.attempts), len(self._named)
        if named > 1 and named != given:
            raise UsageError(
                "bad_attempts", f"Name one trait, or one for each image: not {named} traits for {given}."
            )
        if self.followers is not None and self.several:
            raise UsageError("bad_attempts", "The frames of one camera show one trait.")
        if self.claim is None and self.followers is None and given != max(1, len(self.traits)):
            raise UsageError("bad_attempts", "To identify, give one image, or one of each trait.")
        most = MAX_ATTEMPTS if self.followers is None else MAX_FILMED
        if not 0 < given <= most:
            raise UsageError("bad_attempts", f"To {self.action}, give from 1 to {most} images.")

    @property
    def _named(self) -> list[str]:
        if self.trait is None:
            return []
        return self.trait if isinstance(self.trait, list) else [self.trait]

    @property
    def traits(self) -> list[str]:
        """Each that is named, once."""
        return list(dict.fromkeys(self._named))

    @property
    def several(self) -> bool:
        return len(self.traits) > 1

    @property
    def labelled(self) -> Iterator[tuple[str | None, ImageLike | Analysis]]:
        """Each attempt after its trait, if that is named."""
        return zip(itertools.cycle(self._named or [None]), self.attempts, strict=False)

    @property
    def action(self) -> Literal["verify", "identify"]:
        return "identify" if self.claim is None else "verify"
