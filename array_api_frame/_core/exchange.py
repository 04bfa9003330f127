"""Shares memory with other libraries. NumPy and CuPy make and consume the DLPack capsules."""

from __future__ import annotations

from typing import Any

import numpy as np

from array_api_frame._base.dtypes import HostArray
from array_api_frame._base.quiet import quietly
from array_api_frame._core.array import Array
from array_api_frame._core.copying import copy as copy_of
from array_api_frame._core.devices import CPU, runtime_of
from array_api_frame._core.runtime import Runtime
from array_api_frame._core.strictness import check_implicit_transfer
from array_api_frame._core.transfer import host_values, move
from array_api_frame._core.wrapping import (
    can_adopt,
    export,
    of_host_copy,
    of_native,
    runtime_of_array,
)

_DL_CPU, _DL_CUDA, _DL_CUDA_HOST, _DL_CUDA_MANAGED = 1, 2, 3, 13


def to_numpy(x: Array, dtype: Any, copy: bool | None) -> HostArray:
    runtime = runtime_of_array(x)
    converts = dtype is not None and dtype != x.dtype
    if copy is False and (converts or not runtime.is_host):
        raise ValueError(
            f"NumPy cannot have this array of {x.dtype} on '{x.device}' without a copy"
        )
    host: HostArray
    if runtime.is_host:
        host = quietly(np.array, host_values(x), dtype) if copy or converts else export(x)
        return host
    check_implicit_transfer("conversion to NumPy", runtime, CPU)
    host = quietly(np.asarray, host_values(x), dtype)
    # A write into this copy would be lost, so it must fail.
    host.flags.writeable = bool(copy or converts)
    return host


def to_capsule(
    x: Array,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    runtime = runtime_of_array(x)
    if dl_device is not None and tuple(dl_device) != runtime.executor.dlpack_device:
        if tuple(dl_device) != CPU.executor.dlpack_device:
            raise BufferError(f"an array on '{x.device}' cannot go to DLPack device {dl_device}")
        if copy is False:
            raise BufferError(f"an array on '{x.device}' cannot reach the CPU without a copy")
        x, runtime, stream = move(x, CPU), CPU, None
        copy = True
    with runtime.lock:
        writable = x._form.writable if x._host is None else x._host.flags.writeable
        return runtime.executor.make_capsule(export(x), writable, stream, max_version, copy)


def cuda_array_interface(x: Array) -> dict[str, Any]:
    if x.device.kind != "cuda":
        raise AttributeError(f"an array on '{x.device}' has no __cuda_array_interface__")
    interface: dict[str, Any] = dict(export(x).__cuda_array_interface__)
    interface["data"] = (interface["data"][0], not x._form.writable)
    # Nothing tells us when the consumer is done with the address, so the lease never ends.
    assert x._storage.lease is not None
    x._storage.lease.imported = True
    return interface


def from_host(host: HostArray, runtime: Runtime, copy: bool | None) -> Array:
    """Share a NumPy array's memory if that is possible and allowed."""
    shareable = can_adopt(host)
    if shareable and runtime.is_host and not copy:
        return of_native(runtime, host, shared=True)
    if copy is False:
        cause = f"reach '{runtime.device}'" if shareable else "have its strides or byte order fixed"
        raise ValueError(f"copy=False, but the data must be copied to {cause}")
    if not shareable:
        host = host.astype(host.dtype.newbyteorder("="))
    return of_host_copy(runtime, host)


def from_producer(producer: Any, device: Runtime | None, copy: bool | None) -> Array:
    """Import through DLPack; the result is where the memory is, unless `device` says otherwise."""
    kind, index = producer.__dlpack_device__()
    if kind in (_DL_CUDA, _DL_CUDA_MANAGED):
        source = runtime_of(f"cuda:{index}")
    elif kind in (_DL_CPU, _DL_CUDA_HOST) or device is not None:
        source = CPU
    else:
        raise BufferError(f"DLPack device type {kind} cannot be shared; pass device= to copy")
    with source.lock:
        native, writable = source.executor.take_capsule(producer)
    return from_native(source, native, writable, device or source, copy)


def from_native(
    source: Runtime, native: Any, writable: bool, device: Runtime, copy: bool | None
) -> Array:
    if source.is_host:
        return from_host(native, device, copy)
    if device is not source and copy is False:
        raise ValueError(f"copy=False, but the data must be copied to reach '{device.device}'")
    array = of_native(source, native, shared=True, writable=writable)
    return copy_of(array) if copy and device is source else move(array, device)


def from_cuda_interface(producer: Any) -> Array:
    import cupy

    native = cupy.asarray(producer)
    source = runtime_of(f"cuda:{native.device.id}")
    writable = not producer.__cuda_array_interface__["data"][1]
    return from_native(source, native, writable, source, None)
