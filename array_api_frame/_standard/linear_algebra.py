"""The standard's products of vectors, matrices and tensors."""

from array_api_frame._core.array import Array
from array_api_frame._core.routines import call_routine

__all__ = ["matmul"]


def matmul(x1: Array, x2: Array, /) -> Array:
    result: Array = call_routine("matmul", x1, x2)
    return result
