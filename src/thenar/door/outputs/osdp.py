"""A card reader on an OSDP bus. The controller gets the member's card number, and decides as it does for a card."""

import contextlib
import queue
import re
import time

import osdp
import serial

from thenar.door.outputs import Output
from thenar.door.visits import Answer
from thenar.door.wiring import Bus
from thenar.errors import Unavailable, UsageError

CARD_FORMATS = {26: 16, 34: 16, 37: 19}
"""For each Wiegand length, the bits of the card's number. The facility code has the rest, but for two of parity."""
PATIENCE_SECONDS = 2.0
LATE_SECONDS = 0.15
"""A controller repeats a command after 0.2 seconds. If both are answered, it gives the reader up for minutes."""

_CARD = re.compile(r"(?:([0-9]+)[-:])?([0-9]+)")


def wiegand(card: str | None, bits: int) -> bytes:
    """From FACILITY-NUMBER, or from one number that holds both. One that does not fit might be someone else's."""
    if not (found := _CARD.fullmatch(card or "")):
        raise UsageError("bad_card", "The member has no card number in digits.")
    facility, number, own = int(found[1] or 0), int(found[2]), CARD_FORMATS[bits]
    value, length = facility << own | number, bits - 2
    if value >> length or (found[1] and number >> own):
        raise UsageError("bad_card", f"The member's card number does not fit in {bits} bits.")
    half = (length + 1) // 2
    even, odd = (value >> length - half).bit_count() % 2, 1 - (value % 2**half).bit_count() % 2
    return int.to_bytes((even << bits - 1 | value << 1 | odd) << -bits % 8, (bits + 7) // 8)


class Reader(Output):
    """It speaks only over the secure channel. `key` is the base key that the controller has, in hexadecimal."""

    outlet = "osdp"

    def __init__(self, bus: Bus, key: str) -> None:
        if not re.fullmatch("[0-9a-fA-F]{32}", key):
            raise UsageError(
                "bad_osdp", "Set THENAR_OSDP_KEY to the secure channel's key: 32 hexadecimal digits."
            )
        if bus.card_bits not in CARD_FORMATS:
            raise UsageError("bad_osdp", f"A card has {', '.join(map(str, CARD_FORMATS))} bits.")
        self._bits, self._line = bus.card_bits, _Line(bus)
        self._fates = queue.SimpleQueue[osdp.CompletionStatus]()
        self._reader = osdp.PeripheralDevice(
            osdp.PDInfo(
                bus.address,
                self._line,
                bytes.fromhex(key),
                flags=[osdp.LibFlag.EnforceSecure],
                baud_rate=bus.baud,
            ),
            osdp.PDCapabilities(
                [
                    (osdp.Capability.CardDataFormat, 1, 0),
                    (osdp.Capability.LEDControl, 1, 1),
                    (osdp.Capability.AudibleControl, 1, 1),
                ]
            ),
            osdp.LogLevel.Error,
            command_handler=self._commanded,
            event_completion_handler=lambda _, fate: self._fates.put(fate),
        )
        self._reader.start()
        self._reader.sc_wait(PATIENCE_SECONDS)

    @property
    def works(self) -> bool:
        return bool(self._reader.is_sc_active() and self._reader.is_online())

    def act(self, answer: Answer) -> bool:
        if not answer.accepted:
            return False
        card = osdp.events.CardRead(data=wiegand(answer.card, self._bits), bits=self._bits)
        self._fates = queue.SimpleQueue()
        if self.works and self._reader.submit_event(card):
            with contextlib.suppress(queue.Empty):
                if self._fates.get(timeout=PATIENCE_SECONDS) == osdp.CompletionStatus.Ok:
                    return False
            self._reader.flush_events()  # A card that is read late opens for someone else.
        raise Unavailable(
            "The OSDP controller did not take the card. Check the wiring, the address and the key."
        )

    def close(self) -> None:
        self._reader.teardown()
        self._line.port.close()

    def _commanded(self, command: osdp.commands.Command) -> None:
        """libosdp queues every command for ever. A new key or address would be lost at the next start."""
        self._reader.get_command(timeout=-1)
        if isinstance(command, osdp.commands.Keyset | osdp.commands.Comset):
            raise osdp.NakError(osdp.NakCode.Record)


class _Line(osdp.Channel):
    """A serial port that is opened again after its adapter was unplugged. What a busy door is late for is dropped."""

    def __init__(self, bus: Bus) -> None:
        self._listened = time.monotonic()
        try:
            self.port = serial.Serial(bus.device, bus.baud, timeout=0)
        except (OSError, ValueError) as error:
            raise UsageError("bad_osdp", f"The OSDP line cannot be opened: {error}") from error

    def read(self, max_bytes: int) -> bytes:
        try:
            if not self.port.is_open:
                self.port.open()
            if self._late:
                self.port.read(self.port.in_waiting)
            self._listened = time.monotonic()
            return bytes(self.port.read(max_bytes))
        except OSError:
            self.port.close()
            return b""

    def write(self, buf: bytes) -> int:
        with contextlib.suppress(OSError):
            if not self._late:
                self.port.write(buf)
        return len(buf)

    def flush(self) -> None:
        self.read(4096)

    @property
    def _late(self) -> bool:
        return time.monotonic() - self._listened > LATE_SECONDS
