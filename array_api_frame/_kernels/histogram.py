"""Counts how often each number occurs, on a GPU."""

from array_api_frame._base.dtypes import DType, int32
from array_api_frame._kernels.grid import GROUP_SIZE
from array_api_frame._language import Kernel, KernelBuilder, Target


def histogram(target: Target, dtype: DType) -> Kernel:
    """Count into several tables, so that threads seldom wait for one counter.

    The parameters are the number of elements, of bins, and of tables, which is a power of two.
    """
    k = KernelBuilder("histogram", target, group_size=GROUP_SIZE)
    counts, numbers = k.buffer(int32, writable=True), k.buffer(dtype)
    size, bins, tables = k.parameter(int32), k.parameter(int32), k.parameter(int32)
    position = k.group() * GROUP_SIZE + k.thread()
    with k.when(position < size):
        slot = (position & (tables - 1)) * bins + numbers[position].cast(int32)
        counts.atomic("add", slot, k.constant(1, int32))
    return k.finish()
