"""Integer steps on ``Lanes``. A processor does two to eight of these for each float step."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from knnsweep.kernels.lanes import Lanes, intrinsic, lanewise


def _vector(bits: int, count: int) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def _pick(builder: Any, left: Any, right: Any, lanes: range) -> Any:
    return builder.shuffle_vector(left, right, _vector(32, len(lanes))(list(lanes)))


def _fold_parts(context: Any, builder: Any, a: Any, b: Any, bits: int, x86: tuple[str, str]) -> Any:
    """Combine the narrow parts of ``a`` and ``b``, and add them up within each wide lane.

    Parts of 16 bits are multiplied; parts of 8 give their absolute differences.
    """
    wide, features = a.type, context.codegen().magic_tuple()[2].split(",")
    count = 512 // bits
    a, b = (builder.bitcast(side, _vector(bits, count)) for side in (a, b))

    def call(name: str, lanes: range) -> Any:
        parts = [_pick(builder, side, side, lanes) for side in (a, b)]
        returns = ir.VectorType(wide.element, wide.count * len(lanes) // count)
        signature = ir.FunctionType(returns, [part.type for part in parts])
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), parts)

    # LLVM finds these instructions in the portable form below only some of the time.
    if "+avx512bw" in features:
        return call(f"llvm.x86.avx512.{x86[1]}", range(count))
    if "+avx2" in features:
        halves = range(count // 2), range(count // 2, count)
        low, high = (call(f"llvm.x86.avx2.{x86[0]}", half) for half in halves)
        return _pick(builder, low, high, range(wide.count))
    if bits == 16:
        terms = builder.mul(*(builder.sext(side, _vector(32, count)) for side in (a, b)))
    else:
        is_above = builder.icmp_unsigned(">", a, b)
        terms = builder.select(is_above, builder.sub(a, b), builder.sub(b, a))
        terms = builder.zext(terms, _vector(16, count))
    while (count := terms.type.count) > wide.count:
        terms = builder.add(*(_pick(builder, terms, terms, range(i, count, 2)) for i in (0, 1)))
    return builder.zext(terms, wide)


@intrinsic
def add_folded(_: Any, sums: Any, a: Any, b: Any) -> Any:
    """To each int32 lane add the products of its two int16 parts; to each int64 lane, the absolute
    differences of its eight bytes."""
    words = sums.dtype == types.int32
    how = (16, ("pmadd.wd", "pmaddw.d.512")) if words else (8, ("psad.bw", "psad.bw.512"))

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.add(values[0], _fold_parts(context, builder, values[1], values[2], *how))

    return sums(sums, a, b), generate


@intrinsic
def interleaved(_: Any, even: Any, odd: Any) -> Any:
    """Two int64 vectors of small values, as one of int32 with their lanes in turn."""

    def emit(builder: Any, low: Any, high: Any) -> Any:
        both = builder.or_(low, builder.shl(high, high.type([32] * high.type.count)))
        return builder.bitcast(both, _vector(32, 2 * high.type.count))

    return Lanes(types.int32)(even, odd), lanewise(emit)


@intrinsic
def as_singles(_: Any, a: Any) -> Any:
    singles = ir.VectorType(ir.FloatType(), a.count)
    return Lanes(types.float32)(a), lanewise(lambda builder, v: builder.sitofp(v, singles))


@intrinsic
def count_above(_: Any, counts: Any, a: Any, b: Any) -> Any:
    """``counts``, plus 1 in each lane where ``a`` is above ``b``."""

    def emit(builder: Any, before: Any, left: Any, right: Any) -> Any:
        return builder.sub(before, builder.sext(builder.icmp_signed(">", left, right), left.type))

    return counts(counts, a, b), lanewise(emit)


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.sub(values[0].type(64), builder.ctlz(values[0], cgutils.false_bit))

    return types.int64(types.int64), generate
