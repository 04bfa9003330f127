"""Comparisons within a tolerance."""

from __future__ import annotations

from typing import Any

from array_api_frame._base import dtypes
from array_api_frame._core.array import Array, Operand
from array_api_frame._core.copying import cast
from array_api_frame._core.recording import as_operand, common_runtime
from array_api_frame._core.transfer import as_array
from array_api_frame._standard import utility
from array_api_frame._standard.elementwise import equal, isfinite, isnan, logical_or, subtract
from array_api_frame._standard.statistics import floating_dtype

__all__ = ["allclose", "isclose"]


def isclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> Array:
    """Tell where `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    x: Any = as_operand(a)
    y: Any = as_operand(b)
    if isinstance(y, Array):
        y = cast(y, floating_dtype(y))  # A difference of integers could wrap around.
        if y.dtype in common_runtime([x, y], "isclose").target.missing_dtypes:
            y = cast(y, dtypes.complex64 if y.dtype.kind == "c" else dtypes.float32)
    elif not isinstance(x, Array):
        x = as_array(x, "isclose")
    y = y if isinstance(y, Array) else y + 0.0
    is_finite = isfinite(y) if isinstance(y, Array) else bool(abs(y) < float("inf"))
    close: Array = ((abs(subtract(x, y)) <= abs(y) * rtol + atol) & is_finite) | equal(x, y)
    return logical_or(close, _is_nan(x) & _is_nan(y)) if equal_nan else close


def _is_nan(x: Any) -> Any:
    return isnan(x) if isinstance(x, Array) else bool(x != x)


def allclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> bool:
    """Return whether `isclose` holds everywhere."""
    return bool(utility.all(isclose(a, b, rtol, atol, equal_nan)))
