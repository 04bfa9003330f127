"""Device memory: pooled storage buffers."""

import itertools

from array_api_frame.backend import Pool, block_size
from array_api_frame_wgpu.batches import Queue
from array_api_frame_wgpu.device import Resource, free_buffer
from array_api_frame_wgpu.limits import Limits
from array_api_frame_wgpu.native import lib

_USAGE = lib.WGPUBufferUsage_Storage | lib.WGPUBufferUsage_CopySrc | lib.WGPUBufferUsage_CopyDst
_SMALLEST_BLOCK = 256
_serials = itertools.count()


class Block:
    __slots__ = ("freed_in_batch", "resource", "serial", "size")

    def __init__(self, resource: Resource, size: int) -> None:
        self.resource = resource
        self.size = size
        self.serial = next(_serials)  # Unlike an address, it is never used again.
        self.freed_in_batch = -1


class PooledBuffer:
    __slots__ = ("_allocator", "block", "nbytes", "serial")
    address = 0

    def __init__(self, allocator: "Allocator", block: Block, nbytes: int) -> None:
        self._allocator = allocator
        self.nbytes = nbytes
        self.serial = block.serial
        self.block = block
        allocator.lent.add(block)

    def __del__(self) -> None:
        if hasattr(self, "block"):
            block, allocator = self.block, self._allocator
            block.freed_in_batch = allocator.queue.batch_number
            allocator.lent.discard(block)
            allocator.pool.give_back(block.size, block)


class Allocator:
    def __init__(self, queue: Queue, limits: Limits) -> None:
        self.queue = queue
        # A block reachable only from a garbage cycle would be finalised along with its buffer.
        self.lent: set[Block] = set()
        self.max_bytes, self._binding_bytes = limits.max_bytes, limits.binding_bytes
        self.pool = Pool(self._create, limit=max(2 * limits.binding_bytes, 2**30))

    def allocate(self, nbytes: int) -> PooledBuffer:
        if nbytes > self.max_bytes:
            raise MemoryError(
                f"cannot allocate {nbytes:,} bytes: one array on {self.queue.device.description} "
                f"holds at most {self.max_bytes:,}; split it, or use another device"
            )
        ceiling = self._binding_bytes if nbytes <= self._binding_bytes else self.max_bytes
        size = min(block_size(nbytes, _SMALLEST_BLOCK), ceiling)
        return PooledBuffer(self, self.pool.take(size), nbytes)

    def _create(self, size: int) -> Block:
        device = self.queue.device
        # Blocks that left the pool hold their memory until the work that uses them is done.
        if any(free is free_buffer for free, _ in device.dropped.copy()):
            self.queue.synchronize()
        try:
            return Block(device.create_buffer(size, _USAGE), size)
        except MemoryError:
            self.queue.synchronize()
            raise
