"""Reductions and scans with NumPy's signatures. Each is both `x.name(...)` and `np.name(x, ...)`.

The Array class is built from these, so they reach the namespace only when they are called.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import array_api_frame as xp
from array_api_frame._base.arguments import distinct_axes
from array_api_frame._numpy.outputs import deliver

if TYPE_CHECKING:
    from array_api_frame._core.array import Array, Operand
    from array_api_frame._standard.statistics import Axes

__all__ = ["cumprod", "cumsum"]


def _only(where: Operand, a: Array, otherwise: Any) -> Array:
    """Replace the elements that `where` leaves out by a value that changes nothing."""
    if where is True:
        return a
    return xp.where(xp.broadcast_to(where, a.shape), a, otherwise)  # type: ignore[arg-type]


def _like(result: Array, value: Operand) -> Array:
    return xp.asarray(value, dtype=result.dtype, device=result.device)


def sum(
    a: Array,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Array:
    """Add `initial` and the elements along axes for which `where` holds."""
    total = xp.sum(_only(where, a, False), axis=axis, dtype=dtype, keepdims=keepdims)
    return deliver(total if initial is None else total + _like(total, initial), out, "sum")


def prod(
    a: Array,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Array:
    """Multiply `initial` and the elements along axes for which `where` holds."""
    total = xp.prod(_only(where, a, True), axis=axis, dtype=dtype, keepdims=keepdims)
    return deliver(total if initial is None else total * _like(total, initial), out, "prod")


def _extreme(
    reduce: Callable[..., Array],
    choose: Callable[[Array, Array], Array],
    a: Array,
    axis: Axes,
    keepdims: bool,
    initial: Operand | None,
    where: Operand,
) -> Array:
    if initial is None:
        if where is not True:
            raise ValueError(f"{reduce.__name__}: where= needs initial=, for an empty selection")
        return reduce(a, axis=axis, keepdims=keepdims)
    start = _like(a, initial)
    if not a.size:
        return xp.full_like(xp.any(a, axis=axis, keepdims=keepdims), start, dtype=a.dtype)
    return choose(reduce(_only(where, a, start), axis=axis, keepdims=keepdims), start)


def max(
    a: Array,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Array:
    """Return the largest of `initial` and the elements along axes for which `where` holds."""
    return deliver(_extreme(xp.max, xp.maximum, a, axis, keepdims, initial, where), out, "max")


def min(
    a: Array,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Operand | None = None,
    where: Operand = True,
) -> Array:
    """Return the smallest of `initial` and the elements along axes for which `where` holds."""
    return deliver(_extreme(xp.min, xp.minimum, a, axis, keepdims, initial, where), out, "min")


def all(
    a: Array,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Array:
    """Return whether every element along axes for which `where` holds is nonzero."""
    return deliver(xp.all(_only(where, a, True), axis=axis, keepdims=keepdims), out, "all")


def any(
    a: Array,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Array:
    """Return whether some element along axes for which `where` holds is nonzero."""
    return deliver(xp.any(_only(where, a, False), axis=axis, keepdims=keepdims), out, "any")


def in_dtype(statistic: Callable[..., Array], a: Array, dtype: Any, **options: Any) -> Array:
    """Compute a mean or a spread at the precision of `dtype` or better, and return that dtype."""
    if dtype is None:
        return statistic(a, **options)
    widened = xp.astype(a, xp.result_type(a, dtype), copy=False)
    return xp.astype(statistic(widened, **options), dtype, copy=False)


def correction_of(ddof: float, correction: float | None, caller: str) -> float:
    if correction is not None and ddof:
        raise ValueError(f"{caller}: ddof and correction mean the same; give only one")
    return ddof if correction is None else correction


def mean(
    a: Array, axis: Axes = None, dtype: Any = None, out: Array | None = None, keepdims: bool = False
) -> Array:
    """Return the arithmetic mean along axes."""
    return deliver(in_dtype(xp.mean, a, dtype, axis=axis, keepdims=keepdims), out, "mean")


def var(
    a: Array,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """Return the variance along axes; the divisor is the count minus `ddof`."""
    ddof = correction_of(ddof, correction, "var")
    result = in_dtype(xp.var, a, dtype, axis=axis, correction=ddof, keepdims=keepdims)
    return deliver(result, out, "var")


def std(
    a: Array,
    axis: Axes = None,
    dtype: Any = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """Return the square root of `var`."""
    ddof = correction_of(ddof, correction, "std")
    result = in_dtype(xp.std, a, dtype, axis=axis, correction=ddof, keepdims=keepdims)
    return deliver(result, out, "std")


def argmax(
    a: Array, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """Return the index of the first largest element along an axis; flat by default."""
    return deliver(xp.argmax(a, axis=axis, keepdims=keepdims), out, "argmax")


def argmin(
    a: Array, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """Return the index of the first smallest element along an axis; flat by default."""
    return deliver(xp.argmin(a, axis=axis, keepdims=keepdims), out, "argmin")


def along(a: Array, axis: int | None, caller: str) -> tuple[Array, int]:
    """Return the array and its axis; without an axis, the flattened array and 0."""
    if axis is None or not a.ndim:
        a = xp.reshape(a, (-1,))
    (axis,) = distinct_axes(axis, a.ndim, caller)
    return a, axis


def cumsum(a: Array, axis: int | None = None, dtype: Any = None, out: Array | None = None) -> Array:
    """Return the running sums along an axis; by default along the flattened array."""
    a, axis = along(a, axis, "cumsum")
    return deliver(xp.cumulative_sum(a, axis=axis, dtype=dtype), out, "cumsum")


def cumprod(
    a: Array, axis: int | None = None, dtype: Any = None, out: Array | None = None
) -> Array:
    """Return the running products along an axis; by default along the flattened array."""
    a, axis = along(a, axis, "cumprod")
    return deliver(xp.cumulative_prod(a, axis=axis, dtype=dtype), out, "cumprod")
