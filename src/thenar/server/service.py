"""What every request shares: the gallery, the settings, and the threads that do the blocking work."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import TypeVar

from thenar.access.deadlines import DECISION_SECONDS
from thenar.gallery import Gallery
from thenar.runtime import workers
from thenar.scoring.decision import DEFAULT_FAR, check_far
from thenar.server.capacity import Capacity
from thenar.server.limits import Admission, Decoding
from thenar.server.metrics import Metrics
from thenar.server.refusals import overloaded, unavailable
from thenar.server.screens import Screens
from thenar.server.webhook import Webhook

Result = TypeVar("Result")

_DATABASE_THREADS = 4
_HEALTH_GAP_SECONDS = 0.25
"""Anyone may ask for the health, and each check writes to the disk."""

_log = logging.getLogger(__name__)


class Service:
    """`far` is the loosest false accept rate that a terminal gets."""

    def __init__(
        self,
        gallery: Gallery,
        far: float = DEFAULT_FAR,
        capacity: Capacity | None = None,
        webhook: Webhook | None = None,
        decision_seconds: float = DECISION_SECONDS,
    ) -> None:
        check_far(far)
        self.gallery = gallery
        self.far = far
        self.capacity = capacity or Capacity()
        self.webhook = webhook
        self.decision_seconds = decision_seconds
        self.screens = Screens()
        self.admission = Admission(self.capacity)
        self._decoding = Decoding(self.capacity)
        self.metrics = Metrics(lambda: self.admission.requests)
        # Not `workers.threads`, on which the gallery's searches run: a task must not wait on its own pool.
        self._matching = ThreadPoolExecutor(workers.CORES, "thenar-match")
        # Apart, because every door needs its key read, also while changes wait for their turn.
        self._reading = ThreadPoolExecutor(_DATABASE_THREADS, "thenar-read")
        self._changing = ThreadPoolExecutor(_DATABASE_THREADS, "thenar-change")
        self._health: asyncio.Task[None] | None = None
        self._next_health = 0.0

    async def match(self, files: Sequence[bytes], work: Callable[[], Result]) -> Result:
        """Run work that decodes these images."""

        def with_room() -> Result:
            with self._decoding.room(files):
                return work()

        return await self._run(self._matching, with_room)

    async def change(self, work: Callable[[], Result]) -> Result:
        """Run work that writes to the gallery. It is never given up on, so its answer is true."""
        return await self._run(self._changing, work)

    async def read(self, question: Callable[[], Result]) -> Result:
        """Run work that can be given up on when the database hangs."""
        try:
            async with asyncio.timeout(self.capacity.queue_seconds):
                return await self._run(self._reading, question)
        except TimeoutError:
            _log.error("The gallery did not answer within %g s.", self.capacity.queue_seconds)
            raise unavailable() from None

    async def check_health(self) -> None:
        """Those who ask at the same time share one check."""

        async def check() -> None:
            try:
                await asyncio.sleep(self._next_health - time.monotonic())
                await self.read(self.gallery.ping)
            finally:
                self._health, self._next_health = None, time.monotonic() + _HEALTH_GAP_SECONDS

        self._health = self._health or asyncio.create_task(check())
        await asyncio.shield(self._health)

    async def close(self) -> None:
        for pool in (self._matching, self._reading, self._changing):
            pool.shutdown()
        if self.webhook:
            await self.webhook.close()

    async def _run(self, pool: Executor, work: Callable[[], Result]) -> Result:
        too_late = time.monotonic() + self.capacity.queue_seconds

        def if_in_time() -> Result:
            if time.monotonic() > too_late:
                raise overloaded()
            return work()

        return await asyncio.get_running_loop().run_in_executor(pool, if_in_time)
