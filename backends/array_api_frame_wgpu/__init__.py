"""The WGPU device: kernels in WGSL, on any adapter of Vulkan, Metal, Direct3D 12 or OpenGL."""

from array_api_frame.backend import DeviceUnavailableError, Executor


def count_devices() -> int:
    try:
        from array_api_frame_wgpu.adapters import list_adapters

        return len(list_adapters())
    except DeviceUnavailableError:
        return 0


def open_device(index: int) -> Executor:
    # Without the wgpu package, these imports raise DeviceUnavailableError.
    from array_api_frame_wgpu.adapters import choose_adapter
    from array_api_frame_wgpu.executor import WgpuExecutor

    return WgpuExecutor(choose_adapter(index), index)
