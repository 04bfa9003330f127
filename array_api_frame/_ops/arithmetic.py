"""Arithmetic and rounding on elements of any kind."""

from collections.abc import Callable

from array_api_frame._base.dtypes import DType, is_half
from array_api_frame._language import Value
from array_api_frame._ops import floats, halves
from array_api_frame._ops.elements import Complex, Element, join, split


def by_kind(**bodies: Callable[..., Element]) -> Callable[..., Element]:
    """Return a body that chooses among `bodies`, whose keywords are strings of kind letters."""
    table = {kind: body for kinds, body in bodies.items() for kind in kinds}

    def chosen(first: Element, *others: Element) -> Element:
        return table["c" if isinstance(first, Complex) else first.dtype.kind](first, *others)

    return chosen


def identity(x: Element) -> Element:
    return x


def add(a: Element, b: Element) -> Element:
    return join([p | q if p.dtype.kind == "b" else p + q for p, q in zip(split(a), split(b))])


def subtract(a: Element, b: Element) -> Element:
    return join([p - q for p, q in zip(split(a), split(b))])


def negative(x: Element) -> Element:
    return join([-part for part in split(x)])


def multiply(a: Element, b: Element) -> Element:
    if isinstance(a, Value) and isinstance(b, Value):
        return a & b if a.dtype.kind == "b" else a * b
    return multiply_complex(Complex(*split(a)), Complex(*split(b)))


def multiply_complex(a: Complex, b: Complex) -> Complex:
    return Complex(a.real.fma(b.real, -(a.imag * b.imag)), a.real.fma(b.imag, a.imag * b.real))


def square(x: Element) -> Element:
    return multiply(x, x)


def divide(a: Element, b: Element) -> Element:
    if isinstance(a, Value) and isinstance(b, Value):
        return a / b
    return divide_complex(Complex(*split(a)), Complex(*split(b)))


def divide_complex(a: Complex, b: Complex) -> Complex:
    """Smith's method, which divides through by the divisor's larger part."""
    form = floats.format_of(a.real)
    steep = abs(b.real) < abs(b.imag)
    major, minor = steep.select(b.imag, b.real), steep.select(b.real, b.imag)
    along, across = steep.select(a.imag, a.real), steep.select(a.real, a.imag)
    ratio = (minor == 0).select(floats.times_sign(minor, major), minor / major)
    # The sums below could overflow near the top of the range, and lose digits near the bottom.
    size = floats.at_least(floats.at_least(abs(along), abs(across)), abs(major))
    factor = (size > form.largest / 2).select(0.5, size.like(1))
    factor = (size < form.epsilon).select(1 / form.epsilon**2, factor)
    along, across = along * factor, across * factor
    norm = (minor * factor).fma(ratio, major * factor)
    norm = (major == 0).select(abs(norm), norm)
    by_zero = norm == 0
    real = by_zero.select(along, across.fma(ratio, along))
    imag = steep.select(along, -along).fma(ratio, steep.select(-across, across))
    return Complex(real / norm, by_zero.select(across, imag) / norm)


def reciprocal(x: Element) -> Element:
    if isinstance(x, Complex):
        return divide_complex(Complex(x.real.like(1), x.real.like(0)), x)
    return 1 / x


def real(x: Element) -> Value:
    return split(x)[0]


def imag(x: Element) -> Value:
    return x.imag if isinstance(x, Complex) else x.like(0)


def conj(x: Element) -> Element:
    return Complex(x.real, -x.imag) if isinstance(x, Complex) else x


def sign(x: Value) -> Value:
    if x.dtype.kind == "f":
        return floats.is_zero(x).select(0, floats.is_nan(x).select(x, floats.copysign(1, x)))
    return x.min(1).max(-1) if x.dtype.kind == "i" else x.min(1)


def rounding(direction: Callable[[Value], Value]) -> Callable[[Element], Element]:
    """Return a body that rounds each floating part, and leaves integers as they are."""
    return lambda x: join([direction(p) if p.dtype.kind == "f" else p for p in split(x)])


def nextafter(x: Value, toward: Value, *, dtype: DType) -> Value:
    """Step through the bits of `dtype`, which for a half are not those of the Values."""
    start, goal = (halves.encode(v, dtype) if is_half(dtype) else v.bits() for v in (x, toward))
    sign_mask = 1 << (8 * dtype.itemsize - 1)
    outward = ((start ^ goal) < sign_mask) & (goal > start)
    stepped = outward.select(start + 1, start - 1)
    stepped = floats.is_zero(x).select((goal & sign_mask) | 1, stepped)
    moved = halves.decode(stepped, dtype) if is_half(dtype) else stepped.bitcast(dtype)
    arrived = (start == goal) | (floats.is_zero(x) & floats.is_zero(toward))
    return floats.is_nan(x).select(x, (arrived | floats.is_nan(toward)).select(toward, moved))
