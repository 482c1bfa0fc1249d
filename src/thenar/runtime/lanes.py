"""Vector registers for kernels.

Numba's loop vectoriser gives up on the short fixed-width loops of matching. These few operations
state the vectors outright, and LLVM lowers them to whatever the processor has: one AVX-512
instruction, a pair of AVX2 ones, or NEON. They exist only inside kernels, and check no bounds.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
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
    if not isinstance(wanted.element, ir.IntType):
        return value if value.type == wanted else builder.sitofp(value, wanted)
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


def _take(_: Any, array: Any, places: Any) -> Any:
    """The values of a contiguous array at these flat indices."""
    kind = Lanes(array.dtype, places.width)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        taken = context.get_value_type(kind)(None)
        for lane in map(ir.IntType(32), range(kind.width)):
            value = builder.load(builder.gep(data, [builder.extract_element(values[1], lane)]))
            taken = builder.insert_element(taken, value, lane)
        return taken

    return kind(array, places), build


def _store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write lanes into a contiguous array from the flat index `start`, cut or zero-extended to its type."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        vector = context.get_value_type(Lanes(array.dtype, lanes.width))
        address = _address(context, builder, array, values[0], values[1], vector)
        builder.store(_resize(builder, values[2], vector), address, align=1)

    return types.none(array, types.intp, lanes), build


def _cast(_: Any, lanes: Any, dtype: Any) -> Any:
    """Integer lanes cut or zero-extended to another NumPy integer type, or as floats."""
    kind = Lanes(dtype.instance_type, lanes.width)
    return kind(lanes, dtype), lambda context, builder, _, values: _resize(
        builder, values[0], context.get_value_type(kind)
    )


def _view(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same bits as lanes of another NumPy type."""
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


def _total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""
    return lanes.dtype(lanes), lambda context, builder, _, values: _call(
        builder, "vector.reduce.add", values[0].type.element, values[0]
    )


def _below(_: Any, lanes: Any, limit: Any) -> Any:
    """For floats: an integer with a bit for each lane, set where it is less than the number `limit`."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        less = builder.fcmp_ordered("<", values[0], _broadcast(context, builder, values[1], limit, lanes))
        return builder.zext(builder.bitcast(less, ir.IntType(lanes.width)), ir.IntType(64))

    return types.int64(lanes, limit), build


def _pick(builder: Any, pair: Sequence[Any], places: range) -> Any:
    return builder.shuffle_vector(*pair, ir.VectorType(ir.IntType(32), len(places))(list(places)))


def _join(_: Any, first: Any, second: Any) -> Any:
    """The lanes of the first, then as many of the second."""
    kind = Lanes(first.dtype, 2 * first.width)
    return kind(first, first), lambda context, builder, _, values: _pick(builder, values, range(kind.width))


def _halves(_: Any, lanes: Any) -> Any:
    """The opposite of `join`."""
    half = lanes.width // 2
    kind = types.UniTuple(Lanes(lanes.dtype, half), 2)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        parts = [_pick(builder, [values[0]] * 2, range(start, start + half)) for start in (0, half)]
        return context.make_tuple(builder, kind, parts)

    return kind(lanes), build


def _balance(_: Any, lanes: Any) -> Any:
    """For each of 64 bytes below 16: two less its set bits. For a byte of 128 or more, 0."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        features, (given,) = context.codegen().magic_tuple()[2].split(","), values
        if "+avx512bw" in features:
            return _look_up(builder, "avx512.pshuf.b.512", given)
        if "+avx2" in features:
            parts = (_pick(builder, [given] * 2, range(start, start + 32)) for start in (0, 32))
            return _pick(builder, [_look_up(builder, "avx2.pshuf.b", part) for part in parts], range(64))
        counted = builder.sub(given.type([2] * 64), _call(builder, "ctpop", given.type, given))
        return builder.select(builder.icmp_signed("<", given, given.type(None)), given.type(None), counted)

    return (lanes(lanes), build) if (lanes.dtype, lanes.width) == (types.uint8, 64) else None


def _look_up(builder: Any, instruction: str, places: Any) -> Any:
    """x86 looks bytes up in a table of 16, and gives 0 for one whose top bit is set. LLVM has no word for that."""
    kind = places.type
    table = kind([2 - (place % 16).bit_count() for place in range(kind.count)])
    signature = ir.FunctionType(kind, [kind, kind])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.{instruction}")
    return builder.call(function, [table, places])


def _elementwise(
    symbol: Operation | None, on_integers: Operation | None, on_floats: Operation | None = None
) -> Any:
    """An operation on two sets of lanes, or on lanes and one number. It may be an operator's `symbol`."""

    def instruction(lanes: Lanes) -> Any:
        return on_floats if isinstance(lanes.dtype, types.Float) else on_integers

    def result(lanes: Any, other: Any) -> Any:
        alike = isinstance(lanes, Lanes) and (other == lanes or not isinstance(other, Lanes))
        return lanes if alike and instruction(lanes) else None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, other = signature.args
        return instruction(lanes)(builder, values[0], _broadcast(context, builder, values[1], other, lanes))

    # Not by `overload`, which compiles a function of its own for each pair of types.
    symbol = symbol or (lambda lanes, other: None)
    type_callable(symbol)(lambda _: result)
    lower_builtin(symbol, Lanes, types.Any)(build)
    return symbol


def _choice(comparison: Operation, sign: str) -> Operation:
    return lambda builder, a, b: builder.select(comparison(builder, sign, a, b), a, b)


load: Operation = intrinsic(prefer_literal=True)(_load)
full: Operation = intrinsic(prefer_literal=True)(_full)
store: Operation = intrinsic(_store)
cast: Operation = intrinsic(_cast)
view: Operation = intrinsic(_view)
popcount: Operation = intrinsic(_popcount)
largest: Operation = intrinsic(_largest)
total: Operation = intrinsic(_total)
join: Operation = intrinsic(_join)
halves: Operation = intrinsic(_halves)
balance: Operation = intrinsic(_balance)
take: Operation = intrinsic(_take)
below: Operation = intrinsic(_below)
lowest_bit: Operation = trailing_zeros

_IR = ir.IRBuilder
signed_shift: Operation = _elementwise(None, _IR.ashr)
# The first reads integers as signed, the second as unsigned.
maximum: Operation = _elementwise(None, _choice(_IR.icmp_signed, ">"), _choice(_IR.fcmp_ordered, ">"))
minimum: Operation = _elementwise(None, _choice(_IR.icmp_unsigned, "<"), _choice(_IR.fcmp_ordered, "<"))

_elementwise(operator.add, _IR.add, _IR.fadd)
_elementwise(operator.sub, _IR.sub, _IR.fsub)
_elementwise(operator.mul, _IR.mul, _IR.fmul)
_elementwise(operator.truediv, None, _IR.fdiv)
_elementwise(operator.and_, _IR.and_)
_elementwise(operator.or_, _IR.or_)
_elementwise(operator.xor, _IR.xor)
_elementwise(operator.rshift, _IR.lshr)
_elementwise(operator.lshift, _IR.shl)
