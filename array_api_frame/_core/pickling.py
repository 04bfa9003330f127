"""The pickled form of an array. It is a stored format: docs/extras.md describes it."""

from __future__ import annotations

import pickle
import warnings
from math import prod
from typing import Any

import numpy as np

from array_api_frame._base import dtypes
from array_api_frame._base.dtypes import DType, HostArray
from array_api_frame._base.layout import MAX_DIMENSIONS, memory_order
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.devices import CPU, runtime_of
from array_api_frame._core.runtime import Runtime
from array_api_frame._core.transfer import host_values
from array_api_frame._core.wrapping import layout_of, of_host_copy
from array_api_frame.backend import DeviceUnavailableError

FORMAT = 1
_DTYPE_NAMES = (*map(str, dtypes.STANDARD), "float16", "bfloat16")


def _little_endian(flat: HostArray) -> HostArray:
    """Convert to or from the stored byte order."""
    return flat if np.little_endian else flat.byteswap()


def reduce_array(x: Array, protocol: int) -> tuple[Any, ...]:
    order = tuple(memory_order([layout_of(x)]))
    flat = np.ascontiguousarray(host_values(views.permute(x, order))).reshape(-1)
    data = _little_endian(flat).view(np.uint8).data.toreadonly()
    payload = pickle.PickleBuffer(data) if protocol >= 5 else data.tobytes()
    return unpickle_array, (FORMAT, x.dtype.name, x.shape, order, str(x.device), payload)


def _malformed(cause: str) -> pickle.UnpicklingError:
    return pickle.UnpicklingError(f"unpickle_array: the pickled array is malformed: {cause}")


def _are_counts(values: Any) -> bool:
    return type(values) is tuple and all(type(each) is int and each >= 0 for each in values)


def _stored_values(name: Any, shape: Any, order: Any, data: Any) -> HostArray:
    if type(name) is not str or name not in _DTYPE_NAMES:
        raise _malformed(f"{name!r} is not a dtype")
    if not _are_counts(shape) or len(shape) > MAX_DIMENSIONS:
        raise _malformed(f"{shape!r} is not a shape")
    if not _are_counts(order) or sorted(order) != list(range(len(shape))):
        raise _malformed(f"{order!r} is not an order of {len(shape)} axes")
    dtype = dtypes.bfloat16() if name == "bfloat16" else dtypes.as_dtype(name)
    try:
        raw = np.frombuffer(data, np.uint8)
    except (TypeError, ValueError, BufferError):
        raise _malformed(f"its data is a {type(data).__name__}, not contiguous bytes") from None
    if raw.size != prod(shape) * dtype.itemsize:
        raise _malformed(f"{raw.size} bytes are not an array of {name} with shape {shape}")
    lined_up = _little_endian(raw.view(dtype)).reshape([shape[axis] for axis in order])
    return lined_up.transpose(np.argsort(order))


def _destination(device: str, dtype: DType) -> Runtime:
    try:
        runtime = runtime_of(device)
        runtime.require(dtype)
    except (DeviceUnavailableError, TypeError, ValueError) as error:
        message = f"an array pickled on '{device}' was loaded on the CPU: {error}"
        warnings.warn(message, UserWarning, stacklevel=3)
        return CPU
    return runtime


def unpickle_array(version: int, /, *contents: Any) -> Array:
    """Rebuild a pickled array in new memory. Pickles call this by name, so it will never move."""
    if type(version) is not int or version < 1:
        raise _malformed(f"{version!r} is not a format version")
    if version > FORMAT:
        raise pickle.UnpicklingError(
            f"unpickle_array: the array was saved in format {version}, and this release reads"
            f" formats up to {FORMAT}; upgrade array-api-frame"
        )
    if len(contents) != 5:
        raise _malformed(f"it has {len(contents)} fields, not 5")
    name, shape, order, device, data = contents
    if type(device) is not str:
        raise _malformed(f"{device!r} is not the name of a device")
    host = _stored_values(name, shape, order, data)
    # Borrowed bytes could be read-only, and operations on shared memory do not fuse.
    return of_host_copy(_destination(device, host.dtype), host)


unpickle_array.__module__ = "array_api_frame"
