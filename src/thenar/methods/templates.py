"""What a method derives from a sample, what is fitted for it, and their stored form."""

import functools
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.errors import UsageError

Arrays: TypeAlias = Mapping[str, NDArray[Any]]

SEVERAL_HANDS = "several hands"
"""The note on a template whose readings are of different hands. It must never become a reference."""

NUMBERS = "biufc"
"""The kinds of array that can be stored."""

_ALIGNMENT = 8
_Place: TypeAlias = tuple[str, list[int], np.dtype[Any], int]


@dataclass(frozen=True, eq=False, slots=True)
class Template:
    """Named numeric arrays derived from one sample. They never depend on a model.

    `quality` runs from 0 to 100. `notes` name anything a report should count, such as a fallback.
    `alternatives` holds the arrays of each less likely way to read the sample.
    """

    arrays: Arrays
    quality: int = 100
    notes: tuple[str, ...] = ()
    alternatives: tuple[Arrays, ...] = ()

    @property
    def readings(self) -> tuple[Arrays, ...]:
        return self.arrays, *self.alternatives

    def to_bytes(self) -> bytes:
        return _pack({"quality": self.quality, "notes": self.notes}, *self.readings)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        facts, (arrays, *alternatives) = _unpack(data)
        return cls(arrays, facts["quality"], tuple(facts["notes"]), tuple(alternatives))


@dataclass(frozen=True, eq=False)
class Model:
    """What was fitted for one method on one trait. `version` is the method's `model_version`."""

    method: str
    trait: str
    version: str
    arrays: Arrays

    def to_bytes(self) -> bytes:
        return _pack({"method": self.method, "trait": self.trait, "version": self.version}, self.arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            facts, (arrays,) = _unpack(data)
            return cls(str(facts["method"]), facts["trait"], facts["version"], arrays)
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise UsageError(
                "bad_model", "This is not a model from `thenar calibrate`, or it is cut short."
            ) from error


def under(arrays: Arrays, prefix: str) -> Arrays:
    """The arrays named `prefix/name`, by their own names."""
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


def _pack(facts: dict[str, object], *groups: Arrays) -> bytes:
    """One line of JSON, then each array's bytes, aligned so that reading copies nothing."""
    if any(array.dtype.kind not in NUMBERS for group in groups for array in group.values()):
        raise UsageError(
            "not_storable",
            "The method's template or model cannot be stored. Let extract and learn return only NumPy arrays "
            "of numbers, numbers, text and bytes, alone or in lists, tuples and dicts with text keys.",
        )
    layouts = [[[name, array.dtype.str, array.shape] for name, array in group.items()] for group in groups]
    header = json.dumps([facts, *layouts], separators=(",", ":")).encode() + b"\n"
    parts = [header, *(array.tobytes() for group in groups for array in group.values())]
    return b"".join(part + bytes(-len(part) % _ALIGNMENT) for part in parts)


def _unpack(data: bytes) -> tuple[dict[str, Any], list[Arrays]]:
    facts, groups = _read_header(data[: data.index(b"\n") + 1])
    return facts, [
        {name: np.ndarray(shape, dtype, data, offset) for name, shape, dtype, offset in places}
        for places in groups
    ]


@functools.lru_cache(1024)
def _read_header(header: bytes) -> tuple[dict[str, Any], list[list[_Place]]]:
    """Most templates share their header with many others."""
    facts, *layouts = json.loads(header)
    groups, offset = list[list[_Place]](), len(header)
    for layout in layouts:
        groups.append([])
        for name, kind, shape in layout:
            dtype = np.dtype(kind)
            if dtype.kind not in NUMBERS or min(shape, default=0) < 0:
                raise ValueError("Only arrays of numbers are stored.")
            offset += -offset % _ALIGNMENT
            groups[-1].append((name, shape, dtype, offset))
            offset += math.prod(shape) * dtype.itemsize
    return facts, groups
