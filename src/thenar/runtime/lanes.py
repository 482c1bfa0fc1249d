"""Vector registers for kernels.

Numba's loop vectoriser gives up on the short fixed-width loops of bit matching. These few operations
state the vectors outright, and LLVM lowers them to whatever the processor has: one AVX-512
instruction, a pair of AVX2 ones, or NEON. They exist only inside kernels, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Operation = Callable[..., Any]


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"lanes({dtype} x {width})")


def _model(manager: Any, kind: Lanes) -> Any:
    element = manager.lookup(kind.dtype).get_value_type()
    return models.PrimitiveModel(manager, kind, ir.VectorType(element, kind.width))


register_model(Lanes)(_model)


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any, vector: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _broadcast(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    empty = context.get_value_type(wanted)(None)
    first = builder.insert_element(
        empty, context.cast(builder, value, given, wanted.dtype), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), wanted.width)(None))


def _resize(builder: Any, value: Any, wanted: Any) -> Any:
    narrower = wanted.element.width < value.type.element.width
    return builder.trunc(value, wanted) if narrower else builder.zext(value, wanted)


def _call(builder: Any, name: str, result: Any, value: Any) -> Any:
    name = f"llvm.{name}.v{value.type.count}{value.type.element}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [value.type]), name)
    return builder.call(function, [value])


def _load(_: Any, array: Any, start: Any, width: Any) -> Any:
    """`width` (a constant) neighbours of a contiguous array, from the flat index `start`."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    kind = Lanes(array.dtype, width.literal_value)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(
            _address(context, builder, array, values[0], values[1], context.get_value_type(kind)), align=1
        )

    return kind(array, types.intp, width), build


def _store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write lanes into a contiguous array from the flat index `start`, cut or zero-extended to its type."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        vector = context.get_value_type(Lanes(array.dtype, lanes.width))
        address = _address(context, builder, array, values[0], values[1], vector)
        builder.store(_resize(builder, values[2], vector), address, align=1)

    return types.none(array, types.intp, lanes), build


def _cast(_: Any, lanes: Any, dtype: Any) -> Any:
    """The lanes cut or zero-extended to another NumPy integer type."""
    kind = Lanes(dtype.instance_type, lanes.width)
    return kind(lanes, dtype), lambda context, builder, _, values: _resize(
        builder, values[0], context.get_value_type(kind)
    )


def _view(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same bits as lanes of another NumPy integer type."""
    wanted = dtype.instance_type
    kind = Lanes(wanted, lanes.width * lanes.dtype.bitwidth // wanted.bitwidth)
    return kind(lanes, dtype), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(kind)
    )


def _full(_: Any, value: Any, width: Any) -> Any:
    """`width` (a constant) copies of `value`."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    kind = Lanes(types.unliteral(value), width.literal_value)
    return kind(value, width), lambda context, builder, _, values: _broadcast(
        context, builder, values[0], value, kind
    )


def _popcount(_: Any, lanes: Any) -> Any:
    """The number of set bits in each lane."""
    return lanes(lanes), lambda context, builder, _, values: _call(
        builder, "ctpop", values[0].type, values[0]
    )


def _largest(_: Any, lanes: Any) -> Any:
    """The largest lane, read as signed."""
    return lanes.dtype(lanes), lambda context, builder, _, values: _call(
        builder, "vector.reduce.smax", values[0].type.element, values[0]
    )


def _elementwise(instruction: Operation, symbol: Operation | None = None) -> Any:
    """An operation on two sets of lanes, or on lanes and one number. It may be an operator's `symbol`."""

    def result(lanes: Any, other: Any) -> Any:
        return (
            lanes if isinstance(lanes, Lanes) and (other == lanes or not isinstance(other, Lanes)) else None
        )

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, other = signature.args
        return instruction(builder, values[0], _broadcast(context, builder, values[1], other, lanes))

    # Not by `overload`, which compiles a function of its own for each pair of types.
    symbol = symbol or (lambda lanes, other: None)
    type_callable(symbol)(lambda _: result)
    lower_builtin(symbol, Lanes, types.Any)(build)
    return symbol


load: Operation = intrinsic(prefer_literal=True)(_load)
full: Operation = intrinsic(prefer_literal=True)(_full)
store: Operation = intrinsic(_store)
cast: Operation = intrinsic(_cast)
view: Operation = intrinsic(_view)
popcount: Operation = intrinsic(_popcount)
largest: Operation = intrinsic(_largest)
signed_shift: Operation = _elementwise(ir.IRBuilder.ashr)
# The first reads its lanes as signed, the second as unsigned.
maximum: Operation = _elementwise(lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))
minimum: Operation = _elementwise(
    lambda builder, a, b: builder.select(builder.icmp_unsigned("<", a, b), a, b)
)

_elementwise(ir.IRBuilder.add, operator.add)
_elementwise(ir.IRBuilder.sub, operator.sub)
_elementwise(ir.IRBuilder.mul, operator.mul)
_elementwise(ir.IRBuilder.and_, operator.and_)
_elementwise(ir.IRBuilder.or_, operator.or_)
_elementwise(ir.IRBuilder.xor, operator.xor)
_elementwise(ir.IRBuilder.lshr, operator.rshift)
_elementwise(ir.IRBuilder.shl, operator.lshift)
