"""Stable sorts of the rows of a matrix, built on NumPy's much faster unstable sort, in threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from array_api_frame.backend import DType, HostArray
from array_api_frame_cpu import threads as allowed

_THREAD_SHARE = 2**17  # Elements; fewer do not repay starting a thread.
_BLOCK = 2**16  # Elements of short rows that stay in cache through all the steps of a sort.
_FEW = 512  # Up to this many elements, NumPy's stable sorts need no help.
_SHORT_ROW = 4

# Fills the second matrix from the first, with so many threads.
_Sorter: TypeAlias = Callable[[HostArray, HostArray, int], None]


def _in_threads(tasks: Sequence[Callable[[], object]], threads: int) -> None:
    """The threads last for one call, so a forked child inherits none."""
    remaining = iter(tasks)

    def work() -> None:
        for task in remaining:
            with np.errstate(invalid="ignore"):  # Adding to a signalling NaN.
                task()

    if threads == 1:
        return work()
    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(work) for _ in range(threads - 1)]
        work()
        for other in others:
            other.result()
    return None


def _by_blocks(sorter: _Sorter, rows: HostArray, dtype: DType) -> HostArray:
    """Give blocks of rows to threads; threads that are left over help within a row."""
    result, height = np.empty(rows.shape, dtype), max(_BLOCK // rows.shape[1], 1)
    threads = min(allowed.limit, rows.size // _THREAD_SHARE) if rows.size > _THREAD_SHARE else 1
    blocks = [slice(top, top + height) for top in range(0, len(rows), height)]
    each = max(threads // len(blocks), 1)
    tasks = [partial(sorter, rows[block], result[block], each) for block in blocks]
    _in_threads(tasks, threads // each)
    return result


def _sort_in_place(rows: HostArray, threads: int) -> None:
    """Sort with no regard to ties. Threads share the two sides of a partition."""
    if threads == 1:
        return rows.sort()
    shares = (threads // 2, threads - threads // 2)
    middle = rows.shape[1] * shares[0] // threads
    rows.partition(middle)
    sides = np.split(rows, [middle], axis=1)
    return _in_threads([partial(_sort_in_place, *each) for each in zip(sides, shares)], 2)


def sort(rows: HostArray) -> HostArray:
    if rows.size <= _FEW or rows.itemsize == 1:
        return np.sort(rows, kind="stable")
    return _by_blocks(_sort_block, rows, rows.dtype)


def _sort_block(rows: HostArray, result: HostArray, threads: int) -> None:
    result[...] = rows
    _sort_in_place(result, threads)
    if rows.dtype.kind == "f":
        # Zeros are the only ties that can be told apart, and -0.0 has the lowest bits of all.
        bits = rows.view(f"i{rows.itemsize}")
        if bits.min() == np.iinfo(bits.dtype).min:
            result[result == 0] = rows[rows == 0]


def _write_keys(rows: HostArray, keys: HostArray) -> None:
    """Write uint64 numbers that start at 0, and have the order and the ties of the elements."""
    if rows.dtype.kind == "f":
        largest = np.iinfo(f"i{rows.itemsize}").max
        signed = (rows + 0).view(f"i{rows.itemsize}")  # Adding turns -0.0 into 0.0.
        if signed.min() < 0:
            signed ^= (signed >> (8 * rows.itemsize - 1)) & largest
        np.copyto(signed, largest, where=np.isnan(rows))
        rows = signed
    np.subtract(rows, rows.min(), keys, dtype=np.uint64, casting="unsafe")


def argsort(rows: HostArray) -> HostArray:
    if rows.size <= _FEW:
        return np.argsort(rows, kind="stable")
    return _by_blocks(_argsort_block, rows, np.dtype(np.int64))


def _argsort_block(rows: HostArray, order: HostArray, threads: int) -> None:
    """Sort each key with its column in its low bits, which leaves no ties."""
    length, keys = rows.shape[1], order.view(np.uint64)
    if length <= _SHORT_ROW or rows.itemsize == 1:
        order[...] = np.argsort(rows, kind="stable")
        return
    _write_keys(rows, keys)
    column_bits = (length - 1).bit_length()
    dropped = max(int(keys.max()).bit_length() + column_bits - 64, 0)
    if dropped:
        keys >>= dropped
    keys <<= column_bits
    keys |= np.arange(length, dtype=np.uint64)
    _sort_in_place(keys, threads)
    doubtful = _shares_prefix(keys, column_bits) if dropped else None
    keys &= (1 << column_bits) - 1
    if doubtful is not None:
        _settle(rows, order, doubtful)


def _shares_prefix(keys: HostArray, column_bits: int) -> HostArray:
    """Tell which sorted keys differ from a neighbour in their column alone."""
    same = (keys[:, 1:] ^ keys[:, :-1]) < (1 << column_bits)
    shares = np.zeros(keys.shape, bool)
    shares[:, 1:] = same
    shares[:, :-1] |= same
    return shares


def _settle(rows: HostArray, order: HostArray, doubtful: HostArray) -> None:
    """Reorder the doubtful places of each row by their whole elements."""
    places = np.flatnonzero(doubtful)
    row, columns = places // rows.shape[1], order.take(places)
    values = rows[row, columns]
    # They are nearly sorted, which NumPy's stable sort is quick to find.
    settled = np.lexsort((values, row)) if len(rows) > 1 else np.argsort(values, kind="stable")
    order.put(places, columns[settled])


ROUTINES: dict[str, Callable[..., Any]] = {"sort": sort, "argsort": argsort, "repeat": np.repeat}
