"""A relay and lights on a Raspberry Pi's pins."""

from dataclasses import dataclass

import gpiozero

from thenar.door import visits
from thenar.door.outputs import Output
from thenar.door.visits import Answer, Prompt
from thenar.errors import UsageError

REFUSAL_SECONDS = 2.0
BLINK_SECONDS = 0.2


@dataclass(frozen=True)
class Wiring:
    """Pins by their GPIO numbers."""

    relay: int | None = None
    green: int | None = None
    red: int | None = None
    amber: int | None = None
    relay_low: bool = False
    """Whether the relay closes when its pin is low."""
    open_seconds: float = 3.0


class Pins(Output):
    def __init__(self, wiring: Wiring) -> None:
        self._seconds = wiring.open_seconds
        self._devices: dict[str, gpiozero.DigitalOutputDevice] = {}
        try:
            for name in ("relay", "green", "red", "amber"):
                if (pin := getattr(wiring, name)) is not None:
                    low = name == "relay" and wiring.relay_low
                    self._devices[name] = gpiozero.DigitalOutputDevice(pin, active_high=not low)
        except gpiozero.GPIOZeroError as error:
            self.close()
            raise UsageError("bad_pin", f"The pins cannot be used: {error}") from error

    def show(self, prompt: Prompt) -> None:
        """Amber is lit while a hand is read, and blinks while the door wants something."""
        if amber := self._devices.get("amber"):
            if prompt in (visits.SHOW, visits.LEAVE):
                amber.off()
            elif prompt == visits.HOLD:
                amber.on()
            else:
                amber.blink(BLINK_SECONDS, BLINK_SECONDS)

    def act(self, answer: Answer) -> bool:
        # gpiozero times the pulse on a thread of its own, so a stalled camera cannot hold the door open.
        for name in ("relay", "green") if answer.accepted else ("red",):
            if device := self._devices.get(name):
                device.blink(self._seconds if answer.accepted else REFUSAL_SECONDS, 0, n=1)
        return answer.accepted and "relay" in self._devices

    def close(self) -> None:
        for device in self._devices.values():
            device.off()
            device.close()
