"""The standard's sorting functions. They are always stable, and put NaN last in both directions."""

from __future__ import annotations

from collections.abc import Callable

from array_api_frame._base.arguments import one_axis
from array_api_frame._base.dtypes import uint8
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast, copy, fill
from array_api_frame._core.dispatch import apply
from array_api_frame._core.transfer import as_array
from array_api_frame._core.wrapping import runtime_of_array
from array_api_frame._ops import table
from array_api_frame._routines.picking import pick_along
from array_api_frame._routines.sorting import argsort_rows, sort_rows

__all__ = ["argsort", "sort"]


def _reversed_order(x: Array) -> Array:
    """Return values that sort the other way, apart from NaN. Doing it twice gives `x` back."""
    return ~x if x.dtype.kind in "biu" else -x


def _by_rows(function: Callable[[Array], Array], x: Array, axis: int) -> Array:
    """Apply a function of a matrix to the lines along an axis."""
    order = [*range(axis), *range(axis + 1, x.ndim), axis]
    moved = views.permute(x, order)
    rows = function(views.reshape(moved, (x.size // x.shape[axis], x.shape[axis])))
    return views.permute(views.reshape(rows, moved.shape), list(map(order.index, range(x.ndim))))


def _argsort_complex(rows: Array) -> Array:
    """Order by which parts are NaN, then by real part, then by imaginary part."""
    real, imag = apply(table.REAL, rows), apply(table.IMAG, rows)
    real_nan, imag_nan = (cast(apply(table.ISNAN, part), uint8) for part in (real, imag))
    order = argsort_rows(imag)
    for key in (real, real_nan * 2 + imag_nan):
        order = pick_along(order, argsort_rows(pick_along(key, order, 1)), 1)
    return order


def _sort_complex(rows: Array) -> Array:
    return pick_along(rows, _argsort_complex(rows), 1)


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return a copy that is sorted along an axis. Complex numbers sort by real part first."""
    x = as_array(x, "sort")
    axis = one_axis(axis, x.ndim, "sort")
    if not x.size or x.shape[axis] == 1:
        return copy(x)
    if descending:
        return _reversed_order(sort(_reversed_order(x), axis=axis))
    return _by_rows(_sort_complex if x.dtype.kind == "c" else sort_rows, x, axis)


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return the indices that sort `x` along an axis. Equal elements keep their order."""
    x = as_array(x, "argsort")
    axis = one_axis(axis, x.ndim, "argsort")
    if not x.size or x.shape[axis] == 1:
        runtime = runtime_of_array(x)
        return fill(runtime, x.shape, runtime.defaults.integer, 0)
    function = _argsort_complex if x.dtype.kind == "c" else argsort_rows
    return _by_rows(function, _reversed_order(x) if descending else x, axis)
