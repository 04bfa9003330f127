"""Evaluates fitted approximations, and iterations whose length differs from lane to lane."""

from collections.abc import Callable, Sequence

from array_api_frame._language import Value, Variable
from array_api_frame._ops import floats
from array_api_frame._ops.special.coefficients import SIN_PI, Table

# From the round's number and the state, the next state and whether another round is needed.
Round = Callable[..., tuple[Sequence[Value], Value]]


def rational(x: Value, table: Table) -> Value:
    numerator, denominator = table[x.dtype]
    above = floats.polynomial(x, numerator)
    return above / floats.polynomial(x, denominator) if len(denominator) > 1 else above


def by_width(x: Value, narrow: float, wide: float) -> float:
    """Choose a constant for float32 or for float64."""
    return narrow if x.dtype.itemsize == 4 else wide


def central_sin_pi(x: Value) -> Value:
    """Return `sin(pi x)` for `|x| <= 1/2`."""
    return x * rational(x * x, SIN_PI)


def iterate(active: Value, start: Sequence[Value], advance: Round, most_rounds: int) -> list[Value]:
    """Advance each active lane until it is done. It then rests, whatever its neighbours do."""
    k = active.builder
    busy, cells = Variable(active.spread()), [Variable(value.spread()) for value in start]
    with k.loop(1, most_rounds + 1) as number:
        running = busy.get()
        with k.when(running.any_lane()):
            state = [cell.get() for cell in cells]
            following, unfinished = advance(number.cast(start[0].dtype), *state)
            for cell, new, old in zip(cells, following, state):
                cell.set(running.select(new, old))
            busy.set(running & unfinished)
    return [cell.get() for cell in cells]
