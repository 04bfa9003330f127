"""Prints arrays as NumPy does, fetching only the elements that are shown."""

from typing import Any

import numpy as np

from array_api_frame._base.dtypes import HostArray
from array_api_frame._base.layout import Layout
from array_api_frame._core.array import Array
from array_api_frame._core.transfer import host_values
from array_api_frame._core.views import view
from array_api_frame._core.wrapping import layout_of


def _corners(x: Array, edge: int) -> HostArray:
    """Return the ends of each long axis, with two elements between them for NumPy to skip."""
    shape: list[int] = []
    strides: list[int] = []
    layout, kept = layout_of(x), edge + 1
    for length, stride in zip(layout.shape, layout.strides):
        cut = length > 2 * kept
        shape += [2, kept] if cut else [length]
        strides += [(length - kept) * stride, stride] if cut else [stride]
    corners = host_values(view(x, Layout(tuple(shape), tuple(strides), layout.offset)))
    return corners.reshape([min(length, 2 * kept) for length in layout.shape])


def _format(x: Array, **options: Any) -> str:
    settings = np.get_printoptions()
    if x.size <= settings["threshold"]:
        return np.array2string(host_values(x), **options)
    return np.array2string(_corners(x, settings["edgeitems"]), threshold=0, **options)


def values(x: Array) -> str:
    return _format(x) if x.ndim else str(host_values(x))


def represent(x: Array) -> str:
    hidden = x.size > np.get_printoptions()["threshold"] or (not x.size and x.ndim > 1)
    shape = f", shape={x.shape}" if hidden else ""
    shown = _format(x, separator=", ", prefix="Array(")
    return f"Array({shown}{shape}, dtype={x.dtype}, device='{x.device}')"
