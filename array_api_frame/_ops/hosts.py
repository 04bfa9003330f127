"""NumPy versions of the operations for which no ufunc gives the standard's answer.

Each takes arrays or scalars, and `out`: an array to fill, or `...` for a new one.
"""

from typing import Any

import numpy as np

from array_api_frame._base import dtypes


def _deliver(fresh: Any, out: Any) -> Any:
    if out is ...:
        return np.asarray(fresh)
    out[...] = fresh
    return out


def copy(x: Any, out: Any = ...) -> Any:
    return _deliver(np.array(x), out)


def real(x: Any, out: Any = ...) -> Any:
    return copy(np.real(x), out)


def imag(x: Any, out: Any = ...) -> Any:
    return copy(np.imag(x), out)


def conj(x: Any, out: Any = ...) -> Any:
    return np.conjugate(x, out=out) if x.dtype.kind == "c" else copy(x, out)


def make_complex(real: Any, imag: Any, out: Any = ...) -> Any:
    if out is ...:
        out = np.empty(
            np.broadcast(real, imag).shape, dtypes.complex_of(np.result_type(real, imag))
        )
    out.real, out.imag = real, imag
    return out


def where(condition: Any, a: Any, b: Any, out: Any = ...) -> Any:
    return _deliver(np.where(condition, a, b), out)


def clip(x: Any, low: Any, high: Any, out: Any = ...) -> Any:
    """Which zero `np.clip` returns depends on the strides of the bounds."""
    return np.minimum(np.maximum(x, low), high, out=out)


def round_(x: Any, out: Any = ...) -> Any:
    return copy(x, out) if x.dtype.kind in "biu" else np.rint(x, out=out)


def floor_divide(a: Any, b: Any, out: Any = ...) -> Any:
    """NumPy follows Python at the infinities, and the standard prefers plain division."""
    if np.result_type(a, b).kind in "iu":
        return np.floor_divide(a, b, out=out)
    quotient = np.floor_divide(a, b, out=...)
    return _deliver(np.divide(a, b, out=quotient, where=np.isinf(a) | np.isinf(b)), out)


def power(base: Any, exponent: Any, out: Any = ...) -> Any:
    """NumPy refuses negative powers of integers, and may take `sqrt` for an exponent of 0.5."""
    dtype = np.result_type(base, exponent)
    base, exponent = np.asarray(base, dtype), np.asarray(exponent, dtype)
    if dtype.kind == "i" and np.count_nonzero(negative := exponent < 0):
        powers = np.power(base, np.where(negative, exponent & 1, exponent))
        return np.multiply(powers, ~negative | (np.abs(base) == 1), out=out)
    if dtype.kind == "f" and np.count_nonzero(root := exponent == 0.5):
        base = np.where(root & ((base == 0) | np.isinf(base)), np.abs(base), base)
    return np.power(base, exponent, out=out)


def reciprocal(x: Any, out: Any = ...) -> Any:
    """`np.reciprocal` differs from division at a complex zero."""
    return np.divide(1, x, out=out)


def cube(x: Any, out: Any = ...) -> Any:
    return np.multiply(np.square(x), x, out=out)


def fourth_power(x: Any, out: Any = ...) -> Any:
    return np.square(np.square(x), out=out)


def inverse_square(x: Any, out: Any = ...) -> Any:
    return np.square(np.reciprocal(x), out=out)


def half_power(x: Any, out: Any = ...) -> Any:
    roots = np.sqrt(x, out=...)
    roots[np.isinf(x)] = np.inf
    return np.abs(roots, out=out)


def inverse_half_power(x: Any, out: Any = ...) -> Any:
    return np.reciprocal(half_power(x), out=out)


def three_halves_power(x: Any, out: Any = ...) -> Any:
    return np.multiply(half_power(x), np.abs(x), out=out)


def ties_go_to_second_operand() -> bool:
    """Tell whether NumPy's `maximum` and `minimum` choose between zeros as our kernels do."""
    for dtype in (dtypes.float32, dtypes.float64):
        zeros = np.zeros(67, dtype)  # Enough for both the vector loop and its tail.
        zeros[::2] = -0.0
        if any(f(-zeros, zeros).tobytes() != zeros.tobytes() for f in (np.maximum, np.minimum)):
            return False
    return True
