"""The anatomy of float32 and float64 Values, and the tools that numerical code is built from."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import NamedTuple, TypeVar, cast

import numpy as np

from array_api_frame._base.dtypes import DType, float32, float64, int32, int64
from array_api_frame._language import Operand, Value, Variable

Function = TypeVar("Function", bound=Callable[..., Value])


class Format(NamedTuple):
    fraction_bits: int
    bias: int
    sign_mask: int
    integer: DType  # Signed, and as wide as the float.
    smallest_normal: float
    largest: float
    epsilon: float


_FORMATS = {
    float32: Format(23, 127, 1 << 31, int32, 2.0**-126, float(np.finfo(float32).max), 2.0**-23),
    float64: Format(52, 1023, 1 << 63, int64, 2.0**-1022, float(np.finfo(float64).max), 2.0**-52),
}


def format_of(x: Value) -> Format:
    return _FORMATS[x.dtype]


def prefer_native(name: str) -> Callable[[Function], Function]:
    """Make a function defer to the target's own routine with this C name, where there is one."""

    def decorate(portable: Function) -> Function:
        @wraps(portable)
        def function(x: Value, *others: Value) -> Value:
            if name in x.builder.target.native_math:
                return x.native(name, *others)
            return portable(x, *others)

        return cast(Function, function)

    return decorate


def is_nan(x: Value) -> Value:
    return x != x


def is_inf(x: Value) -> Value:
    return abs(x) == math.inf


def is_finite(x: Value) -> Value:
    return abs(x) < math.inf


def is_zero(x: Value) -> Value:
    """Tell zero from a subnormal, even on a device that flushes those."""
    return magnitude_bits(x) == 0


def signed_bits(x: Value) -> Value:
    return x.bitcast(format_of(x).integer)


def magnitude_bits(x: Value) -> Value:
    return signed_bits(x) & (format_of(x).sign_mask - 1)


def signbit(x: Value) -> Value:
    return signed_bits(x) < 0


def copysign(magnitude: Operand, sign: Value) -> Value:
    mask = format_of(sign).sign_mask
    return ((sign.like(magnitude).bits() & (mask - 1)) | (sign.bits() & mask)).bitcast(sign.dtype)


def times_sign(x: Value, sign: Value) -> Value:
    """Negate `x` where the sign bit of `sign` is set."""
    return (x.bits() ^ (sign.bits() & format_of(x).sign_mask)).bitcast(x.dtype)


def at_most(x: Value, limit: Operand) -> Value:
    """Return the smaller of the two, or `x` if either is NaN."""
    return (x > limit).select(limit, x)


def at_least(x: Value, limit: Operand) -> Value:
    """Return the larger of the two, or `x` if either is NaN."""
    return (x < limit).select(limit, x)


def power_of_two(exponent: Value) -> Value:
    """Return the float as wide as the integer `exponent`, which is in the normal range."""
    dtype = float32 if exponent.dtype.itemsize == 4 else float64
    form = _FORMATS[dtype]
    return ((exponent + form.bias) << form.fraction_bits).bitcast(dtype)


def scale(x: Value, exponent: Value) -> Value:
    """Return `x * 2**exponent`, for exponents of up to twice the normal range."""
    half = exponent >> 1
    return x * power_of_two(half) * power_of_two(exponent - half)


def decompose(x: Value, lowest: float = 1.0) -> tuple[Value, Value]:
    """Return `m` in `[lowest, 2 * lowest)` and the integer `e` with `|x| = m * 2**e`.

    `x` is finite and not zero. Subnormals are read through their bits, so flushing cannot matter.
    """
    form = format_of(x)
    bits = magnitude_bits(x)
    # Under the exponent field of 2**fraction_bits, a subnormal's digits count units.
    unit = 2.0**form.fraction_bits
    units = (bits | _bits_of(unit, x.dtype)).bitcast(x.dtype) - unit
    raised = signed_bits(units) - ((form.bias + form.fraction_bits - 1) << form.fraction_bits)
    return _split_bits((bits < (1 << form.fraction_bits)).select(raised, bits), x.dtype, lowest)


def decompose_normal(x: Value, lowest: float = 1.0) -> tuple[Value, Value]:
    """Do as `decompose`, in fewer steps, for a positive normal `x`."""
    return _split_bits(signed_bits(x), x.dtype, lowest)


def _split_bits(bits: Value, dtype: DType, lowest: float) -> tuple[Value, Value]:
    width, origin = _FORMATS[dtype].fraction_bits, _bits_of(lowest, dtype)
    offset = bits - origin
    return ((offset & ((1 << width) - 1)) + origin).bitcast(dtype), offset >> width


def _bits_of(number: float, dtype: DType) -> int:
    return int(np.array(number, dtype).view(_FORMATS[dtype].integer))


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Evaluate by Horner's rule. The constant term comes first."""
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.fma(x, coefficient)
    return total


def odd_polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Return `x + x**3 * P(x**2)`."""
    square = x * x
    return (x * square).fma(polynomial(square, coefficients), x)


def two_sum(a: Value, b: Operand) -> tuple[Value, Value]:
    """Return the rounded sum and its rounding error."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def ordered_two_sum(larger: Value, smaller: Value) -> tuple[Value, Value]:
    """Do as `two_sum`, in half the steps, when `larger` is zero or the larger in magnitude."""
    total = larger + smaller
    return total, (larger - total) + smaller


def two_product(a: Value, b: Operand) -> tuple[Value, Value]:
    """Return the rounded product and its rounding error, barring overflow and underflow."""
    product = a * b
    if a.builder.target.exact_fma:
        return product, a.fma(b, -product)
    (a_high, a_low), (b_high, b_low) = _halve_digits(a), _halve_digits(a.like(b))
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _halve_digits(x: Value) -> tuple[Value, Value]:
    """Dekker's split, by rounding the bits: the usual multiplication overflows early."""
    dropped = format_of(x).fraction_bits // 2 + 1
    high = ((signed_bits(x) + (1 << (dropped - 1))) & -(1 << dropped)).bitcast(x.dtype)
    return high, x - high


def residual(target: Operand, a: Value, b: Operand) -> Value:
    """Return `target - a * b` with one rounding, when the two nearly cancel."""
    if a.builder.target.exact_fma:
        return (-a).fma(b, target)
    product, error = two_product(a, b)
    return (target - product) - error


def patch_all(
    rare: Value, usual: Sequence[Value], compute: Callable[[], Sequence[Value]]
) -> list[Value]:
    """Replace `usual` by `compute()` where `rare` holds, skipping that work if it holds nowhere."""
    cells = [Variable(value.spread() if rare.varying else value) for value in usual]
    with rare.builder.when(rare.any_lane()):
        for cell, special, value in zip(cells, compute(), usual):
            cell.set(rare.select(special, value))
    return [cell.get() for cell in cells]


def patch(rare: Value, usual: Value, compute: Callable[[], Value]) -> Value:
    """Do as `patch_all` for one Value."""
    return patch_all(rare, [usual], lambda: [compute()])[0]


def largest_lane(integer: Value) -> Value:
    """Return the maximum over the lanes, which can bound a loop."""
    distance = integer.builder.lanes // 2 if integer.varying else 0
    while distance:
        integer = integer.max(integer.swap_lanes(distance))
        distance //= 2
    return integer.first_lane()
