"""A stage is the work of one kernel. It names buffers by slot: the number of their node."""

from __future__ import annotations

from typing import NamedTuple

from array_api_frame._base.dtypes import DType
from array_api_frame._base.layout import Layout, Shape
from array_api_frame._core.graph import Form
from array_api_frame._kernels.body import Body, Term, Write
from array_api_frame._kernels.reduction import Reduction
from array_api_frame._ops.op import Op


class Stage(NamedTuple):
    body: Body
    layouts: tuple[Layout, ...]  # One for each access, all of one shape.
    slots: tuple[int, ...]  # One for each of the body's buffers.
    scalars: tuple[int, ...]  # For each scalar term, its number among the graph's scalars.
    outputs: tuple[tuple[int, int], ...]  # The slots to allocate, with their bytes.
    reduction: Reduction | None = None  # Its result is the only output.
    results: tuple[int, ...] = ()  # The terms that it reduces.


class StageBuilder:
    """Collects the terms that compute node `root`, each distinct one once."""

    def __init__(self, root: int, form: Form) -> None:
        self.root = root
        self.terms: list[Term] = []
        self._form = form
        self._numbers: dict[tuple[Term, int], int] = {}
        self._layouts: dict[Layout, int] = {}
        self._buffers: dict[tuple[int, DType], int] = {}
        self._scalars: list[int] = []
        self._writes: list[Write] = []
        self._outputs: list[tuple[int, int]] = []
        self._reduction: Reduction | None = None
        self._results: tuple[int, ...] = ()

    def _add(self, term: Term, scalar: int = -1) -> int:
        number = self._numbers.setdefault((term, scalar), len(self.terms))
        if number == len(self.terms):
            self.terms.append(term)
            if scalar >= 0:
                self._scalars.append(scalar)
        return number

    def _access(self, layout: Layout) -> int:
        return self._layouts.setdefault(layout, len(self._layouts))

    def _buffer(self, slot: int, dtype: DType) -> int:
        return self._buffers.setdefault((slot, dtype), len(self._buffers))

    def read(self, slot: int, layout: Layout, dtype: DType) -> int:
        buffer, access = self._buffer(slot, dtype), self._access(layout)
        return self._add(Term("read", dtype, buffer=buffer, access=access))

    def position(self, layout: Layout, dtype: DType) -> int:
        return self._add(Term("position", dtype, access=self._access(layout)))

    def scalar(self, number: int, dtype: DType) -> int:
        return self._add(Term("scalar", dtype), number)

    def cast(self, term: int, dtype: DType) -> int:
        return term if self.terms[term].dtype == dtype else self._add(Term("cast", dtype, (term,)))

    def apply(self, op: Op, dtype: DType, operands: tuple[int, ...]) -> int:
        return self._add(Term("apply", dtype, operands, op))

    def gather(self, slot: int, dtype: DType, operands: tuple[int, ...]) -> int:
        return self._add(Term("gather", dtype, operands, buffer=self._buffer(slot, dtype)))

    def write(self, term: int, slot: int, layout: Layout, allocate: bool = True) -> None:
        dtype = self.terms[term].dtype
        self._writes.append(Write(term, self._buffer(slot, dtype), self._access(layout)))
        if allocate:
            self._outputs.append((slot, layout.size * dtype.itemsize))

    def reduce(self, reduction: Reduction, results: tuple[int, ...], shape: Shape) -> None:
        # A body of scalars alone has no other layout to give the shape.
        self._layouts = self._layouts or {Layout(shape, (0,) * len(shape)): 0}
        self._reduction, self._results = reduction, results
        self._outputs.append((self.root, self._form.nbytes))

    def buffer_count(self) -> int:
        return len(self._buffers) + len(self._results)

    def reads_elsewhere_in(self, slot: int, written: Form) -> bool:
        """Whether one point of the stage may read what another point writes."""
        layouts, buffers, span = list(self._layouts), list(self._buffers), written.layout.span()
        for term in self.terms:
            if term.buffer >= 0 and buffers[term.buffer][0] == slot:
                if term.kind == "gather" or term.dtype != written.dtype:
                    return True
                read = layouts[term.access]
                apart = read.span().stop <= span.start or span.stop <= read.span().start
                if read != written.layout and not apart:
                    return True
        return False

    def body(self) -> Body:
        dtypes = tuple([dtype for _, dtype in self._buffers])
        return Body(dtypes, tuple(self.terms), tuple(self._writes))

    def finish(self) -> Stage:
        return Stage(
            self.body(),
            tuple(self._layouts),
            tuple([slot for slot, _ in self._buffers]),
            tuple(self._scalars),
            tuple(self._outputs),
            self._reduction,
            self._results,
        )


def copy_stage(source: int, source_form: Form, target: int, target_form: Form) -> Stage:
    builder = StageBuilder(target, target_form)
    value = builder.read(source, source_form.layout, source_form.dtype)
    builder.write(value, target, target_form.layout, allocate=False)
    return builder.finish()
