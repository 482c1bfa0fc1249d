"""A relay and lights on a Raspberry Pi's pins."""

import contextlib
import logging
from collections.abc import Iterator

import gpiozero

from thenar.door import visits
from thenar.door.outputs import Output
from thenar.door.visits import Answer, Prompt
from thenar.door.wiring import Wiring
from thenar.errors import Unavailable, UsageError

REFUSAL_SECONDS = 2.0
BLINK_SECONDS = 0.2

_log = logging.getLogger(__name__)


class Pins(Output):
    outlet = "relay"

    def __init__(self, wiring: Wiring) -> None:
        self._seconds, self._works = wiring.open_seconds, True
        self._devices: dict[str, gpiozero.DigitalOutputDevice] = {}
        try:
            for name in ("relay", "green", "red", "amber"):
                if (pin := getattr(wiring, name)) is not None:
                    low = name == "relay" and wiring.relay_low
                    self._devices[name] = gpiozero.DigitalOutputDevice(pin, active_high=not low)
        except gpiozero.GPIOZeroError as error:
            self.close()
            raise UsageError("bad_pin", f"The pins cannot be used: {error}") from error

    @property
    def works(self) -> bool:
        return self._works

    def show(self, prompt: Prompt) -> None:
        """Amber is lit while a hand is read, and blinks while the door wants something."""
        with self._driving("amber") as amber:
            if amber and prompt in (visits.SHOW, visits.LEAVE):
                amber.off()
            elif amber and prompt == visits.HOLD:
                amber.on()
            elif amber:
                amber.blink(BLINK_SECONDS, BLINK_SECONDS)

    def act(self, answer: Answer) -> bool:
        if not answer.accepted:
            self._pulse("red", REFUSAL_SECONDS)
            return False
        self._works = "relay" not in self._devices or self._pulse("relay", self._seconds)
        if not self._works:
            raise Unavailable("The relay's pin did not switch.")
        self._pulse("green", self._seconds)
        return "relay" in self._devices

    def close(self) -> None:
        for name in self._devices:
            with self._driving(name):
                self._devices[name].off()
                self._devices[name].close()

    def _pulse(self, name: str, seconds: float) -> bool:
        """Whether the pin reads back as switched."""
        with self._driving(name) as device:
            if device:
                device.on()
                try:
                    return bool(device.is_active)
                finally:
                    # gpiozero ends the pulse on a thread of its own, so a stalled camera cannot hold the door open.
                    device.blink(seconds, 0, n=1)
        return False

    @contextlib.contextmanager
    def _driving(self, name: str) -> Iterator[gpiozero.DigitalOutputDevice | None]:
        try:
            yield self._devices.get(name)
        except Exception as error:  # Each of gpiozero's pin libraries has errors of its own.
            _log.error("The %s pin failed. %s", name, error)
