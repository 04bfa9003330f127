"""cuSOLVER's and cuBLAS's factorisations, through CuPy.

CuPy takes most stacks one matrix at a time, so stacks of small ones go to the portable routines.
"""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import cupy
import cupyx
import numpy as np

_LOOP_FROM = 128  # Rows and columns; such a matrix is worth a call of its own.
_BATCHED_LU_UP_TO = 256  # CuPy's limit for cuBLAS's batched LU.
_PREFIXES = {"f": "s", "d": "d", "F": "c", "D": "z"}
_NOT_TRANSPOSED = 0


def _checked(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """By default CuPy ignores the status that says a matrix was singular, or worse."""
    with cupyx.errstate(linalg="raise"):
        return function(*arguments, **options)


def _for_each(function: Callable[..., Any], *stacks: Any) -> Any:
    """Call a function of single matrices, and stack its result or results."""
    stack = stacks[0].shape[:-2]
    if not stack:
        return function(*stacks)

    def join(parts: Any) -> Any:
        joined = parts[0] if len(parts) == 1 else cupy.stack(parts)
        return joined.reshape(*stack, *parts[0].shape)

    results = [function(*[x[place] for x in stacks]) for place in np.ndindex(stack)]
    return tuple(map(join, zip(*results))) if isinstance(results[0], tuple) else join(results)


def _singly(function: Callable[..., Any], x: Any, **options: Any) -> Any:
    if prod(x.shape[:-2]) > 1 and min(x.shape[-2:]) < _LOOP_FROM:
        raise NotImplementedError
    return _for_each(partial(_checked, function, **options), x)


def _solver(name: str, dtype: Any) -> Any:
    from cupy_backends.cuda.libs import cusolver  # Importing it loads the library.

    return partial(
        getattr(cusolver, _PREFIXES[dtype.char] + name), cupy.cuda.device.get_cusolver_handle()
    )


def _factor_in_place(matrix: Any) -> tuple[Any, Any]:
    """Return the exchanges and the status of the LU factorisation of a column-major matrix."""
    size = len(matrix)
    operand = (size, size, matrix.data.ptr, size)
    scratch = cupy.empty(_solver("getrf_bufferSize", matrix.dtype)(*operand), matrix.dtype)
    exchanges, status = cupy.empty(size, np.int32), cupy.zeros(2, np.int32)
    _solver("getrf", matrix.dtype)(*operand, scratch.data.ptr, exchanges.data.ptr, status.data.ptr)
    return exchanges, status


def _lu_pivots(matrix: Any) -> tuple[Any, Any]:
    factors = matrix.copy(order="F")
    exchanges, _ = _factor_in_place(factors)
    return factors.diagonal().copy(), exchanges


def _solve_one(a: Any, b: Any) -> Any:
    """Unlike CuPy's checked `solve`, this waits for the GPU only once, at the end."""
    factors, solution, (size, width) = a.copy(order="F"), b.copy(order="F"), b.shape
    exchanges, status = _factor_in_place(factors)
    _solver("getrs", a.dtype)(
        *(_NOT_TRANSPOSED, size, width, factors.data.ptr, size, exchanges.data.ptr),
        *(solution.data.ptr, size, status[1:].data.ptr),
    )
    if status.get().any():
        raise np.linalg.LinAlgError
    return solution


def _is_for_cublas(x: Any) -> bool:
    return prod(x.shape[:-2]) > 1 and x.shape[-1] <= _BATCHED_LU_UP_TO


def _solve(a: Any, b: Any) -> Any:
    return _checked(cupy.linalg.solve, a, b) if _is_for_cublas(a) else _for_each(_solve_one, a, b)


def _inv(x: Any) -> Any:
    if _is_for_cublas(x):
        return _checked(cupy.linalg.inv, x)
    return _for_each(partial(_solve_one, b=cupy.eye(x.shape[-1], dtype=x.dtype).T), x)


def _general(function: Callable[..., Any], x: Any) -> Any:
    from cupyx.cusolver import check_availability

    if not check_availability("geev"):  # It came with CUDA 12.6.
        raise NotImplementedError
    return _for_each(partial(_checked, function), x)


ROUTINES: dict[str, Callable[..., Any]] = {
    "cholesky": partial(_checked, cupy.linalg.cholesky),
    "eig": partial(_general, cupy.linalg.eig),
    "eigh": partial(_singly, cupy.linalg.eigh),
    "eigvals": partial(_general, cupy.linalg.eigvals),
    "eigvalsh": partial(_singly, cupy.linalg.eigvalsh),
    "inv": _inv,
    "lu_pivots": partial(_singly, _lu_pivots),
    "qr": lambda x, complete: _singly(
        cupy.linalg.qr, x, mode="complete" if complete else "reduced"
    ),
    "solve": _solve,
    "svd": lambda x, full: _singly(cupy.linalg.svd, x, full_matrices=full),
    "svdvals": partial(_singly, cupy.linalg.svd, compute_uv=False),
}
