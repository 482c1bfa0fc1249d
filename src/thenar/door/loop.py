"""The one loop from frames to visits. It reads no camera and calls nobody, so every kind of door can drive it.

Give each frame to `see`. When that returns a film, have it decided, and pass the answer to `hear`. If there is no
answer, carry on: the same film comes again for as long as the same hand is there.
"""

import math
from collections import deque
from dataclasses import dataclass, field

from thenar.access import liveness
from thenar.door import visits
from thenar.door.eye import Eye, Sight
from thenar.door.visits import Answer, Film, Prompt
from thenar.errors import UnusableImage
from thenar.images import Sample
from thenar.methods.templates import Template


@dataclass(frozen=True)
class Settings:
    """Times are in seconds."""

    settle: float = 0.3
    """A hand that is seen for less is only passing."""
    ask_after: float = 0.7
    """Then a still hand is asked to move its fingers."""
    give_up_after: float = 4.0
    """Then it is decided on anyway, so that a photo is logged."""
    gone: float = 1.5
    gone_after_entry: float = 3.0
    """A visit ends when the view has been empty for so long. A hand that dips for less is the same visit."""
    unusable: float = 0.3
    """The share of its time for which a frame with an unusable hand counts as empty. It may be no hand at all."""
    longest_frame: float = 0.3
    """A longer gap between frames is the camera's, and says nothing of the hand."""
    outage: float = 30.0
    """After a gap this long, a visit is over. Nor is a film ever sent later than this."""
    retry: float = 1.0
    keep_every: float = 0.12
    most_kept: int = 6
    """Moments that later ones are compared with."""
    partners: tuple[float, ...] = (0, 0.5, 0, 0.25)
    """Which of them is tried, in turn, as a share of the way from the oldest to the newest. Slow fingers have
    moved most since the oldest, but quick ones may be back where they were then."""
    least_quality: float = 0.7
    """Of a frame that is used, as a share of the best one's."""
    check_every: float = 0.2
    same_hand: float = 3.0
    """The score from which the hand in view is the one that was decided on."""
    strangers: int = 3
    """So many checks in a row must say otherwise before it counts as the next person's."""


SETTINGS = Settings()

Moment = tuple[Sight, Sight]
"""Two frames in a row."""


@dataclass
class _Visit:
    began: float
    lingering: str | None = None
    previous: Sight | None = None
    moments: deque[Moment] = field(default_factory=lambda: deque(maxlen=SETTINGS.most_kept))
    tests: int = 0
    absent: float = 0
    film: Film | None = None
    """Sent, and not yet answered."""
    filmed: float = 0
    sent: float = 0
    answer: Answer | None = None
    hand: list[Template] = field(default_factory=list)
    checked: float = -math.inf
    strangers: int = 0

    @property
    def entered(self) -> str | None:
        return self.answer.subject if self.answer and self.answer.accepted else self.lingering

    @property
    def open(self) -> bool:
        """Whether a film is still wanted. A hand that was too still may yet move."""
        return self.film is None and (self.answer is None or self.answer.reason == "not_live")


