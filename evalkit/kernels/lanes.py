"""`Lanes`: eight float32 values that compiled code treats as one number.

Spectra are too short for the automatic vectoriser to pay, and it may reorder sums. Each operation here is
exactly rounded, in a fixed order, whatever the CPU's vector width or the arrays' alignment. Plain numbers
mix with lanes and stand for eight copies. Arrays must be contiguous float32, and bounds are not checked.

`load_wide` gives sixteen values, which take the same operations but do not mix with eight. They suit long
chains of arithmetic: AVX-512 does them at once, and other processors overlap the two halves.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from evalkit.kernels.compiling import inlined

LANES, WIDE = 8, 16
Lanes = Any

# Callers leave out the typing context, which Numba's own annotations count as an argument.
intrinsic: Callable[[Any], Any] = extending.intrinsic


def padded(count: int, width: int = LANES) -> int:
    """`count` rounded up to whole lanes."""
    return -(-count // width) * width


class _Vector(types.Type):
    def __init__(self, element: ir.Type, count: int) -> None:
        super().__init__(f"Lanes({count} x {element})")
        self.layout = ir.VectorType(element, count)


_LANES, _WIDE = _Vector(ir.FloatType(), LANES), _Vector(ir.FloatType(), WIDE)
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.layout))


def _floats_for(*kinds: Any) -> Any:
    """The lanes that go with these operands. None, which Numba takes as a refusal, if no one width does."""
    counts = {kind.layout.count for kind in kinds if isinstance(kind, _Vector)}
    return _Vector(ir.FloatType(), counts.pop()) if len(counts) == 1 else None


def _mask_for(*kinds: Any) -> Any:
    return (floats := _floats_for(*kinds)) and _Vector(ir.IntType(1), floats.layout.count)


def _integers(values: Sequence[int]) -> Any:
    return ir.VectorType(ir.IntType(32), len(values))(list(values))


def _each(number: int, like: Any) -> Any:
    return _integers([number] * like.type.count)


def _shuffle(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, _integers(order))


def _lowering(build: Callable[..., Any]) -> Callable[..., Any]:
    """Generate code with `build(builder, *vectors)`, after spreading plain numbers over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        layout = _floats_for(signature.return_type, *signature.args).layout

        def spread(value: Any, kind: Any) -> Any:
            number = context.cast(builder, value, kind, types.float32)
            vector = builder.insert_element(layout(ir.Undefined), number, cgutils.int32_t(0))
            return _shuffle(builder, vector, vector, [0] * layout.count)

        pairs = zip(values, signature.args, strict=True)
        return build(builder, *(v if isinstance(kind, _Vector) else spread(v, kind) for v, kind in pairs))

    return generate


def _operation(build: Callable[..., Any], *kinds: Any) -> Any:
    """What an intrinsic returns. With plain numbers alone, it gives eight lanes."""
    has_lanes = any(isinstance(kind, _Vector) for kind in kinds)
    return (result := _floats_for(*kinds) if has_lanes else _LANES) and (result(*kinds), _lowering(build))


def _llvm(name: str) -> Callable[..., Any]:
    def build(builder: Any, *vectors: Any) -> Any:
        layout = vectors[0].type
        kind, full_name = ir.FunctionType(layout, [layout] * len(vectors)), f"llvm.{name}.v{layout.count}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), vectors)

    return build


def _define(
    symbols: Sequence[Any], build: Callable[..., Any], result: Callable[..., Any] = _floats_for
) -> None:
    for symbol in symbols:
        type_callable(symbol)(lambda _: lambda a, b: result(a, b))
        for operands in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
            lower_builtin(symbol, *operands)(_lowering(build))


_define([operator.add, operator.iadd], ir.IRBuilder.fadd)
_define([operator.sub], ir.IRBuilder.fsub)
_define([operator.mul], ir.IRBuilder.fmul)
_define([operator.truediv], ir.IRBuilder.fdiv)
_define([operator.gt], lambda builder, a, b: builder.fcmp_ordered(">", a, b), _mask_for)


@intrinsic
def lanes(_: Any, number: Any) -> Any:
    return _operation(lambda builder, vector: vector, number)


@intrinsic
def filled(_: Any, like: Any, number: Any) -> Any:
    """The number in as many lanes as `like` has."""
    return _operation(lambda builder, _, vector: vector, like, number)


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    return _operation(ir.IRBuilder.select, mask, a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _operation(_larger, a, b)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), a, b)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    return _operation(_llvm("fma"), a, b, c)


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    return _operation(_llvm("sqrt"), x)


