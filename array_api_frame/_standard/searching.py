"""The standard's searching functions."""

from __future__ import annotations

from typing import Literal

import numpy as np

from array_api_frame._base.dtypes import SCALAR_KIND, bool_, promote
from array_api_frame._core.array import Array, Operand
from array_api_frame._core.copying import cast, fill
from array_api_frame._core.dispatch import apply
from array_api_frame._core.transfer import as_array, together
from array_api_frame._core.wrapping import runtime_of_array
from array_api_frame._ops import reducers, table
from array_api_frame._routines.compaction import true_coordinates
from array_api_frame._routines.searching import comparable, count_before
from array_api_frame._standard.indexing import take_checked
from array_api_frame._standard.statistics import Axes, reduce_axes

__all__ = ["argmax", "argmin", "count_nonzero", "nonzero", "searchsorted", "where"]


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


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """Return, for each axis, the indices of the elements that are not zero, in row-major order."""
    x = as_array(x, "nonzero")
    if not x.ndim:
        raise ValueError("nonzero: a 0-d array has no indices; reshape it to one axis first")
    return true_coordinates(cast(x, bool_))


def searchsorted(
    x1: Array,
    x2: Array | int | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    """Return where each of `x2` belongs in the sorted vector `x1`, or in `x1[sorter]`."""
    x1 = as_array(x1, "searchsorted")
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side is {side!r}, and must be 'left' or 'right'")
    if x1.ndim != 1:
        raise ValueError(f"searchsorted: expected a vector to search, not shape {x1.shape}")
    if sorter is not None:
        if (shape := as_array(sorter, "searchsorted").shape) != x1.shape:
            raise ValueError(f"searchsorted: the sorter's shape {shape} is not {x1.shape}")
        x1 = take_checked(x1, sorter, 0, "searchsorted")
    if type(x2) in SCALAR_KIND:
        runtime = runtime_of_array(x1)
        dtype = promote([x1.dtype, type(x2)], runtime.defaults)
        if dtype.kind in "iu" and not np.iinfo(dtype).min <= x2 <= np.iinfo(dtype).max:
            return fill(runtime, (), runtime.defaults.integer, x1.size if x2 > 0 else 0)
        x2 = fill(runtime, (), dtype, x2)
    return count_before(*comparable(*together("searchsorted", x1, x2)), or_equal=side == "right")


def where(condition: Array, x1: Operand, x2: Operand, /) -> Array:
    """Take each element from `x1` where the condition holds, and from `x2` elsewhere."""
    return apply(table.WHERE, condition, x1, x2)
