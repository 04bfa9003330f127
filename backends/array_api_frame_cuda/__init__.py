"""The CUDA devices: CuPy's memory and routines, and kernels compiled by NVRTC."""

from array_api_frame.backend import DeviceUnavailableError, Executor


def _device_count() -> int:
    try:
        import cupy
    except ImportError as error:
        raise DeviceUnavailableError(
            f"CUDA needs CuPy ({error}); install the extra for your driver, as in"
            ' pip install ".[cuda13]" or ".[cuda12]"'
        ) from None
    try:
        return int(cupy.cuda.runtime.getDeviceCount())
    except RuntimeError as error:
        raise DeviceUnavailableError(
            f"CUDA found no usable GPU ({error}); it needs an NVIDIA GPU and driver, which"
            " nvidia-smi would list"
        ) from None


def count_devices() -> int:
    try:
        return _device_count()
    except DeviceUnavailableError:
        return 0


def open_device(index: int) -> Executor:
    if index >= (count := _device_count()):
        raise DeviceUnavailableError(f"there is no cuda:{index}; CUDA has {count} devices here")
    from array_api_frame_cuda.executor import CudaExecutor

    return CudaExecutor(index)