class Loop:
    def __init__(self, trait: str) -> None:
        self.trait = trait
        self.prompt: Prompt = visits.SHOW
        self._eye = Eye(trait)
        self._visit: _Visit | None = None
        self._time = -math.inf

    @property
    def answer(self) -> Answer | None:
        """That of the visit under way."""
        return self._visit.answer if self._visit else None

    def see(self, sample: Sample, time: float) -> Film | None:
        """`time` is in seconds, on any clock that never runs back."""
        gap, self._time = time - self._time, time
        visit = self._visit
        if visit and (gap > SETTINGS.outage or (visit.film and time - visit.filmed > SETTINGS.outage)):
            visit = self._visit = None
        seen = self._eye.see(sample, time)
        if isinstance(seen, Sight):
            self._visit = visit or _Visit(time)
            return self._follow(self._visit, seen)
        self.prompt = seen or visits.SHOW
        if visit is None:
            return None
        visit.previous = None
        visit.absent += min(gap, SETTINGS.longest_frame) * (1 if seen is None else SETTINGS.unusable)
        if visit.absent < (SETTINGS.gone_after_entry if visit.entered else SETTINGS.gone):
            return None
        self._visit = None
        # A hand that left without moving is logged, but nothing may open for someone who has gone.
        return self._last_film(visit) if not visit.hand and all(map(_is_open, visit.moments)) else None

    def finish(self) -> Film | None:
        """At the end of a recording, the film of a visit that is still undecided."""
        if (visit := self._visit) is None:
            return None
        return visit.film if visit.hand else self._last_film(visit)

    def hear(self, film: Film, answer: Answer) -> bool:
        """Whether the answer is news, to be acted on. It is not when one visit was taken for two."""
        if (visit := self._visit) and visit.film is film:
            visit.film, visit.answer = None, answer
            self.prompt = visits.MOVE if visit.open else visits.LEAVE
        return not (answer.replayed and answer.accepted and answer.subject == film.lingering)

    def _follow(self, visit: _Visit, sight: Sight) -> Film | None:
        visit.absent = 0
        if visit.hand and sight.time - visit.checked >= SETTINGS.check_every:
            visit.checked = sight.time
            visit.strangers = 0 if self._is_same(visit, sight) else visit.strangers + 1
            if visit.strangers >= SETTINGS.strangers:
                visit = self._visit = _Visit(sight.time, lingering=visit.entered)
            elif visit.film and not visit.strangers and sight.time - visit.sent >= SETTINGS.retry:
                visit.sent = sight.time
                return visit.film
        if not visit.open:
            self.prompt = visits.WAIT if visit.film else visits.LEAVE
            return None
        lasted = sight.time - visit.began
        if sight.glimpse:
            self.prompt = visits.MOVE if lasted >= SETTINGS.ask_after else visits.HOLD
        else:
            self.prompt = visits.FINGERS_IN_VIEW if visit.answer else visits.HOLD
        if visit.previous is None or bool(visit.previous.glimpse) != bool(sight.glimpse):
            visit.previous = sight
            return None
        now, visit.previous = (visit.previous, sight), None
        if lasted >= SETTINGS.settle and (earlier := self._partner(visit, now)):
            return self._film(visit, [earlier, now])
        if not visit.moments or sight.time - visit.moments[-1][1].time >= SETTINGS.keep_every:
            visit.moments.append(now)
        return self._last_film(visit) if lasted >= SETTINGS.give_up_after and not visit.hand else None

    def _partner(self, visit: _Visit, now: Moment) -> Moment | None:
        """An earlier moment with which this one makes a film. Each call tests another, to keep up with the camera."""
        alike = [moment for moment in visit.moments if _is_open(moment) == _is_open(now)]
        least = SETTINGS.least_quality * max(map(_quality, [*alike, now]))
        good = [moment for moment in alike if _quality(moment) >= least]
        if not good or _quality(now) < least:
            return None
        if not _is_open(now):
            return None if visit.answer else max(good, key=_quality)
        visit.tests += 1
        share = SETTINGS.partners[visit.tests % len(SETTINGS.partners)]
        earlier = good[int(share * len(good))]
        before, after = ([sight.glimpse for sight in moment if sight.glimpse] for moment in (earlier, now))
        return earlier if liveness.moved(before, after, visit.tests) else None

    def _last_film(self, visit: _Visit) -> Film | None:
        """The best frame alone. It shows no movement, so an open hand cannot enter by it."""
        if not visit.moments or visit.moments[-1][1].time - visit.began < SETTINGS.settle:
            return None
        return self._film(visit, [max(visit.moments, key=_quality)])

    def _film(self, visit: _Visit, moments: list[Moment]) -> Film | None:
        attempts, followers = zip(*moments, strict=True)
        hand = [one.analysis.outcome for one in attempts if isinstance(one.analysis.outcome, Template)]
        visit.moments.clear()
        if len(hand) < len(attempts):
            return None
        visit.hand, visit.strangers = hand, 0
        visit.film = Film(
            [one.analysis for one in attempts],
            [one.glimpse or one.sample for one in followers],
            visit.lingering,
        )
        visit.filmed = visit.sent = visit.checked = self._time
        self.prompt = visits.WAIT
        return visit.film

    def _is_same(self, visit: _Visit, sight: Sight) -> bool:
        try:
            scores = self._eye.method.compare(visit.hand, [sight.analysis.template])
        except UnusableImage:
            return False
        return bool(scores.max() >= SETTINGS.same_hand)


def _is_open(moment: Moment) -> bool:
    return moment[0].glimpse is not None


def _quality(moment: Moment) -> int:
    return min(sight.quality for sight in moment)
