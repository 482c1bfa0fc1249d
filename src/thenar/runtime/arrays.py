"""NumPy's functions for use inside kernels, where Numba's own are slow to compile.

Each kind of `np.zeros` in a kernel adds a seventh of a second to the first decision after installing.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from thenar.runtime.jit import inline


def _allocator(*, cleared: bool) -> Callable[[int | tuple[int, ...], type], NDArray[Any]]:
    def typed(_: Any, shape: Any, dtype: Any) -> Any:
        several = isinstance(shape, types.BaseTuple)
        kind = types.Array(dtype.instance_type, len(shape) if several else 1, "C")

        def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
            from numba.np.arrayobj import _empty_nd_impl

            lengths = cgutils.unpack_tuple(builder, values[0]) if several else values[:1]
            array = _empty_nd_impl(context, builder, kind, lengths)
            if cleared:
                cgutils.memset(builder, array.data, builder.mul(array.nitems, array.itemsize), 0)
            return array._getvalue()

        return kind(types.UniTuple(types.intp, kind.ndim) if several else types.intp, dtype), build

    return intrinsic(typed)  # type: ignore[return-value]


empty = _allocator(cleared=False)
zeros = _allocator(cleared=True)


@inline
def highest(values: NDArray[Any]) -> int:
    """As `argmax`, whose compiled form also makes every process that loads it import SciPy."""
    best = 0
    for index in range(1, len(values)):
        if values[index] > values[best]:
            best = index
    return best
