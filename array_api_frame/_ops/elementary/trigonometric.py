"""sin, cos and tan, from `|x| = q pi/2 + r` with an integer `q` and `|r| <= pi/4`."""

import math
from itertools import pairwise

from array_api_frame._base.dtypes import float32, int32
from array_api_frame._language import Value
from array_api_frame._ops import floats
from array_api_frame._ops.elementary.coefficients import (
    COS,
    HALF_PI,
    HALF_PI_SHORT,
    SIN,
    TAN,
    TWO_OVER_PI,
)
from array_api_frame._ops.integers import high_product


def _reduce(x: Value) -> list[Value]:
    """Return `r`, and an unsigned integer whose two low bits are those of `q`."""
    form, size = floats.format_of(x), abs(x)
    if x.builder.target.exact_fma:
        pieces: tuple[float, ...] = HALF_PI[x.dtype]
        limit = 2.0**17 if x.dtype == float32 else 2.0**40
    else:
        pieces, limit = HALF_PI_SHORT[x.dtype], 2.0 ** ((form.fraction_bits + 1) // 2)
    shifter = 1.5 * 2.0**form.fraction_bits
    shifted = size.fma(2 / math.pi, shifter)
    q, r = shifted - shifter, size
    for piece in pieces:
        r = q.fma(-piece, r)
    return floats.patch_all(size > limit, (r, shifted.bits()), lambda: _reduce_huge(size))


def _reduce_huge(size: Value) -> tuple[Value, Value]:
    """Payne and Hanek's method: multiply by only those digits of 2/pi that matter modulo 4."""
    form, width = floats.format_of(size), 8 * size.dtype.itemsize
    implicit = 1 << form.fraction_bits
    significand = (size.bits() & (implicit - 1)) | implicit
    first, second, third = _digits_of_two_over_pi(size)

    # The product has two bits of quadrant, then the fraction of a quadrant.
    middle = significand * second
    low = middle + high_product(significand, third)
    high = significand * first + high_product(significand, second) + (low < middle).cast(low.dtype)
    quadrant = (high + (1 << (width - 3))) >> (width - 2)
    fraction = (high - (quadrant << (width - 2))).bitcast(form.integer)

    # Flipping the bits of a negative fraction keeps its two words from cancelling.
    flip = fraction >> (width - 1)
    upper, lower = fraction ^ flip, ((low ^ flip.bits()) >> 1).bitcast(form.integer)
    head = upper.cast(size.dtype)
    lost = (upper - head.cast(form.integer)).cast(size.dtype)
    tail = lower.cast(size.dtype).fma(2.0 ** (1 - width), lost)
    unit, unit_error = (piece * 2.0 ** (2 - width) for piece in HALF_PI[size.dtype][:2])
    r, error = floats.two_product(head, unit)
    r = r + tail.fma(unit, head.fma(unit_error, error))
    return (size < math.inf).select((fraction < 0).select(-r, r), math.nan), quadrant


def _digits_of_two_over_pi(size: Value) -> list[Value]:
    """Return three words, from the digit that the last place of `size` turns into a 2."""
    form, width, bits = floats.format_of(size), 8 * size.dtype.itemsize, size.bits()
    table = size.builder.table(bits.dtype, TWO_OVER_PI[size.dtype])
    exponent = (bits >> form.fraction_bits).cast(int32) - (form.bias + form.fraction_bits)
    position = (exponent + (width - 2)).max(0)  # Lanes with small numbers come here too.
    index, shift = position >> (width.bit_length() - 1), (position & (width - 1)).cast(bits.dtype)
    words = [table[index + offset] for offset in range(4)]
    return [(a << shift) | ((b >> 1) >> (width - 1 - shift)) for a, b in pairwise(words)]


def sine_in_quadrant(r: Value, quadrant: Value) -> Value:
    cosine = floats.polynomial(r * r, (1, *COS[r.dtype]))
    chosen = ((quadrant & 1) == 0).select(floats.odd_polynomial(r, SIN[r.dtype]), cosine)
    return floats.times_sign(chosen, (quadrant << (8 * r.dtype.itemsize - 2)).bitcast(r.dtype))


def sincos(x: Value) -> tuple[Value, Value]:
    """Return the sine and the cosine, which share most of their work."""
    if {"sin", "cos"} <= x.builder.target.native_math:
        return sin(x), cos(x)
    r, quadrant = _reduce(x)
    return floats.times_sign(sine_in_quadrant(r, quadrant), x), sine_in_quadrant(r, quadrant + 1)


@floats.prefer_native("sin")
def sin(x: Value) -> Value:
    return sincos(x)[0]


@floats.prefer_native("cos")
def cos(x: Value) -> Value:
    return sincos(x)[1]


@floats.prefer_native("tan")
def tan(x: Value) -> Value:
    r, quadrant = _reduce(x)
    tangent = floats.odd_polynomial(r, TAN[x.dtype])
    return floats.times_sign(((quadrant & 1) == 0).select(tangent, -1 / tangent), x)
