"""A door that holds the gallery itself. The person in front of it is trusted no more than at any terminal."""

from thenar.access.callers import Caller
from thenar.access.cameras import Trouble
from thenar.access.requests import Request
from thenar.door.visits import Answer, Film
from thenar.gallery import Gallery
from thenar.scoring.decision import DEFAULT_FAR, check_far


class Local:
    def __init__(
        self, gallery: Gallery, door: str | None = None, trait: str | None = None, far: float | None = None
    ) -> None:
        self._gallery, self._far = gallery, DEFAULT_FAR if far is None else far
        check_far(self._far)
        self._caller = Caller.terminal("camera" if door is None else f"camera at {door}").at(door)
        self._trait = trait

    def report(self, trouble: Trouble) -> str:
        return report(self._gallery, self._caller, self._trait, trouble)

    def decide(self, film: Film) -> Answer:
        decision = self._gallery.decide(
            Request(
                self._caller,
                film.attempts,
                trait=self._trait,
                far=self._far,
                top=1,
                idempotency_key=film.key,
                followers=film.followers,
                lingering=film.lingering,
            )
        )
        return Answer(decision.accepted, decision.reason, decision.subject, decision.card, decision.replayed)


def report(gallery: Gallery, caller: Caller, asked: str | None, trouble: Trouble) -> str:
    """Note a working camera, and give its trait: its door's, the one asked for, or the one held longest."""
    trait = gallery.method(gallery.doors.trait(caller.door, asked) or [*gallery.traits(), "hand"][0]).trait
    gallery.cameras.report(caller, trouble)
    return trait
