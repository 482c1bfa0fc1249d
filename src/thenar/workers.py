"""The choice of where batch work runs. A `pool` argument anywhere in Thenar takes what `executor` gives."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Executor

from thenar.errors import missing_extra
from thenar.runtime.workers import threads


@contextlib.contextmanager
def executor(scheduler: str | None = None) -> Iterator[Executor]:
    """Threads on this machine, or the Dask cluster whose scheduler has this address."""
    if scheduler is None:
        yield threads()
        return
    try:
        from thenar.runtime import cluster
    except ImportError as error:
        raise missing_extra("A cluster", "cluster") from error
    with cluster.connect(scheduler) as pool:
        yield pool
