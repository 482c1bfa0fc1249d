"""Work on several views of one thing, of which one usable view is enough."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from thenar.errors import UnusableImage

Item = TypeVar("Item")
Result = TypeVar("Result")


def each_usable(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The results for the items that are not refused. If all are, the first refusal is raised."""
    results, refusals = [], []
    for item in items:
        try:
            results.append(work(item))
        except UnusableImage as refusal:
            refusals.append(refusal.with_traceback(None))  # It would keep every step's pixels alive.
    if refusals and not results:
        raise refusals.pop(0)
    return results
