"""Moves values between the host and devices."""

from __future__ import annotations

from typing import Any

import numpy as np

from array_api_frame._base.dtypes import HostArray
from array_api_frame._core.array import Array
from array_api_frame._core.copying import copy
from array_api_frame._core.devices import CPU, runtime_of
from array_api_frame._core.recording import as_operand, common_runtime, native_view, readable
from array_api_frame._core.runtime import Runtime
from array_api_frame._core.strictness import check_implicit_transfer
from array_api_frame._core.wrapping import of_host_copy, of_native, runtime_of_array


def host_values(x: Array) -> HostArray:
    """Return the values for reading at once: a view on the CPU, a new dense array from a GPU."""
    runtime = runtime_of_array(x)
    if runtime.is_host:
        host: HostArray = native_view(x)
        return host
    if not x.size:
        return np.empty(x.shape, x.dtype)
    buffer, layout = readable(x if x._form.layout.is_dense() else copy(x))
    span, width = layout.span(), x.dtype.itemsize
    data = runtime.download(buffer, span.start * width, len(span) * width)
    strides = [stride * width for stride in layout.strides]
    return np.ndarray(x.shape, x.dtype, data, (layout.offset - span.start) * width, strides)


def item(x: Array) -> Any:
    """Return the only element as a Python number."""
    if x.size != 1:
        raise TypeError(f"only an array of one element is a number, not one of shape {x.shape}")
    return (host_values(x) if x._host is None else x._host).item()


def move(x: Array, runtime: Runtime) -> Array:
    if runtime_of_array(x) is runtime:
        return x
    runtime.require(x.dtype)
    host = host_values(x)
    return of_native(CPU, host) if runtime.is_host else of_host_copy(runtime, host)


def as_array(value: Any, caller: str) -> Array:
    """Accept what NumPy would where the standard asks for an array."""
    if type(value) is Array:
        return value
    try:
        operand = as_operand(value)
    except TypeError as error:
        raise TypeError(f"{caller}: {error}") from None
    if isinstance(operand, Array):
        return operand
    runtime = runtime_of(None)
    dtype = getattr(operand, "dtype", None)
    if dtype is None:
        dtype = runtime.defaults.of_kind(np.asarray(operand).dtype.kind.replace("O", "i"))
    return of_host_copy(runtime, np.asarray(operand, dtype))


def join(x: Array, runtime: Runtime, caller: str) -> Array:
    """Bring an operand to the device where a call runs."""
    source = runtime_of_array(x)
    if source is not runtime:
        check_implicit_transfer(caller, source, runtime)
    return move(x, runtime)


def together(caller: str, *values: Any) -> list[Array]:
    """Return the operands as arrays on one device: CPU operands join a GPU one."""
    arrays = [as_array(value, caller) for value in values]
    runtime = common_runtime(arrays, caller)
    return [join(array, runtime, caller) for array in arrays]
