"""Diagonals, and the products of vectors that are elementwise work."""

from __future__ import annotations

from array_api_frame._base.arguments import integer, one_axis
from array_api_frame._base.dtypes import DType
from array_api_frame._base.layout import broadcast_shapes, dense
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.copying import positions
from array_api_frame._core.dispatch import apply
from array_api_frame._core.transfer import together
from array_api_frame._core.wrapping import runtime_of_array
from array_api_frame._ops import table
from array_api_frame._routines.matrices import diagonal_view
from array_api_frame._standard import statistics
from array_api_frame.linalg._operands import matrices


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """Return a read-only view of each matrix's diagonal; a positive offset moves it upward."""
    return diagonal_view(matrices(x, "diagonal"), integer(offset, "offset", "diagonal"))


def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    """Add up a diagonal of each matrix, in the dtype that `sum` would."""
    elements = diagonal_view(matrices(x, "trace"), integer(offset, "offset", "trace"))
    return statistics.sum(elements, axis=-1, dtype=dtype)


def outer(x1: Array, x2: Array, /) -> Array:
    """Return the matrix of all products of an element of `x1` and one of `x2`."""
    a, b = together("outer", x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer: expected two vectors, not shapes {a.shape} and {b.shape}")
    return a[:, None] * b


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Return the cross products of vectors of three elements. The other axes are broadcast."""
    a, b = together("cross", x1, x2)
    axis = integer(axis, "an axis", "cross")
    if axis >= 0 and a.ndim != b.ndim:
        raise ValueError(f"cross: axis must be negative for shapes {a.shape} and {b.shape}")
    a_axis, b_axis = one_axis(axis, a.ndim, "cross"), one_axis(axis, b.ndim, "cross")
    if a.shape[a_axis] != 3 or b.shape[b_axis] != 3:
        raise ValueError(f"cross: axis {axis} of shapes {a.shape} and {b.shape} must have length 3")
    if a.dtype.kind == b.dtype.kind == "b":
        raise TypeError("cross: expected numbers, not bool")
    broadcast_shapes([a.shape, b.shape], "cross")
    ax, ay, az = (views.narrow(a, a_axis, n, n + 1) for n in range(3))
    bx, by, bz = (views.narrow(b, b_axis, n, n + 1) for n in range(3))
    # Selecting the components, unlike joining them, fuses with what comes before and after.
    component = positions(runtime_of_array(a), dense((3,) + (1,) * (a.ndim - 1 - a_axis)))
    later = apply(table.WHERE, component == 1, az * bx - ax * bz, ax * by - ay * bx)
    return apply(table.WHERE, component == 0, ay * bz - az * by, later)
