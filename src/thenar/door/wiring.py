"""How a door's outputs are connected. It loads no driver, so the command line takes its defaults from here."""

from dataclasses import dataclass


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


@dataclass(frozen=True)
class Bus:
    device: str
    address: int = 0
    baud: int = 9600
    card_bits: int = 26
