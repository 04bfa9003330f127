"""The standard's reductions of numbers."""

from __future__ import annotations

import math
from typing import TypeAlias

from array_api_frame._base import dtypes
from array_api_frame._base.arguments import distinct_axes
from array_api_frame._base.dtypes import DType, as_dtype, is_half
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast
from array_api_frame._core.dispatch import apply
from array_api_frame._core.reducing import reduce
from array_api_frame._core.transfer import as_array
from array_api_frame._core.wrapping import runtime_of_array
from array_api_frame._ops import reducers, table
from array_api_frame._ops.reducers import Reducer

__all__ = ["max", "mean", "min", "prod", "std", "sum", "var"]

Axes: TypeAlias = int | tuple[int, ...] | None


def working_dtype(dtype: DType) -> DType:
    """Half floats are accumulated in float32."""
    return dtypes.float32 if is_half(dtype) else dtype


def reduce_axes(reducer: Reducer, x: Array, axis: Axes, keepdims: bool, dtype: DType) -> Array:
    """Reduce in the working form of `dtype`, and leave the result in that."""
    axes = tuple(sorted(distinct_axes(axis, x.ndim, reducer.name)))
    return reduce(reducer, x, axes, bool(keepdims), working_dtype(dtype))


def total_dtype(x: Array, dtype: DType | None) -> DType:
    """Return the dtype of a sum or product: small integers widen to the default width."""
    if dtype is not None:
        return as_dtype(dtype)
    if x.dtype.kind not in "biu":
        return x.dtype
    default = runtime_of_array(x).defaults.integer_for(x.dtype)
    return dtypes.unsigned_of(default) if x.dtype.kind == "u" else default


def _fold(reducer: Reducer, x: Array, axis: Axes, keepdims: bool, dtype: DType) -> Array:
    return cast(reduce_axes(reducer, x, axis, keepdims, dtype), dtype)


def sum(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """Add the elements along axes, at least as accurately as pairwise summation."""
    x = as_array(x, "sum")
    return _fold(reducers.SUM, x, axis, keepdims, total_dtype(x, dtype))


def prod(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """Multiply the elements along axes."""
    x = as_array(x, "prod")
    return _fold(reducers.PROD, x, axis, keepdims, total_dtype(x, dtype))


def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the largest element along axes, or NaN if there is one."""
    x = as_array(x, "max")
    return _fold(reducers.MAX, x, axis, keepdims, x.dtype)


def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the smallest element along axes, or NaN if there is one."""
    x = as_array(x, "min")
    return _fold(reducers.MIN, x, axis, keepdims, x.dtype)


def floating_dtype(x: Array) -> DType:
    return runtime_of_array(x).defaults.real if x.dtype.kind in "biu" else x.dtype


def _average(x: Array, axes: tuple[int, ...], keepdims: bool, correction: float = 0) -> Array:
    shape = x.shape
    count = math.prod([shape[axis] for axis in axes]) - correction
    total = reduce(reducers.SUM, x, axes, bool(keepdims), working_dtype(floating_dtype(x)))
    divisor = float(count) if count > 0 else math.nan
    if total.dtype.kind != "c":
        return apply(table.DIVIDE, total, divisor, lazily=True)
    # Dividing the parts keeps a NaN or an infinity in one from spreading to the other.
    real, imag = (apply(part, total) / divisor for part in (table.REAL, table.IMAG))
    return apply(table.COMPLEX, real, imag)


def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return the arithmetic mean along axes; NaN where there are no elements."""
    x = as_array(x, "mean")
    axes = tuple(sorted(distinct_axes(axis, x.ndim, "mean")))
    return cast(_average(x, axes, keepdims), floating_dtype(x))


def squared_magnitude(x: Array) -> Array:
    if x.dtype.kind != "c":
        return apply(table.SQUARE, x)
    return squared_magnitude(apply(table.REAL, x)) + squared_magnitude(apply(table.IMAG, x))


def _variance(x: Array, axis: Axes, correction: float, keepdims: bool, caller: str) -> Array:
    axes = tuple(sorted(distinct_axes(axis, x.ndim, caller)))
    deviations = x - _average(x, axes, True)
    return _average(squared_magnitude(deviations), axes, keepdims, float(correction))


def var(
    x: Array, /, *, axis: Axes = None, correction: int | float = 0.0, keepdims: bool = False
) -> Array:
    """Return the variance along axes; the divisor is the count minus `correction`."""
    x = as_array(x, "var")
    return cast(_variance(x, axis, correction, keepdims, "var"), dtypes.real_of(floating_dtype(x)))


def std(
    x: Array, /, *, axis: Axes = None, correction: int | float = 0.0, keepdims: bool = False
) -> Array:
    """Return the square root of `var`."""
    x = as_array(x, "std")
    root = apply(table.SQRT, _variance(x, axis, correction, keepdims, "std"), lazily=True)
    return cast(root, dtypes.real_of(floating_dtype(x)))
