"""The other methods of NumPy's arrays. Most also serve as `np.name(x, ...)`.

The Array class is built from these, so they reach the namespace only when they are called.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import array_api_frame as xp
from array_api_frame._base.arguments import choice, integer, integers, one_axis
from array_api_frame._base.dtypes import SCALAR_KIND, as_dtype, is_half, kind_of
from array_api_frame._base.layout import Layout, dense, memory_order
from array_api_frame._core.devices import Device, runtime_of
from array_api_frame._numpy.outputs import deliver
from array_api_frame._numpy.reductions import along

if TYPE_CHECKING:
    from array_api_frame._core.array import Array, Operand

__all__ = ["swapaxes", "transpose"]


def is_row_major(a: Array) -> bool:
    return (
        a._form.layout[:2] == dense(a.shape)[:2] if a._host is None else a._host.flags.c_contiguous
    )


def _slowest_first(a: Array, order: str | None, caller: str) -> list[int]:
    """Return the axes in the sequence that one of NumPy's `order` letters means."""
    order = choice((order or "C").upper(), "CFAK", "order", caller)
    if order == "K":
        return memory_order([Layout.of_native(a)[0]])
    by_columns = order == "F" or (order == "A" and is_row_major(a.T) and not is_row_major(a))
    return list(range(a.ndim))[:: -1 if by_columns else 1]


