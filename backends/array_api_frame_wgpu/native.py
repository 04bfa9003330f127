"""WebGPU's C interface, as the wgpu package loads it.

The package's classes cost several times more for each call, and their finalisers enter the driver
from any thread and from forked children, so the backend uses the C functions.
"""

from typing import Any, TypeAlias

from array_api_frame.backend import DeviceUnavailableError

try:
    from wgpu.backends import wgpu_native
except (ImportError, OSError, RuntimeError) as error:
    raise DeviceUnavailableError(
        f"the wgpu device needs the wgpu package, which could not be loaded ({error}); run "
        '`pip install ".[wgpu]"` in a clone of this project, or `pip install wgpu`'
    ) from error

Handle: TypeAlias = Any  # A pointer to an object of the library.

ffi: Any = wgpu_native.ffi
lib: Any = wgpu_native.lib
NULL: Any = ffi.NULL
VERSION = ".".join(map(str, wgpu_native.lib_version_info))

# The C structures change between major versions.
if wgpu_native.lib_version_info[0] != 29:
    raise DeviceUnavailableError(
        f"the installed wgpu package holds wgpu-native {VERSION}, and the wgpu device needs 29; "
        'run `pip install "wgpu==0.33.*"`'
    )


def text_of(view: Any) -> str:
    """Return the contents of a WGPUStringView."""
    return str(ffi.string(view.data, view.length), errors="replace") if view.data else ""
