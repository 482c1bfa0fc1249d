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

_ALIGNMENT = 8


@dataclass(frozen=True, eq=False, slots=True)
class Template:
    """Named numeric arrays derived from one sample. They never depend on a model.

    `quality` runs from 0 to 100. `notes` name anything a report should count, such as a fallback.
    """

    arrays: Arrays
    quality: int = 100
    notes: tuple[str, ...] = ()

    def to_bytes(self) -> bytes:
        return _pack({"quality": self.quality, "notes": self.notes}, self.arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        facts, arrays = _unpack(data)
        return cls(arrays, facts["quality"], tuple(facts["notes"]))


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
            facts, arrays = _unpack(data)
            return cls(facts["method"], facts["trait"], facts["version"], arrays)
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise UsageError(
                "bad_model", "This is not a model from `thenar calibrate`, or it is cut short."
            ) from error


def _pack(facts: dict[str, object], arrays: Arrays) -> bytes:
    """One line of JSON, then each array's bytes, aligned so that reading copies nothing."""
    layout = [[name, array.dtype.str, array.shape] for name, array in arrays.items()]
    header = json.dumps([facts, layout], separators=(",", ":")).encode() + b"\n"
    parts = [header, *(array.tobytes() for array in arrays.values())]
    return b"".join(part + bytes(-len(part) % _ALIGNMENT) for part in parts)


def _unpack(data: bytes) -> tuple[dict[str, Any], Arrays]:
    facts, places = _read_header(data[: data.index(b"\n") + 1])
    return facts, {name: np.ndarray(shape, dtype, data, offset) for name, shape, dtype, offset in places}


@functools.lru_cache(1024)
def _read_header(header: bytes) -> tuple[dict[str, Any], list[tuple[str, list[int], np.dtype[Any], int]]]:
    """Most templates share their header with many others."""
    facts, layout = json.loads(header)
    places, offset = [], len(header)
    for name, kind, shape in layout:
        dtype = np.dtype(kind)
        if dtype.kind not in "biufc" or min(shape, default=0) < 0:
            raise ValueError("Only arrays of numbers are stored.")
        offset += -offset % _ALIGNMENT
        places.append((name, shape, dtype, offset))
        offset += math.prod(shape) * dtype.itemsize
    return facts, places
