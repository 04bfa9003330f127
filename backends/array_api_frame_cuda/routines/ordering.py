"""CuPy's sorts of a single row. Only for that do they use CUB's radix sort, which beats ours."""

from collections.abc import Callable
from typing import Any

import cupy


def sort_own_row(row: Any) -> Any:
    """Sort a (1, n) copy that the caller made for this, and whose NaNs are positive."""
    row[0].sort()
    return row


def argsort_own_row(row: Any) -> Any:
    return cupy.argsort(row[0])[None]


ROUTINES: dict[str, Callable[..., Any]] = {
    "sort_own_row": sort_own_row,
    "argsort_own_row": argsort_own_row,
}
