"""The standard's functions that pick elements by index."""

from __future__ import annotations

import numpy as np

from array_api_frame._base.arguments import integer, one_axis
from array_api_frame._base.layout import broadcast_shapes, dense
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast, copy, positions
from array_api_frame._core.recording import common_runtime
from array_api_frame._core.reducing import reduce
from array_api_frame._core.routines import call_routine, has_routine
from array_api_frame._core.transfer import as_array, item, join
from array_api_frame._core.wrapping import of_native, runtime_of_array
from array_api_frame._ops.reducers import MIN, SUM
from array_api_frame._routines.picking import Picks, check_bounds, for_device, pick_along
from array_api_frame._routines.scan import scan
from array_api_frame._routines.searching import count_before

__all__ = ["repeat", "take", "take_along_axis"]


def _integers(given: Array, what: str, caller: str) -> Array:
    array = as_array(given, caller)
    if array.dtype.kind in "iu":
        return array
    if array.size or hasattr(given, "dtype"):
        raise TypeError(f"{caller}: {what} must be integers, not {array.dtype}")
    return cast(array, runtime_of_array(array).defaults.integer)  # An empty list.


def _checked(x: Array, indices: Array, axis: int, caller: str) -> tuple[Array, Array]:
    """Return the array and its indices on one device."""
    runtime = common_runtime([x, indices], caller)
    check_bounds(indices, axis, x.shape[axis], caller)
    return join(x, runtime, caller), join(for_device(indices, runtime), runtime, caller)


def take_checked(x: Array, indices: Array, axis: int, caller: str) -> Array:
    indices = _integers(indices, "indices", caller)
    if x._host is not None and indices._host is not None and x.size and indices.dtype.kind == "i":
        try:
            return of_native(runtime_of_array(x), x._host.take(indices._host, axis))
        except IndexError:
            pass  # The general path words the error.
    x, indices = _checked(x, indices, axis, caller)
    return Picks(x, {axis: indices}, axis).read()


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """Return the slices at these indices along an axis; by default of the flattened array."""
    x = as_array(x, "take")
    if axis is None:
        x, axis = views.reshape(x, (x.size,)), 0
    return take_checked(x, indices, one_axis(axis, x.ndim, "take"), "take")


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """Pick from each line of `x` along an axis by the matching line of `indices`."""
    x = as_array(x, "take_along_axis")
    indices = _integers(indices, "indices", "take_along_axis")
    axis = one_axis(axis, x.ndim, "take_along_axis")
    beside = [(*shape[:axis], 1, *shape[axis + 1 :]) for shape in (x.shape, indices.shape)]
    if x.ndim != indices.ndim:
        raise ValueError(
            f"take_along_axis: shapes {x.shape} and {indices.shape} differ in their number of axes"
        )
    broadcast_shapes(beside, "take_along_axis")
    return pick_along(*_checked(x, indices, axis, "take_along_axis"), axis)


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Repeat each slice along an axis; by default each element of the flattened array.

    An array of counts makes a GPU wait, since they decide the result's shape.
    """
    x = as_array(x, "repeat")
    if axis is None:
        x, axis = views.reshape(x, (x.size,)), 0
    axis = one_axis(axis, x.ndim, "repeat")
    if not isinstance(repeats, Array | np.ndarray | list | tuple):
        return _repeat_evenly(x, integer(repeats, "a count", "repeat"), axis)
    counts = _integers(repeats, "the counts", "repeat")
    if counts.shape in ((), (1,)):
        return _repeat_evenly(x, item(counts), axis)
    if counts.shape != (x.shape[axis],):
        raise ValueError(
            f"repeat: counts of shape {counts.shape} do not match axis {axis} of shape {x.shape}"
        )
    return _repeat_each(x, counts, axis) if counts.size else copy(x)


def _refuse_negative(count: int) -> None:
    if count < 0:
        raise ValueError(f"repeat: the count {count} is negative")


def _repeat_evenly(x: Array, count: int, axis: int) -> Array:
    _refuse_negative(count)
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if x._host is not None:
        return of_native(runtime_of_array(x), x._host.repeat(count, axis))
    spaced = views.reshape(x, (*before, length, 1, *after))
    repeated = views.broadcast(spaced, (*before, length, count, *after), "repeat")
    return views.reshape(copy(repeated, row_major=True), (*before, length * count, *after))


def _repeat_each(x: Array, counts: Array, axis: int) -> Array:
    runtime = common_runtime([x, counts], "repeat")
    index = runtime.defaults.integer
    # A sum of floats cannot wrap around, as a sum of huge counts would.
    real = runtime_of_array(counts).defaults.real
    rough_total = reduce(SUM, counts, (0,), False, real)
    _refuse_negative(item(reduce(MIN, counts, (0,), False, counts.dtype)))
    if item(rough_total) >= np.iinfo(index).max:
        raise ValueError(f"repeat: the counts add up to more than {index} can hold")
    x, counts = join(x, runtime, "repeat"), join(cast(counts, index), runtime, "repeat")
    if has_routine("repeat", x):
        repeated: Array = call_routine("repeat", x, counts, axis)
        return repeated
    ends = scan(SUM, counts, 0, index)
    places = positions(runtime, dense((item(ends[-1]),)))
    return Picks(x, {axis: count_before(ends, places, or_equal=True)}, axis).read()
