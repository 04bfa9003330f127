"""The CPU device: NumPy's memory and routines, and kernels compiled by LLVM."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from array_api_frame.backend import Executor


def count_devices() -> int:
    return 1


def open_device(index: int) -> "Executor":
    # Importing the namespace calls this, so the module itself must not import the namespace.
    from array_api_frame.backend import DeviceUnavailableError
    from array_api_frame_cpu.executor import CpuExecutor

    if index:
        raise DeviceUnavailableError(f"there is no cpu:{index}; all cores are the device 'cpu'")
    return CpuExecutor()
