"""Logarithms, from `x = 2**e (1 + f)` with `1 + f` within a factor of sqrt(2) of 1.

With `s = f / (2 + f)`, `log(1 + f)` is `2 atanh(s)`, whose series is short.
"""

import math

from array_api_frame._base.dtypes import int32
from array_api_frame._language import Value
from array_api_frame._ops import floats
from array_api_frame._ops.elementary.coefficients import LN2, LOG, LOG10_2, LOG_EXTENDED, TWO_THIRDS
from array_api_frame._ops.elementary.exponential import exp_of_sum, scaled_exp

_LOWEST = math.sqrt(0.5)


def _as_float(exponent: Value, model: Value) -> Value:
    return exponent.cast(int32).cast(model.dtype)  # Few vector units convert 64-bit integers.


def _singular_log(x: Value) -> Value:
    """Return the logarithm of a number that is not both positive and finite."""
    return floats.is_zero(x).select(-math.inf, (x > 0).select(x, math.nan))


def _reduce(x: Value) -> tuple[Value, Value]:
    """Return `f` and `e`. Where the logarithm is not finite, `e` is that logarithm."""
    form = floats.format_of(x)
    smallest, infinity = 1 << form.fraction_bits, (2 * form.bias + 1) << form.fraction_bits

    def unusual() -> tuple[Value, Value]:
        significand, exponent = floats.decompose(x, _LOWEST)
        subnormal = x.bits() - 1 < smallest
        return significand, subnormal.select(_as_float(exponent, x), _singular_log(x))

    significand, exponent = floats.decompose_normal(x, _LOWEST)
    rare = x.bits() - smallest >= infinity - smallest
    significand, e = floats.patch_all(rare, (significand, _as_float(exponent, x)), unusual)
    return significand - 1, e


def _excess_plus(f: Value, addend: Value) -> Value:
    """Return `log(1 + f) - f + addend`. As 2s is `f - sf`, rounding `s` barely matters."""
    s = f / (f + 2)
    square = s * s
    return s.fma(square.fma(floats.polynomial(square, LOG[f.dtype]), -f), addend)


def _log_near_one(f: Value) -> Value:
    return _excess_plus(f, f)


@floats.prefer_native("log")
def log(x: Value) -> Value:
    f, e = _reduce(x)
    return e.fma(math.log(2), _log_near_one(f))


@floats.prefer_native("log2")
def log2(x: Value) -> Value:
    f, e = _reduce(x)
    return _log_near_one(f).fma(1 / math.log(2), e)


@floats.prefer_native("log10")
def log10(x: Value) -> Value:
    f, e = _reduce(x)
    high, low = LOG10_2[x.dtype]
    # The two pieces make powers of ten exact. Their signs may differ, which an infinity minds.
    small = _log_near_one(f).fma(math.log10(math.e), floats.is_finite(e).select(e * low, 0))
    return e.fma(high, small)


def log_of_sum(x: Value, tail: Value) -> Value:
    """Return `log(x + tail)`, for a tail of a few ULP of `x`, which is not subnormal."""
    significand, exponent = floats.decompose_normal(x, _LOWEST)
    unit = floats.power_of_two(-exponent.min(floats.format_of(x).bias - 1))
    usual = _as_float(exponent, x).fma(math.log(2), _log_near_one(tail.fma(unit, significand - 1)))
    return ((x > 0) & (x < math.inf)).select(usual, _singular_log(x))


@floats.prefer_native("log1p")
def log1p(x: Value) -> Value:
    total = x + 1
    return floats.copysign(log_of_sum(total, x - (total - 1)), x)


def extended_log(x: Value) -> tuple[Value, Value]:
    """Return two floats whose sum is `log(x)` to about ten more bits than one holds."""
    f, e = _reduce(x)
    divisor, divisor_error = floats.ordered_two_sum(f.like(2), f)
    inverse = 1 / divisor
    s = f * inverse
    s_error = (-s).fma(divisor_error, floats.residual(f, s, divisor)) * inverse

    square, square_error = floats.two_product(s, s)
    cube, cube_error = floats.two_product(square, s)
    two_thirds, two_thirds_error = TWO_THIRDS[x.dtype]
    series, series_error = floats.ordered_two_sum(
        f.like(two_thirds), square * floats.polynomial(square, LOG_EXTENDED[x.dtype])
    )
    odd_terms, tail = floats.two_product(cube, series)
    tail = cube.fma(series_error + two_thirds_error, tail)
    tail = square_error.fma(s, cube_error).fma(series, tail)
    tail = s_error.fma(floats.polynomial(square, (2, 2, 2)), tail)  # The slope of 2 atanh(s).

    ln2, ln2_error = LN2[x.dtype]
    fraction, fraction_error = floats.ordered_two_sum(s + s, odd_terms)
    total, total_error = floats.ordered_two_sum(e * ln2, fraction)
    return total, e.fma(ln2_error, tail + fraction_error + total_error)


def logaddexp(a: Value, b: Value) -> Value:
    """Where the result cancels toward zero, its error is in ULP of the larger operand."""
    ordered = a > b
    larger, smaller = ordered.select(a, b), ordered.select(b, a)
    gap, gap_error = floats.two_sum(smaller, -larger)
    ratio = (a == b).select(1, exp_of_sum(gap, gap_error))  # Equal infinities have no gap.
    # `1 + ratio` is at most 2, so its `e` is 0 or 1.
    halved = ratio > math.sqrt(2) - 1
    e, f = halved.select(a.like(1), 0), halved.select(ratio.fma(0.5, -0.5), ratio)
    high, low = LN2[a.dtype]
    # f is rounded only for ratios below 1/2, where the slope of the logarithm is nearly constant.
    lost = halved.select((ratio - f.fma(2, 1)) * 0.7, 0)
    leading, error = floats.ordered_two_sum(e * high, f)
    usual = (leading + larger) + _excess_plus(f, e.fma(low, lost + error))
    if not a.builder.target.may_flush:
        return usual

    # A subnormal ratio still counts beside a tiny `larger`.
    form = floats.format_of(a)
    twos = form.fraction_bits + 2
    tiny = form.smallest_normal * 2.0**twos
    rare = (ratio < tiny) & (abs(larger) < tiny) & (larger != 0)
    return floats.patch(
        rare, usual, lambda: (larger * 2.0**twos + scaled_exp(smaller, twos)) * 2.0**-twos
    )
