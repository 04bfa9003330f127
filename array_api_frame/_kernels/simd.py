"""Maps and reductions for CPUs: a group is one tile, walked with vectors along its last axis."""

from collections.abc import Sequence
from math import prod

from array_api_frame._base.dtypes import DType, int32, int64
from array_api_frame._base.layout import Layout, memory_order
from array_api_frame._kernels.accumulator import (
    Accumulator,
    Fold,
    flatten,
    needs_compensation,
    regroup,
)
from array_api_frame._kernels.addressing import (
    LITERAL,
    Addresses,
    Pattern,
    ceil_div,
    dimensions,
    extent,
)
from array_api_frame._kernels.body import Body, Call, Evaluator, Term, load_run, store, store_run
from array_api_frame._kernels.reduction import Pass, Reduction
from array_api_frame._language import Kernel, KernelBuilder, Memory, Target, Value
from array_api_frame._ops import elements
from array_api_frame._ops.elements import Element

_TILE = 16384  # Elements: enough to hide the cost of claiming a group, few enough to balance.
_TRANSPOSED_TILE_SIDE = 32
_CACHE = 2**25  # Bytes. A larger new result is written past the caches, and so is never read first.
_FEWEST_ROWS = 32  # Of a partial column sum, so that the partial sums are few.


def _lanes(dtypes: Sequence[DType], row: int) -> int:
    """Fill 128 bytes, which gives two independent AVX-512 chains, unless the row is shorter."""
    lanes = min(128 // max(elements.part_dtype(dtype).itemsize for dtype in dtypes), 64)
    while lanes > 8 and row <= lanes // 2:
        lanes //= 2
    return lanes


def _is_spaced(step: int, dtype: DType) -> bool:
    return step != 0 and step <= LITERAL and dtype.kind != "c"


class _Vector:
    """The lanes at one place in the index space; `axis` is the dimension that they run along."""

    def __init__(
        self, addresses: Addresses, coordinates: Sequence[Value], axis: int, stop: Value
    ) -> None:
        k = stop.builder
        self.addresses = addresses
        self.first = coordinates
        self.strides = addresses.pattern.strides[axis]
        self.active = (stop - coordinates[axis]).min(k.lanes).cast(int32)
        self.each = list(coordinates)
        self.each[axis] += k.lane().min(self.active - 1).cast(int64)

    def address(self, access: int) -> Value:
        return self.addresses.at(access, self.each)

    def evaluate(self, evaluator: Evaluator) -> list[Element]:
        def read_run(term: Term) -> Element | None:
            memory, step = evaluator.buffers[term.buffer], self.strides[term.access]
            start = self.addresses.at(term.access, self.first)
            if step == 1:
                return load_run(memory, start, term.dtype, 1, self.active)[0]
            if _is_spaced(step, term.dtype):
                stored = memory.load_spaced(start, step, self.active)
                return elements.from_memory([stored], term.dtype)
            return None

        return evaluator(self.address, read_run)

    def write(self, memory: Memory, access: int, element: Element, dtype: DType) -> None:
        start, step = self.addresses.at(access, self.first), self.strides[access]
        if step == 1:
            store_run(memory, start, [element], dtype, self.active)
        elif _is_spaced(step, dtype):
            memory.store_spaced(start, step, elements.to_memory(element, dtype)[0], self.active)
        else:
            each = self.address(access).spread()
            store(memory, each, element, dtype, self.active)


class _Tile:
    """The group's range along one axis: the fastest digit of `number`, with `rest` left over."""

    def __init__(self, number: Value) -> None:
        self.total, side, self.count = (number.builder.parameter(int64) for _ in range(3))
        self.index, self.rest = number % self.count, number // self.count
        self.start = self.index * side
        self.stop = (self.start + side).min(self.total)


def _tiling(*axes: tuple[int, int]) -> tuple[int, list[int]]:
    """Return the number of tiles, and the arguments of a `_Tile` for each (total, side)."""
    counts = [ceil_div(total, side) for total, side in axes]
    return prod(counts), [n for axis, count in zip(axes, counts) for n in (*axis, count)]


def _even_side(total: int, most: int, multiple: int = 64) -> int:
    """Return a side that cuts `total` into nearly equal pieces of about `most` at most."""
    if total <= most:
        return total
    return ceil_div(ceil_div(total, ceil_div(total, most)), multiple) * multiple


def map_call(body: Body, layouts: Sequence[Layout], padded: bool) -> Call:
    written = layouts[body.writes[0].access]
    dims = dimensions(layouts, memory_order([written]))
    columns, inner_strides = dims[-1]
    # A tile starts with nothing prefetched, so large arrays get larger ones.
    tile = max(_TILE * 16 // (16 + body.cost()), 2048, min(written.size // 256, 4 * _TILE))
    width = _even_side(columns, tile)
    for access, stride in enumerate(inner_strides):
        unit = [axis for axis, (_, strides) in enumerate(dims) if abs(strides[access]) == 1]
        if abs(stride) >= 16 and unit:
            # This access is transposed: square tiles use each of its cache lines while it is near.
            dims.insert(len(dims) - 2, dims.pop(unit[0]))
            width = min(columns, _TRANSPOSED_TILE_SIDE)
            break
    groups, tiling = _tiling((columns, width), (extent(dims[:-1]), max(tile // width, 1)))
    pattern, arguments = Pattern.of(layouts, dims, len(dims) - 1)
    lanes = _lanes([term.dtype for term in body.terms], columns)
    in_step = len(dims) == 1 and all(inner_strides[write.access] == 1 for write in body.writes)
    streaming = (
        padded and in_step and columns * body.buffers[body.writes[0].buffer].itemsize > _CACHE
    )
    return Call(_map, (body, pattern, lanes, streaming), groups, (*arguments, *tiling))


def _map(target: Target, body: Body, pattern: Pattern, lanes: int, streaming: bool) -> Kernel:
    k = KernelBuilder(body.name("map"), target, lanes=lanes)
    addresses = Addresses(k, pattern, int64)
    columns = _Tile(k.group().cast(int64))
    rows = _Tile(columns.rest)
    evaluator = Evaluator(k, body)
    for write in body.writes:
        evaluator.buffers[write.buffer].streaming = streaming
    last = len(pattern.strides) - 1
    with k.loop(rows.start, rows.stop) as row:
        outer = addresses.unravel(row, 0, last)
        with k.loop(columns.start, columns.stop, lanes) as column:
            vector = _Vector(addresses, [*outer, column], last, columns.stop)
            values = vector.evaluate(evaluator)
            for term, buffer, access in body.writes:
                vector.write(evaluator.buffers[buffer], access, values[term], body.buffers[buffer])
    return k.finish()


def reduce_pass(
    body: Body, results: tuple[int, ...], layouts: Sequence[Layout], reduction: Reduction
) -> Pass:
    shape = layouts[0].shape
    kept = dimensions(layouts, range(reduction.kept))
    dtype = body.terms[results[0]].dtype
    # With a few results side by side, most lanes would idle unless they run along the long axis.
    by_columns = reduction.width > (1 if shape[-1] < _FEWEST_ROWS else 4)
    if by_columns:
        reduced = dimensions(layouts, range(reduction.kept, len(shape)))
        rows, columns = extent(reduced), kept[-1][0]
        height = _even_side(rows, max(_TILE // reduction.width, _FEWEST_ROWS), 1)
        width = _even_side(columns, max(_TILE // height, 64))
        outer = (extent(kept[:-1]), max(_TILE // (height * width), 1))
        groups, tiling = _tiling((columns, width), (rows, height), outer)
        build, parts, terms = _reduce_columns, ceil_div(rows, height), height
        lanes = min(_lanes([term.dtype for term in body.terms], columns), 32)
    else:
        reduced = dimensions(layouts, range(reduction.kept, len(shape) - 1))
        rows, columns = extent(reduced), shape[-1]
        reduced += dimensions(layouts, [len(shape) - 1])
        width = _even_side(columns, _TILE)
        height = _even_side(rows, max(_TILE // width, 1), 1)
        outer = (extent(kept), max(_TILE // max(height * width, 16), 1))
        groups, tiling = _tiling((columns, width), (rows, height), outer)
        lanes = min(_lanes([body.terms[result].dtype for result in results], columns), 32)
        build, parts = _reduce_rows, ceil_div(columns, width) * ceil_div(rows, height)
        terms = height * ceil_div(width, lanes)
    pattern, arguments = Pattern.of(
        layouts, kept + reduced, len(kept if by_columns else kept + reduced) - 1
    )
    compensated = needs_compensation(reduction.reducer, dtype, terms)
    fold = Fold(reduction.reducer, results, compensated, partial=parts > 1)
    spec = (body, fold, pattern, len(kept), lanes)
    return Pass(Call(build, spec, groups, (*arguments, *tiling)), parts, by_columns)


class _ReductionKernel:
    """What the two reduction kernels declare alike."""

    def __init__(
        self, target: Target, body: Body, fold: Fold, pattern: Pattern, lanes: int
    ) -> None:
        self.k = k = KernelBuilder(body.name(fold.reducer.name), target, lanes=lanes)
        self.addresses = Addresses(k, pattern, int64)
        self.columns = _Tile(k.group().cast(int64))
        self.rows = _Tile(self.columns.rest)
        self.lines = _Tile(self.rows.rest)
        self.evaluator = Evaluator(k, body)
        self.outputs = fold.declare_outputs(k, body)


def _reduce_rows(
    target: Target, body: Body, fold: Fold, pattern: Pattern, kept: int, lanes: int
) -> Kernel:
    """The lanes run along the last reduced axis, and are combined at the end."""
    kernel = _ReductionKernel(target, body, fold, pattern, lanes)
    k, addresses, rows, columns = kernel.k, kernel.addresses, kernel.rows, kernel.columns
    last = len(pattern.strides) - 1
    with k.loop(kernel.lines.start, kernel.lines.stop) as result:
        outer = addresses.unravel(result, 0, kept)
        total = Accumulator(k, fold, body)
        with k.loop(rows.start, rows.stop) as row:
            middle = addresses.unravel(row, kept, last)
            with k.loop(columns.start, columns.stop, lanes) as column:
                vector = _Vector(addresses, [*outer, *middle, column], last, columns.stop)
                state = fold.state(vector.evaluate(kernel.evaluator))
                total.add(total.only_if(k.lane() < vector.active, state))
        state, distance = total.result(), lanes
        while distance := distance // 2:
            swapped = [value.swap_lanes(distance) for value in flatten(state)]
            state = fold.reducer.combine(state, regroup(swapped, state))
        state = regroup([value.first_lane() for value in flatten(state)], state)
        address = (result * rows.count + rows.index) * columns.count + columns.index
        for memory, number, dtype in kernel.outputs:
            store(memory, address, state[number], dtype)
    return k.finish()


def _reduce_columns(
    target: Target, body: Body, fold: Fold, pattern: Pattern, kept: int, lanes: int
) -> Kernel:
    """Each lane has a result of its own, along the last kept axis."""
    kernel = _ReductionKernel(target, body, fold, pattern, lanes)
    k, addresses, rows, columns = kernel.k, kernel.addresses, kernel.rows, kernel.columns
    with k.loop(kernel.lines.start, kernel.lines.stop) as line:
        outer = addresses.unravel(line, 0, kept - 1)
        line_start = (rows.index * kernel.lines.total + line) * columns.total
        with k.loop(columns.start, columns.stop, lanes) as column:
            active = (columns.stop - column).min(lanes).cast(int32)
            total = Accumulator(k, fold, body)
            with k.loop(rows.start, rows.stop) as row:
                inner = addresses.unravel(row, kept, len(pattern.strides))
                vector = _Vector(addresses, [*outer, column, *inner], kept - 1, columns.stop)
                total.add(fold.state(vector.evaluate(kernel.evaluator)))
            state = total.result()
            for memory, number, dtype in kernel.outputs:
                store_run(memory, line_start + column, [state[number]], dtype, active)
    return k.finish()
