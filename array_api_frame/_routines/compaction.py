"""Selection by masks. A GPU is waited for once, for the count that gives the result's shape."""

from __future__ import annotations

import numpy as np

from array_api_frame._base.dtypes import int32
from array_api_frame._base.layout import dense
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.recording import native_view
from array_api_frame._core.routines import launch, packed
from array_api_frame._core.transfer import item
from array_api_frame._core.wrapping import allocate, of_small, runtime_of_array
from array_api_frame._kernels import compaction as kernels
from array_api_frame._kernels.addressing import ceil_div
from array_api_frame._kernels.grid import index_dtype
from array_api_frame._ops.reducers import SUM
from array_api_frame._routines.scan import scan


def compress(mask: Array, values: Array) -> Array:
    """Return, in row-major order, the values at which an equally shaped mask is true."""
    if mask._host is not None:
        return of_small(native_view(values)[mask._host])
    return _compact(mask, packed(values))


def true_positions(mask: Array) -> Array:
    """Return the row-major positions at which a mask is true."""
    if mask._host is not None:
        return of_small(np.flatnonzero(mask._host))
    return _compact(mask, None)


def true_coordinates(mask: Array) -> tuple[Array, ...]:
    """Return, for each axis, the indices at which a mask is true."""
    if mask._host is not None:
        return tuple(map(of_small, mask._host.nonzero()))
    rest, coordinates = true_positions(mask), []
    for length in reversed(mask.shape[1:]):
        quotient = rest // length
        coordinates.append(rest - quotient * length)
        rest = quotient
    return (rest, *reversed(coordinates))


def _compact(mask: Array, values: Array | None) -> Array:
    runtime = runtime_of_array(mask)
    dtype = runtime.defaults.integer if values is None else values.dtype
    if not mask.size:
        return allocate(runtime, (0,), dtype)
    mask, index = packed(mask), index_dtype([dense(mask.shape)])
    tiles = ceil_div(mask.size, kernels.tile_size(runtime.target))
    counts = allocate(runtime, (tiles,), int32)
    launch(kernels.count_hits, [index], tiles, [mask, counts], [mask.size])
    ends = scan(SUM, counts, 0, index)
    result = allocate(runtime, (item(views.narrow(ends, 0, tiles - 1, tiles)),), dtype)
    if result.size:
        arrays = [mask, ends, result] if values is None else [mask, ends, result, values]
        launch(kernels.compact, [index, dtype, values is not None], tiles, arrays, [mask.size])
    return result
