"""Remainder and floor division of floats, exact however large the quotient is."""

import math

from array_api_frame._base.dtypes import int32
from array_api_frame._language import Value, Variable
from array_api_frame._ops import floats


def _is_tiny(b: Value) -> Value:
    """Tell where the last digit of `b` is subnormal, so that a remainder may be."""
    form = floats.format_of(b)
    return abs(b) < form.smallest_normal / form.epsilon


def _lift(x: Value, b: Value, direction: int = 1) -> Value:
    """Scale `x` up, or back down, if `b` is tiny and the device may flush subnormals."""
    if not b.builder.target.may_flush:
        return x
    return _is_tiny(b).select(x * floats.format_of(b).epsilon ** -direction, x)


def _lifted_fmod(a: Value, b: Value) -> Value:
    """Return the remainder with the sign of `a`, scaled as by `_lift`."""
    if "fmod" in a.builder.target.native_math:
        return _lift(a.native("fmod", b), b)
    form = floats.format_of(a)
    dividend, divisor = abs(a), abs(b)
    quotient = (dividend / divisor).floor()
    short = (quotient < 0.25 / form.epsilon) & (divisor < math.inf)
    if a.builder.target.may_flush:
        short = short & ~_is_tiny(b)
    if not a.builder.target.exact_fma:
        # The split product must neither overflow nor lose digits to underflow.
        safe = form.smallest_normal / form.epsilon**2
        short = short & (divisor > safe) & (divisor < 1 / safe)
    rest = floats.patch(
        ~short, _take_away(dividend, quotient, divisor), lambda: _long_division(dividend, divisor)
    )
    return floats.copysign(rest, a)


def _take_away(dividend: Value, quotient: Value, divisor: Value) -> Value:
    rest = floats.residual(dividend, quotient, divisor)
    return (rest < 0).select(rest + divisor, rest)  # The division may have rounded up.


def _long_division(dividend: Value, divisor: Value) -> Value:
    """Divide the significands, bringing down almost a word of zeros in each round."""
    form = floats.format_of(dividend)
    stride = form.fraction_bits - 3
    top, top_exponent = floats.decompose(dividend)
    bottom, bottom_exponent = floats.decompose(divisor)
    defined = floats.is_finite(dividend) & ~floats.is_zero(divisor) & ~floats.is_nan(divisor)
    divides = defined & (floats.signed_bits(dividend) >= floats.signed_bits(divisor))
    gap = divides.select(top_exponent - bottom_exponent, 0)
    rest = Variable(top.spread() if gap.varying else top)
    with gap.builder.loop(0, floats.largest_lane(gap.cast(int32)) + 1, stride) as done:
        shift = (gap - done.cast(gap.dtype)).max(0).min(stride)
        raised = rest.get() * floats.power_of_two(shift)
        rest.set(_take_away(raised, (raised / bottom).floor(), bottom))
    reduced = floats.scale(_lift(rest.get(), divisor), bottom_exponent)
    return divides.select(reduced, defined.select(_lift(dividend, divisor), math.nan))


def remainder(a: Value, b: Value) -> Value:
    """Return the remainder with the sign of `b`."""
    rest = _lifted_fmod(a, b)
    rest = _signs_differ(rest, b).select(rest + _lift(b, b), rest)
    return floats.copysign(_lift(rest, b, -1), b)


def floor_divide(a: Value, b: Value) -> Value:
    """Return the quotient that goes with `remainder`; with an infinity or a zero, just `a / b`."""
    rest = _lifted_fmod(a, b)
    near = (_lift(a, b) - rest) / _lift(b, b)
    near = _signs_differ(rest, b).select(near - 1, near)
    below = near.floor()
    whole = (near - below > 0.5).select(below + 1, below)
    plain = a / b
    ordinary = floats.is_finite(rest) & floats.is_finite(b)
    return ordinary.select(floats.copysign(whole, plain), plain)


def _signs_differ(rest: Value, b: Value) -> Value:
    return (rest != 0) & (floats.signbit(rest) ^ floats.signbit(b))
