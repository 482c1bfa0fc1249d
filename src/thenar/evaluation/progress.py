"""How a long evaluation shows where it is."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

Progress: TypeAlias = Callable[[Iterable[Any], int, str], Iterable[Any]]
"""Passes on the items of one stage, given their number and a label."""


def silently(items: Iterable[Any], total: int, label: str) -> Iterable[Any]:
    return items
