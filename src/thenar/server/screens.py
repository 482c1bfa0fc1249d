"""The loops behind the console's Door screens. A browser only sends frames and shows what comes back."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from thenar.door.loop import SETTINGS, Loop
from thenar.server.messages import Decided
from thenar.server.refusals import Refusal

MOST_FOR_A_KEY = 4
"""Each holds a dozen frames."""
_RETRY_SECONDS = 5


@dataclass
class Screen:
    loop: Loop | None = None
    decided: Decided | None = None
    reported: float | None = None
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    expiry: asyncio.TimerHandle | None = None


class Screens:
    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Screen] = {}

    @contextlib.asynccontextmanager
    async def taken(self, key: str, name: str) -> AsyncIterator[Screen]:
        """One frame at a time for each screen. One that falls silent is forgotten, with its frames."""
        if (key, name) not in self._open and Counter(each for each, _ in self._open)[key] >= MOST_FOR_A_KEY:
            raise Refusal(
                429,
                "too_many_screens",
                "Too many door screens use this key. Give each its own.",
                _RETRY_SECONDS,
            )
        screen = self._open.setdefault((key, name), Screen())
        if screen.expiry:
            screen.expiry.cancel()
        screen.expiry = asyncio.get_running_loop().call_later(SETTINGS.outage, self._open.pop, (key, name))
        async with screen.turn:
            yield screen
