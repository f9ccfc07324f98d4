"""From rows to tiles, in which each vector holds one feature of sixteen rows."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from knnsweep.kernels.jit import inline, kernel, routine
from knnsweep.kernels.lanes import SINGLES, intrinsic, load, store


def _trading(span: int) -> Any:
    """An intrinsic that swaps each odd run of ``span`` lanes in one vector for the even run
    before it in another. Doing so with spans 8, 4, 2 and 1 transposes sixteen vectors."""
    first = [SINGLES + lane - span if lane & span else lane for lane in range(SINGLES)]
    masks = first, [lane + span for lane in first]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(ir.IntType(32), SINGLES)
        pair = [builder.shuffle_vector(*values, kind(mask)) for mask in masks]
        return context.make_tuple(builder, signature.return_type, pair)

    return intrinsic(lambda _, a, b: (types.UniTuple(a, 2)(a, b), generate))


trade_ones, _trade_twos, _trade_fours, _trade_eights = map(_trading, (1, 2, 4, 8))


@routine
def transpose(lines: np.ndarray, tile: np.ndarray) -> None:
    """Fill ``tile`` (features, 16) from ``lines`` (16, at least as many features), both float32."""
    stride, whole = lines.shape[1], len(tile) - len(tile) % SINGLES
    for first in range(0, whole, SINGLES):
        # Four vectors at a time, since sixteen do not fit in AVX2's registers.
        for i in range(4):
            at = i * stride + first
            a, c = _trade_eights(load(lines, at), load(lines, at + 8 * stride))
            b, d = _trade_eights(load(lines, at + 4 * stride), load(lines, at + 12 * stride))
            _store_four(tile, first + i, np.int64(4), _trade_fours(a, b) + _trade_fours(c, d))
        for j in range(first, first + SINGLES, 4):
            a, c = _trade_twos(load(tile, j * SINGLES), load(tile, (j + 2) * SINGLES))
            b, d = _trade_twos(load(tile, (j + 1) * SINGLES), load(tile, (j + 3) * SINGLES))
            _store_four(tile, j, np.int64(1), trade_ones(a, b) + trade_ones(c, d))
    for j in range(np.uint64(whole), np.uint64(len(tile))):
        for lane in range(SINGLES):
            tile[j, lane] = lines[lane, j]


@inline
def _store_four(tile: np.ndarray, first: int, step: int, four: Any) -> None:
    store(tile, first * SINGLES, four[0])
    store(tile, (first + step) * SINGLES, four[1])
    store(tile, (first + 2 * step) * SINGLES, four[2])
    store(tile, (first + 3 * step) * SINGLES, four[3])


@kernel
def regroup(tiles: np.ndarray, groups: np.ndarray) -> None:
    """Copy packed rows into tiles of another size. Rows beyond the last repeat it.

    Sixteen rows of int64 take two tiles: one of the even rows, then one of the odd.
    """
    parts, per_group = SINGLES // tiles.shape[2], groups.shape[2]
    for r in range(len(groups) * per_group):
        whole, lane = divmod(min(r, len(tiles) * tiles.shape[2] - 1), SINGLES)
        source = tiles[whole * parts + lane % parts, :, lane // parts]
        target = groups[r // per_group, :, r % per_group]
        for j in range(len(source)):
            target[j] = source[j]
