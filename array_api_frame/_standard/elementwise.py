"""The standard's elementwise functions."""

from __future__ import annotations

import numpy as np

from array_api_frame._base import dtypes
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast, copy
from array_api_frame._core.dispatch import Operand, apply, binary, unary
from array_api_frame._ops import table

__all__ = [
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "ceil", "clip", "conj", "copysign", "cos", "cosh", "divide", "equal", "exp", "expm1", "floor",
    "floor_divide", "greater", "greater_equal", "hypot", "imag", "isfinite", "isinf", "isnan",
    "less", "less_equal", "log", "log1p", "log2", "log10", "logaddexp", "logical_and",
    "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "multiply", "negative",
    "nextafter", "not_equal", "positive", "pow", "real", "reciprocal", "remainder", "round",
    "sign", "signbit", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "trunc",
]  # fmt: skip


def abs(x: Array, /) -> Array:
    """Return the magnitude of each element; it is real for complex input."""
    return unary(table.ABS, x)


def acos(x: Array, /) -> Array:
    """Return the inverse cosine of each element, in radians."""
    return unary(table.ACOS, x)


def acosh(x: Array, /) -> Array:
    """Return the inverse hyperbolic cosine of each element."""
    return unary(table.ACOSH, x)


def add(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 + x2`."""
    return binary(table.ADD, x1, x2)


def asin(x: Array, /) -> Array:
    """Return the inverse sine of each element, in radians."""
    return unary(table.ASIN, x)


def asinh(x: Array, /) -> Array:
    """Return the inverse hyperbolic sine of each element."""
    return unary(table.ASINH, x)


def atan(x: Array, /) -> Array:
    """Return the inverse tangent of each element, in radians."""
    return unary(table.ATAN, x)


def atan2(x1: Operand, x2: Operand, /) -> Array:
    """Return the angle of each point `(x2, x1)`, in radians between -pi and pi."""
    return binary(table.ATAN2, x1, x2)


def atanh(x: Array, /) -> Array:
    """Return the inverse hyperbolic tangent of each element."""
    return unary(table.ATANH, x)


def bitwise_and(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 & x2`."""
    return binary(table.BITWISE_AND, x1, x2)


def bitwise_invert(x: Array, /) -> Array:
    """Flip every bit of each element."""
    return unary(table.BITWISE_INVERT, x)


def bitwise_left_shift(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 << x2`; a shift past the width gives 0."""
    return binary(table.BITWISE_LEFT_SHIFT, x1, x2)


def bitwise_or(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 | x2`."""
    return binary(table.BITWISE_OR, x1, x2)


def bitwise_right_shift(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 >> x2`; a shift past the width gives 0, or -1 for a negative `x1`."""
    return binary(table.BITWISE_RIGHT_SHIFT, x1, x2)


def bitwise_xor(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 ^ x2`."""
    return binary(table.BITWISE_XOR, x1, x2)


def ceil(x: Array, /) -> Array:
    """Round each element up to a whole number."""
    return unary(table.CEIL, x)


def clip(x: Array, /, min: Operand | None = None, max: Operand | None = None) -> Array:
    """Limit each element to the given bounds, keeping the dtype of `x`."""
    if x.dtype.kind in "iu":
        min, max = _integer_bound(min, x.dtype), _integer_bound(max, x.dtype)
    if min is None:
        clipped = copy(x) if max is None else binary(table.MINIMUM, x, max)
    else:
        clipped = binary(table.MAXIMUM, x, min) if max is None else apply(table.CLIP, x, min, max)
    return cast(clipped, x.dtype)


def _integer_bound(bound: Operand | None, dtype: dtypes.DType) -> Operand | None:
    """Bring a Python number into the dtype's range, so that it neither raises nor promotes."""
    if not isinstance(bound, int | float):
        return bound
    limits = np.iinfo(dtype)
    return int(min(max(bound, limits.min), limits.max))


def conj(x: Array, /) -> Array:
    """Negate the imaginary part of each element."""
    return unary(table.CONJ, x)


def copysign(x1: Operand, x2: Operand, /) -> Array:
    """Return the magnitudes of `x1` with the signs of `x2`."""
    return binary(table.COPYSIGN, x1, x2)


def cos(x: Array, /) -> Array:
    """Return the cosine of each angle, given in radians."""
    return unary(table.COS, x)


def cosh(x: Array, /) -> Array:
    """Return the hyperbolic cosine of each element."""
    return unary(table.COSH, x)


def divide(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 / x2`; integers are divided as floats."""
    return binary(table.DIVIDE, x1, x2)


def equal(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 == x2`."""
    return binary(table.EQUAL, x1, x2)


def exp(x: Array, /) -> Array:
    """Raise e to each element."""
    return unary(table.EXP, x)


def expm1(x: Array, /) -> Array:
    """Return `exp(x) - 1` without losing digits near zero."""
    return unary(table.EXPM1, x)


def floor(x: Array, /) -> Array:
    """Round each element down to a whole number."""
    return unary(table.FLOOR, x)


def floor_divide(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 // x2`; an integer divided by zero gives 0."""
    return binary(table.FLOOR_DIVIDE, x1, x2)


def greater(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 > x2`."""
    return binary(table.GREATER, x1, x2)


def greater_equal(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 >= x2`."""
    return binary(table.GREATER_EQUAL, x1, x2)


def hypot(x1: Operand, x2: Operand, /) -> Array:
    """Return `sqrt(x1**2 + x2**2)` without overflow or underflow on the way."""
    return binary(table.HYPOT, x1, x2)


def imag(x: Array, /) -> Array:
    """Return the imaginary part of each element, as a new array."""
    return unary(table.IMAG, x)


def isfinite(x: Array, /) -> Array:
    """Tell which elements are neither infinite nor NaN."""
    return unary(table.ISFINITE, x)


def isinf(x: Array, /) -> Array:
    """Tell which elements have an infinite part."""
    return unary(table.ISINF, x)


def isnan(x: Array, /) -> Array:
    """Tell which elements have a part that is NaN."""
    return unary(table.ISNAN, x)


def less(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 < x2`."""
    return binary(table.LESS, x1, x2)


def less_equal(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 <= x2`."""
    return binary(table.LESS_EQUAL, x1, x2)


def log(x: Array, /) -> Array:
    """Return the natural logarithm of each element."""
    return unary(table.LOG, x)


def log1p(x: Array, /) -> Array:
    """Return `log(1 + x)` without losing digits near zero."""
    return unary(table.LOG1P, x)


def log2(x: Array, /) -> Array:
    """Return the logarithm of each element to base 2."""
    return unary(table.LOG2, x)


def log10(x: Array, /) -> Array:
    """Return the logarithm of each element to base 10."""
    return unary(table.LOG10, x)


def logaddexp(x1: Operand, x2: Operand, /) -> Array:
    """Return `log(exp(x1) + exp(x2))` without overflow or underflow on the way."""
    return binary(table.LOGADDEXP, x1, x2)


def logical_and(x1: Operand, x2: Operand, /) -> Array:
    """Tell where both operands are true."""
    return binary(table.LOGICAL_AND, x1, x2)


def logical_not(x: Array, /) -> Array:
    """Tell which elements are false."""
    return unary(table.LOGICAL_NOT, x)


def logical_or(x1: Operand, x2: Operand, /) -> Array:
    """Tell where either operand is true."""
    return binary(table.LOGICAL_OR, x1, x2)


def logical_xor(x1: Operand, x2: Operand, /) -> Array:
    """Tell where exactly one operand is true."""
    return binary(table.LOGICAL_XOR, x1, x2)


def maximum(x1: Operand, x2: Operand, /) -> Array:
    """Return the larger of each pair, or NaN if either is."""
    return binary(table.MAXIMUM, x1, x2)


def minimum(x1: Operand, x2: Operand, /) -> Array:
    """Return the smaller of each pair, or NaN if either is."""
    return binary(table.MINIMUM, x1, x2)


def multiply(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 * x2`."""
    return binary(table.MULTIPLY, x1, x2)


def negative(x: Array, /) -> Array:
    """Return `-x`."""
    return unary(table.NEGATIVE, x)


def nextafter(x1: Operand, x2: Operand, /) -> Array:
    """Return the float next to each element of `x1` in the direction of `x2`."""
    return binary(table.NEXTAFTER, x1, x2)


def not_equal(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 != x2`."""
    return binary(table.NOT_EQUAL, x1, x2)


def positive(x: Array, /) -> Array:
    """Return `+x`, a new array with the same elements."""
    return unary(table.POSITIVE, x)


def pow(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 ** x2`."""
    if isinstance(x1, Array) and (type(x2) is int or type(x2) is float):
        kind = dtypes.kind_of(x1.dtype)
        if kind in "fc" or type(x2) is int:
            if x2 < 0 and kind not in "fc":
                raise ValueError(
                    f"pow: cannot raise {x1.dtype} to the negative power {x2}; "
                    f"use a floating array or the exponent {x2}.0"
                )
            cheaper = table.FIXED_POWERS.get(x2)
            if cheaper is not None and kind in cheaper.kinds:
                return unary(cheaper, x1)
    return binary(table.POW, x1, x2)


def real(x: Array, /) -> Array:
    """Return the real part of each element, as a new array."""
    return unary(table.REAL, x)


def reciprocal(x: Array, /) -> Array:
    """Return `1 / x`."""
    return unary(table.RECIPROCAL, x)


def remainder(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 % x2`, which has the sign of `x2`; an integer modulo zero gives 0."""
    return binary(table.REMAINDER, x1, x2)


def round(x: Array, /) -> Array:
    """Round each element to the nearest whole number, with ties to even."""
    return unary(table.ROUND, x)


def sign(x: Array, /) -> Array:
    """Return each element divided by its magnitude, and 0 for 0."""
    return unary(table.SIGN, x)


def signbit(x: Array, /) -> Array:
    """Tell which elements have their sign bit set, as -0.0 does."""
    return unary(table.SIGNBIT, x)


def sin(x: Array, /) -> Array:
    """Return the sine of each angle, given in radians."""
    return unary(table.SIN, x)


def sinh(x: Array, /) -> Array:
    """Return the hyperbolic sine of each element."""
    return unary(table.SINH, x)


def sqrt(x: Array, /) -> Array:
    """Return the principal square root of each element."""
    return unary(table.SQRT, x)


def square(x: Array, /) -> Array:
    """Return `x * x`."""
    return unary(table.SQUARE, x)


def subtract(x1: Operand, x2: Operand, /) -> Array:
    """Return `x1 - x2`."""
    return binary(table.SUBTRACT, x1, x2)


def tan(x: Array, /) -> Array:
    """Return the tangent of each angle, given in radians."""
    return unary(table.TAN, x)


def tanh(x: Array, /) -> Array:
    """Return the hyperbolic tangent of each element."""
    return unary(table.TANH, x)


def trunc(x: Array, /) -> Array:
    """Round each element toward zero."""
    return unary(table.TRUNC, x)
