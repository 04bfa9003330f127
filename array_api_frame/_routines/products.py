"""Multiplies stacks of matrices by the best means: a fused sum, the vendor's BLAS or a kernel."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any

from array_api_frame._base import dtypes
from array_api_frame._base.dtypes import DType, is_half
from array_api_frame._base.layout import Layout, Shape, dense
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast, copy, fill
from array_api_frame._core.dispatch import binary
from array_api_frame._core.reducing import reduce
from array_api_frame._core.routines import call_routine, has_routine
from array_api_frame._core.runtime import Runtime
from array_api_frame._core.wrapping import allocate, buffer_of, layout_of, runtime_of_array
from array_api_frame._ops import reducers, table

# Multiplications for which NumPy's plain integer loop is done before a kernel could repay itself.
PLAIN_LOOP_WORK = 2**18
_TINY_MATRIX = 64  # Elements of a product that would leave nearly all of a tile empty.
_SHORT_SUM = 4


def summing_dtype(dtype: DType) -> DType:
    return dtypes.float32 if is_half(dtype) else dtype


def can_fuse(runtime: Runtime, terms: int, dtype: DType) -> bool:
    """Whether so many products may be one pending array, which need never be stored."""
    return terms * summing_dtype(dtype).itemsize <= runtime.executor.max_bytes


def sum_of_products(a: Array, b: Array, axes: Sequence[int], dtype: DType) -> Array:
    """Multiply with broadcasting and add along sorted axes, in a kernel with their producers."""
    summing = summing_dtype(dtype)
    products = binary(table.MULTIPLY, cast(a, summing), cast(b, summing))
    if axes:
        products = reduce(reducers.SUM, products, tuple(axes), False, summing)
    return cast(products, dtype)


def multiply_stacks(a: Array, b: Array, batch: Shape) -> Array:
    """Multiply matrices of one dtype and device, whose leading axes broadcast to `batch`."""
    runtime, dtype = runtime_of_array(a), a.dtype
    (rows, inner), columns = a.shape[-2:], b.shape[-1]
    shape = (*batch, rows, columns)
    if not (work := prod(shape) * inner):
        return fill(runtime, shape, dtype, 0)
    if batch and b.size == inner * columns:
        if (tall := layout_of(a).reshape((prod(batch) * rows, inner))) is not None:
            product = multiply_stacks(views.view(a, tall), views.reshape(b, (inner, columns)), ())
            return views.reshape(product, shape)

    # A GPU's BLAS counts in 32 bits.
    is_countable = runtime.is_host or max(prod(batch), rows, inner, columns) < 2**31
    has_blas = dtypes.kind_of(dtype) in "fc" and has_routine("matmul", a) and is_countable
    if runtime.is_host and is_half(dtype):
        return cast(multiply_stacks(cast(a, dtypes.float32), cast(b, dtypes.float32), batch), dtype)
    if a._host is not None and b._host is not None and work <= PLAIN_LOOP_WORK:
        plain: Array = call_routine("matmul", a, b)
        return plain
    if _prefers_fusing(runtime, has_blas, shape, inner) and can_fuse(runtime, work, dtype):
        left = views.reshape(a, (*a.shape, 1))
        right = views.reshape(b, (*b.shape[:-2], 1, inner, columns))
        return sum_of_products(left, right, [len(batch) + 1], dtype)
    return _by_blas(a, b, batch) if has_blas else _by_kernel(a, b, batch)


def _prefers_fusing(runtime: Runtime, has_blas: bool, shape: Shape, inner: int) -> bool:
    *batch, rows, columns = shape
    if runtime.is_host:
        return inner == 1 or (not has_blas and min(rows, columns) == 1)
    if has_blas:
        return inner == 1 or rows * columns <= (_TINY_MATRIX if prod(batch) > 1 else 1)
    return inner <= _SHORT_SUM or rows * columns <= _TINY_MATRIX or min(rows, columns) == 1


def _stretched(x: Array, batch: Shape) -> Layout:
    return layout_of(x).broadcast((*batch, *x.shape[-2:]))


def _by_blas(a: Array, b: Array, batch: Shape) -> Array:
    """NumPy walks any batch axes. A GPU's BLAS takes one at most."""
    operands = [x if _suits_blas(layout_of(x)) else copy(x, row_major=True) for x in (a, b)]
    merges = len(batch) > 1 and not runtime_of_array(a).is_host
    if merges:
        operands = [_with_one_batch_axis(x, batch) for x in operands]
    product: Array = call_routine("matmul", *operands)
    return views.reshape(product, (*batch, *product.shape[-2:])) if merges else product


@lru_cache(4096)
def _suits_blas(layout: Layout) -> bool:
    """Whether the matrices consist of contiguous lines, which run forward and do not overlap."""
    *batch, _, _ = layout.strides
    axes = sorted(zip(layout.strides[-2:], layout.shape[-2:]))
    lines = [(stride, length) for stride, length in axes if length > 1]
    if len(lines) == 2 and (lines[0][0] != 1 or lines[1][0] < lines[0][1]):
        return False
    return all(0 < stride < 2**31 for stride, _ in lines) and min(batch, default=0) >= 0


def _with_one_batch_axis(x: Array, batch: Shape) -> Array:
    return views.reshape(views.view(x, _stretched(x, batch)), (prod(batch), *x.shape[-2:]))


def _memory(x: Array) -> Any:
    """Even a small operand can take part in much work."""
    return buffer_of(x) if x._host is None else runtime_of_array(x).executor.adopt(x._host)[0]


def _by_kernel(a: Array, b: Array, batch: Shape) -> Array:
    from array_api_frame._kernels import matmul_grid, matmul_simd

    runtime, dtype = runtime_of_array(a), a.dtype
    layouts = _stretched(a, batch), _stretched(b, batch)
    if runtime.target.simd:
        call, pieces = matmul_simd.matmul_call(dtype, *layouts), 1
    else:
        call, pieces = matmul_grid.matmul_call(runtime.target, dtype, *layouts)
    shape = (*batch, a.shape[-2], b.shape[-1])
    summing = matmul_grid.result_dtype(dtype, pieces)
    product = allocate(runtime, (pieces * prod(shape),) if pieces > 1 else shape, summing)
    buffers = [_memory(x) for x in (a, b, product)]
    runtime.launch(call.build, call.spec, call.groups, buffers, call.arguments)
    if pieces == 1:
        return product
    total = reduce(reducers.SUM, views.view(product, dense((pieces, *shape))), (0,), False, summing)
    return cast(total, dtype)
