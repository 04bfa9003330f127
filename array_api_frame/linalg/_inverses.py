"""Linear systems, inverses, determinants and ranks."""

from __future__ import annotations

from math import prod
from numbers import Real
from typing import NamedTuple

import numpy as np

from array_api_frame._base import dtypes
from array_api_frame._base.arguments import integer
from array_api_frame._base.dtypes import DType, real_of
from array_api_frame._base.layout import broadcast_shapes
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast, copy, fill
from array_api_frame._core.dispatch import apply
from array_api_frame._core.transfer import as_array, join, together
from array_api_frame._core.wrapping import allocate, runtime_of_array
from array_api_frame._ops import table
from array_api_frame._routines.factorisations import factorise
from array_api_frame._routines.matrices import adjoint, identities, times_real
from array_api_frame._standard.data_types import finfo
from array_api_frame._standard.manipulation import moveaxis
from array_api_frame._standard.searching import count_nonzero
from array_api_frame.linalg._decompositions import singular_factors, singular_values
from array_api_frame.linalg._operands import floating, matrices, square_matrices


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def solve(x1: Array, x2: Array, /) -> Array:
    """Return `X` with `x1 @ X = x2`, where `x2` is one vector or a stack of matrices.

    Raises LinAlgError if elimination meets a pivot that is exactly zero.
    """
    a, b = together("solve", x1, x2)
    size = square_matrices(a, "solve").shape[-1]
    if not b.ndim or b.shape[-min(b.ndim, 2)] != size:
        raise ValueError(f"solve: right-hand sides of shape {b.shape} do not fit shape {a.shape}")
    common = dtypes.promote([a.dtype, b.dtype], runtime_of_array(a).defaults)
    (a, dtype), (b, _) = floating(cast(a, common)), floating(cast(b, common))
    if b.ndim == 1:
        return cast(_solve(a, b[:, None])[..., 0], dtype)
    return cast(_solve(a, b), dtype)


def _solve(a: Array, b: Array) -> Array:
    stack, (size, width) = broadcast_shapes([a.shape[:-2], b.shape[:-2]], "solve"), b.shape[-2:]
    count = prod(stack)
    if not count * size * width:
        return allocate(runtime_of_array(a), (*stack, size, width), a.dtype)
    if count > 1 and a.size == size * size:  # One factorisation serves the whole stack.
        side_by_side = views.reshape(moveaxis(b, -2, 0), (size, count * width))
        solution = _solve(views.reshape(a, (size, size)), side_by_side)
        return moveaxis(views.reshape(solution, (size, *stack, width)), 0, -2)
    if a.shape[:-2] != b.shape[:-2]:
        a, b = (views.broadcast(x, (*stack, *x.shape[-2:]), "solve") for x in (a, b))
    result: Array = factorise("solve", "solve", a, b)
    return result


def _inverse(x: Array, caller: str) -> Array:
    x, dtype = floating(x)
    return cast(factorise("inv", caller, x), dtype) if x.size else copy(x, dtype)


def inv(x: Array, /) -> Array:
    """Return the inverse of each matrix. Raises LinAlgError where `solve` would."""
    return _inverse(square_matrices(x, "inv"), "inv")


def matrix_power(x: Array, n: int, /) -> Array:
    """Multiply each matrix by itself `n` times, or its inverse if `n` is negative."""
    x, n = square_matrices(x, "matrix_power"), integer(n, "n", "matrix_power")
    if n in (0, 1):
        return copy(x if n else identities(x, x.shape), row_major=True)
    base = _inverse(x, "matrix_power") if n < 0 else x
    result = base
    for digit in f"{abs(n):b}"[1:]:
        result = result @ result
        if digit == "1":
            result = result @ base
    return result


def det(x: Array, /) -> Array:
    """Return the determinant of each matrix."""
    x, dtype = floating(square_matrices(x, "det"))
    if not x.size:
        return fill(runtime_of_array(x), x.shape[:-2], dtype, 1)
    return cast(factorise("det", "det", x), dtype)


def slogdet(x: Array, /) -> SlogdetResult:
    """Return each determinant's sign and the logarithm of its magnitude: 0 and -inf if singular."""
    x, dtype = floating(square_matrices(x, "slogdet"))
    if x.size:
        sign, logarithm = factorise("slogdet", "slogdet", x)
    else:
        sign, logarithm = (fill(runtime_of_array(x), x.shape[:-2], dtype, n) for n in (1, 0))
    return SlogdetResult(cast(sign, dtype), cast(logarithm, real_of(dtype)))


def _tolerance(x: Array, dtype: DType, rtol: float | Array | None, caller: str) -> float | Array:
    """Return the relative tolerance, ready to broadcast against singular values."""
    if rtol is None:
        return max(x.shape[-2:]) * float(finfo(dtype).eps)
    if isinstance(rtol, Real | np.floating):
        return float(rtol)
    rtol = as_array(rtol, caller)
    if rtol.dtype.kind == "c":
        raise TypeError(f"{caller}: rtol must be real, not {rtol.dtype}")
    broadcast_shapes([rtol.shape, x.shape[:-2]], caller)
    return join(cast(rtol, real_of(x.dtype)), runtime_of_array(x), caller)[..., None]


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """Count the singular values above `rtol` times the largest; by default `max(M, N) * eps`."""
    x, dtype = floating(matrices(x, "matrix_rank"))
    tolerance = _tolerance(x, dtype, rtol, "matrix_rank")
    values = singular_values(x, "matrix_rank")
    return count_nonzero(values > values[..., :1] * tolerance, axis=-1)


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """Return the pseudo-inverse, from the singular values that `matrix_rank` would count."""
    x, dtype = floating(matrices(x, "pinv"))
    tolerance = _tolerance(x, dtype, rtol, "pinv")
    left, values, right = singular_factors(x, False, "pinv")
    inverted = apply(table.WHERE, values > values[..., :1] * tolerance, 1 / values, 0.0)
    return cast(adjoint(right) @ times_real(adjoint(left), inverted[..., None]), dtype)
