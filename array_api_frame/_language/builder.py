"""Builds a kernel by running ordinary Python over Values."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from array_api_frame._base.dtypes import DType, bool_, float32, int32
from array_api_frame._language.program import Kernel, Target
from array_api_frame._language.values import Operand, Value

_EFFECTS = frozenset(
    ("store", "store_run", "store_spaced", "atomic", "barrier", "set", "loop", "when", "end")
)


@dataclass(eq=False)
class Memory:
    """Elements that a kernel indexes by int32 or int64: a buffer, shared memory or a table."""

    builder: KernelBuilder
    name: str
    dtype: DType
    writable: bool
    size: int = 0  # Of shared memory and tables.
    contents: tuple[int | float, ...] = ()  # Of a table.
    # A hint that its runs are stored at multiples of their size, and are not read again soon.
    streaming: bool = False

    def __getitem__(self, index: Value | int) -> Value:
        emit = self.builder.effect if self.writable else self.builder.pure
        return emit("load", self.dtype, self._index(index), attribute=self)

    def __setitem__(self, index: Value | int, value: Operand) -> None:
        self.store(index, value)

    def store(self, index: Value | int, value: Operand, active: Value | None = None) -> None:
        args = (self._index(index), self._element(value), *_given(active))
        self.builder.effect("store", self.dtype, *args, attribute=self)

    def load_run(self, start: Value, parts: int, active: Value | None = None) -> list[Value]:
        builder = self.builder
        run = builder.effect(
            "load_run", self.dtype, start, *_given(active), attribute=(self, parts), varying=True
        )
        return [builder.pure("part", self.dtype, run, attribute=part) for part in range(parts)]

    def store_run(self, start: Value, parts: Sequence[Value], active: Value | None = None) -> None:
        args = (start, *_given(active), *map(self._element, parts))
        self.builder.effect("store_run", self.dtype, *args, attribute=(self, len(parts)))

    def load_spaced(self, start: Value, step: int, active: Value) -> Value:
        return self.builder.effect(
            "load_spaced", self.dtype, start, active, attribute=(self, step), varying=True
        )

    def store_spaced(self, start: Value, step: int, value: Value, active: Value) -> None:
        args = (start, active, self._element(value))
        self.builder.effect("store_spaced", self.dtype, *args, attribute=(self, step))

    def atomic(self, op: Literal["add", "max", "or"], index: Value | int, value: Operand) -> Value:
        args = (self._index(index), self._element(value))
        return self.builder.effect("atomic", self.dtype, *args, attribute=(self, op))

    def _index(self, index: Value | int) -> Value:
        return index if isinstance(index, Value) else self.builder.constant(index, int32)

    def _element(self, value: Operand) -> Value:
        if not self.writable:
            raise TypeError(f"{self.name} is read-only")
        return self.builder.as_value(value, self.dtype)


class Variable:
    """A mutable cell. It varies between lanes if its initial value does."""

    def __init__(self, initial: Value) -> None:
        self._cell = initial.builder.effect("variable", initial.dtype, initial)

    def get(self) -> Value:
        return self._cell.builder.effect("get", self._cell.dtype, self._cell)

    def set(self, value: Operand) -> None:
        value = self._cell.like(value)
        if value.varying and not self._cell.varying:
            raise TypeError("a variable that takes varying values must start from one: use spread")
        self._cell.builder.effect("set", value.dtype, self._cell, value)


class KernelBuilder:
    """Collects the instructions of one kernel, sharing repeated pure ones."""

    def __init__(self, name: str, target: Target, *, lanes: int = 1, group_size: int = 1) -> None:
        self.name = name
        self.target = target
        self.lanes = lanes
        self.group_size = group_size
        self._buffers: list[Memory] = []
        self._shared: list[Memory] = []
        self._tables: dict[Any, Memory] = {}
        self._parameters: list[DType] = []
        self._instructions: list[Value] = []
        self._in_scope: ChainMap[Any, Value] = ChainMap()

    def buffer(self, dtype: DType, *, writable: bool = False) -> Memory:
        """Declare the next buffer. A writable one is never given twice in a launch."""
        self._buffers.append(Memory(self, f"buffer{len(self._buffers)}", dtype, writable))
        return self._buffers[-1]

    def shared(self, dtype: DType, size: int) -> Memory:
        """Declare uninitialised memory that the threads of a group share."""
        self._shared.append(Memory(self, f"shared{len(self._shared)}", dtype, True, size))
        return self._shared[-1]

    def table(self, dtype: DType, contents: Sequence[int | float]) -> Memory:
        """Declare constants that can be indexed at run time."""
        entries = tuple(np.array(contents, dtype).tolist())
        table = Memory(self, f"table{len(self._tables)}", dtype, False, len(entries), entries)
        return self._tables.setdefault((dtype, entries), table)

    def parameter(self, dtype: DType) -> Value:
        """Declare the next number that a launch gives."""
        self._parameters.append(dtype)
        return self.pure("parameter", dtype, attribute=len(self._parameters) - 1)

    def constant(self, number: int | float, dtype: DType) -> Value:
        if dtype.kind == "f":
            number = float(np.float32(number) if dtype == float32 else number)
        elif dtype.kind == "b":
            number = bool(number)
        elif isinstance(number, float) or not np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
            raise TypeError(f"{number} is not a constant of {dtype}")
        else:
            number = int(number)
        # repr tells -0.0 from 0.0, and makes NaN equal to itself.
        return self._once((repr(number), dtype), "constant", dtype, (), number, False)

    def as_value(self, operand: Operand, dtype: DType) -> Value:
        if not isinstance(operand, Value):
            return self.constant(operand, dtype)
        if operand.dtype != dtype:
            raise TypeError(f"expected {dtype} and got {operand.dtype}: casts are explicit")
        return operand

    def group(self) -> Value:
        return self.pure("group", int32)

    def thread(self) -> Value:
        return self.pure("thread", int32)

    def lane(self) -> Value:
        return self.pure("lane", int32, varying=True) if self.lanes > 1 else self.constant(0, int32)

    def barrier(self) -> None:
        """Every thread of the group must reach this."""
        self.effect("barrier", bool_)

    @contextmanager
    def loop(self, start: Value | int, stop: Value | int, step: Value | int = 1) -> Iterator[Value]:
        """Repeat the block for each counter in `range(start, stop, step)`."""
        bounds = (start, stop, step)
        dtype = next((bound.dtype for bound in bounds if isinstance(bound, Value)), int32)
        with self._block("loop", dtype, *(self.as_value(bound, dtype) for bound in bounds)) as head:
            yield head

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """Run the block if the condition holds. Results leave it through Variables or memory."""
        with self._block("when", bool_, self.as_value(condition, bool_)):
            yield

    @contextmanager
    def _block(self, op: str, dtype: DType, *args: Value) -> Iterator[Value]:
        if any(arg.varying for arg in args):
            raise TypeError(f"all lanes take a `{op}` together: use any_lane and select")
        head = self.effect(op, dtype, *args)
        self._in_scope = self._in_scope.new_child()
        yield head
        self._in_scope = self._in_scope.parents
        self.effect("end", dtype, head)

    def pure(
        self,
        op: str,
        dtype: DType,
        *args: Value,
        attribute: Any = None,
        varying: bool | None = None,
    ) -> Value:
        """Emit an instruction whose result depends on its arguments alone."""
        key = (op, dtype.num, attribute, *[arg.number for arg in args])
        return self._once(key, op, dtype, args, attribute, varying)

    def _once(
        self,
        key: Any,
        op: str,
        dtype: DType,
        args: tuple[Value, ...],
        attribute: Any,
        varying: bool | None,
    ) -> Value:
        for scope in self._in_scope.maps:
            if key in scope:
                return scope[key]
        value = self._in_scope[key] = self.effect(
            op, dtype, *args, attribute=attribute, varying=varying
        )
        return value

    def effect(
        self,
        op: str,
        dtype: DType,
        *args: Value,
        attribute: Any = None,
        varying: bool | None = None,
    ) -> Value:
        """Emit an instruction that is never merged with an earlier one."""
        if varying is None:
            varying = any(arg.varying for arg in args)
        number = len(self._instructions)
        value = Value(self, number, op, dtype, args, attribute, varying and self.lanes > 1)
        self._instructions.append(value)
        return value

    def finish(self) -> Kernel:
        """Return the kernel without the instructions that nothing uses."""
        used: set[int] = set()
        kept = []
        for value in reversed(self._instructions):
            if value.op in _EFFECTS or value.number in used:
                kept.append(value)
                used.update(arg.number for arg in value.args)
        return Kernel(
            self.name,
            self.lanes,
            self.group_size,
            tuple(self._buffers),
            (*self._shared, *self._tables.values()),
            tuple(self._parameters),
            tuple(reversed(kept)),
        )


def _given(active: Value | None) -> tuple[Value, ...]:
    return () if active is None else (active,)
