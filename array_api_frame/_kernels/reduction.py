"""The geometry of a reduction, which fixes the order in which it combines elements.

That order depends on the input's shape, layout and dtype alone. It never depends on what was
fused into the kernel or on the number of threads, so the bits of a sum do not either.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from array_api_frame._base.layout import Layout, dense, memory_order, merge_axes
from array_api_frame._kernels.body import Call
from array_api_frame._ops.reducers import Reducer

# A shorter innermost axis is merged with its neighbour, to fill the vector lanes. A longer one is
# not, since a broadcast producer could then no longer be fused.
_SHORT_ROW = 16


class Reduction(NamedTuple):
    """Reduces all axes after the first `kept`; the result is dense and row-major."""

    reducer: Reducer
    kept: int
    # How many results lie side by side in the input's memory; 1 if a reduced axis is the fastest.
    width: int


class Pass(NamedTuple):
    """One launch. With several `parts` it writes partial states, for another pass to reduce.

    They form a (parts, results) matrix if it works `by_columns`, else the transpose of that.
    """

    call: Call
    parts: int = 1
    by_columns: bool = False


def arrange(
    reducer: Reducer, layouts: Sequence[Layout], axes: Sequence[int]
) -> tuple[Reduction, list[Layout], list[int]]:
    """Put the kept axes first. Also return their original numbers, from slowest to fastest."""
    shape = layouts[0].shape
    order = [axis for axis in memory_order(layouts[:1]) if shape[axis] != 1]
    kept = [axis for axis in order if axis not in axes]
    reduced = [axis for axis in order if axis in axes]
    width = prod(shape[axis] for axis in order[order.index(reduced[-1]) + 1 :]) if reduced else 1

    dims = [(shape[axis], tuple(each.strides[axis] for each in layouts)) for axis in kept]
    inner = merge_axes(layouts, reduced[-1:]) or [(1, (0,) * len(layouts))]
    outer = reduced[:-1]
    while outer and inner[0][0] < _SHORT_ROW:
        merged = merge_axes(layouts, reduced[len(outer) - 1 :])
        if len(merged) > 1:
            break
        inner, outer = merged, outer[:-1]
    dims += [(shape[axis], tuple(each.strides[axis] for each in layouts)) for axis in outer] + inner
    arranged = [
        Layout(tuple(n for n, _ in dims), tuple(s[number] for _, s in dims), layout.offset)
        for number, layout in enumerate(layouts)
    ]
    return Reduction(reducer, len(kept), width), arranged, kept


def arrange_partials(reducer: Reducer, first: Pass, results: int) -> tuple[Reduction, Layout]:
    """Describe the pass that reduces the partial states of another."""
    shape = (results, first.parts)
    if first.by_columns:
        return Reduction(reducer, 1, results), dense(shape, (1, 0))
    return Reduction(reducer, 1, 1), dense(shape)
