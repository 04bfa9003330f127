"""An open device: its executor, with the lock, caches and accounting that go around it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from array_api_frame._base import dtypes
from array_api_frame._base.bounded import BoundedDict
from array_api_frame._base.dtypes import DType, HostArray
from array_api_frame._base.settings import FUSION_MODES, setting
from array_api_frame._core import profiling
from array_api_frame._core.profiling import Event
from array_api_frame._kernels.narrowing import WIDE, narrow_kernel, splitting_parameters
from array_api_frame.backend import Buffer, Executor, Kernel, Launch

if TYPE_CHECKING:
    from array_api_frame._core.devices import Device

# Up to this many elements, NumPy finishes before a kernel is planned and launched.
SMALL = 2**15


class Program(NamedTuple):
    launch: Launch
    event: Event


class Runtime:
    """`lock` is held for every call of the executor and every change to what a graph stores."""

    def __init__(self, device: Device, executor: Executor) -> None:
        self.device = device
        self.executor = executor
        self.target = executor.target
        self.is_host = device.kind == "cpu"
        self.is_usable = True
        self.lock: Any = threading.RLock()
        self.programs: BoundedDict[Hashable, Program] = BoundedDict(2048)
        missing = executor.target.missing_dtypes
        real = dtypes.float32 if dtypes.float64 in missing else dtypes.float64
        integer = dtypes.int32 if dtypes.int64 in missing else dtypes.int64
        self.defaults = dtypes.Defaults(integer, real, dtypes.complex_of(real))
        # Emulated integers are there for those who name them, but too slow to be the default.
        self._emulates_int64 = not self.target.simd and {dtypes.int64, dtypes.float64} <= missing
        if self._emulates_int64:
            self.target = replace(self.target, missing_dtypes=missing - WIDE)
        self.set_fusion(setting("FUSION", "auto", FUSION_MODES))

    def set_fusion(self, mode: str) -> None:
        self.fusion = mode
        # Arrays of up to this size are NumPy arrays, and skip the graph.
        self.small = SMALL if self.is_host and mode != "always" else -1

    def require(self, dtype: DType) -> None:
        if dtype in self.target.missing_dtypes:
            raise TypeError(
                f"device '{self.device}' ({self.executor.description}) has no {dtype}; its default"
                f" dtypes are {', '.join(map(str, self.defaults))}"
            )

    def report(self, kind: Any, name: str) -> None:
        if profiling.active:
            profiling.report(Event(kind, str(self.device), name))

    def program(self, build: Callable[..., Kernel], spec: Sequence[Hashable]) -> Program:
        """Return the kernel `build(target, *spec)`, from memory, from disk or newly compiled."""
        key = (build, *spec)
        return self.programs.get(key) or self.programs.remember(
            key, self._load(build(self.target, *spec))
        )

    def _load(self, kernel: Kernel) -> Program:
        from array_api_frame._core import disk_cache  # Its imports are slow.

        executor, parameters = self.executor, kernel.parameters
        if self._emulates_int64:
            kernel = narrow_kernel(kernel, executor.target)
        source = executor.render(kernel)
        key = disk_cache.key_of(executor.compiler, source)
        binary = disk_cache.read(key)
        if binary is None:
            self.report("compile", kernel.name)
            binary = executor.compile(source)
            if binary is not None:
                disk_cache.write(key, binary)
        event = Event("kernel", str(self.device), kernel.name, source)
        launch = executor.load(kernel, source, binary)
        if kernel.parameters != parameters:
            launch = splitting_parameters(launch, parameters)
        return Program(launch, event)

    def launch(
        self,
        build: Callable[..., Kernel],
        spec: Sequence[Hashable],
        groups: int,
        buffers: Sequence[Buffer],
        arguments: Sequence[int | float],
    ) -> None:
        with self.lock:
            program = self.program(build, spec)
            program.launch(groups, buffers, arguments)
        profiling.report(program.event)

    def allocate(self, nbytes: int) -> Buffer:
        with self.lock:
            return self.executor.allocate(nbytes)

    def upload(self, data: HostArray) -> Buffer:
        if not self.is_host:
            self.report("transfer", "upload")
        with self.lock:
            return self.executor.upload(data)

    def download(self, buffer: Buffer, start: int, nbytes: int) -> HostArray:
        self.report("transfer", "download")
        with self.lock:
            return self.executor.download(buffer, start, nbytes)


class _InheritedLock:
    """Stands in for a GPU's lock in a forked child, where the driver would hang."""

    def __init__(self, device: Device) -> None:
        self._device = device

    def __enter__(self) -> None:
        raise RuntimeError(
            f"device '{self._device}' was opened before this process was forked, and cannot be"
            " used here; start processes with multiprocessing's 'spawn' or 'forkserver' method"
        )

    def __exit__(self, *exception: object) -> None:
        """Never reached."""


def after_fork(runtime: Runtime) -> None:
    runtime.is_usable = runtime.is_host
    runtime.lock = threading.RLock() if runtime.is_host else _InheritedLock(runtime.device)
