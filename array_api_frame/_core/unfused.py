"""Runs a modest CPU stage term by term, until it has recurred enough to repay a compile.

NumPy computes the terms for which it gives the kernel's bits. Each of the others is a kernel of one
term, which many stages share.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from array_api_frame._base.bounded import BoundedDict
from array_api_frame._base.dtypes import HostArray, is_half
from array_api_frame._base.layout import Layout, dense, memory_order
from array_api_frame._base.quiet import quietly
from array_api_frame._core.jobs import Job, first_pass, kernel_job
from array_api_frame._core.runtime import Runtime
from array_api_frame._core.stages import Stage
from array_api_frame._kernels.body import Body, Term, Write

_COMPILE_AT_ONCE = 2**19  # Elements.
_COMPILE_COST = 2**24  # In element operations of NumPy, as is the next.
_TERM_OVERHEAD = 2**15
_spent: BoundedDict[Body, list[int]] = BoundedDict(4096)


def patient_job(runtime: Runtime, stage: Stage) -> Job:
    size, terms = stage.layouts[0].size, stage.body.terms
    plain_reduction = stage.reduction and all(term.kind in ("read", "position") for term in terms)
    call = first_pass(runtime, stage).call
    if size >= _COMPILE_AT_ONCE or plain_reduction or (call.build, *call.spec) in runtime.programs:
        return kernel_job(runtime, stage)
    spent = _spent.remember(stage.body, [0])
    compiled: list[Job] = []

    def run(buffers: list[Any], scalars: Sequence[Any]) -> None:
        if not compiled:
            spent[0] += (size + _TERM_OVERHEAD) * len(terms)
            if spent[0] < _COMPILE_COST:
                return _interpret(runtime, stage, buffers, scalars)
            compiled.append(kernel_job(runtime, stage))
        return compiled[0](buffers, scalars)

    return run


def _interpret(runtime: Runtime, stage: Stage, buffers: list[Any], scalars: Sequence[Any]) -> None:
    export, body = runtime.executor.export, stage.body
    numbers = iter(stage.scalars)
    last_reader = {operand: n for n, term in enumerate(body.terms) for operand in term.operands}
    for result in (*stage.results, *(write.term for write in body.writes)):
        last_reader.pop(result, None)
    values: dict[int, HostArray] = {}
    for number, term in enumerate(body.terms):
        buffer = buffers[stage.slots[term.buffer]] if term.buffer >= 0 else None
        if term.kind == "read":
            values[number] = export(buffer, term.dtype, stage.layouts[term.access].distinct(), None)
        elif term.kind == "scalar":
            values[number] = np.array(scalars[next(numbers)], term.dtype)
        elif term.kind == "position":
            values[number] = stage.layouts[term.access].distinct().addresses()
        else:
            values[number] = _compute(runtime, term, [values[n] for n in term.operands], buffer)
        for operand in term.operands:
            if last_reader.get(operand) == number:
                values.pop(operand, None)

    if stage.reduction is not None:
        arrays = [np.broadcast_to(values[n], stage.layouts[0].shape) for n in stage.results]
        reads, inputs = _reading(runtime, arrays)
        plain = reads._replace(
            outputs=((len(inputs), stage.outputs[0][1]),),
            reduction=stage.reduction,
            results=reads.slots,
        )
        inputs.append(None)
        kernel_job(runtime, plain)(inputs, ())
        buffers[stage.outputs[0][0]] = inputs[-1]
        return
    for slot, nbytes in stage.outputs:
        buffers[slot] = runtime.executor.allocate(nbytes)
    # An assignment's write is the first of the body, and may change what the others read.
    for result, written, access in reversed(body.writes):
        target = export(
            buffers[stage.slots[written]], body.buffers[written], stage.layouts[access], None
        )
        np.copyto(target, values[result])
    if not any(term.operands for term in body.terms):
        runtime.report("routine", "copy")


def _compute(runtime: Runtime, term: Term, operands: list[HostArray], buffer: Any) -> HostArray:
    source, op = operands[-1].dtype, term.op
    result: HostArray
    if term.kind == "gather":
        everything = Layout((int(operands[1]) + 1,), (1,))
        memory = runtime.executor.export(buffer, term.dtype, everything, None)
        result = np.asarray(memory.take(operands[0], mode="clip"))
    elif is_half(source) or is_half(term.dtype):
        return _launch_term(runtime, term, operands)
    elif op is not None and op.host is not None and source.kind in op.exact_kinds:
        result = quietly(op.host, *operands, out=...)
    elif op is None and (source.kind in "biu" or term.dtype.kind in (source.kind, "c", "b")):
        result = quietly(operands[0].astype, term.dtype)
    else:
        return _launch_term(runtime, term, operands)
    runtime.report("routine", op.name if op else term.kind)
    return result


def _reading(runtime: Runtime, arrays: Sequence[HostArray]) -> tuple[Stage, list[Any]]:
    """Return a stage that only reads these equally shaped arrays, and its buffers."""
    buffers, layouts = zip(*map(runtime.executor.adopt, arrays))
    terms = [Term("read", array.dtype, buffer=n, access=n) for n, array in enumerate(arrays)]
    body = Body(tuple([array.dtype for array in arrays]), tuple(terms))
    return Stage(body, layouts, tuple(range(len(arrays))), (), ()), list(buffers)


def _launch_term(runtime: Runtime, term: Term, operands: list[HostArray]) -> HostArray:
    reads, buffers = _reading(runtime, np.broadcast_arrays(*operands))
    last = len(operands)
    layout = dense(reads.layouts[0].shape, memory_order(reads.layouts))
    terms = (*reads.body.terms, term._replace(operands=reads.slots))
    body = Body((*reads.body.buffers, term.dtype), terms, (Write(last, last, last),))
    outputs = ((last, layout.size * term.dtype.itemsize),)
    buffers.append(None)
    stage = Stage(body, (*reads.layouts, layout), (*reads.slots, last), (), outputs)
    kernel_job(runtime, stage)(buffers, ())
    result: HostArray = runtime.executor.export(buffers[last], term.dtype, layout, None)
    return result
