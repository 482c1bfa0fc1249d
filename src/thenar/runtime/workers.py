"""The one executor that batch code runs on."""

import functools
import os
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Generic, Protocol, TypeVar

Held = TypeVar("Held")
Held_co = TypeVar("Held_co", covariant=True)
Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_AHEAD = 4
"""Tasks under way for each thread of a pool."""

_this_thread = threading.local()


class Resident(Protocol[Held_co]):
    """An object that stays where it was made, for as long as this handle is kept."""

    def submit(self, work: Callable[[Held_co], Result]) -> Future[Result]:
        """Run `work` on the object, where it is."""


class Remote(Executor, ABC):
    """A pool whose workers share neither our memory nor our files."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def keep(self, make: Callable[[], Held]) -> Resident[Held]: ...


@functools.cache
def threads() -> Executor:
    """This process's pool. A task on it must not wait for another task on it."""
    return ThreadPoolExecutor(CORES, "thenar", lambda: setattr(_this_thread, "pooled", True))


def width(pool: Executor | None) -> int:
    """How many tasks run at once."""
    return pool.width if isinstance(pool, Remote) else CORES


def keep(make: Callable[[], Held], pool: Executor | None) -> Resident[Held]:
    """Make an object on one of a cluster's workers, or else here."""
    return pool.keep(make) if isinstance(pool, Remote) else _Local(make())


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], pool: Executor | None = None
) -> Iterator[Result]:
    """Like `map`, but in parallel, and only a few items ahead of the reader so that memory stays bounded.

    `work` and the items must pickle, because `pool` may be a cluster.
    """
    running: deque[Future[Result]] = deque()
    ahead = 0
    try:
        for item in items:
            running.append(pool.submit(work, item) if pool else start(work, item))
            if len(running) > ahead:
                ahead = _AHEAD * width(pool)  # Asked again and again, because workers come and go.
            while len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


class _Local(Generic[Held]):
    def __init__(self, held: Held) -> None:
        self._held = held

    def submit(self, work: Callable[[Held], Result]) -> Future[Result]:
        return start(work, self._held)


def start(work: Callable[[Item], Result], item: Item) -> Future[Result]:
    """On this process's pool; or at once if the caller is a task on it, which must not wait."""
    if not getattr(_this_thread, "pooled", False):
        return threads().submit(work, item)
    done: Future[Result] = Future()
    done.set_result(work(item))
    return done
