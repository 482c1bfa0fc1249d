"""A researcher's templates and models as named arrays, and back. Never by pickle, which would run a file's code."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thenar.methods.templates import NUMBERS, Arrays

_FORM = "form"
"""The array that holds, as JSON, how the others are nested."""


def to_arrays(value: object) -> Arrays:
    """Any other object than arrays, numbers, text and their containers is held as it is, and cannot be stored."""
    arrays: dict[str, NDArray[Any]] = {}

    def kept(kind: str, array: NDArray[Any]) -> tuple[str, str]:
        name = str(len(arrays))
        arrays[name] = array
        return kind, name

    # By exact type: a masked array or a named tuple would not come back as what it was.
    def form_of(part: Any) -> tuple[str, object]:
        kind = type(part)
        if part is None or kind in (bool, int, float, str):
            return "plain", part
        if kind in (list, tuple):
            return kind.__name__, [form_of(item) for item in part]
        if kind is dict and all(type(key) is str for key in part):
            return "dict", {key: form_of(item) for key, item in part.items()}
        if kind is bytes:
            return kept("bytes", np.frombuffer(part, np.uint8))
        if kind is np.ndarray and part.dtype.kind in NUMBERS:
            return kept("array", part.copy())
        holder = np.empty(1, part.dtype if isinstance(part, np.number | np.bool_) else object)
        holder[0] = part
        return kept("item", holder)

    form = json.dumps(form_of(value))
    return {**arrays, _FORM: np.frombuffer(form.encode(), np.uint8)}


def from_arrays(arrays: Arrays) -> Any:
    """The arrays in it are copies, so that the researcher's code may change them."""

    def value_of(kind: str, content: Any) -> Any:
        match kind:
            case "plain":
                return content
            case "list" | "tuple":
                return (list if kind == "list" else tuple)(value_of(*item) for item in content)
            case "dict":
                return {key: value_of(*item) for key, item in content.items()}
            case "bytes":
                return arrays[content].tobytes()
            case "array":
                return arrays[content].copy()
        return arrays[content][0]

    return value_of(*json.loads(arrays[_FORM].tobytes()))
