"""Factorisations, eigenvalues and singular values."""

from __future__ import annotations

from math import inf
from typing import Literal, NamedTuple

from numpy.linalg import LinAlgError

from array_api_frame._base.dtypes import complex_of, real_of
from array_api_frame._base.layout import Shape
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast, copy
from array_api_frame._core.dispatch import apply
from array_api_frame._core.wrapping import allocate, runtime_of_array
from array_api_frame._ops import table
from array_api_frame._ops.scaling import BINADE
from array_api_frame._routines.factorisations import factorise, failure
from array_api_frame._routines.matrices import diagonal_view, identities, times_real
from array_api_frame._routines.norms import peak
from array_api_frame._standard import utility
from array_api_frame._standard.creation import tril
from array_api_frame.linalg._operands import floating, matrices, square_matrices


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _empty(x: Array, shape: Shape) -> Array:
    return allocate(runtime_of_array(x), shape, real_of(x.dtype))


def _basis(x: Array, rows: int, columns: int) -> Array:
    """Return an orthonormal factor for empty matrices."""
    return copy(identities(x, (*x.shape[:-2], rows, columns)), row_major=True)


class _Balanced:
    """Finite matrices that are divided by a power of two, so that no square leaves the range."""

    def __init__(self, x: Array, caller: str) -> None:
        self.matrices = x
        self._unit = None
        if runtime_of_array(x).is_host:  # LAPACK scales for itself.
            finite = apply(table.ISFINITE, x)
        else:
            largest = peak(x, (x.ndim - 2, x.ndim - 1))
            finite, self._unit = largest < inf, apply(BINADE, largest)
            self.matrices = times_real(x, 1 / self._unit)
        if not utility.all(finite):
            raise LinAlgError(f"{caller}: a matrix contains NaN or infinity")

    def restore(self, values: Array) -> Array:
        """Return the eigenvalues or singular values of the original matrices."""
        return values if self._unit is None else times_real(values, self._unit[..., 0])


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """Return the triangular `L` with `x = L @ L^H`, or with `upper` its adjoint.

    Only that triangle of `x` is read. Raises LinAlgError if a matrix is not positive definite.
    """
    x, dtype = floating(square_matrices(x, "cholesky"))
    if not x.size:
        return copy(x, dtype)
    factor: Array = factorise("cholesky", "cholesky", x.mT if upper else x)
    # Vendors differ on whether they report a NaN.
    if not utility.all(apply(table.REAL, diagonal_view(factor)) > 0):
        raise failure("cholesky", "cholesky")
    return cast(factor.mT if upper else factor, dtype)


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Return `Q` with orthonormal columns and upper triangular `R` whose product is `x`.

    `Q` has `min(M, N)` columns, or `M` in the complete mode.
    """
    x, dtype = floating(matrices(x, "qr"))
    if mode not in ("reduced", "complete"):
        raise ValueError(f"qr: mode is {mode!r}; use 'reduced' or 'complete'")
    rows, columns = x.shape[-2:]
    complete = mode == "complete" and rows > columns
    if not x.size:
        inner = rows if complete else min(rows, columns)
        q, r = _basis(x, rows, inner), _basis(x, inner, columns)
    elif runtime_of_array(x).is_host:
        q, r = factorise("qr", "qr", x, complete)
    else:  # Scaling a column scales that column of R and nothing else.
        unit = apply(BINADE, peak(x, (x.ndim - 2,)))
        q, r = factorise("qr", "qr", times_real(x, 1 / unit), complete)
        r = times_real(r, unit)
    return QRResult(cast(q, dtype), cast(r, dtype))


def eigh(x: Array, /) -> EighResult:
    """Return the ascending eigenvalues of Hermitian matrices, and eigenvectors as columns.

    Only the lower triangle is read. Raises LinAlgError if it is not finite.
    """
    x, dtype = floating(square_matrices(x, "eigh"))
    if not x.size:
        return EighResult(cast(_empty(x, x.shape[:-1]), real_of(dtype)), copy(x, dtype))
    balanced = _Balanced(tril(x), "eigh")
    values, vectors = factorise("eigh", "eigh", balanced.matrices)
    return EighResult(cast(balanced.restore(values), real_of(dtype)), cast(vectors, dtype))


def eigvalsh(x: Array, /) -> Array:
    """Return only the eigenvalues that `eigh` would."""
    x, dtype = floating(square_matrices(x, "eigvalsh"))
    if not x.size:
        return cast(_empty(x, x.shape[:-1]), real_of(dtype))
    balanced = _Balanced(tril(x), "eigvalsh")
    values = factorise("eigvalsh", "eigvalsh", balanced.matrices)
    return cast(balanced.restore(values), real_of(dtype))


def eig(x: Array, /) -> EigResult:
    """Return the eigenvalues of square matrices in no set order, and unit eigenvectors as columns.

    Both are complex. A device without a vendor's routine for this has the CPU compute them.
    """
    x, _ = floating(square_matrices(x, "eig"))
    dtype = complex_of(x.dtype)
    if not x.size:
        return EigResult(cast(_empty(x, x.shape[:-1]), dtype), copy(x, dtype))
    balanced = _Balanced(x, "eig")
    values, vectors = factorise("eig", "eig", balanced.matrices)
    return EigResult(cast(balanced.restore(values), dtype), cast(vectors, dtype))


def eigvals(x: Array, /) -> Array:
    """Return only the eigenvalues that `eig` would."""
    x, _ = floating(square_matrices(x, "eigvals"))
    dtype = complex_of(x.dtype)
    if not x.size:
        return cast(_empty(x, x.shape[:-1]), dtype)
    balanced = _Balanced(x, "eigvals")
    return cast(balanced.restore(factorise("eigvals", "eigvals", balanced.matrices)), dtype)


def singular_factors(x: Array, full: bool, caller: str) -> SVDResult:
    """Do as `svd` for matrices in their working dtype."""
    rows, columns = x.shape[-2:]
    if not x.size:
        inner = min(rows, columns)
        left = _basis(x, rows, rows if full else inner)
        right = _basis(x, columns if full else inner, columns)
        return SVDResult(left, singular_values(x, caller), right)
    balanced = _Balanced(x, caller)
    left, values, right = factorise("svd", caller, balanced.matrices, full)
    return SVDResult(left, balanced.restore(values), right)


def singular_values(x: Array, caller: str) -> Array:
    """Do as `svdvals` for matrices in their working dtype."""
    if not x.size:
        return _empty(x, (*x.shape[:-2], min(x.shape[-2:])))
    balanced = _Balanced(x, caller)
    return balanced.restore(factorise("svdvals", caller, balanced.matrices))


def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    """Return orthonormal `U` and `Vh` and descending `S` with `x = U @ diag(S) @ Vh`.

    `U` and `Vh` are square with `full_matrices`, and else have `min(M, N)` vectors each. Raises
    LinAlgError if a matrix is not finite.
    """
    x, dtype = floating(matrices(x, "svd"))
    left, values, right = singular_factors(x, bool(full_matrices), "svd")
    return SVDResult(cast(left, dtype), cast(values, real_of(dtype)), cast(right, dtype))


def svdvals(x: Array, /) -> Array:
    """Return the singular values of each matrix, largest first."""
    x, dtype = floating(matrices(x, "svdvals"))
    return cast(singular_values(x, "svdvals"), real_of(dtype))
