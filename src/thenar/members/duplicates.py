"""Find subjects who seem to be enrolled twice."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypeAlias

from thenar.members import live_index, self_check
from thenar.runtime import workers
from thenar.scoring import decision
from thenar.storage.store import Store

_CERTAIN = 2
"""Points above its threshold at which a hit is a duplicate, whoever else comes close."""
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


def of_newcomer(
    hits: list[live_index.Hit], comparisons: int, false_alarms: float, factor: float
) -> str | None:
    """Who a newcomer's hand is enrolled as, given the most alike of the other subjects, best first.

    `false_alarms` is the chance of naming anyone for a stranger, and `factor` is that of the self-check.
    """
    best, second = [*(hit.score / factor for hit in hits), 0, 0][:2]
    certain = decision.threshold(false_alarms, comparisons) + _CERTAIN
    # Among any number of strangers, the best leads the next by this much with the chance `false_alarms`.
    clear_lead = second + decision.threshold(false_alarms)
    needed = max(min(certain, clear_lead), decision.threshold(decision.DEFAULT_FAR))
    return hits[0].subject if best >= needed else None


def find(
    store: Store, index: live_index.LiveIndex, rate: float, pool: Executor | None, progress: Progress
) -> list[Duplicate]:
    """Pairs, most alike first. `rate` is the chance of even one false pair in the whole list."""
    best: dict[tuple[str, str], float] = {}
    everyone = index.numbers()
    steps = math.ceil(len(everyone) / (_REFERENCES_PER_THREAD * max(1, workers.width(pool))))
    # Late references have more pairs to try. Dealing them out makes every step as long.
    for numbers in progress([everyone[step::steps] for step in range(steps)]):
        # The search is long, and a transaction held open through it would hold up removals.
        with store.reading() as transaction:
            usable = index.read(transaction, numbers)
            factor = self_check.read(transaction, index.method.trait).factor
        found, size = index.others(usable, _NEIGHBOURS)
        needed = factor * decision.threshold(rate, size * (size - 1))
        for (row, _), hits in zip(usable, found, strict=True):
            for hit in hits:
                if hit.score >= needed:
                    pair = min(hit.subject, row["subject"]), max(hit.subject, row["subject"])
                    best[pair] = max(hit.score, best.get(pair, hit.score))
    return [Duplicate(*pair, best[pair]) for pair in sorted(best, key=lambda pair: (-best[pair], pair))]
