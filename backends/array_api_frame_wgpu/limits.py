"""Shares an adapter's storage bindings between large arrays and kernels with many buffers."""

from typing import NamedTuple

from array_api_frame.backend import PADDING, Target
from array_api_frame_wgpu.device import Device

_FEWEST_BUFFERS = 8  # What WebGPU promises, and so all that an algorithm asks for.
_WANTED_BYTES = 2**29  # Kernels give up buffers only to let arrays grow this far.


class Limits(NamedTuple):
    binding_bytes: int  # A buffer up to this size is one binding.
    piece_bytes: int  # A larger one is bound in pieces of this size, a power of two.
    max_bytes: int
    max_buffers: int  # All of them may have `max_bytes`.

    def pieces(self, nbytes: int) -> int:
        return 1 if nbytes <= self.binding_bytes else -(-nbytes // self.piece_bytes)


def limits_of(device: Device) -> Limits:
    # WGSL indexes with 32 bits, and kernels turn to int64 indices a little below 2**30 elements.
    reach = min(device.limits.maxBufferSize, 2**32 if device.has_int64 else 2**30 - 2**21)
    # Some drivers treat byte offsets within a binding as signed.
    binding = min(device.limits.maxStorageBufferBindingSize, reach, 2**31) // PADDING * PADDING
    piece = 1 << (binding.bit_length() - 1)
    slots = device.limits.maxStorageBuffersPerShaderStage
    pieces = max(slots // Target.max_buffers, min(slots // _FEWEST_BUFFERS, _WANTED_BYTES // piece))
    largest = max(min(pieces * piece, reach) // PADDING * PADDING, binding)
    limits = Limits(binding, piece, largest, Target.max_buffers)
    return limits._replace(max_buffers=min(limits.max_buffers, slots // limits.pieces(largest)))
