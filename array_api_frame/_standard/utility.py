"""The standard's utility functions."""

from __future__ import annotations

from array_api_frame._base.arguments import integer, one_axis
from array_api_frame._base.dtypes import bool_
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.copying import copy
from array_api_frame._core.transfer import as_array
from array_api_frame._ops import reducers
from array_api_frame._standard.manipulation import concat
from array_api_frame._standard.statistics import Axes, reduce_axes

__all__ = ["all", "any", "diff"]


def all(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return whether every element along axes is nonzero."""
    return reduce_axes(reducers.ALL, as_array(x, "all"), axis, keepdims, bool_)


def any(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return whether some element along axes is nonzero."""
    return reduce_axes(reducers.ANY, as_array(x, "any"), axis, keepdims, bool_)


def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """Subtract neighbours along an axis `n` times, after adding any elements at its ends."""
    x = as_array(x, "diff")
    axis = one_axis(axis, x.ndim, "diff")
    if integer(n, "n", "diff") < 0:
        raise ValueError(f"diff: n is {n}, and must not be negative")
    if prepend is not None or append is not None:
        one_thick = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = [as_array(part, "diff") for part in (prepend, x, append) if part is not None]
        x = concat(
            [p if p.ndim else views.broadcast(p, one_thick, "diff") for p in parts], axis=axis
        )
    rounds = min(n, x.shape[axis])
    for _ in range(rounds):
        length = x.shape[axis]
        later, earlier = views.narrow(x, axis, 1, length), views.narrow(x, axis, 0, length - 1)
        x = later != earlier if x.dtype == bool_ else later - earlier
    return x if rounds else copy(x)
