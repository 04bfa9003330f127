"""The standard's searching functions."""

from __future__ import annotations

from array_api_frame._base.dtypes import bool_
from array_api_frame._core.array import Array, Operand
from array_api_frame._core.copying import cast
from array_api_frame._core.dispatch import apply
from array_api_frame._core.transfer import as_array
from array_api_frame._core.wrapping import runtime_of_array
from array_api_frame._ops import reducers, table
from array_api_frame._standard.statistics import Axes, reduce_axes

__all__ = ["argmax", "argmin", "count_nonzero", "where"]


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the index of the first NaN or else the first largest element; flat by default."""
    x = as_array(x, "argmax")
    return reduce_axes(reducers.ARGMAX, x, axis, keepdims, x.dtype)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the index of the first NaN or else the first smallest element; flat by default."""
    x = as_array(x, "argmin")
    return reduce_axes(reducers.ARGMIN, x, axis, keepdims, x.dtype)


def count_nonzero(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Count the elements along axes that are not zero."""
    x = as_array(x, "count_nonzero")
    index = runtime_of_array(x).defaults.integer
    return reduce_axes(reducers.SUM, cast(x, bool_), axis, keepdims, index)


def where(condition: Array, x1: Operand, x2: Operand, /) -> Array:
    """Take each element from `x1` where the condition holds, and from `x2` elsewhere."""
    return apply(table.WHERE, condition, x1, x2)
