"""Finds the adapters of this machine and orders them, best first."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from array_api_frame.backend import DeviceUnavailableError
from array_api_frame_wgpu.forks import skip_exit_handlers_in_children
from array_api_frame_wgpu.native import NULL, Handle, ffi, lib, text_of

_KIND_ORDER = (
    lib.WGPUAdapterType_DiscreteGPU,
    lib.WGPUAdapterType_IntegratedGPU,
    lib.WGPUAdapterType_Unknown,
    lib.WGPUAdapterType_CPU,
)
_INTERFACES = {
    lib.WGPUBackendType_Vulkan: "Vulkan",
    lib.WGPUBackendType_Metal: "Metal",
    lib.WGPUBackendType_D3D12: "Direct3D 12",
}
_VULKAN, _OPENGL, _METAL, _DIRECT3D = 1, 2, 4, 8  # cffi cannot read these from the header.
_searching = threading.Lock()


@dataclass(frozen=True)
class Adapter:
    handle: Handle
    name: str
    driver: str
    interface: str
    kind: int
    process: int

    @property
    def is_hardware(self) -> bool:
        return bool(self.kind != lib.WGPUAdapterType_CPU)

    @property
    def description(self) -> str:
        details = (self.interface, self.driver, "" if self.is_hardware else "software")
        return ", ".join(filter(None, (self.name, *details)))


def choose_adapter(index: int) -> Adapter:
    adapters = list_adapters()
    if not adapters:
        raise DeviceUnavailableError(
            "wgpu found no adapter; install the Vulkan driver of your GPU, or Mesa's software "
            "driver (`apt install mesa-vulkan-drivers` on Debian and Ubuntu)"
        )
    if not 0 <= index < len(adapters):
        listed = "; ".join(f"wgpu:{n} is {found.description}" for n, found in enumerate(adapters))
        raise DeviceUnavailableError(f"there is no wgpu:{index}; {listed}")
    if adapters[index].process != os.getpid():
        raise DeviceUnavailableError(
            "wgpu was started before this process was forked, and its drivers do not survive "
            "that; start processes with the 'spawn' method"
        )
    return adapters[index]


def list_adapters() -> list[Adapter]:
    with _searching:
        return _search()


def best_first(adapters: list[Adapter]) -> list[Adapter]:
    """Sort by kind, and leave out the second listing that a GPU gets through another interface."""
    first_interface: dict[str, str] = {}
    distinct = [
        adapter
        for adapter in adapters
        if first_interface.setdefault(adapter.name, adapter.interface) == adapter.interface
    ]
    return sorted(distinct, key=lambda adapter: _KIND_ORDER.index(adapter.kind))


@cache
def _search() -> list[Adapter]:
    with _without_display_probe():
        found = _enumerate(_VULKAN | _METAL | _DIRECT3D)
        adapters = best_first(found or _enumerate(_OPENGL))
    if any(adapter.is_hardware for adapter in adapters):
        skip_exit_handlers_in_children()
    return adapters


@contextmanager
def _without_display_probe() -> Iterator[None]:
    """Outside a desktop, Mesa's device selection layer looks for Wayland and prints an error."""
    wanted = {"XDG_RUNTIME_DIR", "NODEVICE_SELECT", "MESA_VK_DEVICE_SELECT"} & os.environ.keys()
    if not wanted:
        os.environ["NODEVICE_SELECT"] = "1"
    try:
        yield
    finally:
        if not wanted:
            del os.environ["NODEVICE_SELECT"]


def _enumerate(interfaces: int) -> list[Adapter]:
    extras = ffi.new("WGPUInstanceExtras *", {"backends": interfaces})
    extras.chain.sType = lib.WGPUSType_InstanceExtras
    descriptor = ffi.new("WGPUInstanceDescriptor *", [ffi.addressof(extras.chain)])
    instance = lib.wgpuCreateInstance(descriptor)
    handles = ffi.new("WGPUAdapter[]", lib.wgpuInstanceEnumerateAdapters(instance, NULL, NULL))
    if len(handles):
        lib.wgpuInstanceEnumerateAdapters(instance, NULL, handles)
    return [_describe(handle) for handle in handles]


def _describe(handle: Handle) -> Adapter:
    info = ffi.new("WGPUAdapterInfo *")
    lib.wgpuAdapterGetInfo(handle, info)
    name, driver = text_of(info.device), text_of(info.description)
    interface = _INTERFACES.get(info.backendType, "OpenGL")
    adapter = Adapter(handle, name, driver, interface, info.adapterType, os.getpid())
    lib.wgpuAdapterInfoFreeMembers(info[0])
    return adapter
