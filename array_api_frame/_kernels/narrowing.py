"""Rewrites a finished kernel for a GPU without 64-bit types, so that it has int64 and uint64.

Libraries keep labels and counts in int64 without asking whether a device has it.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from array_api_frame._base.dtypes import DType, int32, int64, uint32, uint64
from array_api_frame._language import Kernel, KernelBuilder, Memory, Target, Value, Variable
from array_api_frame._ops import word_pairs as pairs
from array_api_frame._ops.word_pairs import Words
from array_api_frame.backend import Launch

WIDE = frozenset((int64, uint64))
_ARITHMETIC = {"add": pairs.add, "sub": pairs.subtract, "mul": pairs.multiply}
_ACCESSES = frozenset(("load", "load_run", "store", "store_run", "atomic"))
_LONGEST_RUN = 4


def narrow_kernel(kernel: Kernel, target: Target) -> Kernel:
    """Return a kernel with two uint32 for each 64-bit integer, in memory and parameters too."""
    typed: list[Any] = [*kernel.instructions, *kernel.buffers, *kernel.local_memory]
    if WIDE.isdisjoint([*kernel.parameters, *[each.dtype for each in typed]]):
        return kernel
    rewriter = _Rewriter(kernel, target)
    for value in kernel.instructions:
        rewriter.results[value.number] = rewriter.rewrite(value)
    return rewriter.builder.finish()


def splitting_parameters(launch: Launch, parameters: Sequence[DType]) -> Launch:
    """Let a narrowed kernel be launched with the numbers that the original takes."""

    def split_and_launch(groups: int, buffers: Sequence[Any], numbers: Sequence[Any]) -> None:
        words: list[Any] = []
        for number, dtype in zip(numbers, parameters):
            words += pairs.split(int(number)) if dtype in WIDE else [number]
        launch(groups, buffers, words)

    return split_and_launch


class _Rewriter:
    def __init__(self, kernel: Kernel, target: Target) -> None:
        self.builder = builder = KernelBuilder(kernel.name, target, group_size=kernel.group_size)
        self.results: dict[int, Any] = {}
        self.open_blocks: list[AbstractContextManager[Any]] = []
        self.memories = {each: self.declare(each) for each in kernel.buffers + kernel.local_memory}
        self.parameters = [
            Words(builder.parameter(uint32), builder.parameter(uint32))
            if dtype in WIDE
            else builder.parameter(dtype)
            for dtype in kernel.parameters
        ]

    def declare(self, memory: Memory) -> Memory:
        dtype, size, contents = memory.dtype, memory.size, memory.contents
        if dtype in WIDE:
            contents = tuple(word for each in contents for word in pairs.split(int(each)))
            dtype, size = uint32, 2 * size
        if contents:
            return self.builder.table(dtype, contents)
        if size:
            return self.builder.shared(dtype, size)
        return self.builder.buffer(dtype, writable=memory.writable)

    def rewrite(self, value: Value) -> Any:
        op, args = value.op, [self.results[arg.number] for arg in value.args]
        if op == "parameter":
            return self.parameters[value.attribute]
        if op in _ACCESSES:
            return self.access(value, *args)
        if op in ("loop", "when", "end"):
            return self.block(op, args)
        if value.dtype in WIDE or any(type(arg) is Words for arg in args):
            return self.wide(value, args)
        return self.builder.effect(op, value.dtype, *args, attribute=value.attribute)

    def block(self, op: str, args: list[Any]) -> Any:
        if op == "end":
            return self.open_blocks.pop().__exit__(None, None, None)
        if type(args[0]) is not Words:
            self.open_blocks.append(getattr(self.builder, op)(*args))
            return self.open_blocks[-1].__enter__()
        # Counters run over memory, so the distance that they cover fits in a word.
        start, stop, step = args
        span = pairs.less(start, stop, True).select(stop.low - start.low, 0)
        return pairs.add(start, pairs.widen(self.block(op, [0, span, step.low])))

    def access(self, value: Value, index: Any, *elements: Any) -> Any:
        has_detail = isinstance(value.attribute, tuple)
        original, detail = value.attribute if has_detail else (value.attribute, 1)
        memory = self.memories[original]
        index = index.low.bitcast(int32) if type(index) is Words else index
        if original.dtype not in WIDE:
            attribute = (memory, detail) if has_detail else memory
            return self.builder.effect(value.op, value.dtype, index, *elements, attribute=attribute)
        length = min(2 * detail, _LONGEST_RUN)
        starts = {offset: index * 2 + offset for offset in range(0, 2 * detail, length)}
        if elements:
            words = [word for element in elements for word in element]
            for offset, start in starts.items():
                memory.store_run(start, words[offset : offset + length])
            return None
        words = [word for start in starts.values() for word in memory.load_run(start, length)]
        loaded = list(map(Words, words[::2], words[1::2]))
        return loaded if has_detail else loaded[0]

    def wide(self, value: Value, args: list[Any]) -> Any:
        op, signed = value.op, bool(value.args) and value.args[0].dtype.kind == "i"
        match op, args:
            case "constant", []:
                words = pairs.split(value.attribute)
                return Words(*[self.builder.constant(word, uint32) for word in words])
            case "part", [run]:
                return run[value.attribute]
            case "variable", [initial]:
                return list(map(Variable, initial))
            case "get", [cells]:
                return Words(*[cell.get() for cell in cells])
            case "set", [cells, new]:
                return [cell.set(word) for cell, word in zip(cells, new)]
            case "select", _:
                return pairs.select(*args)
            case (("cast" | "bitcast"), [Words() as a]):
                return a if value.dtype in WIDE else pairs.narrow(a, value.dtype, signed)
            case "cast", [x]:
                return pairs.widen(x)
            case (("and" | "or" | "xor" | "not"), _):
                return Words(*[self.builder.pure(op, uint32, *words) for words in zip(*args)])
            case (("add" | "sub" | "mul"), [a, b]):
                return _ARITHMETIC[op](a, b)
            case (("div" | "rem"), [a, b]):
                return pairs.divide(a, b, signed)[op == "rem"]
            case "neg", [a]:
                return pairs.negate(a)
            case "abs", [a]:
                return pairs.magnitude(a, signed)
            case "shl", [a, count]:
                return pairs.shift_left(a, count.low)
            case "shr", [a, count]:
                return pairs.shift_right(a, count.low, signed)
            case "eq", [a, b]:
                return pairs.equal(a, b)
            case "lt", [a, b]:
                return pairs.less(a, b, signed)
            case "le", [a, b]:
                return ~pairs.less(b, a, signed)
            case "min", [a, b]:
                return pairs.select(pairs.less(a, b, signed), a, b)
            case "max", [a, b]:
                return pairs.select(pairs.less(a, b, signed), b, a)
        raise TypeError(f"the kernel language has no {op} of {value.dtype} on a GPU")
