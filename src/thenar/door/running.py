"""Drive the loop from a camera to the outputs. No failure opens the door, and none but a wrong set-up ends the run."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

from thenar.access import liveness
from thenar.access.cameras import MOST_UNOPENED, Outlet, Trouble
from thenar.door import camera, visits
from thenar.door.loop import Loop
from thenar.door.outputs import Output
from thenar.door.visits import Decider, Film, Prompt
from thenar.errors import ThenarError, Unavailable
from thenar.images import Pixels

REPORT_SECONDS = 30.0
RETRY_SECONDS = 2.0

_log = logging.getLogger(__name__)


def limits_of(trait: str) -> str:
    """What whoever installs a door must know of it."""
    if trait in liveness.TRAITS:
        return (
            "An open hand's fingers must move, which a photo's do not. A video or a cast of a member's hand may "
            "pass, and no real fake was tried. Fists, veins enrolled without their fingers in view, scanners, prints "
            "and crops have no liveness check."
        )
    return (
        f"There is no liveness check for {trait}, nor for any fist, scanner, print or crop. A copied file is "
        "refused, but a photo, a video or a cast may pass. No real fake was tried."
    )


class Doorkeeper:
    def __init__(self, decider: Decider, outputs: Sequence[Output], *, mirrored: bool = False) -> None:
        self._decider, self._outputs, self._mirrored = decider, outputs, mirrored
        self._loop: Loop | None = None
        self._prompt: Prompt | None = None
        self._next_report = -math.inf
        self._faults: list[Outlet] = []
        self._unopened = deque[tuple[str, Outlet]](maxlen=MOST_UNOPENED)
        """Kept until the deciding side has heard of them."""
        self.failure: ThenarError | None = None
        """Why the last call to the deciding side got no answer."""

    def run(self, frames: Iterable[tuple[float, Pixels | None]]) -> None:
        """Until the frames end."""
        for time, pixels in frames:
            if pixels is None:
                self._show(visits.NO_CAMERA)
                continue
            if self._faults_changed() or time >= self._next_report:
                self._report(time)
            if self._loop:
                self._decide(
                    self._loop, self._loop.see(camera.sample_of(pixels, mirrored=self._mirrored), time)
                )
            self._show(self._loop.prompt if self._loop and not self.failure else visits.WAIT)
            if self.failure:
                self._next_report = min(self._next_report, time + RETRY_SECONDS)
        if self._loop:
            self._decide(self._loop, self._loop.finish())
        if self._unopened:
            self._report(math.inf)

    def _faults_changed(self) -> bool:
        faults = [output.outlet for output in self._outputs if output.outlet and not output.works]
        if faults == self._faults:
            return False
        self._faults = faults
        _log.warning("%s", f"Out of order: {', '.join(faults)}." if faults else "Every output works again.")
        return True

    def _report(self, time: float) -> None:
        self._next_report = time + REPORT_SECONDS
        try:
            trait = self._decider.report(Trouble(self._faults, dict(self._unopened)))
        except ThenarError as error:
            if self._loop is None and not isinstance(error, Unavailable):
                raise
            self._note(error)
            return
        self._note(None)
        self._unopened.clear()
        if self._loop is None or self._loop.trait != trait:
            self._loop = Loop(trait)
            _log.warning("%s", limits_of(trait))

    def _decide(self, loop: Loop, film: Film | None) -> None:
        if film is None:
            return
        try:
            answer = self._decider.decide(film)
        except ThenarError as error:
            self._note(error)
            return
        self._note(None)
        if not loop.hear(film, answer):
            return
        for output in self._outputs:
            try:
                if output.act(answer) and answer.door is None:
                    answer = replace(answer, door="opened")
            except ThenarError as error:
                _log.error("An output did not pass the accept on. %s", error)
                answer = replace(answer, door="failed")
                if output.outlet:
                    self._unopened.append((film.key, output.outlet))
                    self._next_report = -math.inf

    def _show(self, prompt: Prompt) -> None:
        if prompt != self._prompt:
            self._prompt = prompt
            for output in self._outputs:
                output.show(prompt)

    def _note(self, failure: ThenarError | None) -> None:
        """An outage is told once, however long it lasts."""
        if str(failure) != str(self.failure):
            _log.warning("%s", failure or "Decisions are possible again.")
        self.failure = failure
