"""An executor on Dask distributed, which can also keep objects in its workers' memory."""

import asyncio
import contextlib
import functools
import importlib.metadata
import os
import pickle
import threading
import time
import traceback
import uuid
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from typing import Any, Generic, ParamSpec, TypeVar, cast

import cloudpickle  # type: ignore[import-untyped]
import dask.config
import distributed
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from tornado.ioloop import IOLoop

from thenar.errors import ClusterError, UsageError
from thenar.runtime.workers import Remote

Arguments = ParamSpec("Arguments")
Held = TypeVar("Held")
Result = TypeVar("Result")

CONNECT_SECONDS = 5.0
NO_WORKERS_SECONDS = 30.0
"""Long enough for a worker to be restarted."""
ANSWER_SECONDS = 300.0
"""For work that only one worker can do. Its first call may have to compile the kernels."""
_CENSUS_SECONDS = 1.0
_NONCE_BYTES = 12


@contextlib.contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    # Dask warns of large tasks, but ours carry images on purpose.
    quiet = dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})
    with quiet, _running_loop() as loop, Cluster(address, loop) as cluster:
        yield cluster


@contextlib.contextmanager
def _running_loop() -> Iterator[IOLoop]:
    """For Dask's client, which would leave a thread of its own running if it failed to connect."""
    started: Future[tuple[IOLoop, asyncio.Event]] = Future()

    async def run() -> None:
        started.set_result((IOLoop.current(), stop := asyncio.Event()))
        await stop.wait()

    thread = threading.Thread(target=lambda: asyncio.run(run()), name="thenar-cluster", daemon=True)
    thread.start()
    loop, stop = started.result()
    try:
        yield loop
    finally:
        loop.add_callback(stop.set)
        thread.join(CONNECT_SECONDS)


