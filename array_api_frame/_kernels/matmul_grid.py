"""Matrix products for GPUs: a group computes a square tile, and a thread a block of it.

The group walks the inner axis in shallow panels, which pass through shared memory in quads: four
neighbours along an operand's outer axis. The next panel is fetched while this one is multiplied.
"""

from collections.abc import Sequence
from math import prod
from typing import Literal, NamedTuple, TypeAlias

from array_api_frame._base.dtypes import DType, int32, is_half, real_of
from array_api_frame._base.layout import Layout, dense
from array_api_frame._kernels.addressing import ceil_div
from array_api_frame._kernels.body import Call, load, load_run, store, store_run
from array_api_frame._kernels.grid import index_dtype, run_length
from array_api_frame._kernels.matmul import Factor, Stacks, multiply_add, stack_arguments
from array_api_frame._language import Kernel, KernelBuilder, Target, Value, Variable
from array_api_frame._ops import casts, elements
from array_api_frame._ops.elements import Element, join, part_count, part_dtype, split

# Neighbouring threads read along this axis; "wide" is along the outer one, a quad at a time.
Fetch: TypeAlias = Literal["inner", "outer", "wide"]


class Tiling(NamedTuple):
    side: int
    block: int  # The side of a thread's share, in registers.
    depth: int  # Of a panel.

    @property
    def threads(self) -> int:
        return (self.side // self.block) ** 2

    @property
    def pitch(self) -> int:
        """A spare quad in each row of a panel spreads its columns over the memory banks."""
        return self.side + 4


LARGE, MEDIUM, SMALL = Tiling(128, 8, 8), Tiling(64, 4, 16), Tiling(32, 4, 8)
BUSY_GROUPS = 256  # Fewer leave part of a large GPU idle.
# Of the inner axis. The limit keeps float32 sums accurate, and loops short enough for any driver.
_SHORTEST_PIECE, _LONGEST_PIECE = 128, 2**15


def _summing_dtype(dtype: DType) -> DType:
    """Narrow integers wrap alike in 32 bits, and a piece of bools cannot wrap there."""
    return part_dtype(dtype) if is_half(dtype) else int32 if dtype.itemsize < 4 else dtype


def result_dtype(dtype: DType, pieces: int) -> DType:
    """Half floats are rounded only after their pieces have been added."""
    return part_dtype(dtype) if pieces > 1 and is_half(dtype) else dtype


def _choose_tiling(target: Target, dtype: DType, batch: int, rows: int, columns: int) -> Tiling:
    width = _summing_dtype(dtype).itemsize
    for tiling in (LARGE, MEDIUM):
        fits = 2 * tiling.depth * tiling.pitch * width <= target.max_shared_bytes
        tiles = batch * ceil_div(rows, tiling.side) * ceil_div(columns, tiling.side)
        repays = tiling is MEDIUM or (width == 4 and tiles >= BUSY_GROUPS // 2)
        if fits and repays and min(rows, columns) > tiling.side // 2:
            return tiling
    return SMALL


def _choose_fetch(layout: Layout, outer: int, inner: int) -> Fetch:
    *batch, _, _ = strides = layout.strides
    starts = (layout.offset, *batch, strides[inner], layout.shape[outer])
    if strides[outer] == 1 and not any(start % 4 for start in starts):
        return "wide"
    return "inner" if abs(strides[inner]) <= abs(strides[outer]) else "outer"


def matmul_call(target: Target, dtype: DType, a: Layout, b: Layout) -> tuple[Call, int]:
    """Also count the pieces of the inner axis, whose row-major results remain to be added."""
    (*batch, rows, inner), columns = a.shape, b.shape[-1]
    tiling = _choose_tiling(target, dtype, prod(batch), rows, columns)
    tiles = prod(batch) * ceil_div(rows, tiling.side) * ceil_div(columns, tiling.side)
    piece = ceil_div(inner, max(min(BUSY_GROUPS * 256 // tiling.threads // tiles, inner), 1))
    piece = min(max(piece, _SHORTEST_PIECE), _LONGEST_PIECE, target.max_loop_rounds)
    piece = ceil_div(piece, tiling.depth) * tiling.depth
    pieces = ceil_div(inner, piece)

    rank, arguments = stack_arguments(a, b)
    fetches = (_choose_fetch(a, -2, -1), _choose_fetch(b, -1, -2))
    counted = [dense((pieces, *batch, rows, columns)), dense((inner,))]
    index = index_dtype([a.distinct(), b.distinct(), *counted])
    spec = (dtype, result_dtype(dtype, pieces), tiling, fetches, columns % 4 == 0, rank, index)
    return Call(_matmul, spec, tiles * pieces, (*arguments, prod(batch), piece)), pieces


class _Panel:
    """Moves one operand from its buffer, through registers, into shared memory."""

    def __init__(
        self,
        dtype: DType,
        tiling: Tiling,
        fetch: Fetch,
        factor: Factor,
        origin: Value,
        corner: Value,
        inner: tuple[Value, Value],
    ) -> None:
        k = origin.builder
        self.dtype, self.tiling, self.fetch, self.factor = dtype, tiling, fetch, factor
        self.memory = k.buffer(elements.memory_dtype(dtype))
        start, self.stop = inner
        summing = _summing_dtype(dtype)
        self.planes = [
            k.shared(real_of(summing), tiling.depth * tiling.pitch)
            for _ in range(part_count(dtype))
        ]
        across = tiling.side // 4
        self.quads = []  # Each one's layer, place in shared memory, and addresses in layer 0.
        for first in range(0, across * tiling.depth, tiling.threads):
            number = k.thread() + first
            if fetch == "inner":
                layer, outer = number & (tiling.depth - 1), number // tiling.depth * 4
            else:
                layer, outer = number // across, (number & (across - 1)) * 4
            # Past the edge, the last line is read again; what it contributes is never stored.
            line = corner + outer.cast(origin.dtype)
            if fetch == "wide":
                lines = [line.min(factor.length - 4)]
            else:
                lines = [(line + step).min(factor.length - 1) for step in range(4)]
            addresses = [origin + each * factor.outer_stride for each in lines]
            self.quads.append((layer.cast(origin.dtype), layer * tiling.pitch + outer, addresses))
        self.registers = [Variable(value) for value in self._read(start)]

    def _read(self, start: Value) -> list[Value]:
        read: list[Element] = []
        for layer, _, addresses in self.quads:
            shift = (start + layer).min(self.stop - 1) * self.factor.inner_stride
            if self.fetch == "wide":
                length = run_length(self.dtype)
                for skip in range(0, 4, length):
                    read += load_run(self.memory, addresses[0] + shift + skip, self.dtype, length)
            else:
                read += [load(self.memory, address + shift, self.dtype) for address in addresses]
        return [part for element in read for part in split(element)]

    def prefetch(self, start: Value) -> None:
        for register, value in zip(self.registers, self._read(start)):
            register.set(value)

    def publish(self, start: Value) -> None:
        """Share the fetched panel, with zeros past the end of the inner axis."""
        parts = len(self.planes)
        for number, (layer, place, _) in enumerate(self.quads):
            inside = start + layer < self.stop
            quad = self.registers[4 * parts * number : 4 * parts * (number + 1)]
            for part, plane in enumerate(self.planes):
                values = [register.get().cast(plane.dtype) for register in quad[part::parts]]
                plane.store_run(place, [inside.select(value, 0) for value in values])

    def line(self, layer: int, quads: Sequence[Value]) -> list[Element]:
        start = layer * self.tiling.pitch
        return [
            join(parts)
            for quad in quads
            for parts in zip(*[plane.load_run(quad + start, 4) for plane in self.planes])
        ]


def _matmul(
    target: Target,
    dtype: DType,
    result: DType,
    tiling: Tiling,
    fetches: tuple[Fetch, Fetch],
    whole_quads: bool,
    rank: int,
    index: DType,
) -> Kernel:
    k = KernelBuilder("matmul", target, group_size=tiling.threads)
    stacks = Stacks(k, rank, index)
    batch, piece = k.parameter(index), k.parameter(index)
    rows, columns = (factor.length for factor in stacks.factors)
    down, across = ((length + (tiling.side - 1)) // tiling.side for length in (rows, columns))
    group = k.group().cast(index)
    corners = (group // across % down * tiling.side, group % across * tiling.side)
    matrix = group // across // down
    start = matrix // batch * piece
    stop = (start + piece).min(stacks.inner)
    a, b = (
        _Panel(dtype, tiling, *each, (start, stop))
        for each in zip(fetches, stacks.factors, stacks.origins(matrix % batch), corners)
    )
    output = k.buffer(elements.memory_dtype(result), writable=True)

    # A thread's quads are spread over the tile, so that neighbouring threads read neighbours.
    team = tiling.side // tiling.block
    row_quads, column_quads = (
        [member * 4 + first for first in range(0, tiling.side, team * 4)]
        for member in (k.thread() // team, k.thread() & (team - 1))
    )
    zeros = [k.constant(0, plane.dtype) for plane in a.planes]
    cells = [[Variable(zero) for zero in zeros] for _ in range(tiling.block**2)]

    def totals() -> list[Element]:
        return [join([part.get() for part in cell]) for cell in cells]

    with k.loop(start, stop, tiling.depth) as position:
        for panel in (a, b):
            panel.publish(position)
        k.barrier()
        for panel in (a, b):
            panel.prefetch(position + tiling.depth)
        sums = totals()
        for layer in range(tiling.depth):
            left, right = a.line(layer, row_quads), b.line(layer, column_quads)
            pairs = [(x, y) for x in left for y in right]
            sums = [multiply_add(x, y, total) for (x, y), total in zip(pairs, sums)]
        for cell, total in zip(cells, sums):
            for part, value in zip(cell, split(total)):
                part.set(value)
        k.barrier()

    # Storing a half float rounds it.
    summing = _summing_dtype(dtype)
    done = iter([s if is_half(result) else casts.convert(s, summing, result) for s in totals()])
    for row in [corners[0] + quad.cast(index) + step for quad in row_quads for step in range(4)]:
        for column in [corners[1] + quad.cast(index) for quad in column_quads]:
            quad_sums = [next(done) for _ in range(4)]
            address = (matrix * rows + row) * columns + column
            length = run_length(result) if whole_quads else 1
            for skip in range(0, 4, length):
                with k.when((row < rows) & (column + skip < columns)):
                    if whole_quads:
                        store_run(output, address + skip, quad_sums[skip : skip + length], result)
                    else:
                        store(output, address + skip, quad_sums[skip], result)
    return k.finish()
