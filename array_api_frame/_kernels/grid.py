"""Maps and reductions for GPUs: many threads, each with a few elements."""

from collections.abc import Sequence
from functools import partial
from typing import Any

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
    Addresses,
    Dimension,
    Pattern,
    ceil_div,
    dimensions,
    extent,
)
from array_api_frame._kernels.body import Body, Call, Evaluator, Term, load_run, store, store_run
from array_api_frame._kernels.reduction import Pass, Reduction
from array_api_frame._language import Kernel, KernelBuilder, Target, Value
from array_api_frame._ops.elements import Element

GROUP_SIZE = 256
_UNROLL = 4  # Elements for each thread, to keep enough loads in flight.
_UNROLL_FROM = 2**16  # Smaller maps gain nothing from that, and compile faster without.
_UNROLL_COST = 400  # A costlier body is not waiting for memory.
_BUSY_THREADS = 2**18  # About what the largest GPUs run at once.
_MOST_ROUNDS = 1024  # Of one thread's loop in a reduction.
_TILE_SIDE = 32


def index_dtype(layouts: Sequence[Layout]) -> DType:
    """Use 32 bits where the addresses of complex parts, and of surplus threads, still fit."""
    reach = max(max(layout.span().stop, layout.size) for layout in layouts)
    return int32 if reach < 2**30 - 2**20 else int64


