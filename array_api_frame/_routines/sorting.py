"""Stable, ascending sorts of the rows of a matrix of real numbers, with NaN last."""

from __future__ import annotations

from math import nan

from array_api_frame._base.dtypes import INTEGER, DType, float32, float64, int32
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast, copy
from array_api_frame._core.dispatch import apply
from array_api_frame._core.routines import call_routine, has_routine, launch, packed
from array_api_frame._core.wrapping import allocate, layout_of, runtime_of_array
from array_api_frame._kernels import merge_sort, radix_sort
from array_api_frame._kernels.addressing import ceil_div
from array_api_frame._kernels.grid import index_dtype
from array_api_frame._ops import table
from array_api_frame._ops.reducers import SUM
from array_api_frame._routines.scan import scan

_RADIX_DTYPES = frozenset((*INTEGER, float32, float64))
_LONG_ROW = 2048  # Our own sort takes a shorter one in a single launch.


def sort_rows(x: Array) -> Array:
    """Return the sorted rows. The matrix is not empty."""
    result = _by_vendor("sort", x)
    return _sort(packed(x), None) if result is None else cast(result, x.dtype)


def argsort_rows(x: Array) -> Array:
    """Return the columns that sort each row. The matrix is not empty."""
    order = _by_vendor("argsort", x)
    return _sort(packed(x), runtime_of_array(x).defaults.integer) if order is None else order


def _by_vendor(name: str, x: Array) -> Array | None:
    """Use a routine for any matrix, or a radix sort for one long row, which it may overwrite."""
    is_long_row = len(x) == 1 and _LONG_ROW < x.size < 2**31 and x.dtype in _RADIX_DTYPES
    if has_routine(name, x):
        # NumPy does not know where the NaNs of bfloat16 go.
        x = cast(x, float32) if x.dtype.kind == "V" else x
    elif is_long_row and has_routine(name := f"{name}_own_row", x):
        if x.dtype.kind == "f":  # Sorting by bits would put a negative NaN first.
            x = apply(table.WHERE, apply(table.ISNAN, x), nan, x)
        elif name == "sort_own_row":
            x = copy(x)
    else:
        return None
    result: Array = call_routine(name, x if x._host is not None else packed(x))
    return result


def _sort(x: Array, order: DType | None) -> Array:
    runtime, (_, length) = runtime_of_array(x), x.shape
    tile = merge_sort.tile_size(runtime.target, x.dtype)
    if length > tile:
        return _radix_sort(x, order)
    result = allocate(runtime, x.shape, x.dtype if order is None else order)
    share, spec = tile // length * length, [x.dtype, order, index_dtype([layout_of(x)])]
    arguments = [x.size, length, share, (length - 1).bit_length()]
    launch(merge_sort.sort_rows, spec, ceil_div(x.size, share), [x, result], arguments)
    return result


def _radix_sort(x: Array, order: DType | None) -> Array:
    runtime, (rows, length), dtype = runtime_of_array(x), x.shape, x.dtype
    index = index_dtype([layout_of(x)])
    tiles = ceil_div(length, radix_sort.tile_size(runtime.target, index))
    columns: list[Array] = []  # Where each element came from, once it has moved.
    for byte in range(dtype.itemsize):
        arguments = [length, tiles, 8 * byte]
        counts = allocate(runtime, (rows, tiles, radix_sort.DIGITS), int32)
        launch(radix_sort.count_digits, [dtype, index], rows * tiles, [x, counts], arguments)
        running = packed(scan(SUM, counts, 1, index))

        is_last = byte == dtype.itemsize - 1
        order_out = order if is_last or order is None else index
        step = radix_sort.Pass(
            dtype, order is None or not is_last, index if columns else None, order_out
        )
        values = [allocate(runtime, x.shape, dtype)] if step.writes_values else []
        moved = [] if order_out is None else [allocate(runtime, x.shape, order_out)]
        arrays = [x, running, *values, *columns, *moved]
        launch(radix_sort.distribute, [step, index], rows * tiles, arrays, arguments)
        x, columns = (values or moved)[0], moved
    return x
