"""The least that a backend can be: a device with memory of its own, and the CPU's compiler.

A distribution makes it the device "toy" with this entry point:

    [project.entry-points."array_api_frame.backends"]
    toy = "toy_backend"
"""

import numpy as np

from array_api_frame.backend import PADDING, DeviceUnavailableError, Executor, Target
from array_api_frame_cpu.executor import CpuExecutor


class ToyBuffer:
    def __init__(self, nbytes):
        # Kernels make wide accesses, so a buffer starts on a boundary and has room up to the next.
        memory = np.empty(nbytes + 2 * PADDING, np.uint8)
        self.bytes = memory[-memory.ctypes.data % PADDING :]
        self.address, self.nbytes = self.bytes.ctypes.data, nbytes


class ToyExecutor(Executor):
    description = "a toy without float64"
    dlpack_device = (12, 0)  # DLPack's number for a device that it does not know.
    is_hardware = False
    target = Target(simd=True, missing_dtypes=frozenset(map(np.dtype, ["f8", "c16"])))
    compiler = "toy 1"

    def __init__(self):
        self._cpu = CpuExecutor()

    def allocate(self, nbytes):
        return ToyBuffer(nbytes)

    def upload(self, data):
        buffer = ToyBuffer(data.size)
        buffer.bytes[: data.size] = data
        return buffer

    def download(self, buffer, start, nbytes):
        return buffer.bytes[start : start + nbytes].copy()

    def render(self, kernel):
        return self._cpu.render(kernel)

    def load(self, kernel, source, binary):
        return self._cpu.load(kernel, source, binary)

    def synchronize(self):
        """A launch has finished when it returns."""

    def release_memory(self):
        """Nothing is pooled."""


def count_devices():
    return 1


def open_device(index):
    if index:
        raise DeviceUnavailableError(f"there is no toy:{index}; use 'toy'")
    return ToyExecutor()
