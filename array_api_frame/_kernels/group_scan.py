"""A running total over the threads of a GPU group, made with shared memory alone."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from array_api_frame._base.dtypes import DType
from array_api_frame._kernels.grid import GROUP_SIZE
from array_api_frame._language import KernelBuilder, Value
from array_api_frame._ops import elements
from array_api_frame._ops.elements import Element

_FAN_IN = 4  # Halves the barriers of a binary tree, for as many shared accesses.


class GroupScan:
    """Every thread of the group must take part, and pass a barrier between two scans."""

    def __init__(self, k: KernelBuilder, part_dtypes: Sequence[DType]) -> None:
        self._k = k
        # Levels write to the two halves in turn, so each needs only one barrier.
        self._memories = [k.shared(dtype, 2 * GROUP_SIZE) for dtype in part_dtypes]

    @staticmethod
    def shared_bytes(itemsize: int) -> int:
        return 2 * GROUP_SIZE * itemsize

    def inclusive(
        self, value: Element, combine: Callable[[Any, Any], Element], reach: Value
    ) -> Callable[[Value | int], Element]:
        """Combine each thread's value with those of the `reach` threads before it.

        Return a function that gives the result of any thread.
        """
        thread, half, distance = self._k.thread(), 0, 1
        while distance < GROUP_SIZE:
            self._publish(thread + half, value)
            for back in range(distance, min(_FAN_IN * distance, GROUP_SIZE), distance):
                earlier = self._read((thread - back).max(0) + half)
                value = elements.select(reach >= back, combine(earlier, value), value)
            half, distance = GROUP_SIZE - half, distance * _FAN_IN
        self._publish(thread + half, value)
        return lambda other: self._read(other + half)

    def count(self, number: Value) -> tuple[Value, Value]:
        """Return the sum of the earlier threads' integers, and that of all, in their dtype."""
        thread = self._k.thread()
        result = self.inclusive(number.cast(self._memories[0].dtype), operator.add, thread)
        own, total = (elements.split(result(each))[0] for each in (thread, GROUP_SIZE - 1))
        return own.cast(number.dtype) - number, total.cast(number.dtype)

    def _publish(self, place: Value, value: Element) -> None:
        for memory, part in zip(self._memories, elements.split(value)):
            memory[place] = part
        self._k.barrier()

    def _read(self, place: Value | int) -> Element:
        return elements.join([memory[place] for memory in self._memories])
