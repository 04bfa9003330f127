"""Views of the same bytes under another dtype."""

from __future__ import annotations

from array_api_frame._base.dtypes import DType, real_of
from array_api_frame._base.layout import Layout, dense
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.copying import fill
from array_api_frame._core.wrapping import layout_of, runtime_of_array


def reinterpret(x: Array, dtype: DType) -> Array:
    """If the dtypes differ in width, the last axis must be contiguous, and changes its length."""
    layout, old, new = layout_of(x), x.dtype.itemsize, dtype.itemsize
    if old == new:
        return views.view(x, layout, dtype=dtype)
    refusal = f"view: {x.dtype} of shape {x.shape} cannot be read as {dtype}, since"
    if not x.ndim or (x.size and x.shape[-1] > 1 and layout.strides[-1] != 1):
        raise ValueError(f"{refusal} it has no contiguous last axis")
    length, spare = divmod(x.shape[-1] * old, new)
    if spare:
        raise ValueError(f"{refusal} its last axis is not a multiple of {new} bytes")
    shape = (*x.shape[:-1], length)
    if not x.size:
        return views.view(x, dense(shape), dtype=dtype)
    if any(step * old % new for step in (layout.offset, *layout.strides[:-1])):
        raise ValueError(f"{refusal} its rows do not start at multiples of {new} bytes; copy it")
    strides = (*[stride * old // new for stride in layout.strides[:-1]], int(length > 1))
    return views.view(x, Layout(shape, strides, layout.offset * old // new), dtype=dtype)


def _component(x: Array, which: int) -> Array:
    shape, strides, offset = layout_of(x)
    layout = Layout(shape, tuple([2 * stride for stride in strides]), 2 * offset + which)
    return views.view(x, layout, dtype=real_of(x.dtype))


def real_part(x: Array) -> Array:
    return _component(x, 0) if x.dtype.kind == "c" else x


def imaginary_part(x: Array) -> Array:
    if x.dtype.kind == "c":
        return _component(x, 1)
    return views.broadcast(fill(runtime_of_array(x), (), x.dtype, 0), x.shape, "imag")
