"""NumPy's functions that take `like=`. The device of that array is the default while they run."""

from __future__ import annotations

from typing import Any

import numpy as np

import array_api_frame as xp
from array_api_frame._base.arguments import choice
from array_api_frame._core.array import Array
from array_api_frame._numpy.methods import dtype_on


def _by_rows(order: str | None, caller: str) -> None:
    choice(order, (None, "C", "K", "A"), "order", caller)


def array(
    object: Any, dtype: Any = None, *, copy: bool | None = True, order: str | None = "K"
) -> Array:
    device = xp.__array_namespace_info__().default_device()
    result = xp.asarray(object, dtype=dtype_on(None, dtype), device=device, copy=copy)
    return result if order is None else result.astype(result.dtype, order, copy=False)


def asarray(a: Any, dtype: Any = None, order: str | None = None) -> Array:
    return array(a, dtype, copy=None, order=order)


def asanyarray(a: Any, dtype: Any = None, order: str | None = None) -> Array:
    if isinstance(a, np.ndarray) and type(a) is not np.ndarray:
        raise TypeError("asanyarray keeps a subclass of ndarray as it is")
    return asarray(a, dtype, order)


def arange(*bounds: Any, dtype: Any = None) -> Array:
    return xp.arange(*bounds, dtype=dtype_on(None, dtype))


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = None, order: str = "C") -> Array:
    _by_rows(order, "eye")
    return xp.eye(N, M, k=k, dtype=dtype_on(None, dtype))


def full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Array:
    _by_rows(order, "full")
    return xp.full(shape, fill_value, dtype=dtype_on(None, dtype))


def zeros(shape: Any, dtype: Any = None, order: str = "C") -> Array:
    return full(shape, 0.0, dtype, order)


def ones(shape: Any, dtype: Any = None, order: str = "C") -> Array:
    return full(shape, 1.0, dtype, order)


def empty(shape: Any, dtype: Any = None, order: str = "C") -> Array:
    _by_rows(order, "empty")
    return xp.empty(shape, dtype=dtype_on(None, dtype))
