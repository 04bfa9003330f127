"""CuPy's sorts, for one row of integers: only there do they use CUB's radix sort."""

from collections.abc import Callable
from typing import Any

import cupy

ROUTINES: dict[str, Callable[..., Any]] = {
    "sort_integers": lambda row: cupy.sort(row[0])[None],
    "argsort_integers": lambda row: cupy.argsort(row[0])[None],
}
