"""Host memory: pooled NumPy allocations, and NumPy views of them."""

import os
from typing import Any

import numpy as np

from array_api_frame.backend import PADDING, DType, HostArray, Layout, Pool, block_size

_IDLE_LIMIT = 2**30


def address_of(array: HostArray) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def _new_block(size: int) -> tuple[HostArray, int]:
    # NumPy asks the system for huge pages, and reports the memory to tracemalloc.
    memory = np.empty(size + PADDING, np.uint8)
    start = -address_of(memory) % PADDING
    return memory[start : start + size], address_of(memory) + start


pool = Pool(_new_block, _IDLE_LIMIT)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.restart)


class PooledBuffer:
    __slots__ = ("address", "bytes", "nbytes")

    def __init__(self, nbytes: int) -> None:
        self.nbytes = nbytes
        self.bytes, self.address = pool.take(block_size(nbytes, PADDING))

    def __del__(self, give_back: Any = pool.give_back) -> None:
        if hasattr(self, "address"):
            give_back(len(self.bytes), (self.bytes, self.address))


class ForeignBuffer:
    """The bytes that a NumPy array spans."""

    __slots__ = ("address", "nbytes", "owner")

    def __init__(self, owner: HostArray, address: int, nbytes: int) -> None:
        self.owner = owner
        self.address = address
        self.nbytes = nbytes


class _Window:
    """The base of an exported array. NumPy keeps it alive through every view of that array."""

    __slots__ = ("__array_interface__", "keeps")

    def __init__(self, buffer: PooledBuffer | ForeignBuffer, owner: object) -> None:
        self.keeps = (buffer, owner)
        self.__array_interface__ = {
            "shape": (buffer.nbytes,),
            "typestr": "|u1",
            "data": (buffer.address, False),
            "version": 3,
        }


def export(
    buffer: PooledBuffer | ForeignBuffer, dtype: DType, layout: Layout, owner: object
) -> HostArray:
    shape, strides, offset = layout
    if 0 in shape:
        return np.empty(shape, dtype)
    width = dtype.itemsize
    memory = np.asarray(_Window(buffer, owner))
    return np.ndarray(shape, dtype, memory, offset * width, [stride * width for stride in strides])


def adopt(array: HostArray) -> tuple[ForeignBuffer, Layout]:
    layout, nbytes = Layout.of_native(array)
    return ForeignBuffer(array, address_of(array) - layout.offset * array.itemsize, nbytes), layout
