"""What every request shares: the gallery, the settings, and the threads that do the blocking work."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import TypeVar

from thenar import images, registry, synthetic
from thenar.gallery import Gallery
from thenar.runtime import workers
from thenar.scoring.decision import DEFAULT_FAR, threshold
from thenar.server.limits import Admission, Decoding, Limits
from thenar.server.metrics import Metrics
from thenar.server.refusals import overloaded, unavailable
from thenar.server.webhook import Webhook

Result = TypeVar("Result")

_QUERY_THREADS = 4

_log = logging.getLogger(__name__)


class Service:
    """`far` is the loosest false accept rate that a terminal gets."""

    def __init__(
        self,
        gallery: Gallery,
        far: float = DEFAULT_FAR,
        limits: Limits | None = None,
        webhook: Webhook | None = None,
    ) -> None:
        threshold(far)
        self.gallery = gallery
        self.far = far
        self.limits = limits or Limits()
        self.webhook = webhook
        self.admission = Admission(self.limits)
        self._decoding = Decoding(self.limits)
        self.metrics = Metrics(lambda: self.admission.requests)
        # Not `workers.threads`, on which the gallery's searches run: a task must not wait on its own pool.
        self._matching = ThreadPoolExecutor(workers.CORES, "thenar-match")
        self._queries = ThreadPoolExecutor(_QUERY_THREADS, "thenar-query")

    def warm(self) -> None:
        """Load the indexes and compile the kernels. An empty gallery may come to hold any trait."""
        self.gallery.warm()
        if not self.gallery.count():
            for trait in self.gallery.traits() or registry.TRAITS:
                method = self.gallery.method(trait)
                template = method.extract(images.load(synthetic.capture(trait, 0).pixels))
                method.compare([template], [template])

    async def match(self, files: Sequence[bytes], work: Callable[[], Result]) -> Result:
        """Run work that decodes these images."""

        def with_room() -> Result:
            with self._decoding.room(files):
                return work()

        return await self._run(self._matching, with_room)

    async def query(self, work: Callable[[], Result]) -> Result:
        """Run work that only asks the database, so that it never queues behind images."""
        return await self._run(self._queries, work)

    async def ask(self, question: Callable[[], Result]) -> Result:
        """A query that changes nothing, so that it can be given up on when the database hangs."""
        try:
            async with asyncio.timeout(self.limits.queue_seconds):
                return await self.query(question)
        except TimeoutError:
            _log.error("The gallery did not answer within %g s.", self.limits.queue_seconds)
            raise unavailable() from None

    async def close(self) -> None:
        self._matching.shutdown()
        self._queries.shutdown()
        if self.webhook:
            await self.webhook.close()

    async def _run(self, pool: Executor, work: Callable[[], Result]) -> Result:
        too_late = time.monotonic() + self.limits.queue_seconds

        def if_in_time() -> Result:
            if time.monotonic() > too_late:
                raise overloaded()
            return work()

        return await asyncio.get_running_loop().run_in_executor(pool, if_in_time)
