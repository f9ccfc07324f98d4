"""Integer steps on ``Lanes``. A processor does two to eight of these for each float step."""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from knnsweep.kernels.lanes import Lanes, call_llvm, intrinsic, lanewise


def _vector(bits: int, count: int) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def _pick(builder: Any, left: Any, right: Any, lanes: range) -> Any:
    return builder.shuffle_vector(left, right, _vector(32, len(lanes))(list(lanes)))


class _Fold(NamedTuple):
    """Combine the narrow parts of two vectors, and add neighbours up into wider parts."""

    narrow: int
    wide: int
    avx2: str
    avx512: str
    terms: Callable[[Any, Any, Any], Any]


def _word_products(builder: Any, a: Any, b: Any) -> Any:
    return builder.mul(*(builder.sext(side, _vector(32, 32)) for side in (a, b)))


def _byte_products(builder: Any, unsigned: Any, signed: Any) -> Any:
    return builder.mul(
        builder.zext(unsigned, _vector(16, 64)), builder.sext(signed, _vector(16, 64))
    )


def _byte_differences(builder: Any, a: Any, b: Any) -> Any:
    apart = builder.select(builder.icmp_unsigned(">", a, b), builder.sub(a, b), builder.sub(b, a))
    return builder.zext(apart, _vector(16, 64))


_FOLDS = {
    types.int32: _Fold(16, 32, "pmadd.wd", "pmaddw.d.512", _word_products),
    types.uint32: _Fold(8, 16, "pmadd.ub.sw", "pmaddubs.w.512", _byte_products),
    types.int64: _Fold(8, 64, "psad.bw", "psad.bw.512", _byte_differences),
}


def _folded(context: Any, builder: Any, fold: _Fold, a: Any, b: Any) -> Any:
    features = context.codegen().magic_tuple()[2].split(",")
    count, sums = 512 // fold.narrow, 512 // fold.wide
    a, b = (builder.bitcast(side, _vector(fold.narrow, count)) for side in (a, b))

    def call(name: str, lanes: range) -> Any:
        parts = [_pick(builder, side, side, lanes) for side in (a, b)]
        returns = _vector(fold.wide, sums * len(lanes) // count)
        signature = ir.FunctionType(returns, [part.type for part in parts])
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), parts)

    # LLVM finds these instructions in the portable form below only some of the time.
    if "+avx512bw" in features:
        return call(f"llvm.x86.avx512.{fold.avx512}", range(count))
    if "+avx2" in features:
        halves = range(count // 2), range(count // 2, count)
        low, high = (call(f"llvm.x86.avx2.{fold.avx2}", half) for half in halves)
        return _pick(builder, low, high, range(sums))
    terms = fold.terms(builder, a, b)
    while (count := terms.type.count) > sums:
        terms = builder.add(*(_pick(builder, terms, terms, range(i, count, 2)) for i in (0, 1)))
    return builder.zext(terms, _vector(fold.wide, sums))


@intrinsic
def add_folded(_: Any, sums: Any, a: Any, b: Any) -> Any:
    """Add to each lane what its parts in ``a`` and ``b`` give. The lanes' type says what:

    int32: the products of two int16. int64: the absolute differences of eight bytes. uint32: to
    each int16 half, wrapping, the products of two bytes, unsigned in ``a`` and signed in ``b``.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        folded = _folded(context, builder, _FOLDS[sums.dtype], values[1], values[2])
        added = builder.add(builder.bitcast(values[0], folded.type), folded)
        return builder.bitcast(added, values[0].type)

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
def as_integers(_: Any, a: Any) -> Any:
    return Lanes(types.int32)(a), lanewise(lambda do, v: do.fptosi(v, _vector(32, a.count)))


@intrinsic
def side_by_side(_: Any, low: Any, high: Any, bits: Any) -> Any:
    """In each lane, the lowest ``bits`` of ``low``, with ``high`` above them."""

    def emit(builder: Any, below: Any, above: Any, shift: Any) -> Any:
        mask = builder.not_(builder.shl(shift.type([-1] * low.count), shift))
        return builder.or_(builder.and_(below, mask), builder.shl(above, shift))

    return low(low, high, bits), lanewise(emit)


@intrinsic
def count_above(_: Any, counts: Any, a: Any, b: Any) -> Any:
    """``counts``, plus 1 in each lane where ``a`` is above ``b``."""

    def emit(builder: Any, before: Any, left: Any, right: Any) -> Any:
        return builder.sub(before, builder.sext(builder.icmp_signed(">", left, right), left.type))

    return counts(counts, a, b), lanewise(emit)


@intrinsic
def numbered(_: Any, a: Any) -> Any:
    """The bits of float32 lanes, with each lane's number in place of the lowest four.

    These order as the values' sizes do, with NaN last.
    """

    def emit(builder: Any, values: Any) -> Any:
        integers = _vector(32, a.count)
        upper = builder.and_(builder.bitcast(values, integers), integers([0x7FFFFFF0] * a.count))
        return builder.or_(upper, integers(list(range(a.count))))

    return Lanes(types.int32)(a), lanewise(emit)


@intrinsic
def least_unsigned(_: Any, a: Any) -> Any:
    def emit(builder: Any, values: Any) -> Any:
        least = call_llvm(builder, "vector.reduce.umin", values, returns=values.type.element)
        return builder.zext(least, ir.IntType(64))

    return types.int64(a), lanewise(emit)


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.sub(values[0].type(64), builder.ctlz(values[0], cgutils.false_bit))

    return types.int64(types.int64), generate
