"""Views whose elements overlap."""

from __future__ import annotations

from array_api_frame._base.arguments import as_shape, choice, integers, one_axis
from array_api_frame._base.layout import Layout, Shape
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.transfer import as_array
from array_api_frame._core.wrapping import layout_of

__all__ = ["sliding_window_view"]


def sliding_window_view(
    x: Array,
    window_shape: int | Shape,
    axis: int | tuple[int, ...] | None = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    """Return a read-only view of every window along these axes; the window's axes come last."""
    caller = "sliding_window_view"
    x, window = as_array(x, caller), as_shape(window_shape, caller)
    choice(writeable, (False,), "writeable", caller)
    axes = range(x.ndim) if axis is None else integers(axis, "an axis", caller)
    if len(axes) != len(window):
        raise ValueError(f"{caller}: the window {window} does not match {len(axes)} axes")
    _, strides, offset = layout_of(x)
    shape, steps = [*x.shape, *window], list(strides)
    for each, length in zip(axes, window):
        each = one_axis(each, x.ndim, caller)
        if length > shape[each]:
            raise ValueError(f"{caller}: the window {window} does not fit in shape {x.shape}")
        shape[each] -= length - 1
        steps.append(strides[each])
    steps = [step if length > 1 else 0 for step, length in zip(steps, shape)]
    return views.view(x, Layout(tuple(shape), tuple(steps), offset), writable=False)