def run_length(dtype: DType) -> int:
    """Return how many elements one access of at most 16 bytes and four parts moves."""
    return min(16 // dtype.itemsize, 2 if dtype.kind == "c" else 4)


def _aligned(layouts: Sequence[Layout], dims: Sequence[Dimension], count: int) -> tuple[bool, ...]:
    """For each access, whether every row is a series of aligned runs of `count` elements."""
    return tuple(
        dims[-1][1][access] == 1
        and layout.offset % count == 0
        and all(strides[access] % count == 0 for _, strides in dims[:-1])
        for access, layout in enumerate(layouts)
    )


def _evaluate_run(
    evaluator: Evaluator,
    addresses: Addresses,
    first: Sequence[Value],
    count: int,
    aligned: Sequence[bool],
) -> list[list[Element]]:
    """Evaluate `count` neighbours along the last dimension. Those past its end hold junk."""
    runs: dict[Term, list[Element]] = {}

    def read_run(step: int, term: Term) -> Element | None:
        if not aligned[term.access]:
            return None
        if term not in runs:
            memory, start = evaluator.buffers[term.buffer], addresses.at(term.access, first)
            length = min(run_length(term.dtype), count)
            runs[term] = [
                element
                for skip in range(0, count, length)
                for element in load_run(memory, start + skip, term.dtype, length)
            ]
        return runs[term][step]

    last = addresses.lengths[-1] - 1
    return [
        evaluator(
            partial(addresses.at, coordinates=[*first[:-1], (first[-1] + step).min(last)]),
            partial(read_run, step),
        )
        for step in range(count)
    ]


def map_call(body: Body, layouts: Sequence[Layout], padded: bool) -> Call:
    """`padded` says that the outputs are whole new buffers, whose padding may be written."""
    dims = dimensions(layouts, memory_order([layouts[body.writes[0].access]]))
    size, (columns, inner_strides) = extent(dims), dims[-1]
    index = index_dtype(layouts)
    unroll = _UNROLL if size >= _UNROLL_FROM and body.cost() <= _UNROLL_COST else 1
    transposed = [
        axis
        for axis, (length, strides) in enumerate(dims)
        for stride, inner in zip(strides, inner_strides)
        if abs(stride) == 1 and min(abs(inner), length, columns) >= _TILE_SIDE // 2
    ]
    if unroll > 1 and transposed:
        dims.insert(len(dims) - 2, dims.pop(transposed[0]))
        pattern, arguments = Pattern.of(layouts, dims)
        groups = ceil_div(columns, _TILE_SIDE) * ceil_div(size // columns, _TILE_SIDE)
        return Call(_map_tiles, (body, pattern, index), groups, (*arguments, size // columns))

    pattern, arguments = Pattern.of(layouts, dims)
    count = min(unroll, *map(run_length, body.buffers))
    aligned = _aligned(layouts, dims, count)
    whole_runs = columns % count == 0 or (padded and len(dims) == 1)
    if count > 1 and whole_runs and all(aligned[write.access] for write in body.writes):
        runs = ceil_div(size, count)
        spec: tuple[Any, ...] = (body, pattern, index, count, aligned)
        return Call(_map_runs, spec, ceil_div(runs, GROUP_SIZE), (*arguments, runs))
    if len(dims) > 1 and columns >= GROUP_SIZE * unroll * 3 // 4:
        across = ceil_div(columns, GROUP_SIZE * unroll)
        spec = (body, pattern, index, unroll)
        return Call(_map_rows, spec, size // columns * across, (*arguments, across))
    groups = ceil_div(size, GROUP_SIZE * unroll)
    return Call(_map_singles, (body, pattern, index, unroll), groups, (*arguments, size))


class _MapKernel:
    """What the map kernels declare alike. `limit` counts runs, elements, rows or a row's groups."""

    def __init__(self, target: Target, body: Body, pattern: Pattern, index: DType) -> None:
        self.k = k = KernelBuilder(body.name("map"), target, group_size=GROUP_SIZE)
        self.body = body
        self.addresses = Addresses(k, pattern, index)
        self.limit = k.parameter(index)
        self.evaluator = Evaluator(k, body)
        self.rank = len(pattern.strides)
        self.group, self.thread = k.group().cast(index), k.thread().cast(index)

    def finish_points(self, points: Sequence[tuple[Sequence[Value], Value]]) -> Kernel:
        """Compute at all the coordinates, then write where the condition beside them holds."""
        at = [partial(self.addresses.at, coordinates=coordinates) for coordinates, _ in points]
        computed = [self.evaluator(address) for address in at]
        for address, values, (_, inside) in zip(at, computed, points):
            with self.k.when(inside):
                for term, buffer, access in self.body.writes:
                    memory = self.evaluator.buffers[buffer]
                    store(memory, address(access), values[term], self.body.buffers[buffer])
        return self.k.finish()


def _map_runs(
    target: Target, body: Body, pattern: Pattern, index: DType, count: int, aligned: Sequence[bool]
) -> Kernel:
    """Each thread moves neighbouring elements with wide accesses."""
    kernel = _MapKernel(target, body, pattern, index)
    run = kernel.group * GROUP_SIZE + kernel.thread
    with kernel.k.when(run < kernel.limit):
        first = kernel.addresses.unravel(run * count, 0, kernel.rank)
        computed = _evaluate_run(kernel.evaluator, kernel.addresses, first, count, aligned)
        for term, buffer, access in body.writes:
            memory, start = kernel.evaluator.buffers[buffer], kernel.addresses.at(access, first)
            store_run(memory, start, [values[term] for values in computed], body.buffers[buffer])
    return kernel.k.finish()


def _map_singles(target: Target, body: Body, pattern: Pattern, index: DType, unroll: int) -> Kernel:
    """Neighbouring threads take neighbouring elements."""
    kernel = _MapKernel(target, body, pattern, index)
    points = []
    for step in range(unroll):
        flat = (kernel.group * unroll + step) * GROUP_SIZE + kernel.thread
        coordinates = kernel.addresses.unravel(flat.min(kernel.limit - 1), 0, kernel.rank)
        points.append((coordinates, flat < kernel.limit))
    return kernel.finish_points(points)


def _map_rows(target: Target, body: Body, pattern: Pattern, index: DType, unroll: int) -> Kernel:
    """A group takes a stretch of one row, so that its threads divide once to find it."""
    kernel = _MapKernel(target, body, pattern, index)
    columns, stretch = kernel.addresses.lengths[-1], GROUP_SIZE * unroll
    across = kernel.limit
    row = kernel.group // across
    outer = kernel.addresses.unravel(row, 0, kernel.rank - 1)
    first = (kernel.group - row * across) * stretch + kernel.thread
    steps = [first + step * GROUP_SIZE for step in range(unroll)]
    return kernel.finish_points([([*outer, at.min(columns - 1)], at < columns) for at in steps])


def _map_tiles(target: Target, body: Body, pattern: Pattern, index: DType) -> Kernel:
    """A group takes a square, so that a transposed operand's cache lines are used up."""
    kernel = _MapKernel(target, body, pattern, index)
    columns = kernel.addresses.lengths[-1]
    across = (columns + (_TILE_SIDE - 1)) // _TILE_SIDE
    column = kernel.group % across * _TILE_SIDE + kernel.thread % _TILE_SIDE
    first_row = kernel.group // across * _TILE_SIDE + kernel.thread // _TILE_SIDE * _UNROLL
    points = []
    for row in (first_row + step for step in range(_UNROLL)):
        outer = kernel.addresses.unravel(row.min(kernel.limit - 1), 0, kernel.rank - 1)
        inside = (row < kernel.limit) & (column < columns)
        points.append(([*outer, column.min(columns - 1)], inside))
    return kernel.finish_points(points)


def _power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


def reduce_pass(
    body: Body, results: tuple[int, ...], layouts: Sequence[Layout], reduction: Reduction
) -> Pass:
    rank = len(layouts[0].shape)
    kept = dimensions(layouts, range(reduction.kept))
    rows = dimensions(layouts, range(reduction.kept, rank - 1))
    rows = rows if extent(rows) > 1 else []
    dims = [*kept, *rows, *dimensions(layouts, [rank - 1])]
    outputs, runs = extent(kept), extent(rows) * ceil_div(dims[-1][0], _UNROLL)

    # A team of threads shares one result, or one of its parts if teams alone leave the GPU idle.
    team = min(_power_of_two(ceil_div(runs, 4)), GROUP_SIZE)
    if reduction.width > 1:
        side_by_side = min(_power_of_two(reduction.width), _TILE_SIDE)
        team = min(team, GROUP_SIZE // side_by_side, _power_of_two(_BUSY_THREADS // outputs))
    rounds = ceil_div(runs, team)
    parts = min(ceil_div(_BUSY_THREADS, outputs * team), rounds // 4) if rounds > 32 else 1
    parts = max(parts, ceil_div(rounds, _MOST_ROUNDS))

    dtype = body.terms[results[0]].dtype
    compensated = needs_compensation(reduction.reducer, dtype, ceil_div(rounds, parts))
    fold = Fold(reduction.reducer, results, compensated, partial=parts > 1)
    pattern, arguments = Pattern.of(layouts, dims)
    aligned = _aligned(layouts, dims, _UNROLL)
    spec = (body, fold, pattern, index_dtype(layouts), len(kept), reduction.width > 1, aligned)
    groups = ceil_div(outputs, GROUP_SIZE // team) * parts
    sizes = (outputs, runs, parts, team.bit_length() - 1)
    return Pass(Call(_reduce, spec, groups, (*arguments, *sizes)), parts, reduction.width > 1)


def _reduce(
    target: Target,
    body: Body,
    fold: Fold,
    pattern: Pattern,
    index: DType,
    kept: int,
    by_columns: bool,
    aligned: Sequence[bool],
) -> Kernel:
    """Each member of a team folds runs of elements; then the team folds itself as a tree."""
    k = KernelBuilder(body.name(fold.reducer.name), target, group_size=GROUP_SIZE)
    addresses = Addresses(k, pattern, index)
    outputs, runs, parts = (k.parameter(index) for _ in range(3))
    team_bits = k.parameter(int32)
    evaluator = Evaluator(k, body)
    memories = fold.declare_outputs(k, body)

    thread, team, teams = k.thread(), 1 << team_bits, k.constant(GROUP_SIZE, int32) >> team_bits
    # Neighbouring threads must read neighbouring memory: other results' or their own team's.
    if by_columns:
        slot, member, spacing = thread & (teams - 1), thread // teams, teams
    else:
        slot, member, spacing = thread >> team_bits, thread & (team - 1), k.constant(1, int32)
    group = k.group().cast(index)
    part, output = group % parts, group // parts * teams.cast(index) + slot.cast(index)
    outer = addresses.unravel(output.min(outputs - 1), 0, kept)

    last, columns = len(pattern.strides) - 1, addresses.lengths[-1]
    runs_in_row = (columns + (_UNROLL - 1)) // _UNROLL
    total = Accumulator(k, fold, body)
    first_run = part * team.cast(index) + member.cast(index)
    with k.loop(first_run, (output < outputs).select(runs, 0), parts * team.cast(index)) as run:
        row = run // runs_in_row if last > kept else run.like(0)
        column = (run - row * runs_in_row) * _UNROLL
        first = [*outer, *addresses.unravel(row, kept, last), column]
        a, b, c, d = (
            total.only_if(column + step < columns, fold.state(values))
            for step, values in enumerate(
                _evaluate_run(evaluator, addresses, first, _UNROLL, aligned)
            )
        )
        combine = fold.reducer.combine
        total.add(combine(combine(a, b), combine(c, d)))

    state = total.result()
    # Shared memory holds whole words, so that no device needs atomics to write it.
    words = [value.cast(int32) if value.dtype.itemsize < 4 else value for value in flatten(state)]
    shared = [k.shared(word.dtype, GROUP_SIZE) for word in words]

    def shared_state(position: Value) -> Sequence[Element]:
        loaded = [memory[position].cast(own.dtype) for memory, own in zip(shared, flatten(state))]
        return regroup(loaded, state)

    for memory, word in zip(shared, words):
        memory[thread] = word
    with k.loop(0, team_bits) as level:
        k.barrier()
        distance = team >> (level + 1)
        with k.when(member < distance):
            merged = combine(shared_state(thread), shared_state(thread + distance * spacing))
            for memory, value in zip(shared, flatten(merged)):
                memory[thread] = value.cast(memory.dtype)
    with k.when((member == 0) & (output < outputs)):
        address = part * outputs + output if by_columns else output * parts + part
        final = shared_state(thread)
        for memory, number, dtype in memories:
            store(memory, address, final[number], dtype)
    return k.finish()