@intrinsic
def absolute(_: Any, x: Any) -> Any:
    return _operation(_llvm("fabs"), x)


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def build(builder: Any, vector: Any) -> Any:
        count = distance = vector.type.count
        while distance := distance // 2:
            partners = _shuffle(builder, vector, vector, [i ^ distance for i in range(count)])
            vector = combine(builder, vector, partners)
        return builder.extract_element(vector, cgutils.int32_t(0))

    return _lowering(build)


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum of the values, as a plain number."""
    return types.float32(x), _reduction(ir.IRBuilder.fadd)


@intrinsic
def greatest(_: Any, x: Any) -> Any:
    return types.float32(x), _reduction(_larger)


@intrinsic
def _lane(_: Any, x: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return builder.fpext(builder.extract_element(*values), ir.DoubleType())

    return types.float64(x, types.intp), generate


@intrinsic
def _with_lane(_: Any, x: Any, number: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return builder.insert_element(*values)

    return x(x, types.float32, types.intp), generate


def lane_by_lane(function: Callable[[float, float], float]) -> Callable[[Lanes, Lanes], Lanes]:
    """A compiled function of two plain numbers, applied to each of the wide lanes in float64."""

    @inlined
    def apply(first: Lanes, second: Lanes) -> Lanes:
        result = first
        for index in range(WIDE):
            result = _with_lane(result, function(_lane(first, index), _lane(second, index)), index)
        return result

    return apply


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, layout: Any) -> Any:
    if kind.dtype != types.float32 or kind.layout != "C":
        raise TypeError(f"lanes need a contiguous float32 array, not {kind}")
    record = context.make_array(kind)(context, builder, array)
    indices = cgutils.unpack_tuple(builder, index) if kind.ndim > 1 else [index]
    return builder.bitcast(
        cgutils.get_item_pointer(context, builder, kind, record, indices), layout.as_pointer()
    )


def _index_of(array: Any) -> Any:
    return types.UniTuple(types.intp, array.ndim) if array.ndim > 1 else types.intp


def _load(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    layout = signature.return_type.layout
    return builder.load(_address(context, builder, signature.args[0], values[0], values[1], layout), align=4)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` and the seven values after it."""
    return _LANES(array, _index_of(array)), _load


@intrinsic
def load_wide(_: Any, array: Any, index: Any) -> Any:
    return _WIDE(array, _index_of(array)), _load


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
        builder.store(
            values[2], _address(context, builder, array, values[0], values[1], value.layout), align=4
        )

    return types.void(array, _index_of(array), value), generate


_TRANSPOSITION = (
    (1, ((0, 1), (2, 3), (4, 5), (6, 7)), ((0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15))),
    (2, ((0, 1), (2, 3), (4, 5), (6, 7)), ((0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15))),
    (4, ((0, 4), (1, 5), (2, 6), (3, 7)), ((0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15))),
)
"""For each step: how far apart the rows of a pair are, where their shuffles go, and those shuffles."""


@intrinsic
def transposed(_: Any, rows: Any) -> Any:
    """The columns of a tuple of eight lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        tile = list(cgutils.unpack_tuple(builder, values[0]))
        for size, pairs, orders in _TRANSPOSITION:
            shuffled = list(tile)
            for i, targets in zip((i for i in range(LANES) if not i & size), pairs, strict=True):
                for target, order in zip(targets, orders, strict=True):
                    shuffled[target] = _shuffle(builder, tile[i], tile[i + size], order)
            tile = shuffled
        return context.make_tuple(builder, rows, tile)

    return rows(rows), generate


@intrinsic
def _nearest_integer(_: Any, x: Any) -> Any:
    return _operation(_llvm("rint"), x)


@intrinsic
def _two_to_the(_: Any, integer: Any) -> Any:
    def build(builder: Any, vector: Any) -> Any:
        bias = _each(127, vector)
        exponent = builder.add(builder.fptosi(vector, bias.type), bias)
        return builder.bitcast(builder.shl(exponent, _each(23, vector)), vector.type)

    return _operation(build, integer)


@intrinsic
def _exponent(_: Any, x: Any) -> Any:
    """Of the power of two that is nearest in ratio."""

    def build(builder: Any, vector: Any) -> Any:
        root_of_half = _each(0x3F3504F3, vector)
        bits = builder.sub(builder.bitcast(vector, root_of_half.type), root_of_half)
        return builder.sitofp(builder.ashr(bits, _each(23, vector)), vector.type)

    return _operation(build, x)


@inlined
def polynomial(x: Lanes, coefficients: Any) -> Lanes:
    """The constant term comes first."""
    # Even and odd powers apart, since the processor waits on each step of one long chain.
    last, square = len(coefficients) - 1, x * x
    high, low = filled(x, coefficients[last]), filled(x, coefficients[last - 1])
    for power in range(last - 2, -1, -2):
        high = fma(high, square, coefficients[power])
    for power in range(last - 3, -1, -2):
        low = fma(low, square, coefficients[power])
    return fma(high, x, low) if last % 2 else fma(low, x, high)


_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(7))


@inlined
def log(x: Lanes) -> Lanes:
    """For x from 1e-37 to 1e37."""
    twos = _exponent(x)
    near_one = x * _two_to_the(0.0 - twos)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    return fma(twos, math.log(2), ratio * polynomial(ratio * ratio, (2.0, 2 / 3, 2 / 5, 2 / 7)))


@inlined
def exp_minus(x: Lanes) -> Lanes:
    """`exp(-x)` for `x ≥ -80`. It levels off at 1e-26, clear of slow subnormal numbers."""
    x = minimum(x, 60.0)
    twos = _nearest_integer(x * (-1 / math.log(2)))
    return polynomial(fma(twos, -math.log(2), x * -1.0), _EXP_SERIES) * _two_to_the(twos)
