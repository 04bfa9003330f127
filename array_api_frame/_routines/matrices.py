"""Array operations on stacks of matrices that the linear algebra modules share."""

from __future__ import annotations

from array_api_frame._base.layout import Layout, Shape
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.dispatch import apply
from array_api_frame._core.wrapping import layout_of
from array_api_frame._ops import table
from array_api_frame._standard.creation import eye


def diagonal_view(x: Array, offset: int = 0) -> Array:
    """Return a read-only view of one diagonal of each matrix."""
    (*stack, rows, columns), (*strides, down, across), start = layout_of(x)
    row, column = max(-offset, 0), max(offset, 0)
    length = max(min(rows - row, columns - column), 0)
    start += row * down + column * across if length else 0
    layout = Layout((*stack, length), (*strides, down + across if length > 1 else 0), start)
    return views.view(x, layout, writable=False)


def conjugate(x: Array) -> Array:
    """Return the complex conjugate; a real array is returned itself."""
    return apply(table.CONJ, x) if x.dtype.kind == "c" else x


def adjoint(x: Array) -> Array:
    return conjugate(x).mT


def identities(like: Array, shape: Shape) -> Array:
    """Return a read-only stack of identity matrices with the dtype and device of `like`."""
    matrix = eye(*shape[-2:], dtype=like.dtype, device=like.device)
    return views.broadcast(matrix, shape, "eye")


def largest_part(x: Array) -> Array:
    """Return the larger magnitude of the two parts. Unlike abs, it cannot overflow."""
    if x.dtype.kind != "c":
        return abs(x)
    return apply(table.MAXIMUM, abs(apply(table.REAL, x)), abs(apply(table.IMAG, x)))


def times_real(x: Array, factor: Array | float) -> Array:
    """Multiply each part, so that an infinity in one does not make the other NaN."""
    if x.dtype.kind != "c":
        return x * factor
    return apply(table.COMPLEX, apply(table.REAL, x) * factor, apply(table.IMAG, x) * factor)
