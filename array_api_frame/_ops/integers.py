"""Integer division, powers and shifts, defined for every pair of operands."""

from array_api_frame._base.dtypes import float32, float64, int32
from array_api_frame._language import Value, Variable
from array_api_frame._ops import floats


def floor_divide(a: Value, b: Value) -> Value:
    """Division by zero gives 0, and the minimum divided by -1 wraps."""
    quotient = _floored_quotient(a, _harmless_divisor(b))
    if a.dtype.kind == "i":
        quotient = (b == -1).select(-a, quotient)
    return (b == 0).select(0, quotient)


def remainder(a: Value, b: Value) -> Value:
    """The result has the sign of `b`, and is 0 if `b` is."""
    divisor = _harmless_divisor(b)
    return a - _floored_quotient(a, divisor) * divisor


def _harmless_divisor(b: Value) -> Value:
    return ((b == 0) | (b == -1) if b.dtype.kind == "i" else b == 0).select(1, b)


def _floored_quotient(a: Value, b: Value) -> Value:
    def by_integers() -> Value:
        quotient = a // b
        if a.dtype.kind == "u":
            return quotient
        return quotient - ((quotient * b != a) & ((a ^ b) < 0)).cast(a.dtype)

    if not (a.varying or b.varying) or float64 in a.builder.target.missing_dtypes:
        return by_integers()
    # Vector units divide only floats. The floor is exact while a float holds the dividend.
    real = float32 if a.dtype.itemsize < 4 else float64
    quotient = (a.cast(real) / b.cast(real)).floor().cast(a.dtype)
    if a.dtype.itemsize < 8:
        return quotient
    return floats.patch(abs(a).bits() >= 2**52, quotient, by_integers)


def power(base: Value, exponent: Value) -> Value:
    """Wrap on overflow. A negative exponent gives the truncated reciprocal, and 0 for base 0."""
    signed = base.dtype.kind == "i"
    # Only its parity matters where a negative exponent gives anything but 0.
    digits = (exponent < 0).select(exponent & 1, exponent) if signed else exponent
    rounds = digits.builder.constant(3, int32)
    rounds = (digits > 7).any_lane().select(7, rounds)
    rounds = (digits > 127).any_lane().select(8 * base.dtype.itemsize, rounds)
    one = base.like(1).spread() if base.varying or exponent.varying else base.like(1)
    product, square = Variable(one), Variable(base)
    with base.builder.loop(0, rounds) as position:
        factor = square.get()
        wanted = ((digits >> position.cast(base.dtype)) & 1) == 1
        product.set(product.get() * wanted.select(factor, 1))
        square.set(factor * factor)
    if not signed:
        return product.get()
    return ((exponent < 0) & (abs(base) != 1)).select(0, product.get())


def shift_left(a: Value, count: Value) -> Value:
    """A count that is negative or past the width shifts everything out."""
    width = 8 * a.dtype.itemsize
    return (count.bits() < width).select(a << (count & (width - 1)), 0)


def shift_right(a: Value, count: Value) -> Value:
    """A count that is negative or past the width leaves only the sign."""
    width = 8 * a.dtype.itemsize
    if a.dtype.kind == "i":
        return a >> count.bits().min(width - 1).bitcast(a.dtype)
    return (count < width).select(a >> (count & (width - 1)), 0)


def high_product(a: Value, b: Value) -> Value:
    """Return the upper word of the product of two unsigned words."""
    half = 4 * a.dtype.itemsize
    mask = (1 << half) - 1
    inner = (a >> half) * (b & mask) + (((a & mask) * (b & mask)) >> half)
    outer = (a & mask) * (b >> half) + (inner & mask)
    return (a >> half) * (b >> half) + (inner >> half) + (outer >> half)