class Cluster(Remote):
    """Dask runs a task again if its worker dies, and each future still gets one result."""

    def __init__(self, address: str, loop: IOLoop) -> None:
        self._address, self._loop = address, loop
        self._client = _client(address, loop)
        self._finished = False
        self._lock = threading.Lock()
        self._census: dict[str, int] = {}
        self._counted = -_CENSUS_SECONDS
        self._residents: weakref.WeakSet[_Resident[Any]] = weakref.WeakSet()

    @property
    def width(self) -> int:
        self._reconnect()
        return max(1, sum(self._on_loop(self._workers()).result().values()))

    def submit(
        self, work: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        return self.start(functools.partial(work, *args, **kwargs))

    def keep(self, make: Callable[[], Held]) -> "_Resident[Held]":
        """Make an object on the worker that holds the fewest for its number of threads."""
        self.submit(int).result()  # Waits for a first worker.
        workers = self._on_loop(self._workers(max_age=0)).result()
        if not workers:
            raise self._failed("it has no workers")
        with self._lock:
            taken = [resident.worker for resident in self._residents]
            worker = min(sorted(workers), key=lambda name: (taken.count(name) + 1) / workers[name])
            room = uuid.uuid4().hex
            # Dask never writes an actor to disk, and frees it when its client lets go or dies.
            with self._failing():
                lease = self._client.submit(_Room, room, key=f"thenar-{room}", actor=True, workers=[worker])
            resident: _Resident[Held] = _Resident(self, worker, room, lease)
            self._residents.add(resident)
        self._on_loop(self._awaited(lease, worker)).result()
        self.start(functools.partial(_move_in, room, make), worker).result()
        return resident

    def start(self, work: Callable[[], Result], worker: str | None = None) -> Future[Result]:
        # Dask may spill a result to a worker's disk, but never a task, so the task carries the key.
        key = AESGCM.generate_key(256)
        task = _Task(cloudpickle.dumps(work), key)
        self._reconnect()
        with self._failing():
            running = self._client.submit(task, key=f"thenar-{uuid.uuid4().hex}", workers=worker and [worker])

        async def outcome() -> Result:
            sealed = await self._awaited(running, worker)
            result: Result
            result, error = pickle.loads(
                AESGCM(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
            )
            if error:
                raise error
            return result

        return self._on_loop(outcome())

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Drop all work and whatever the workers hold for us. The cluster itself goes on."""
        self._finished = True
        self._client.close()

    def _on_loop(self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        if self._client.status == "closed":
            work.close()
            raise self._failed("the connection is closed")
        return asyncio.run_coroutine_threadsafe(work, cast(Any, self._loop).asyncio_loop)

    async def _awaited(self, running: Awaitable[Any], worker: str | None) -> Any:
        """Dask itself would wait for ever for a worker that is gone."""
        answer = asyncio.ensure_future(running)
        started = last_staffed = time.monotonic()
        try:
            while not (await asyncio.wait([answer], timeout=_CENSUS_SECONDS))[0]:
                workers = await self._workers()
                if worker and (worker not in workers or time.monotonic() - started > ANSWER_SECONDS):
                    raise self._failed(f"the worker {worker} does not answer")
                if workers:
                    last_staffed = time.monotonic()
                elif time.monotonic() - last_staffed > NO_WORKERS_SECONDS:
                    raise self._failed("it has no workers")
            with self._failing():
                return answer.result()
        finally:
            answer.cancel()

    async def _workers(self, max_age: float = _CENSUS_SECONDS) -> dict[str, int]:
        """Each worker's number of threads."""
        if time.monotonic() - self._counted >= max_age:
            with self._failing():
                self._census = await asyncio.wait_for(self._client.nthreads(), NO_WORKERS_SECONDS)
            self._counted = time.monotonic()
        return self._census

    def _reconnect(self) -> None:
        """Dask gives up on a scheduler that is away for long, but a service must outlive that."""
        with self._lock:
            if self._client.status == "closed" and not self._finished:
                self._client.close()
                self._client = _client(self._address, self._loop)

    @contextlib.contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise self._failed(_cause(error)) from error

    def _failed(self, cause: str) -> ClusterError:
        return ClusterError("cluster_failed", f"The cluster at {self._address} cannot do the work: {cause}.")


class _Resident(Generic[Held]):
    def __init__(self, cluster: Cluster, worker: str, room: str, lease: object) -> None:
        self._cluster, self.worker, self._room, self._lease = cluster, worker, room, lease

    def submit(self, work: Callable[[Held], Result]) -> Future[Result]:
        return self._cluster.start(functools.partial(_visit, self._room, work), self.worker)


def _client(address: str, loop: IOLoop) -> distributed.Client:
    if not address.strip():  # Dask would pick an address of its own.
        raise UsageError("usage", f"A scheduler's address looks like tls://HOST:8786, not {address!r}.")
    client = object.__new__(distributed.Client)
    try:
        distributed.Client.__init__(
            client, address, loop=loop, timeout=CONNECT_SECONDS, set_as_default=False, name="thenar"
        )
    except Exception as error:
        # Left to the garbage collector, it may close while another client starts, and deadlock in Dask.
        with contextlib.suppress(Exception):
            client.close()
        raise ClusterError(
            "cluster_unreachable",
            f"Cannot reach a Dask scheduler at {address!r}: {_cause(error)}. Check the address, such as "
            "tls://HOST:8786, and the certificates in Dask's settings.",
        ) from error
    return client


def _cause(error: BaseException) -> str:
    return (str(error).strip().partition("\n")[0] or type(error).__name__).rstrip(".")


@functools.cache
def _version() -> str:
    return importlib.metadata.version("thenar")


class _Task:
    """Opaque to Dask, which would otherwise search the arguments for tasks and quote them in its logs."""

    def __init__(self, work: bytes, key: bytes) -> None:
        self._work, self._key, self._version = work, key, _version()

    def __call__(self) -> bytes:
        if self._version != _version():
            raise RuntimeError(f"a worker has Thenar {_version()}, not {self._version}")
        outcome: tuple[object, Exception | None]
        try:
            outcome = pickle.loads(self._work)(), None
        except Exception as error:
            error.add_note(f"On the worker:\n{traceback.format_exc()}")
            outcome = None, error
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + AESGCM(self._key).encrypt(nonce, cloudpickle.dumps(outcome), None)


class _Room:
    """Where a worker keeps one object."""

    def __init__(self, name: str) -> None:
        self.held: Any = None
        _ROOMS[name] = self


_ROOMS: weakref.WeakValueDictionary[str, _Room] = weakref.WeakValueDictionary()


def _move_in(room: str, make: Callable[[], object]) -> None:
    _room(room).held = make()


def _visit(room: str, work: Callable[[Any], Result]) -> Result:
    if (held := _room(room).held) is None:
        raise _restarted()
    return work(held)


def _room(name: str) -> _Room:
    if (room := _ROOMS.get(name)) is None:
        raise _restarted()
    return room


def _restarted() -> ClusterError:
    return ClusterError("cluster_failed", "A worker was restarted, and has lost what it held.")
