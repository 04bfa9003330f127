"""One round of Jacobi's methods: plane rotations of disjoint pairs of rows, all at once.

A matrix has an even number of rows, which meet as in a round-robin tournament. A kernel that sees
a pair still coupled writes the number of the sweep to `unsettled`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from array_api_frame._base.dtypes import DType, real_of
from array_api_frame._kernels.teams import (
    Elements,
    Teams,
    Total,
    quotient_and_rest,
    real_constant,
    scaled,
    squared_length,
)
from array_api_frame._language import Kernel, KernelBuilder, Target, Value
from array_api_frame._ops import comparisons, elementary, floats, table
from array_api_frame._ops.arithmetic import add, conj, multiply, real, subtract
from array_api_frame._ops.elements import Element, join, select, split

# A rotation leaves a coupling of a few epsilons, which must not call for another sweep.
_SETTLED_EPSILONS = 4
ROTATION_NUMBERS = 4  # The real numbers that are set aside for one stored Rotation.


class Rotation(NamedTuple):
    """The unitary matrix `[[1 - versine, -sine], [conj(sine), 1 - versine]]`."""

    # The cosine of a small angle would round to 1, and every such rotation would stretch its rows.
    versine: Value
    shift: Value  # What it moves from the first diagonal element to the second.
    sine: Element

    def turns(self) -> Value:
        return comparisons.is_true(self.sine)

    def apply(self, x: Element, y: Element) -> tuple[Element, Element]:
        return (
            subtract(x, add(multiply(self.sine, y), scaled(x, self.versine))),
            add(y, subtract(multiply(conj(self.sine), x), scaled(y, self.versine))),
        )

    def conjugate(self) -> "Rotation":
        return self._replace(sine=conj(self.sine))

    def numbers(self) -> list[Value]:
        return [self.versine, self.shift, *split(self.sine)]

    @staticmethod
    def of_numbers(numbers: Sequence[Value]) -> "Rotation":
        return Rotation(numbers[0], numbers[1], join(numbers[2:]))


def _diagonalise(
    first: Value, second: Value, coupling: Element, matters: Value
) -> tuple[Rotation, Value]:
    """Return the smaller rotation for `[[first, coupling], [conj(coupling), second]]`.

    It is the identity if the coupling is negligible. Also say whether it is far from that.
    """
    form, strength = floats.format_of(first), real(table.ABS.body(coupling))
    noise = abs(first).sqrt() * abs(second).sqrt() * form.epsilon
    noise = floats.at_least(noise, form.smallest_normal / form.epsilon)
    half_gap = (second - first) * 0.5
    reach = floats.copysign(abs(half_gap) + elementary.hypot(half_gap, strength), half_gap)
    tangent = strength / reach
    secant = tangent.fma(tangent, 1).sqrt()
    sine = join([part / (reach * secant) for part in split(coupling)])
    rotation = Rotation(tangent * tangent / secant.fma(secant, secant), tangent * strength, sine)
    needed = matters & (strength > noise)
    rotation = Rotation.of_numbers([needed.select(number, 0) for number in rotation.numbers()])
    return rotation, matters & (strength > noise * _SETTLED_EPSILONS)


def _opponents(pair: Value, round_number: Value, size: Value) -> tuple[Value, Value]:
    """The last row stays in its seat, and the others move around a ring."""
    ring = size - 1
    ahead, behind = round_number + pair, round_number - pair
    ahead = (ahead >= ring).select(ahead - ring, ahead)
    return ahead, (pair == 0).select(ring, (behind < 0).select(behind + ring, behind))


def _report(k: KernelBuilder, sweep: Value, is_unsettled: Value) -> None:
    unsettled = k.buffer(sweep.dtype, writable=True)
    with k.when(is_unsettled):
        unsettled[0] = sweep


def orthogonalise_rows(target: Target, index: DType, dtype: DType) -> Kernel:
    """A team rotates two rows of `width` elements, so that their first `length` are orthogonal."""
    teams = Teams("orthogonalise_rows", target, index)
    k, (size, length, width, round_number, sweep) = teams.k, teams.sizes(5)
    rows = Elements(k, dtype, writable=True)
    matrix, pair = quotient_and_rest(teams.number, size >> 1)
    p, q = ((matrix * size + row) * width for row in _opponents(pair, round_number, size))

    totals = [Total(k, real_of(dtype)), Total(k, real_of(dtype)), Total(k, dtype)]
    with teams.share(0, length) as column:
        x, y = rows[p + column], rows[q + column]
        for total, term in zip(
            totals, (squared_length(x), squared_length(y), multiply(x, conj(y)))
        ):
            total.add(term)
    first, second, *coupling = teams.sum([part for total in totals for part in total.parts()])
    # The products of a shorter row's elements underflow, so that its direction is unknown.
    form = floats.format_of(first)
    matters = floats.at_most(first, second) > form.smallest_normal / form.epsilon**2
    rotation, is_unsettled = _diagonalise(first, second, join(coupling), matters)
    with teams.share(0, width, rotation.turns()) as column:
        rows[p + column], rows[q + column] = rotation.apply(rows[p + column], rows[q + column])
    _report(k, sweep, teams.leads & is_unsettled)
    return k.finish()


def find_rotations(target: Target, index: DType, dtype: DType) -> Kernel:
    """A thread stores the rotation that decouples one pair of a Hermitian matrix."""
    teams = Teams("find_rotations", target, index)
    k, (size, round_number, sweep) = teams.k, teams.sizes(3)
    matrices, rotations = Elements(k, dtype), k.buffer(real_of(dtype), writable=True)
    matrix, pair = quotient_and_rest(teams.number, size >> 1)
    p, q = _opponents(pair, round_number, size)
    first, second, coupling = (
        matrices[(matrix * size + row) * size + column] for row, column in ((p, p), (q, q), (p, q))
    )
    rotation, is_unsettled = _diagonalise(real(first), real(second), coupling, teams.active)
    with k.when(teams.active):
        for position, number in enumerate(rotation.numbers()):
            rotations[teams.number * ROTATION_NUMBERS + position] = number
    _report(k, sweep, is_unsettled)
    return k.finish()


def _adjoint_if(condition: Value, block: Sequence[Element]) -> list[Element]:
    a, b, c, d = block
    return [select(condition, conj(new), old) for old, new in zip(block, (a, c, b, d))]


def _rotate_rows(rotation: Rotation, block: Sequence[Element]) -> list[Element]:
    (a, c), (b, d) = rotation.apply(block[0], block[2]), rotation.apply(block[1], block[3])
    return [a, b, c, d]


def rotate_hermitian(target: Target, index: DType, dtype: DType, with_basis: bool) -> Kernel:
    """A thread rotates, from both sides, the four elements where two pairs cross.

    It rotates the same four elements of the basis from the left.
    """
    teams = Teams("rotate_hermitian", target, index)
    k, (size, round_number) = teams.k, teams.sizes(2)
    matrices, rotations = Elements(k, dtype, writable=True), k.buffer(real_of(dtype))
    line, column_pair = quotient_and_rest(teams.number, size >> 1)
    matrix, row_pair = quotient_and_rest(line, size >> 1)
    addresses = [
        (matrix * size + row) * size + column
        for row in _opponents(row_pair, round_number, size)
        for column in _opponents(column_pair, round_number, size)
    ]
    zero = real_constant(k, 0, dtype)

    def rotation_of(pair: Value) -> Rotation:
        start = (matrix * (size >> 1) + pair) * ROTATION_NUMBERS
        return Rotation.of_numbers([rotations[start + n] for n in range(2 + len(split(zero)))])

    # Mirrored blocks take the same steps in the same order, so the matrix stays exactly Hermitian.
    mirrored = row_pair > column_pair
    left, right = rotation_of(row_pair.min(column_pair)), rotation_of(row_pair.max(column_pair))
    with k.when(teams.active & (left.turns() | right.turns())):
        block = [matrices[address] for address in addresses]
        a, b, c, d = _rotate_rows(left, _adjoint_if(mirrored, block))
        turned = [*right.conjugate().apply(a, b), *right.conjugate().apply(c, d)]
        shift = join([left.shift, *split(zero)[1:]])
        decoupled = [subtract(block[0], shift), zero, zero, add(block[3], shift)]
        for address, on, off in zip(addresses, decoupled, _adjoint_if(mirrored, turned)):
            matrices[address] = select(row_pair == column_pair, on, off)
    if with_basis:
        basis, rotation = Elements(k, dtype, writable=True), rotation_of(row_pair)
        with k.when(teams.active & rotation.turns()):
            block = _rotate_rows(rotation, [basis[address] for address in addresses])
            for address, element in zip(addresses, block):
                basis[address] = element
    return k.finish()
