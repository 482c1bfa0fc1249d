"""A shard wherever it lives: in this process, or on a worker that may die."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from typing import TypeVar

from thenar.errors import ClusterError, Unavailable
from thenar.methods.base import Method
from thenar.runtime import workers
from thenar.search.shard import Shard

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

    def add(self, keys: list[int], templates: list[bytes]) -> None:
        self.ask(Shard.extend, keys, templates)()
        self.size += len(keys)

    def remove(self, keys: list[int]) -> None:
        self.ask(Shard.remove, keys)()
        self.size -= len(keys)

    def ask(self, work: Callable[..., Result], *arguments: object) -> Callable[[], Result | None]:
        """Start the work. The function returned waits for its result, which is None if the shard is lost."""
        with self._noting_loss():
            if resident := self._resident:
                running = resident.submit(functools.partial(_if_whole, self.size, work, arguments))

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


def require_whole(shards: Iterable[PlacedShard]) -> None:
    for shard in shards:
        if shard.lost:
            raise ShardLost(f"Part of the search index is out of reach. {shard.lost}")


def _if_whole(size: int, work: Callable[..., Result], arguments: tuple[object, ...], shard: Shard) -> Result:
    # A cluster may run a task twice.
    if len(shard) != size:
        raise ClusterError("cluster_failed", f"A shard holds {len(shard)} templates, not {size}.")
    return work(shard, *arguments)
