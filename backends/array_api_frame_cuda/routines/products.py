"""Matrix products through cuBLAS, called directly.

CuPy's own matmul copies stacks that are transposed or broadcast, widens stacks of half floats, and
can be switched to TF32 by its users.
"""

from collections.abc import Callable
from functools import cache
from math import prod
from typing import Any

import cupy
import numpy as np

from array_api_frame.backend import DType, HostArray

# CUDA's numbers for data types, for compute types and for math modes.
_DATA_TYPES = {
    "float32": 0, "float64": 1, "float16": 2, "complex64": 4, "complex128": 5, "bfloat16": 14,
}  # fmt: skip
_COMPUTE_32F, _COMPUTE_64F = 68, 70
_DEFAULT_MATH, _FULL_PRECISION_REDUCTION = 0, 16
_DEFAULT_ALGORITHM = -1


@cache
def _types(dtype: DType) -> tuple[int, int, int, int, HostArray]:
    """Return the data and compute types, the addresses of 1 and 0, and the owner of those."""
    factors = np.array([1, 0], np.float32 if dtype.itemsize == 2 else dtype)
    compute = _COMPUTE_64F if factors.real.itemsize == 8 else _COMPUTE_32F
    one = factors.ctypes.data
    return _DATA_TYPES[dtype.name], compute, one, one + factors.itemsize, factors


def _describe(stack: Any) -> tuple[int, int, int]:
    """Return whether the lines in memory are columns, their distance, and that of matrices."""
    count, rows, columns = (1, *stack.shape)[-3:]
    *_, down, across = strides = [stride // stack.itemsize for stride in stack.strides]
    step = strides[0] if count > 1 else 0
    if across == 1 or columns == 1:
        return 0, down if rows > 1 else columns, step
    return 1, across, step


def matmul(a: Any, b: Any) -> Any:
    """Multiply matrices of contiguous rows or columns, with one batch axis at most."""
    cublas = cupy.cuda.cublas
    (rows, inner), columns = a.shape[-2:], b.shape[-1]
    batch = max(a.shape[:-2], b.shape[:-2])
    product = cupy.empty((*batch, rows, columns), a.dtype)
    data, compute, one, zero, _ = _types(a.dtype)
    a_turned, a_pitch, a_step = _describe(a)
    b_turned, b_pitch, b_step = _describe(b)
    handle = cupy.cuda.get_cublas_handle()
    mode = cublas.getMathMode(handle)
    wanted = _FULL_PRECISION_REDUCTION if a.itemsize == 2 else _DEFAULT_MATH
    if mode != wanted:
        cublas.setMathMode(handle, wanted)
    try:
        # cuBLAS is column-major, so it is asked for the transposed product.
        cublas.gemmStridedBatchedEx(
            handle, b_turned, a_turned, columns, rows, inner, one,
            b.data.ptr, data, b_pitch, b_step,
            a.data.ptr, data, a_pitch, a_step, zero,
            product.data.ptr, data, columns, rows * columns,
            prod(batch), compute, _DEFAULT_ALGORITHM,
        )  # fmt: skip
    finally:
        if mode != wanted:
            cublas.setMathMode(handle, mode)
    return product


ROUTINES: dict[str, Callable[..., Any]] = {"matmul": matmul}
