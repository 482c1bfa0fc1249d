"""Find subjects who seem to be enrolled twice."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypeAlias

from thenar.gallery import live_index
from thenar.gallery.store import Store
from thenar.runtime import workers
from thenar.scoring import decision

DEFAULT_FALSE_ALARM_RATE = 0.01
_NEIGHBOURS = 5
"""Other subjects looked at for each reference."""
_REFERENCES_PER_THREAD = 64
"""In one step: a few seconds' work among 100,000. Updates to the index, and Ctrl-C, wait for a step."""

Progress: TypeAlias = Callable[[Sequence[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Duplicate:
    first: str
    second: str
    score: float


def find(
    store: Store, index: live_index.LiveIndex, rate: float, pool: Executor | None, progress: Progress
) -> list[Duplicate]:
    """Pairs, most alike first. `rate` is the chance of even one false pair in the whole list."""
    best: dict[tuple[str, str], float] = {}
    steps = live_index.pages(index.numbers(), _REFERENCES_PER_THREAD * max(1, workers.width(pool)))
    for numbers in progress(list(steps)):
        # The search is long, and a transaction held open through it would hold up removals.
        with store.reading() as transaction:
            usable = index.read(transaction, numbers)
        found, size = index.others([(row["subject"], template) for row, template in usable], _NEIGHBOURS)
        needed = decision.threshold(rate, size * (size - 1))
        for (row, _), hits in zip(usable, found, strict=True):
            for hit in hits:
                if hit.score >= needed:
                    pair = min(hit.subject, row["subject"]), max(hit.subject, row["subject"])
                    best[pair] = max(hit.score, best.get(pair, hit.score))
    return [Duplicate(*pair, best[pair]) for pair in sorted(best, key=lambda pair: (-best[pair], pair))]
