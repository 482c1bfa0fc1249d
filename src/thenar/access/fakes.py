"""The stage after a match: whether the hand was really there, or only a picture or a copy of it."""

from dataclasses import dataclass, field

from thenar.access import cameras, liveness
from thenar.access.answers import Reason
from thenar.access.limits import Limits
from thenar.access.matching import Match
from thenar.access.replays import Replays, Showing
from thenar.access.requests import Request
from thenar.access.screening import Probes
from thenar.scoring.decision import threshold
from thenar.storage.store import Store
from thenar.storage.transaction import Transaction


@dataclass(frozen=True)
class Scrutiny:
    still: bool = False
    """Whether a hand that had to move did not."""
    showings: list[Showing] = field(default_factory=list)
    """For each trait that counts, what a copy of its images would be known by."""

    def reason(self, transaction: Transaction) -> Reason | None:
        """Why the match must not count. Asked in the writer's turn, so that two copies cannot both pass."""
        if self.still:
            return "not_live"
        return "replay" if any(showing.is_replay(transaction) for showing in self.showings) else None

    def remember(self, transaction: Transaction) -> None:
        for showing in self.showings:
            showing.remember(transaction)


class Examiner:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._store, self._limits, self._replays = store, limits, Replays(store)

    def examine(self, request: Request, probes: Probes, match: Match) -> Scrutiny:
        """Only a likely match is examined, so that a flood of strangers stays cheap."""
        if match.subject is None or match.score < threshold(request.far):
            return Scrutiny()
        still = any(
            (request.followers is not None or cameras.is_camera(self._store, request.caller))
            and liveness.is_still(
                self._store, probes.analyses[trait], request.followers or [], match.subject, sample
            )
            for trait, sample in match.samples.items()
            if trait in liveness.TRAITS
        )
        if still or request.caller.trusted or not self._limits.refuse_replays:
            return Scrutiny(still)
        showings = [
            self._replays.examine(probes.analyses[trait], match.subject, sample)
            for trait, sample in match.samples.items()
        ]
        return Scrutiny(showings=showings)
