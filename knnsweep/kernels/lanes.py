"""A 64-byte vector type for numba, so that a kernel can keep a tile of sums in registers.

LLVM maps it to whatever the processor has: one AVX-512 register, two AVX2 or four NEON.
``+ - * /`` and ``abs`` work lane by lane, and a number on the right is repeated in every lane.
Offsets count elements from the start of a C-ordered array, and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

SINGLES, DOUBLES = 16, 8
_INT32 = ir.IntType(32)

intrinsic: Any = extending.intrinsic
"""numba's own annotation counts the typing context as an argument of each call."""


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.__array_interface__["data"][0] % 64
    return raw[start : start + size].view(dtype).reshape(shape)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 512 // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if kind == lanes:
        return value
    empty = context.get_value_type(lanes)(ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, kind, lanes.dtype), _INT32(0)
    )
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, lanes.count)(None))


def call_llvm(builder: Any, name: str, *operands: Any, returns: Any = None) -> Any:
    """Call an LLVM intrinsic that is overloaded on its last operand's vector type."""
    vector = operands[-1].type
    signature = ir.FunctionType(returns or vector, [operand.type for operand in operands])
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), operands
    )


def lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """An intrinsic's code from ``emit(builder, *vectors)``, with numbers spread over all lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = next(kind for kind in signature.args if isinstance(kind, Lanes))
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair, lanes) for pair in pairs))

    return generate


def _define_operator(operation: Any, emit: Callable[..., Any]) -> None:
    type_callable(operation)(lambda _: lambda a, b: a if isinstance(a, Lanes) else None)
    for right in (Lanes, types.Number):
        lower_builtin(operation, Lanes, right)(lanewise(emit))


def _is_whole(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


_define_operator(operator.add, lambda do, a, b: (do.add if _is_whole(a) else do.fadd)(a, b))
_define_operator(operator.sub, lambda do, a, b: (do.sub if _is_whole(a) else do.fsub)(a, b))
_define_operator(operator.mul, lambda builder, a, b: builder.fmul(a, b))
_define_operator(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
type_callable(abs)(lambda _: lambda a: a if isinstance(a, Lanes) else None)
lower_builtin(abs, Lanes)(lanewise(lambda builder, a: call_llvm(builder, "fabs", a)))


def _address(context: Any, builder: Any, signature: Any, values: Any, count: int) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    element = context.get_value_type(signature.args[0].dtype)
    return builder.bitcast(
        builder.gep(array.data, [offset]), ir.VectorType(element, count).as_pointer()
    )


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    lanes = Lanes(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, lanes.count), align=1)

    return lanes(array, offset), generate


@intrinsic
def load_doubles(_: Any, array: Any, offset: Any) -> Any:
    """Eight float32 or float64 values, as float64."""
    lanes = Lanes(types.float64)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = builder.load(_address(context, builder, signature, values, DOUBLES), align=1)
        return builder.fpext(loaded, context.get_value_type(lanes))

    return lanes(array, offset), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(
            values[2], _address(context, builder, signature, values, lanes.count), align=1
        )
        return context.get_dummy_value()

    return types.void(array, offset, lanes), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One value in every lane."""
    lanes = Lanes(value)
    return lanes(value), lambda context, builder, _, values: _spread(
        context, builder, values[0], value, lanes
    )


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with one rounding, so the result is the same on every processor."""
    return a(a, b, c), lanewise(lambda builder, *abc: call_llvm(builder, "fma", *abc))


def _choosing(comparison: str) -> Callable[..., Any]:
    return lanewise(
        lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)
    )


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """``b`` where either is NaN."""
    return a(a, b), _choosing(">")


@intrinsic
def smaller(_: Any, a: Any, b: Any) -> Any:
    return a(a, b), _choosing("<")


@intrinsic
def at_most(_: Any, a: Any, b: Any) -> Any:
    """An int64 whose bit i says whether lane i of ``a`` is at most that of ``b``."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", left, right), ir.IntType(a.count))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), lanewise(emit)


def _folding(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            picks = [ir.VectorType(_INT32, half)(list(range(i, i + half))) for i in (0, half)]
            vector = combine(builder, *(builder.shuffle_vector(vector, vector, p) for p in picks))
        return builder.extract_element(vector, _INT32(0))

    return lanewise(emit)


@intrinsic
def total(_: Any, a: Any) -> Any:
    return a.dtype(a), _folding(lambda builder, low, high: builder.fadd(low, high))


@intrinsic
def largest(_: Any, a: Any) -> Any:
    return a.dtype(a), _folding(
        lambda builder, low, high: builder.select(builder.fcmp_ordered(">", low, high), low, high)
    )


@intrinsic
def load_one(_: Any, array: Any, offset: Any) -> Any:
    """One element of an array, in every lane."""
    lanes = Lanes(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, 1)
        value = builder.extract_element(builder.load(address, align=1), _INT32(0))
        return _spread(context, builder, value, array.dtype, lanes)

    return lanes(array, offset), generate


@intrinsic
def nan_where_equal(_: Any, a: Any, b: Any) -> Any:
    """From int32 lanes to float32 lanes: NaN where they are equal, else 0."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        all_ones = builder.sext(builder.icmp_signed("==", left, right), left.type)
        return builder.bitcast(all_ones, ir.VectorType(ir.FloatType(), SINGLES))

    return Lanes(types.float32)(a, b), lanewise(emit)


@intrinsic
def floor(_: Any, a: Any) -> Any:
    return a(a), lanewise(lambda builder, v: call_llvm(builder, "floor", v))


@intrinsic
def nearest_whole(_: Any, a: Any) -> Any:
    return a(a), lanewise(lambda builder, v: call_llvm(builder, "rint", v))


@intrinsic
def square_root(_: Any, a: Any) -> Any:
    return a(a), lanewise(lambda builder, v: call_llvm(builder, "sqrt", v))


@intrinsic
def bits_as_number(_: Any, a: Any) -> Any:
    """The bit pattern of each float32, read as an integer and converted to float32."""
    integers = ir.VectorType(_INT32, SINGLES)
    return a(a), lanewise(lambda builder, v: builder.sitofp(builder.bitcast(v, integers), v.type))


@intrinsic
def number_as_bits(_: Any, a: Any) -> Any:
    integers = ir.VectorType(_INT32, SINGLES)
    return a(a), lanewise(lambda builder, v: builder.bitcast(builder.fptosi(v, integers), v.type))


@intrinsic
def count_ones(_: Any, mask: Any) -> Any:
    return mask(mask), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def lowest_one(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit."""
    return mask(mask), lambda context, builder, _, values: builder.cttz(
        values[0], cgutils.false_bit
    )


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache line of one element."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(
            _address(context, builder, signature, values, 1), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])
        return context.get_dummy_value()

    return types.void(array, offset), generate