def reshape(a: Array, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
    """Give the elements a new shape, passed as one tuple or as separate lengths."""
    lengths = shape[0] if len(shape) == 1 else shape
    if order != "C":
        choice(order, "CFA", "order", "reshape")
        if order == "F" or _slowest_first(a, order, "reshape")[:1] > [0]:
            return xp.reshape(a.T, integers(lengths, "a length", "reshape")[::-1], copy=copy).T
    return xp.reshape(a, lengths, copy=copy)


def ravel(a: Array, order: str = "C") -> Array:
    """Return the elements as a contiguous vector, which is a view if they are contiguous."""
    if order != "C":
        a = xp.permute_dims(a, _slowest_first(a, order, "ravel"))
    return xp.reshape(a, (a.size,), copy=not is_row_major(a) or None)


def flatten(a: Array, order: str = "C") -> Array:
    """Return a copy of the elements as a vector."""
    return xp.reshape(xp.permute_dims(a, _slowest_first(a, order, "flatten")), (a.size,), copy=True)


def copy(a: Array, order: str = "C") -> Array:
    """Return a copy, laid out by rows ("C"), by columns ("F") or as `a` is ("K")."""
    if order == "C":
        return xp.reshape(a, a.shape, copy=True)
    axes = _slowest_first(a, order, "copy")
    lined_up = xp.permute_dims(a, axes)
    return xp.moveaxis(xp.reshape(lined_up, lined_up.shape, copy=True), range(a.ndim), axes)


def dtype_on(device: Device | None, dtype: Any) -> Any:
    """Python's `int`, `float` and `complex` have no width, so they take the device's."""
    is_python_type = type(dtype) is type and dtype in SCALAR_KIND
    return runtime_of(device).defaults.of_kind(SCALAR_KIND[dtype]) if is_python_type else dtype


def astype(
    a: Array,
    dtype: Any,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
) -> Array:
    """Convert the elements. `int`, `float` and `complex` mean the device's default dtypes."""
    dtype = as_dtype(dtype_on(a.device, dtype))
    if casting != "unsafe" and not np.can_cast(a.dtype, dtype, casting):
        raise TypeError(f"astype: {a.dtype} cannot become {dtype} under the rule {casting!r}")
    if a.dtype.kind == "c" and dtype.kind not in "cb":
        message = f"astype: converting {a.dtype} to {dtype} discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=2)
        a = xp.real(a)
    if order != "K" and not is_row_major(xp.permute_dims(a, _slowest_first(a, order, "astype"))):
        a, copy = a.copy(order), False
    return xp.astype(a, dtype, copy=copy)


def squeeze(a: Array, axis: int | tuple[int, ...] | None = None) -> Array:
    """Return a view without these axes of length 1; by default without all such."""
    return xp.squeeze(a, axis)


def transpose(a: Array, axes: Sequence[int] | None = None) -> Array:
    """Return a view with the axes in this order; by default reversed."""
    return xp.permute_dims(a, range(a.ndim)[::-1] if axes is None else axes)


def swapaxes(a: Array, axis1: int, axis2: int) -> Array:
    """Return a view with two axes exchanged."""
    first, second = one_axis(axis1, a.ndim, "swapaxes"), one_axis(axis2, a.ndim, "swapaxes")
    axes = list(range(a.ndim))
    axes[first], axes[second] = second, first
    return xp.permute_dims(a, axes)


def diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """Return a diagonal of the matrices that two axes span, as the last axis."""
    return xp.linalg.diagonal(xp.moveaxis(a, (axis1, axis2), (-2, -1)), offset=offset)


def trace(
    a: Array,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: Any = None,
    out: Array | None = None,
) -> Array:
    """Return the sum of `diagonal`."""
    return deliver(xp.sum(diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype), out, "trace")


def clip(
    a: Array, min: Operand | None = None, max: Operand | None = None, out: Array | None = None
) -> Array:
    """Limit each element to the bounds. Unlike `xp.clip`, this promotes with them."""
    bounds: list[Any] = [np.asarray(b) if isinstance(b, list | tuple) else b for b in (min, max)]
    dtype = xp.result_type(a, *[bound for bound in bounds if bound is not None])
    return deliver(xp.clip(xp.astype(a, dtype, copy=False), *bounds), out, "clip")


def round(a: Array, decimals: int = 0, out: Array | None = None) -> Array:
    """Round to a number of decimal places, which may be negative; ties go to even."""
    decimals = integer(decimals, "decimals", "round")
    if not decimals or (decimals > 0 and kind_of(a.dtype) not in "fc"):
        return deliver(xp.round(a), out, "round")
    if a.dtype.kind == "c":  # A complex quotient is not the quotient of each part.
        result = xp.empty_like(a)
        result.real, result.imag = round(a.real, decimals), round(a.imag, decimals)
        return deliver(result, out, "round")
    wide, scale = xp.astype(a, xp.float32) if is_half(a.dtype) else a, 10.0 ** abs(decimals)
    result = xp.round(wide * scale) / scale if decimals > 0 else xp.round(wide / scale) * scale
    return deliver(xp.astype(result, a.dtype, copy=False), out, "round")


def conj(a: Array) -> Array:
    """Negate the imaginary part of each element."""
    return xp.conj(a)


def dot(a: Array, b: Any, out: Array | None = None) -> Array:
    """Sum products over the last axis of `a` and the last but one (or only) axis of `b`."""
    ranks = np.ndim(a), np.ndim(b)
    if 0 in ranks:
        return deliver(xp.multiply(a, b), out, "dot")
    if ranks[1] <= 2:
        return deliver(xp.matmul(a, b), out, "dot")
    return deliver(xp.tensordot(a, b, axes=((-1,), (-2,))), out, "dot")


def take(
    a: Array, indices: Any, axis: int | None = None, out: Array | None = None, mode: str = "raise"
) -> Array:
    """Pick elements along an axis, or from the flattened array, by indices of any shape.

    An index out of bounds raises, or with the modes "wrap" and "clip" is brought into bounds.
    """
    a, axis = along(a, axis, "take")
    if not isinstance(indices, xp.Array):
        indices = np.asarray(indices, None if np.size(indices) else int)
    if indices.dtype == xp.bool:  # Numbers here, not a mask.
        indices = indices.astype(int)
    if choice(mode, ("raise", "wrap", "clip"), "mode", "take") != "raise":
        indices, length = indices.astype(int, casting="same_kind", copy=False), a.shape[axis]
        indices = indices % length if mode == "wrap" else indices.clip(0, length - 1)
    return deliver(xp.take(a, indices, axis=axis), out, "take")


def repeat(a: Array, repeats: Any, axis: int | None = None) -> Array:
    """Repeat each element along an axis, or of the flattened array."""
    return xp.repeat(a, repeats, axis=axis)


def nonzero(a: Array) -> tuple[Array, ...]:
    """Return the indices of the nonzero elements, as one vector for each axis."""
    return xp.nonzero(a)


def searchsorted(a: Array, v: Any, side: Any = "left", sorter: Array | None = None) -> Array:
    """Return where the values would go in this sorted vector."""
    return xp.searchsorted(a, v, side=side, sorter=sorter)


def argsort(
    a: Array, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None
) -> Array:
    """Return the indices that sort along an axis. Equal elements always keep their order."""
    a, axis = along(a, axis, "argsort")
    return xp.argsort(a, axis=axis)


def sorted_copy(
    a: Array, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None
) -> Array:
    """Return the elements sorted along an axis, or those of the flattened array."""
    a, axis = along(a, axis, "sort")
    return xp.sort(a, axis=axis, stable=bool(stable) or kind in ("stable", "mergesort"))


def sort(a: Array, axis: int = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
    """Sort along an axis, in place."""
    a[...] = sorted_copy(a, one_axis(axis, a.ndim, "sort"), kind, stable=stable)


def fill(a: Array, value: Operand) -> None:
    """Set every element to one value."""
    if np.ndim(value):
        raise ValueError(f"fill: expected one value, not an array of shape {np.shape(value)}")
    a[...] = value


def item(a: Array, *index: Any) -> Any:
    """Return an element as a Python number: the only one, or that at a flat or full index."""
    if len(index) == 1 and isinstance(index[0], tuple):
        index = index[0]
    if len(index) == 1 and a.ndim != 1:
        flat = integer(index[0], "an index", "item")
        if not -a.size <= flat < a.size:
            raise IndexError(f"item: index {flat} is out of bounds for size {a.size}")
        index = np.unravel_index(flat % a.size, a.shape)
    picked = a[index] if index else a
    if picked.size != 1:
        raise ValueError(f"item: expected one element, not an array of shape {picked.shape}")
    return (picked if not picked.ndim else xp.reshape(picked, ())).tolist()
