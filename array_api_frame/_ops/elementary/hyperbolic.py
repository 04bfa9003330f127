"""The hyperbolic functions and their inverses."""

import math

from array_api_frame._language import Value
from array_api_frame._ops import floats
from array_api_frame._ops.elementary.coefficients import SINH
from array_api_frame._ops.elementary.exponential import moderate_expm1, scaled_exp
from array_api_frame._ops.elementary.logarithmic import log1p

TANH_SATURATION = 20.0  # From here on, tanh rounds to 1 in both precisions.


@floats.prefer_native("sinh")
def sinh(x: Value) -> Value:
    size = abs(x)
    half = scaled_exp(size, -1)
    near_zero = floats.odd_polynomial(size, SINH[x.dtype])
    return floats.copysign((size < 1).select(near_zero, half - 0.25 / half), x)


@floats.prefer_native("cosh")
def cosh(x: Value) -> Value:
    half = scaled_exp(abs(x), -1)
    return half + 0.25 / half


@floats.prefer_native("tanh")
def tanh(x: Value) -> Value:
    size = floats.at_most(abs(x), TANH_SATURATION)
    grown = moderate_expm1(size + size)
    return floats.copysign(grown / (grown + 2), x)


def _log1p_or_doubled(size: Value, usual: Value) -> Value:
    """Return `log1p(usual)`, or `log(2 * size)` where that is the same and `usual` may overflow."""
    huge = size > 1 / floats.format_of(size).epsilon
    logarithm = log1p(huge.select(size, usual))
    return huge.select(logarithm + math.log(2), logarithm)


@floats.prefer_native("asinh")
def asinh(x: Value) -> Value:
    size, square = abs(x), x * x
    return floats.copysign(_log1p_or_doubled(size, size + square / (1 + (square + 1).sqrt())), x)


@floats.prefer_native("acosh")
def acosh(x: Value) -> Value:
    excess = x - 1
    usual = excess + excess.fma(excess, excess + excess).sqrt()
    return (x < 1).select(math.nan, _log1p_or_doubled(x, usual))


@floats.prefer_native("atanh")
def atanh(x: Value) -> Value:
    size = abs(x)
    twice = size + size
    odds = twice / (1 - size)
    # Near zero, the second form confines the rounding errors to a small term.
    return floats.copysign(0.5 * log1p((size < 0.25).select(odds.fma(size, twice), odds)), x)
