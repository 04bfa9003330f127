"""Householder reflections `I - weight * v * v^H`, with LAPACK's choice of signs.

A matrix is stored as its columns, each of `length` neighbouring elements.
"""

from array_api_frame._base.dtypes import DType, bool_
from array_api_frame._kernels.teams import (
    Elements,
    Teams,
    Total,
    quotient_and_rest,
    real_constant,
    scaled,
    squared_length,
)
from array_api_frame._language import Kernel, Target, Variable
from array_api_frame._ops import floats
from array_api_frame._ops.arithmetic import conj, imag, multiply, real, reciprocal, subtract
from array_api_frame._ops.elements import join, select, split
from array_api_frame._ops.scaling import binade


def make_reflection(target: Target, index: DType, dtype: DType) -> Kernel:
    """A team finds the reflection that clears column `step` of its matrix below the diagonal.

    It writes the diagonal element, and leaves those below as they were.
    """
    teams = Teams("make_reflection", target, index)
    k, (length, count, steps, step) = teams.k, teams.sizes(4)
    columns, vectors, weights = (Elements(k, dtype, writable=True) for _ in range(3))
    start, reflection = (teams.number * count + step) * length, teams.number * steps + step
    zero, one = real_constant(k, 0, dtype), real_constant(k, 1, dtype)

    # What earlier steps have left of a column may be far too small to square.
    peak = Variable(real(zero))
    with teams.share(step, length) as row:
        for part in split(columns[start + row]):
            peak.set(floats.at_least(peak.get(), abs(part)))
    (largest,) = teams.fold([peak.get()], lambda a, b: [floats.at_least(a[0], b[0])])
    unit = binade(largest)
    shrink = 1 / unit

    below = Total(k, unit.dtype)
    with teams.share(step + 1, length) as row:
        below.add(squared_length(scaled(columns[start + row], shrink)))
    # Only the leader may read the diagonal element from here on, since it will replace it.
    diagonal = select(teams.leads, scaled(columns[start + step], shrink), zero)
    tail, *parts = teams.sum([*below.parts(), *split(diagonal)])
    head = join(parts)

    is_clear = (tail == 0) & (imag(head) == 0)
    norm = -floats.copysign((tail + squared_length(head)).sqrt(), real(head))
    image = join([norm, *split(zero)[1:]])
    difference = subtract(head, image)
    factor = select(is_clear, zero, reciprocal(difference))
    with teams.share(step, length) as row:
        element = multiply(scaled(columns[start + row], shrink), factor)
        vectors[reflection * length + row] = select(row == step, one, element)
    with k.when(teams.leads):
        weight = join([-part / norm for part in split(difference)])
        weights[reflection] = select(is_clear, zero, weight)
        columns[start + step] = scaled(select(is_clear, head, image), unit)
    return k.finish()


def reflect(target: Target, index: DType, dtype: DType) -> Kernel:
    """A team applies reflection `step`, or its adjoint, to one of the columns from `first` on."""
    teams = Teams("reflect", target, index)
    k, (length, count, steps, step, first) = teams.k, teams.sizes(5)
    adjoint = k.parameter(bool_)
    columns = Elements(k, dtype, writable=True)
    vectors, weights = Elements(k, dtype), Elements(k, dtype)
    matrix, column = quotient_and_rest(teams.number, count - first)
    start, reflection = (matrix * count + first + column) * length, matrix * steps + step

    total = Total(k, dtype)
    with teams.share(step, length) as row:
        total.add(multiply(conj(vectors[reflection * length + row]), columns[start + row]))
    weight = weights[reflection]
    projection = join(teams.sum(total.parts()))
    amount = multiply(select(adjoint, conj(weight), weight), projection)
    with teams.share(step, length) as row:
        change = multiply(amount, vectors[reflection * length + row])
        columns[start + row] = subtract(columns[start + row], change)
    return k.finish()
