"""exp and expm1, from `x = n ln 2 + r` with an integer `n` and `|r| <= ln(2) / 2`."""

import math
from typing import NamedTuple

from array_api_frame._language import Value
from array_api_frame._ops import floats
from array_api_frame._ops.elementary.coefficients import EXPM1, LN2


class _Reduced(NamedTuple):
    n: Value
    exponent_field: Value  # Its low bits hold `n` plus the offset that was asked for.
    head: Value  # Exactly `x` less `n` times the first piece of ln 2.

    def r(self) -> Value:
        return self.n.fma(-LN2[self.n.dtype][1], self.head)


def _reduce(x: Value, offset: int) -> _Reduced:
    # At this size a float counts in units, so the sum rounds `n` and leaves it in the low bits.
    shifter = 1.5 * 2.0 ** floats.format_of(x).fraction_bits + offset
    shifted = x.fma(1 / math.log(2), shifter)
    n = shifted - shifter
    return _Reduced(n, shifted.bits(), n.fma(-LN2[x.dtype][0], x))


def _clamp(x: Value) -> Value:
    """Limit `x` to a little beyond where exp underflows and overflows."""
    form = floats.format_of(x)
    lowest, highest = -(form.bias + form.fraction_bits + 3), form.bias + 4
    return floats.at_most(floats.at_least(x, lowest * math.log(2)), highest * math.log(2))


def _from_field(field: Value, model: Value) -> Value:
    return (field << floats.format_of(model).fraction_bits).bitcast(model.dtype)


def _scale(x: Value, doubly_biased: Value) -> Value:
    """Multiply by two factors, since one could not reach the subnormals or the top binade."""
    half = doubly_biased >> 1
    return x * _from_field(half, x) * _from_field(doubly_biased - half, x)


def scaled_exp(x: Value, twos: int) -> Value:
    """Return `exp(x) * 2**twos` with no early overflow. `twos >= -2`, and `<= 1` if `x > 0`."""
    reduced = _reduce(_clamp(x), 2 * floats.format_of(x).bias + twos)
    return _scale(floats.polynomial(reduced.r(), (1, 1, *EXPM1[x.dtype])), reduced.exponent_field)


@floats.prefer_native("exp")
def exp(x: Value) -> Value:
    return scaled_exp(x, 0)


def exp_of_sum(x: Value, tail: Value) -> Value:
    """Return `exp(x + tail)` within 1 ULP. A tail that is not small, or is NaN, is ignored."""
    reduced = _reduce(_clamp(x), 2 * floats.format_of(x).bias)
    low = reduced.n.fma(-LN2[x.dtype][1], (abs(tail) < 0.125).select(tail, 0))
    r = reduced.head + low
    leading, error = floats.ordered_two_sum(x.like(1), reduced.head)
    rest = (r * r).fma(floats.polynomial(r, EXPM1[x.dtype]), error + low)
    return _scale(leading + rest, reduced.exponent_field)


@floats.prefer_native("expm1")
def expm1(x: Value) -> Value:
    form = floats.format_of(x)
    clamped = floats.at_most(floats.at_least(x, -50.0), (form.bias + 1.25) * math.log(2))
    # Half of the result is built, since 2**n itself overflows in the top binade.
    halved = _scaled_expm1(clamped, -1)
    return (abs(x) < form.epsilon / 4).select(x, halved + halved)


def moderate_expm1(x: Value) -> Value:
    """Do as `expm1`, in fewer steps, for `|x| <= 80`. The sign of a zero is lost."""
    return _scaled_expm1(x, 0)


def _scaled_expm1(x: Value, twos: int) -> Value:
    reduced = _reduce(x, floats.format_of(x).bias + twos)
    r, factor = reduced.r(), _from_field(reduced.exponent_field, x)
    return (r * r).fma(floats.polynomial(r, EXPM1[x.dtype]), r).fma(factor, factor - 2.0**twos)
