"""pow, its cheap forms for fixed exponents, and hypot."""

import math

from array_api_frame._language import Value
from array_api_frame._ops import floats
from array_api_frame._ops.elementary.exponential import exp_of_sum
from array_api_frame._ops.elementary.logarithmic import extended_log


@floats.prefer_native("pow")
def power(base: Value, exponent: Value) -> Value:
    logarithm, tail = extended_log(abs(base))
    product, error = floats.two_product(exponent, logarithm)
    magnitude = exp_of_sum(product, exponent.fma(tail, error))

    def with_special_cases() -> Value:
        whole = exponent.floor() == exponent
        odd = whole & ((exponent * 0.5).floor() != exponent * 0.5)
        result = ((abs(base) == 1) & floats.is_inf(exponent)).select(1, magnitude)
        result = odd.select(floats.copysign(result, base), result)
        result = ((base < 0) & (base > -math.inf) & ~whole).select(math.nan, result)
        return ((base == 1) | (exponent == 0)).select(1, result)

    rare = floats.signbit(base) | floats.is_nan(product)
    return floats.patch(rare, magnitude, with_special_cases)


def half_power(x: Value) -> Value:
    """Unlike sqrt, `x**0.5` is positive for -0 and for minus infinity."""
    return (x == -math.inf).select(math.inf, abs(x.sqrt()))


def squaring_scale(a: Value, b: Value) -> tuple[Value, Value]:
    """Return a power of four that makes the larger number safe to square, and its inverse."""
    bias = floats.format_of(a).bias
    limit, step = 2.0 ** (bias * 2 // 5), 4.0 ** (bias * 7 // 20)
    size = floats.at_least(abs(a), abs(b))
    large, small, one = size > limit, size < 1 / limit, a.like(1)
    return (
        large.select(1 / step, small.select(step, one)),
        large.select(step, small.select(1 / step, one)),
    )


def plain_hypot(a: Value, b: Value) -> Value:
    """Do as `hypot` for numbers that are safe to square."""
    return (floats.is_inf(a) | floats.is_inf(b)).select(math.inf, a.fma(a, b * b).sqrt())


@floats.prefer_native("hypot")
def hypot(a: Value, b: Value) -> Value:
    factor, inverse = squaring_scale(a, b)
    return plain_hypot(a * factor, b * factor) * inverse
