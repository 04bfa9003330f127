"""The standard's running sums and products."""

from __future__ import annotations

from array_api_frame._base.arguments import one_axis
from array_api_frame._base.dtypes import DType, bool_
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast, fill
from array_api_frame._core.transfer import as_array
from array_api_frame._core.wrapping import runtime_of_array
from array_api_frame._ops.reducers import PROD, SUM, Reducer
from array_api_frame._routines.scan import scan
from array_api_frame._standard.manipulation import concat
from array_api_frame._standard.statistics import total_dtype, working_dtype

__all__ = ["cumulative_prod", "cumulative_sum"]


def _accumulate(
    reducer: Reducer, x: Array, axis: int | None, dtype: DType | None, include_initial: bool
) -> Array:
    caller = f"cumulative_{reducer.name}"
    x = as_array(x, caller)
    if not x.ndim:
        x = views.reshape(x, (1,))
    if axis is None and x.ndim > 1:
        raise ValueError(f"{caller}: an array of shape {x.shape} needs an axis")
    axis = one_axis(0 if axis is None else axis, x.ndim, caller)
    runtime, dtype = runtime_of_array(x), total_dtype(x, dtype)
    working = runtime.defaults.integer if dtype == bool_ else working_dtype(dtype)
    result = cast(scan(reducer, x if working == dtype else cast(x, dtype), axis, working), dtype)
    if not include_initial:
        return result
    one_thick = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    return concat([fill(runtime, one_thick, dtype, reducer.identity(dtype)), result], axis=axis)


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running sums along an axis, after a zero if `include_initial`."""
    return _accumulate(SUM, x, axis, dtype, include_initial)


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """Return the running products along an axis, after a one if `include_initial`."""
    return _accumulate(PROD, x, axis, dtype, include_initial)
