"""The error function and the normal distribution."""

import math

from array_api_frame._language import Value
from array_api_frame._ops import elementary, floats
from array_api_frame._ops.special.coefficients import (
    CENTRAL_QUANTILE,
    ERF,
    SCALED_ERFC,
    TAIL_QUANTILE,
)
from array_api_frame._ops.special.evaluation import by_width, rational
from array_api_frame._ops.special.pairs import Pair


def scaled_erfc(x: Value) -> Value:
    """Return `exp(x**2) erfc(x)`, from 0 to where erfc underflows. It is finite beyond."""
    return rational(floats.at_most(x, by_width(x, 11, 28)), SCALED_ERFC)


def _negative_square(x: Value) -> Pair:
    return Pair(*floats.two_product(x, -x))


def erf(x: Value) -> Value:
    def far() -> Value:
        return floats.copysign(1 - elementary.exp(x * -x) * scaled_erfc(abs(x)), x)

    return floats.patch(abs(x) > 1, x * rational(x * x, ERF), far)


def erfc(x: Value) -> Value:
    tail = _negative_square(x).exp() * scaled_erfc(abs(x))
    return (x < 0).select(2 - tail, (x == 0).select(1, tail))


def ndtr(x: Value) -> Value:
    # Only the slowly varying factor sees the rounded x / sqrt(2).
    tail = _negative_square(x).halved().exp() * (scaled_erfc(abs(x) * math.sqrt(0.5)) * 0.5)
    return (x > 0).select(1 - tail, (x == 0).select(0.5, tail))


def ndtri(p: Value) -> Value:
    offset = p - 0.5
    margin = 3 / 16 - offset * offset

    def in_tail() -> Value:
        tail = (offset < 0).select(p, 1 - p)
        size = rational((-elementary.log(tail)).sqrt() - 1.5, TAIL_QUANTILE)
        return floats.copysign(floats.is_zero(tail).select(math.inf, size), offset)

    return floats.patch(margin < 0, offset * rational(margin, CENTRAL_QUANTILE), in_tail)
