"""Runs kernels on the host's cores. Every call is finished when it returns."""

from __future__ import annotations

import platform
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from array_api_frame.backend import (
    Buffer,
    DType,
    Executor,
    HostArray,
    Kernel,
    Launch,
    Layout,
    Target,
)
from array_api_frame_cpu import memory, render, routines, threads, workers
from array_api_frame_cpu.shelter import sheltered

if TYPE_CHECKING:
    from array_api_frame_cpu.compiler import Compiler


def _open_compiler() -> Compiler:
    from array_api_frame_cpu.compiler import Compiler  # Importing LLVM takes 0.1 s.

    return Compiler()


class CpuExecutor(Executor):
    dlpack_device = (1, 0)
    routines = routines.ROUTINES

    def __init__(self) -> None:
        self.description = f"{platform.machine()}, {threads.limit} threads"
        # Without the instruction, LLVM calls the C library's fma, which is slow but exact.
        self.target = Target(simd=True)

    @cached_property
    def _compiler(self) -> Compiler:
        return sheltered(_open_compiler)

    @cached_property
    def _workers(self) -> workers.Workers:
        binary = self.compile(workers.source(self._compiler.triple))
        library = sheltered(partial(self._compiler.link, binary, "run", "help"))
        sheltered(library.tracker.detach)  # Helpers may be inside it while the interpreter exits.
        return workers.Workers(library.addresses)

    @property
    def compiler(self) -> str:  # type: ignore[override]
        return self._compiler.identity

    def allocate(self, nbytes: int) -> memory.PooledBuffer:
        return memory.PooledBuffer(nbytes)

    def upload(self, data: HostArray) -> Buffer:
        buffer = self.allocate(data.size)
        buffer.bytes[: data.size] = data
        return buffer

    def download(self, buffer: Any, start: int, nbytes: int) -> HostArray:
        return self.export(buffer, np.dtype("uint8"), Layout((nbytes,), (1,), start), None).copy()

    def render(self, kernel: Kernel) -> str:
        return render.render(kernel, fast_masks=self._compiler.fast_masks)

    def compile(self, source: str) -> bytes:
        return sheltered(partial(self._compiler.compile, source))

    def load(self, kernel: Kernel, source: str, binary: bytes | None) -> Launch:
        library = sheltered(partial(self._compiler.link, binary or self.compile(source), "kernel"))
        pack, run = render.argument_format(kernel).pack, self._workers.run

        def launch(groups: int, buffers: Sequence[Any], numbers: Sequence[int | float]) -> None:
            arguments = pack(*[buffer.address for buffer in buffers], *numbers)
            run(library.addresses["kernel"], arguments, groups)

        return launch

    def synchronize(self) -> None:
        """Nothing is ever queued."""

    def release_memory(self) -> None:
        memory.pool.clear()
        if "_compiler" in vars(self):
            sheltered(self._compiler.unload_dropped)

    def export(self, buffer: Any, dtype: DType, layout: Layout, owner: object) -> HostArray:
        return memory.export(buffer, dtype, layout, owner)

    def adopt(self, native: Any) -> tuple[Buffer, Layout]:
        return memory.adopt(native)

    def order_streams(self, first: int | None, second: int | None) -> None:
        if (first, second) != (None, None):
            raise ValueError("the CPU has no streams, so the stream must be None")
