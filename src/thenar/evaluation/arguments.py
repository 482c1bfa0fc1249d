"""What a caller may pass to `evaluate`."""

import numbers
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any

from thenar.comparing import registry
from thenar.errors import UsageError
from thenar.evaluation import arrays, matching
from thenar.evaluation.labels import Labels
from thenar.images import ImageLike
from thenar.inputs import datasets

_KINDS: dict[str, tuple[Any, str]] = {
    "trait": (str, "a name"),
    "dataset": (str | os.PathLike, "a path"),
    "methods": (Sequence, "a list, even if there is only one"),
    "pattern": (str | None, "text"),
    "dpi": (numbers.Real | None, "a number"),
    "pool": (Executor | None, "an Executor"),
    "progress": (Callable, "a function"),
}


def check_kinds(**arguments: object) -> None:
    if "trait" in arguments and not arguments["trait"]:
        raise UsageError("unknown_trait", f"Pass trait=, one of {', '.join(registry.TRAITS)}.")
    for name, value in arguments.items():
        kinds, words = _KINDS[name]
        if not isinstance(value, kinds) or (name == "methods" and isinstance(value, str)):
            raise UsageError("bad_option", f"Pass {name} as {words}, not as {type(value).__name__}.")


def labelled(
    dataset: Any, labels: arrays.LabelsLike | None, pattern: str | None
) -> tuple[Labels, list[ImageLike]]:
    """The labels, and the images in their order."""
    if isinstance(dataset, str | os.PathLike):
        if labels is not None:
            raise UsageError(
                "bad_option", "A folder or an index has its own labels. Pass images with labels."
            )
        dataset = datasets.read(dataset, pattern)
    items = matching.several(dataset)
    if labels is None:
        if not all(isinstance(item, datasets.Entry) for item in items):
            raise UsageError("bad_dataset", "Pass a folder, an index, or a list of images and their labels.")
        ordered = Labels(items)
        return ordered, [entry.path for entry in ordered.entries]
    entries = arrays.entries(labels, len(items))
    sources = {entry.path: item for entry, item in zip(entries, items, strict=True)}
    ordered = Labels(entries, "Images in memory")
    return ordered, [sources[entry.path] for entry in ordered.entries]
