"""A shard wherever it lives: in this process, or on a worker that may die."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import TypeVar

from thenar.errors import ClusterError, Unavailable
from thenar.methods.base import Method
from thenar.methods.templates import Template
from thenar.runtime import workers
from thenar.search.shard import Hit, Probe, Shard

Result = TypeVar("Result")


class ShardLost(Unavailable):
    """Part of the index is out of reach, so no answer can be trusted."""


class PlacedShard:
    """Once anything fails it stays lost, because nobody knows what it holds."""

    def __init__(self, method: Method, pool: Executor | None) -> None:
        self.size = 0
        self.lost: str | None = None
        """Why, if it is."""
        self._resident: workers.Resident[Shard] | None = None
        with self._noting_loss():
            self._resident = workers.keep(functools.partial(Shard, method), pool)

    def drop(self, reason: str) -> None:
        self.lost, self._resident = reason, None

    def add(self, entries: list[tuple[int, Template]]) -> None:
        self._ask(functools.partial(Shard.extend, entries=entries))()
        self.size += len(entries)

    def remove(self, keys: list[int]) -> None:
        self._ask(functools.partial(Shard.remove, keys=keys))()
        self.size -= len(keys)

    def search(self, probes: Sequence[Probe], share: slice) -> Callable[[], list[list[Hit]] | None]:
        return self._ask(functools.partial(Shard.search_each, probes=probes, share=share))

    def _ask(self, work: Callable[[Shard], Result]) -> Callable[[], Result | None]:
        """Start the work. The function returned waits for its result, which is None if the shard is lost."""
        with self._noting_loss():
            if resident := self._resident:
                running = resident.submit(functools.partial(_if_whole, self.size, work))

        def wait() -> Result | None:
            with self._noting_loss():
                if not self.lost:
                    return running.result()
            return None

        return wait

    @contextlib.contextmanager
    def _noting_loss(self) -> Iterator[None]:
        try:
            yield
        except ClusterError as error:
            self.drop(error.message)


def _if_whole(size: int, work: Callable[[Shard], Result], shard: Shard) -> Result:
    # A cluster may run a task twice.
    if len(shard) != size:
        raise ClusterError("cluster_failed", f"A shard holds {len(shard)} templates, not {size}.")
    return work(shard)
