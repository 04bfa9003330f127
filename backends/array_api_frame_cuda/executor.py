"""Runs kernels on one NVIDIA GPU. All work goes to its legacy default stream."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import cupy
import numpy as np
from cupy.cuda import driver, runtime

from array_api_frame.backend import PADDING, DType, Executor, HostArray, Kernel, Launch, Layout
from array_api_frame_cuda import compiler, forks, render, routines
from array_api_frame_cuda.routines.products import prepare_matmul

_LEGACY_STREAM = 1  # Its handle in CUDA, DLPack and the CUDA array interface alike.
_PINNED_BYTES = 4096  # Short reads arrive sooner in page-locked memory.

forks.keep_inherited_objects_in_children()


class DeviceBuffer:
    __slots__ = ("address", "nbytes", "pointer")

    def __init__(self, pointer: Any, nbytes: int) -> None:
        self.pointer = pointer
        self.address: int = pointer.ptr
        self.nbytes = nbytes


class _Fence:
    """Waits for the GPU when dropped, before memory that another stream may use changes hands."""

    def __init__(self, wait: Callable[[], None], owner: object = None) -> None:
        self._wait = wait
        self._owner = owner
        self._process = os.getpid()

    def __del__(self, getpid: Callable[[], int] = os.getpid) -> None:
        if getpid() == self._process:
            self._wait()


class _ThreadState(threading.local):
    has_context = False


class CudaExecutor(Executor):
    def __init__(self, index: int) -> None:
        self._index = index
        self._is_only_gpu = runtime.getDeviceCount() == 1
        self._thread = _ThreadState()
        self._architecture = cupy.cuda.Device(index).compute_capability
        # A pool of our own, so that no block is ever in use on someone else's stream.
        self._pool = cupy.cuda.MemoryPool()
        self.description = runtime.getDeviceProperties(index)["name"].decode()
        ratio = runtime.deviceGetAttribute(
            runtime.cudaDevAttrSingleToDoublePrecisionPerfRatio, index
        )
        self.target = replace(render.TARGET, spare_float64=ratio <= 4)
        self._pinned = self._on_device(cupy.cuda.alloc_pinned_memory, _PINNED_BYTES)
        self._arrivals = np.frombuffer(self._pinned, np.uint8)
        self.compiler = compiler.identity(self._architecture)
        self.dlpack_device = (2, index)
        self.routines = {
            name: partial(self._call_routine, routine)
            for name, routine in routines.ROUTINES.items()
        } | {"prepare_matmul": self._prepare_matmul}

    def _on_device(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call with our GPU as this thread's current one; the caller's choice is restored."""
        if self._is_only_gpu and self._thread.has_context:
            return function(*arguments)
        self._thread.has_context = True
        previous = runtime.getDevice()
        runtime.setDevice(self._index)
        try:
            return function(*arguments)
        finally:
            if previous != self._index:
                runtime.setDevice(previous)

    def _on_stream(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """CuPy gives the libraries its current stream, so that has to be ours too."""
        if cupy.cuda.get_current_stream(self._index).ptr == 0:
            return self._on_device(function, *arguments)
        with cupy.cuda.Device(self._index), cupy.cuda.Stream(null=True):
            return function(*arguments)

    def _call_routine(self, routine: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        with cupy.cuda.using_allocator(self._pool.malloc):
            return self._on_stream(partial(routine, *arguments, **options))

    def _prepare_matmul(self, dtype: DType, a: Layout, b: Layout) -> Callable[..., Any]:
        return partial(self._on_stream, self._on_device(prepare_matmul, dtype, a, b))

    def allocate(self, nbytes: int) -> DeviceBuffer:
        # The pool frees its idle blocks and tries again before it raises a MemoryError. It rounds
        # sizes up to 512 bytes, which gives kernels their PADDING.
        return DeviceBuffer(self._on_device(self._pool.malloc, nbytes), nbytes)

    def upload(self, data: HostArray) -> DeviceBuffer:
        buffer = self.allocate(data.size)
        self._on_device(buffer.pointer.copy_from_host, data.ctypes.data, data.size)
        return buffer

    def download(self, buffer: Any, start: int, nbytes: int) -> HostArray:
        if 0 < nbytes <= _PINNED_BYTES:
            self._on_device(_fetch, self._pinned.ptr, buffer.address + start, nbytes)
            return self._arrivals[:nbytes].copy()
        data = np.empty(nbytes, np.uint8)
        self._on_device((buffer.pointer + start).copy_to_host, data.ctypes.data, nbytes)
        return data

    def render(self, kernel: Kernel) -> str:
        return render.render(kernel)

    def compile(self, source: str) -> bytes:
        return compiler.compile_source(source, self._architecture)

    def load(self, kernel: Kernel, source: str, binary: bytes | None) -> Launch:
        module = cupy.cuda.function.Module()
        self._on_device(module.load, binary or self.compile(source))
        function, threads = self._on_device(module.get_function, "kernel"), kernel.group_size
        start = driver.launchKernel
        packing = render.argument_format(kernel)
        # CUDA copies the argument during the launch call, so one block serves every launch.
        block = ctypes.create_string_buffer(packing.size)
        pointers = ctypes.c_void_p(ctypes.addressof(block))

        def launch(groups: int, buffers: Sequence[Any], numbers: Sequence[int | float]) -> None:
            packing.pack_into(block, 0, *[buffer.address for buffer in buffers], *numbers)
            where = ctypes.addressof(pointers)
            self._on_device(
                start, function.ptr, groups, 1, 1, threads, 1, 1, 0, _LEGACY_STREAM, where, 0
            )

        return launch

    def synchronize(self) -> None:
        self._on_device(runtime.streamSynchronize, _LEGACY_STREAM)

    def release_memory(self) -> None:
        self._on_device(self._pool.free_all_blocks)

    def export(self, buffer: Any, dtype: DType, layout: Layout, owner: object) -> Any:
        shape, strides, offset = layout
        if 0 in shape:
            return self._on_device(cupy.empty, shape, dtype)
        width = dtype.itemsize
        start = buffer.pointer + offset * width
        return cupy.ndarray(shape, dtype, start, [stride * width for stride in strides])

    def adopt(self, native: Any) -> tuple[DeviceBuffer, Layout]:
        layout, nbytes = Layout.of_native(native)
        if not nbytes:
            return self.allocate(0), layout
        lowest = native.data.ptr - layout.offset * native.itemsize
        # Kernels make wide accesses, so every buffer starts on a boundary.
        slack = lowest % PADDING
        pointer = native.data + (lowest - slack - native.data.ptr)
        offset = layout.offset + slack // native.itemsize
        return DeviceBuffer(pointer, nbytes + slack), layout._replace(offset=offset)

    def borrow(self, address: int, nbytes: int, owner: object) -> DeviceBuffer:
        # The owner may reuse the memory as soon as we let go, so our kernels must be done by then.
        fence = _Fence(self.synchronize, owner)
        memory = cupy.cuda.UnownedMemory(address, nbytes, fence, self._index)
        return DeviceBuffer(cupy.cuda.MemoryPointer(memory, 0), nbytes)

    def order_streams(self, first: int | None, second: int | None) -> object:
        for stream in (first, second):
            if stream is not None and (type(stream) is not int or stream < -1):
                raise ValueError(f"{stream!r} is not a CUDA stream; use None, -1 or its handle")
        first, second = first or _LEGACY_STREAM, second or _LEGACY_STREAM
        if first == second:
            return None
        if -1 not in (first, second):
            self._on_device(_make_wait, first, second)
        return _Fence(partial(self._on_device, runtime.deviceSynchronize))


def _fetch(pinned: int, address: int, nbytes: int) -> None:
    runtime.memcpyAsync(pinned, address, nbytes, runtime.memcpyDeviceToHost, _LEGACY_STREAM)
    runtime.streamSynchronize(_LEGACY_STREAM)


def _make_wait(first: int, second: int) -> None:
    event = cupy.cuda.Event(disable_timing=True)
    runtime.eventRecord(event.ptr, first)
    runtime.streamWaitEvent(second, event.ptr)
