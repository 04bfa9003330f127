"""Complex roots, exponentials and logarithms, and the functions that are built on exp.

The inverse trigonometric and hyperbolic functions are in `complex_inverses`.
"""

import math
from collections.abc import Callable

from array_api_frame._base.dtypes import int32
from array_api_frame._language import Value, Variable
from array_api_frame._ops import elementary, floats
from array_api_frame._ops.arithmetic import divide_complex, multiply_complex
from array_api_frame._ops.elementary.hyperbolic import TANH_SATURATION
from array_api_frame._ops.elementary.powers import plain_hypot, squaring_scale
from array_api_frame._ops.elements import Complex

_LARGEST_MULTIPLIED_EXPONENT = 100  # As in NumPy, so that small whole powers can be exact.


def rotated(function: Callable[[Complex], Complex]) -> Callable[[Complex], Complex]:
    """Return `z -> -i f(i z)` for an odd function that commutes with conjugation."""

    def turned(z: Complex) -> Complex:
        imag, real = function(Complex(z.imag, z.real))
        return Complex(real, imag)

    return turned


def _choose(condition: Value, a: Complex, b: Complex) -> Complex:
    return Complex(condition.select(a.real, b.real), condition.select(a.imag, b.imag))


def absolute(z: Complex) -> Value:
    return elementary.hypot(*z)


def sign(z: Complex) -> Complex:
    """An infinity along one axis gives that axis's unit, as in NumPy."""
    factor, _ = squaring_scale(*z)
    x, y = z.real * factor, z.imag * factor
    length = plain_hypot(x, y)
    undefined = floats.is_nan(x) | floats.is_nan(y) | (floats.is_inf(x) & floats.is_inf(y))

    def direction(part: Value) -> Value:
        unit = floats.is_inf(part).select(floats.copysign(1, part), part / length)
        return undefined.select(math.nan, (length == 0).select(0, unit))

    return Complex(direction(x), direction(y))


def sqrt(z: Complex) -> Complex:
    factor, inverse = squaring_scale(*z)
    x, y = z.real * factor, z.imag * factor
    major = ((abs(x) + plain_hypot(x, y)) * 0.5).sqrt() * inverse.sqrt()
    minor = (major == 0).select(0, abs(z.imag) / (major + major))
    major, minor = (floats.is_inf(y).select(math.inf, part) for part in (major, minor))
    left = z.real < 0
    return Complex(left.select(minor, major), floats.copysign(left.select(major, minor), z.imag))


def _halve_if_huge(x: Value) -> tuple[Value, Value]:
    """exp(x) may overflow where its product with a sine does not: then exp(x/2) is used twice."""
    huge = abs(x) > math.floor(math.log(floats.format_of(x).largest))
    return huge, huge.select(x * 0.5, x)


def _phase(z: Complex) -> tuple[Value, Value]:
    """Return the sine and cosine of the imaginary part. An infinite modulus survives a NaN."""
    sine, cosine = elementary.sincos(z.imag)
    return sine, (floats.is_inf(z.real) & floats.is_nan(cosine)).select(1, cosine)


def _product(growth: Value, wave: Value, again: Value) -> Value:
    """Multiply, letting an exact zero beat infinity and NaN."""
    zero = floats.times_sign(floats.copysign(0, growth), wave)
    return ((growth == 0) | (wave == 0)).select(zero, growth * wave * again)


def _exp(z: Complex, sine: Value, cosine: Value) -> Complex:
    huge, x = _halve_if_huge(z.real)
    growth = elementary.exp(x)
    again = huge.select(growth, 1)
    vanishes = (z.real == -math.inf) & floats.is_nan(sine)
    imag = vanishes.select(floats.copysign(0, z.imag), growth * sine * again)
    return Complex(growth * cosine * again, (z.imag == 0).select(z.imag, imag))


def exp(z: Complex) -> Complex:
    return _exp(z, *_phase(z))


def expm1(z: Complex) -> Complex:
    sine, cosine = _phase(z)
    whole = _exp(z, sine, cosine)
    versine = (cosine > 0).select(sine * sine / (1 + cosine), 1 - cosine)
    near_zero = elementary.expm1(z.real).fma(cosine, 0 - versine)
    return Complex((abs(z.real) < 1).select(near_zero, whole.real - 1), whole.imag)


def _hyperbolic_parts(x: Value) -> tuple[Value, Value, Value]:
    """Return sinh and cosh, each short of a common factor, and that factor."""
    huge, x = _halve_if_huge(x)
    even = abs(elementary.cosh(x))  # Even a NaN must not turn the sign of a zero.
    return elementary.sinh(x), even, huge.select(even + even, 1)


