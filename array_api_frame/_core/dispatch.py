"""Applies elementwise operations: at once through NumPy if small, else by recording a node.

`unary` and `binary` repeat the commonest cases of `apply` without its loops, because they are the
whole cost of a small operation.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, prod
from typing import Any

import numpy as np

from array_api_frame._base import dtypes
from array_api_frame._base.layout import Shape
from array_api_frame._base.quiet import quietly, silenced
from array_api_frame._core import signatures
from array_api_frame._core.array import Array
from array_api_frame._core.array import Operand as Operand
from array_api_frame._core.copying import copy
from array_api_frame._core.devices import CPU
from array_api_frame._core.evaluation import pending_node
from array_api_frame._core.graph import Step
from array_api_frame._core.recording import (
    LAZILY,
    Known,
    as_operand,
    capture,
    common_runtime,
    common_shape,
    map_step,
    native_view,
    record,
    steps,
)
from array_api_frame._core.runtime import Runtime
from array_api_frame._core.signatures import OperandType, host_functions
from array_api_frame._core.wrapping import of_node, of_small
from array_api_frame._ops import table
from array_api_frame._ops.op import Op


def unary(op: Op, x: Operand) -> Array:
    if type(x) is Array:
        host = x._host
        if host is not None:
            if function := host_functions.get((op, host.dtype)):
                result = Array()
                result._host = silenced().run(function, host, out=...)
                return result
        elif x._storage.lease is None and (step := steps.get((op, x._form))):
            return of_node(pending_node(step, (x._storage.node,)))
    return _apply(op, (x,))


def binary(op: Op, x: Any, y: Any) -> Array:
    if type(x) is Array:
        a = x._host
        if type(y) is Array:
            b = y._host
            if a is None:
                if b is None and (step := steps.get((op, x._form, y._form))):
                    first, second = x._storage, y._storage
                    if first.lease is None and second.lease is None:
                        return of_node(pending_node(step, (first.node, second.node)))
            elif b is not None and (
                a.shape == b.shape or a.size * b.size <= CPU.small or _stays_small(a, b)
            ):
                if function := host_functions.get((op, a.dtype, b.dtype)):
                    result = Array()
                    result._host = silenced().run(function, a, b, out=...)
                    return result
        elif a is not None:
            if function := host_functions.get((op, a.dtype, type(y))):
                return of_small(silenced().run(function, a, y, out=...))
        elif x._storage.lease is None and (step := steps.get((op, x._form, type(y)))):
            try:
                return of_node(pending_node(step, (x._storage.node, step.converters[1](y))))
            except OverflowError:
                pass  # A comparison still has an answer.
    elif type(y) is Array:
        b = y._host
        if b is not None:
            if function := host_functions.get((op, type(x), b.dtype)):
                return of_small(silenced().run(function, x, b, out=...))
        elif y._storage.lease is None and (step := steps.get((op, type(x), y._form))):
            try:
                return of_node(pending_node(step, (step.converters[0](x), y._storage.node)))
            except OverflowError:
                pass
    return _apply(op, (x, y))


def _stays_small(*hosts: Any) -> bool:
    try:
        return np.broadcast(*hosts).size <= CPU.small
    except (ValueError, RuntimeError):
        return False  # The general path words the error, and takes more than 32 dimensions.


def apply(op: Op, *operands: Operand, lazily: bool = False) -> Array:
    """Return the operation's result on any mixture of arrays and numbers.

    With `lazily`, a small result does not force a pending operand. The operation must then be one
    for which NumPy and the kernels give the same bits.
    """
    key: list[Any] = [op]
    values: list[Any] = []
    shapes = set()
    large = pending = False
    for operand in operands:
        if type(operand) is not Array:
            key.append(type(operand))
            values.append(operand)
        elif operand._host is not None:
            key.append(operand._host.dtype)
            values.append(operand._host)
            shapes.add(operand._host.shape)
        elif operand._storage.lease is None:
            key.append(operand._form)
            values.append(operand._storage.node)
            large = True
            pending = pending or values[-1].buffer is None
        else:
            return _apply(op, operands)
    lazily = lazily and pending
    if shapes and not large:
        function = host_functions.get(tuple(key))
        if function and (len(shapes) == 1 or _stays_small(*values)):
            return of_small(silenced().run(function, *values, out=...))
    elif large and not shapes:
        if step := steps.get(tuple(key)) or (steps.get((*key, LAZILY)) if lazily else None):
            return of_node(record(step, values))
    return _apply(op, operands, lazily)


def _apply(op: Op, given: Sequence[Any], lazily: bool = False) -> Array:
    operands = [as_operand(each) for each in given]
    runtime, shape = common_runtime(operands, op.name), common_shape(operands, op.name)
    if prod(shape) <= runtime.small and not lazily:
        types = [_type_of(each) for each in operands]
        if function := signatures.host_function(op, types, CPU.defaults):
            values = [native_view(each) if type(each) is Array else each for each in operands]
            return of_small(quietly(function, *values, out=...))
    if op.result == "bool" and len(operands) == 2:
        if (exact := _compare_integers(op, *operands)) is not None:
            return exact
    return of_node(record(*describe(runtime, op, operands, shape)))


def describe(
    runtime: Runtime, op: Op, operands: Sequence[Known], shape: Shape
) -> tuple[Step, Sequence[Any], bool]:
    """Return the arguments of `record` for an operation."""
    inputs, descriptions, at_once = capture(runtime, operands, prod(shape), op.name)
    return map_step(runtime, op, descriptions, shape), inputs, at_once


def _type_of(operand: Known) -> OperandType:
    return operand.dtype if isinstance(operand, Array | np.generic) else type(operand)


def _compare_integers(op: Op, *pair: Any) -> Array | None:
    """Compare integers that no one integer dtype holds, exactly as NumPy does."""

    def compare(*operands: Any) -> Array:
        return apply(op, *operands[order])

    for order in (slice(None), slice(None, None, -1)):
        one, other = pair[order]
        if type(other) is not Array or other.dtype.kind not in "iu":
            continue
        limits = np.iinfo(other.dtype)
        if type(one) is int and not limits.min <= one <= limits.max:
            return compare(inf if one > 0 else -inf, copy(other, dtypes.float32))
        if type(one) is Array and one.dtype.kind == "i" and other.dtype == dtypes.uint64:
            if_negative = compare(-1.0, copy(other, dtypes.float32))
            otherwise = compare(copy(one, dtypes.uint64), other)
            return apply(table.WHERE, one < 0, if_negative, otherwise)
    return None
