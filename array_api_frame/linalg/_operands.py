"""Checks and promotes the operands of the linear algebra functions."""

from __future__ import annotations

from typing import NamedTuple

from numpy.linalg import LinAlgError

from array_api_frame._base.dtypes import DType
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast
from array_api_frame._core.transfer import as_array
from array_api_frame._standard.statistics import floating_dtype, working_dtype


class Floating(NamedTuple):
    """An operand in the dtype to compute in, and the dtype of its results."""

    values: Array
    dtype: DType


def floating(x: Array) -> Floating:
    """Integers become the device's default float; half floats are computed in float32."""
    dtype = floating_dtype(x)
    return Floating(cast(x, working_dtype(dtype)), dtype)


def matrices(x: Array, caller: str) -> Array:
    x = as_array(x, caller)
    if x.ndim < 2:
        raise LinAlgError(f"{caller}: expected a matrix or a stack of them, not shape {x.shape}")
    return x


def square_matrices(x: Array, caller: str) -> Array:
    x = matrices(x, caller)
    if x.shape[-2] != x.shape[-1]:
        raise LinAlgError(f"{caller}: expected square matrices, not shape {x.shape}")
    return x
