"""Order statistics, histograms and diagonals."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from array_api_frame.backend import HostArray

_SHORT_ROW = 256  # NumPy sorts such a row about as fast as it partitions it.
_MANY_RANKS = 32


def _select(rows: HostArray, ranks: Sequence[int], start: int, found: dict[int, Any]) -> None:
    """Find sorted, distinct ranks; the first column of `rows` has the rank `start`.

    NumPy's partition uses vector instructions only when it is given a single rank.
    """
    if not ranks:
        return
    if list(ranks) == [start + rows.shape[1] - 1]:
        found[ranks[0]] = rows.max(axis=1)
        return
    if list(ranks) == [start]:
        found[start] = np.fmin.reduce(rows, axis=1)
        return
    half = len(ranks) // 2
    column = ranks[half] - start
    rows.partition(column)
    found[ranks[half]] = rows[:, column]
    _select(rows[:, :column], ranks[:half], start, found)
    _select(rows[:, column + 1 :], ranks[half + 1 :], ranks[half] + 1, found)


def order_statistics(rows: HostArray, ranks: Sequence[int]) -> HostArray:
    """Return these columns of the matrix whose rows are sorted, with NaN last."""
    scratch, distinct = rows.copy(), sorted(set(ranks))
    if rows.shape[1] <= _SHORT_ROW or len(distinct) > _MANY_RANKS:
        scratch.sort()
        return scratch.take(ranks, axis=1)
    found: dict[int, HostArray] = {}
    _select(scratch, distinct, 0, found)
    return np.stack([found[rank] for rank in ranks], axis=1)


ROUTINES: dict[str, Callable[..., Any]] = {
    "bincount": np.bincount,
    "diag": np.diag,  # It leaves the system's pages of zeros untouched.
    "order_statistics": order_statistics,
}
