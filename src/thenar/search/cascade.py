"""The steps of a search, each spread over the shards. Every step takes many probes, to save trips."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from thenar.methods.templates import Template
from thenar.runtime import workers
from thenar.search.placed import PlacedShard, require_whole
from thenar.search.shard import Candidates, Hit, Scans, Shard, ranked

Task = TypeVar("Task")
Result = TypeVar("Result")

_PROBES_PER_TASK = 32
_SMALLEST_SHARE = 32
"""Fewer comparisons than this are not worth a core of their own."""


class Probe(NamedTuple):
    template: Template
    top: int
    """How many hits are wanted."""


Places = NDArray[np.intp]
"""Rows of (shard, slot)."""


def compare_all(shards: Sequence[PlacedShard], probes: Sequence[Probe]) -> list[list[Hit]]:
    idle = math.ceil(workers.CORES / max(1, math.ceil(len(probes) / _PROBES_PER_TASK)))
    jobs = []
    for shard in shards:
        shares = max(1, min(idle, shard.size // _SMALLEST_SHARE))
        for share in range(shares):
            work = functools.partial(Shard.compare_all, share=slice(share, None, shares))
            jobs.append((shard, work, dict(enumerate(probes))))
    return _merged(probes, _run(jobs))


def shortlists(shards: Sequence[PlacedShard], scans: Sequence[Scans]) -> list[Places]:
    """For each, the closest templates of the whole index, closest first."""
    work = functools.partial(_each, Shard.shortlist)
    answers = _run([(shard, work, dict(enumerate(scans))) for shard in shards])
    found = []
    for number, asked in enumerate(scans):
        slots, closeness, searched = zip(*(answer[number] for answer in answers), strict=True)
        homes = np.repeat(np.arange(len(shards)), [len(own) for own in slots])
        order = np.argsort(-np.concatenate(closeness))[: max(asked.least, round(asked.depth * sum(searched)))]
        found.append(np.column_stack([homes, np.concatenate(slots)])[order])
    return found


def best_of(
    shards: Sequence[PlacedShard], probes: Sequence[Probe], places: Sequence[Places]
) -> list[list[Hit]]:
    tasks: list[dict[int, Candidates]] = [{} for _ in shards]
    for number, (probe, own) in enumerate(zip(probes, places, strict=True)):
        for home in np.unique(own[:, 0]):
            tasks[home][number] = Candidates(own[own[:, 0] == home, 1], *probe)
    work = functools.partial(_each, Shard.best_of)
    return _merged(probes, _run([(shard, work, own) for shard, own in zip(shards, tasks, strict=True)]))


def _each(work: Callable[[Shard, Task], Result], shard: Shard, tasks: Sequence[Task]) -> list[Result]:
    return [work(shard, task) for task in tasks]


def _run(
    jobs: Sequence[tuple[PlacedShard, Callable[[Shard, Sequence[Task]], list[Result]], dict[int, Task]]],
) -> list[dict[int, Result]]:
    """For each job, the results of its numbered tasks. All are under way before any is awaited."""
    answers: list[dict[int, Result]] = [{} for _ in jobs]
    started = []
    for answer, (shard, work, tasks) in zip(answers, jobs, strict=True):
        for start in range(0, len(tasks), _PROBES_PER_TASK):
            numbers = [*tasks][start : start + _PROBES_PER_TASK]
            started.append((answer, numbers, shard.ask(work, [tasks[number] for number in numbers])))
    for answer, numbers, wait in started:
        answer.update(zip(numbers, wait() or [], strict=False))
    require_whole(shard for shard, _, _ in jobs)
    return answers


def _merged(probes: Sequence[Probe], answers: Iterable[dict[int, list[Hit]]]) -> list[list[Hit]]:
    hits: list[list[Hit]] = [[] for _ in probes]
    for answer in answers:
        for number, own in answer.items():
            hits[number] += own
    return [ranked(own, probe.top) for probe, own in zip(probes, hits, strict=True)]
