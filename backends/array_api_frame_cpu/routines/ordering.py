"""Stable sorts of the rows of a matrix, built on NumPy's much faster unstable sort, in threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from array_api_frame.backend import HostArray
from array_api_frame_cpu.workers import thread_count

_THREAD_SHARE = 2**17  # Elements; fewer do not repay starting a thread.
_FEW = 512  # Up to this many elements, NumPy's stable sorts need no help.
_SHORT_ROW = 16


def _threads_for(size: int) -> int:
    return 1 if size < 2 * _THREAD_SHARE else min(thread_count(), size // _THREAD_SHARE)


def _in_threads(tasks: Sequence[Callable[[], object]]) -> None:
    """The threads last for one call, so a forked child inherits none."""
    with ThreadPoolExecutor(len(tasks) - 1) as pool:
        others = [pool.submit(task) for task in tasks[1:]]
        tasks[0]()
        for other in others:
            other.result()


def _sort_in_place(rows: HostArray, threads: int) -> None:
    """Sort with no regard to ties. Threads share the rows, or the two sides of a partition."""
    if threads == 1:
        return rows.sort()
    first = threads // 2
    if len(rows) >= threads:
        sides = np.split(rows, [len(rows) * first // threads])
    else:
        middle = rows.shape[1] * first // threads
        rows.partition(middle)
        sides = np.split(rows, [middle], axis=1)
    shares = (first, threads - first)
    return _in_threads([partial(_sort_in_place, *each) for each in zip(sides, shares)])


def sort(rows: HostArray) -> HostArray:
    if rows.size <= _FEW or rows.itemsize == 1:
        return np.sort(rows, kind="stable")
    result = rows.copy()
    _sort_in_place(result, _threads_for(rows.size))
    if rows.dtype.kind == "f":
        # Zeros are the only ties that can be told apart, and -0.0 has the lowest bits of all.
        bits = rows.view(f"i{rows.itemsize}")
        if bits.min() == np.iinfo(bits.dtype).min:
            result[result == 0] = rows[rows == 0]
    return result


def _keys(rows: HostArray) -> HostArray:
    """Return new uint64 numbers in the same order, and the same ties, as the elements."""
    if rows.dtype.kind == "f":
        largest = np.iinfo(f"i{rows.itemsize}").max
        signed = (rows + 0).view(f"i{rows.itemsize}")  # Adding turns -0.0 into 0.0.
        np.bitwise_xor(signed, (signed >> (8 * rows.itemsize - 1)) & largest, out=signed)
        np.copyto(signed, largest, where=np.isnan(rows))
        rows = signed
    return np.subtract(rows, rows.min(), dtype=np.uint64, casting="unsafe")  # type: ignore[no-any-return]


def argsort(rows: HostArray) -> HostArray:
    """Sort each key with its column in its low bits, which leaves no ties."""
    length = rows.shape[1]
    if rows.size <= _FEW or length <= _SHORT_ROW or rows.itemsize <= 2:
        return np.argsort(rows, kind="stable")
    keys, column_bits = _keys(rows), (length - 1).bit_length()
    dropped = max(int(keys.max()).bit_length() + column_bits - 64, 0)
    if dropped:
        keys >>= dropped
    keys <<= column_bits
    keys |= np.arange(length, dtype=np.uint64)
    _sort_in_place(keys, _threads_for(rows.size))
    doubtful = _shares_prefix(keys, column_bits) if dropped else None
    keys &= (1 << column_bits) - 1
    order = keys.view(np.int64)
    if doubtful is not None:
        _settle(rows, order, doubtful)
    return order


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
