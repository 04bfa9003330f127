"""The CPU device: NumPy's memory and routines, and kernels compiled by LLVM."""

from array_api_frame.backend import DeviceUnavailableError, Executor
from array_api_frame_cpu.executor import CpuExecutor


def count_devices() -> int:
    return 1


def open_device(index: int) -> Executor:
    if index:
        raise DeviceUnavailableError(f"there is no cpu:{index}; all cores are the device 'cpu'")
    return CpuExecutor()
