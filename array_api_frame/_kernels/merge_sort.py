"""A stable sort of rows that fit in a GPU's shared memory, several to a group."""

from array_api_frame._base.dtypes import DType, int32
from array_api_frame._kernels.grid import GROUP_SIZE
from array_api_frame._kernels.sort_keys import bits_dtype, key_dtype, sort_key
from array_api_frame._language import Kernel, KernelBuilder, Target, Variable

_MOST_ITEMS = 8  # For each thread.


def tile_size(target: Target, dtype: DType) -> int:
    fitting = target.max_shared_bytes // ((key_dtype(dtype).itemsize + 4) * GROUP_SIZE)
    return GROUP_SIZE * min(fitting, _MOST_ITEMS)


def sort_rows(target: Target, dtype: DType, order: DType | None, index: DType) -> Kernel:
    """Write the sorted elements or, in the dtype `order`, the columns that they came from.

    Each level merges pairs of sorted runs: an element finds its rank in the other run by bisection.
    """
    k = KernelBuilder("merge_sort", target, group_size=GROUP_SIZE)
    source = k.buffer(bits_dtype(dtype))
    result = k.buffer(bits_dtype(dtype) if order is None else order, writable=True)
    size = k.parameter(index)
    length, share, levels = (k.parameter(int32) for _ in range(3))
    tile = tile_size(target, dtype)
    keys, origins = k.shared(key_dtype(dtype), tile), k.shared(int32, tile)

    start = k.group().cast(index) * share.cast(index)
    count = (size - start).min(share.cast(index)).cast(int32)
    places = [k.thread() + first for first in range(0, tile, GROUP_SIZE)]
    # Surplus threads follow the last element, and write nothing.
    slots = [place.min(count - 1) for place in places]
    columns = [slot % length for slot in slots]
    for place, slot, column in zip(places, slots, columns):
        keys[place], origins[place] = sort_key(source[start + slot.cast(index)], dtype), column
    k.barrier()

    with k.loop(0, levels) as level:
        width = 1 << level
        own = [(keys[slot], origins[slot]) for slot in slots]
        others = [
            slot - column + ((column & -width) ^ width) for slot, column in zip(slots, columns)
        ]
        passed = [Variable(other - 1) for other in others]
        with k.loop(0, level + 1) as halving:
            for slot, column, (key, _), other, last in zip(slots, columns, own, others, passed):
                probe, stop = last.get() + (width >> halving), slot - column + length
                met = keys[probe.min(tile - 1)]
                # Among equal keys, the left run's go first.
                goes_first = (met < key) | ((met == key) & (other < slot))
                inside = probe < (other + width).min(stop)
                last.set((inside & goes_first).select(probe, last.get()))
        k.barrier()
        for place, column, (key, origin), other, last in zip(places, columns, own, others, passed):
            with k.when(place < count):
                merged = place - (column & width) + (last.get() + 1 - other)
                keys[merged], origins[merged] = key, origin
        k.barrier()

    for place, column in zip(places, columns):
        with k.when(place < count):
            origin, address = origins[place], start + place.cast(index)
            if order is None:
                result[address] = source[address + (origin - column).cast(index)]
            else:
                result[address] = origin.cast(order)
    return k.finish()
