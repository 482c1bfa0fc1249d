"""Tables whose rows are read and written a vector at a time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thenar.images import Floats
from thenar.runtime.arrays import zeros
from thenar.runtime.jit import inline
from thenar.runtime.lanes import cast, load, store, view

WIDTH = 16
"""Lanes in a vector."""

_MANTISSA_BITS = 23
_ONE = 127 << _MANTISSA_BITS
_LOG_OF_TWO = math.log(2)


@inline
def padded(rows: int, columns: int) -> Floats:
    """Zeros, with rows that are whole vectors long."""
    return zeros((rows, columns + -columns % WIDTH), np.float32)


@inline
def read(table: NDArray[Any], row: int, start: int) -> Any:
    return load(table, row * table.shape[1] + start, WIDTH)


@inline
def write(table: NDArray[Any], row: int, start: int, values: Any) -> None:
    store(table, row * table.shape[1] + start, values)


@inline
def log(values: Any) -> Any:
    """Of lanes from 1 upwards, to within 0.00002. The library's would take them one by one."""
    bits = view(values, np.int32)
    mantissa = view(bits & (1 << _MANTISSA_BITS) - 1 | _ONE, np.float32)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    series = (((square * (2 / 7) + 2 / 5) * square + 2 / 3) * square + 2) * ratio
    return series + cast(bits - _ONE >> _MANTISSA_BITS, np.float32) * _LOG_OF_TWO
