"""Chooses a device."""

from __future__ import annotations

from array_api_frame._base.arguments import integer
from array_api_frame._core.devices import CPU, Device, executor_of, fastest_device, runtime_of
from array_api_frame._core.runtime import SMALL

__all__ = ["best_device"]


def best_device(size: int | None = None) -> Device:
    """Return the device that suits an array of `size` elements, or by default a large one.

    That is a hardware GPU, unless NumPy would finish before a kernel is launched, or the array
    exceeds what one buffer of that GPU can hold.
    """
    if size is None:
        return fastest_device()
    if integer(size, "size", "best_device") < 0:
        raise ValueError(f"best_device: size is {size}, and must not be negative")
    if size <= SMALL:
        return CPU.device
    device = fastest_device()
    fits = size * runtime_of(device).defaults.real.itemsize <= executor_of(device).max_bytes
    return device if fits else CPU.device