def sinh(z: Complex) -> Complex:
    (odd, even, again), (sine, cosine) = _hyperbolic_parts(z.real), _phase(z)
    return Complex(_product(odd, cosine, again), _product(even, sine, again))


def cosh(z: Complex) -> Complex:
    (odd, even, again), (sine, cosine) = _hyperbolic_parts(z.real), _phase(z)
    return Complex(_product(even, cosine, again), _product(odd, sine, again))


def tanh(z: Complex) -> Complex:
    x, y = z
    odd, even, (sine, cosine) = elementary.sinh(x), elementary.cosh(x), _phase(z)
    saturated = abs(x) > TANH_SATURATION
    norm = odd.fma(odd, cosine * cosine)
    real = (saturated & ~floats.is_nan(cosine)).select(floats.copysign(1, x), odd * even / norm)
    imag = saturated.select(sine / even, sine) * cosine / saturated.select(even, norm)
    return Complex(
        (x == 0).select(x, real), ((y == 0) | floats.is_inf(x)).select(floats.copysign(0, y), imag)
    )


sin = rotated(sinh)
tan = rotated(tanh)


def cos(z: Complex) -> Complex:
    return cosh(Complex(-z.imag, z.real))


def _log_modulus(x: Value, y: Value, x_error: Value | None = None) -> Value:
    """The squares are summed in two words, since the logarithm cancels near the unit circle."""
    factor, _ = squaring_scale(x, y)
    a, b = x * factor, y * factor
    (a_square, a_error), (b_square, b_error) = floats.two_product(a, a), floats.two_product(b, b)
    total, tail = floats.two_sum(a_square, b_square)
    tail = tail + (a_error + b_error)
    if x_error is not None:
        lost = x_error * factor
        tail = lost.fma(a + a + lost, tail)
    twos = floats.decompose_normal(factor)[1].cast(int32).cast(x.dtype)
    modulus = twos.fma(-math.log(2), 0.5 * elementary.log_of_sum(total, tail))
    return (floats.is_inf(x) | floats.is_inf(y)).select(math.inf, modulus)


def log(z: Complex) -> Complex:
    return Complex(_log_modulus(*z), elementary.atan2(z.imag, z.real))


def log1p(z: Complex) -> Complex:
    x, error = floats.two_sum(z.real, 1)
    return Complex(_log_modulus(x, z.imag, error), elementary.atan2(z.imag, x))


def log2(z: Complex) -> Complex:
    return Complex(*(part / math.log(2) for part in log(z)))


def log10(z: Complex) -> Complex:
    return Complex(*(part * math.log10(math.e) for part in log(z)))


def power(base: Complex, exponent: Complex) -> Complex:
    general = exp(multiply_complex(exponent, log(base)))
    count = exponent.real
    whole = (exponent.imag == 0) & (count.floor() == count)
    whole = whole & (abs(count) < _LARGEST_MULTIPLIED_EXPONENT)
    at_origin = (base.real == 0) & (base.imag == 0)
    origin_value = (count > 0).select(count.like(0), math.nan)
    general = _choose(at_origin, Complex(origin_value, origin_value), general)
    multiplied = whole & (~at_origin | (count == 0))
    return Complex(*floats.patch_all(multiplied, general, lambda: _whole_power(base, count)))


def _whole_power(base: Complex, count: Value) -> Complex:
    one = Complex(count.like(1), count.like(0))
    digits = abs(count).cast(int32)
    varying = any(value.varying for value in (*base, count))
    # Inverting first keeps a tiny result from overflowing on the way.
    start = _choose(count < 0, divide_complex(one, base), base)
    cells = [Variable(part.spread() if varying else part) for part in (*one, *start)]
    with count.builder.loop(0, _LARGEST_MULTIPLIED_EXPONENT.bit_length()) as position:
        parts = [cell.get() for cell in cells]
        product, square = Complex(*parts[:2]), Complex(*parts[2:])
        # The first factor is copied, since 1 times an infinity would make a NaN.
        first = (digits & ((1 << position) - 1)) == 0
        grown = _choose(first, square, multiply_complex(product, square))
        product = _choose(((digits >> position) & 1) == 1, grown, product)
        for cell, part in zip(cells, (*product, *multiply_complex(square, square))):
            cell.set(part)
    return Complex(cells[0].get(), cells[1].get())
