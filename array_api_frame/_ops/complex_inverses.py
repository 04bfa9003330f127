"""The complex inverse trigonometric and hyperbolic functions.

They follow Kahan's formulas, which respect the sign of zero on each branch cut.
"""

import math

from array_api_frame._language import Value
from array_api_frame._ops import elementary, floats
from array_api_frame._ops.complex_functions import rotated, sqrt
from array_api_frame._ops.elements import Complex


def _is_far(z: Complex) -> Value:
    """Tell where 1 is negligible beside `z`."""
    limit = 1 / floats.format_of(z.real).epsilon
    return (abs(z.real) > limit) | (abs(z.imag) > limit)


def _roots(z: Complex) -> tuple[Complex, Complex]:
    """Return `sqrt(1 - z)` and `sqrt(1 + z)`, with `z` reflected into the upper half plane."""
    return sqrt(Complex(1 - z.real, -abs(z.imag))), sqrt(Complex(1 + z.real, abs(z.imag)))


def _height(z: Complex) -> Value:
    """Return the magnitude of the imaginary part of both asin and acos."""
    (below, above), far = _roots(z), _is_far(z)
    near = below.real.fma(above.imag, -below.imag * above.real)
    if near.builder.target.may_flush:
        # Beside the real segment, the imaginary parts of the roots may be subnormal.
        flat = (abs(z.real) < 1) & (abs(z.imag) < floats.format_of(z.real).epsilon ** 2)
        near = floats.patch(flat, near, lambda: abs(z.imag) / (below.real * above.real))
    height = elementary.asinh(far.select(elementary.hypot(z.real * 0.5, z.imag * 0.5), near))
    return far.select(height + math.log(2), height)


def asin(z: Complex) -> Complex:
    below, above = _roots(z)
    run = _is_far(z).select(abs(z.imag), below.real.fma(above.real, -below.imag * above.imag))
    angle = (z.real == 0).select(z.real, elementary.atan2(z.real, run))
    return Complex(angle, floats.copysign(_height(z), z.imag))


def acos(z: Complex) -> Complex:
    (below, above), far = _roots(z), _is_far(z)
    angle = elementary.atan2(far.select(abs(z.imag), below.real), far.select(z.real, above.real))
    angle = (z.real == 0).select(math.pi / 2, far.select(angle, angle + angle))
    return Complex(angle, floats.copysign(_height(z), -z.imag))


def acosh(z: Complex) -> Complex:
    angle, height = acos(z)
    return Complex(abs(height), floats.copysign(angle, z.imag))


def atanh(z: Complex) -> Complex:
    x, y, far = abs(z.real), abs(z.imag), _is_far(z)
    gap = 1 - x
    # Beside the pole the square of y underflows, so the fourth root of the ratio is taken early.
    at_pole = (gap == 0) & (y < floats.format_of(x).epsilon ** 2)
    ratio = at_pole.select(math.sqrt(2) / y.sqrt(), 4 * x / gap.fma(gap, y * y))
    real = elementary.log1p(ratio) * at_pole.select(x, 0.25)
    angle = 0.5 * elementary.atan2(y + y, gap.fma(1 + x, -(y * y)))

    half_length = elementary.hypot(x * 0.5, y * 0.5)
    real = far.select(x * 0.25 / half_length / half_length, real)
    real = ((x == 0) | floats.is_inf(half_length)).select(0, real)
    angle = (far & ~floats.is_nan(half_length) & ~floats.is_nan(y)).select(math.pi / 2, angle)
    return Complex(floats.copysign(real, z.real), floats.copysign(angle, z.imag))


asinh = rotated(asin)
atan = rotated(atanh)
