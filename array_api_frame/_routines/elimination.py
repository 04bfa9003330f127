"""Portable LU and Cholesky factorisations, and the solving of linear systems."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from numpy.linalg import LinAlgError

from array_api_frame._base.layout import dense
from array_api_frame._core.array import Array
from array_api_frame._core.copying import gather, positions
from array_api_frame._core.dispatch import apply
from array_api_frame._core.wrapping import allocate
from array_api_frame._kernels import elimination as kernels
from array_api_frame._kernels.addressing import ceil_div
from array_api_frame._ops import table
from array_api_frame._routines.matrices import diagonal_view, identities, times_real
from array_api_frame._routines.workspaces import Stepper, flat_stack, restack, workspace
from array_api_frame._standard import utility
from array_api_frame._standard.creation import triu
from array_api_frame._standard.manipulation import concat


class _Pivoting(NamedTuple):
    pivots: Array
    order: Array  # Where each row is, counted through the whole stack.
    exchanges: Array


def _update(run: Callable[..., None], work: Array, step: int, rows: range, column: int) -> None:
    """Run one of the updating kernels on these rows, from `column` to their end."""
    count, size, width = work.shape
    spacing = ceil_div(width - column, kernels.COLUMNS_PER_THREAD)
    run(count * len(rows) * spacing, 1, size, width, step, rows.start, len(rows), column, spacing)


def _eliminate(work: Array) -> _Pivoting:
    """Make each matrix upper triangular, apart from the order of its rows and what lies below."""
    (count, size, width), stepper = work.shape, Stepper(work)
    pivoting = _Pivoting(
        allocate(stepper.runtime, (count, size), work.dtype),
        positions(stepper.runtime, dense((count, size)), stepper.index),
        allocate(stepper.runtime, (count, size), stepper.index),
    )
    choose_pivot = stepper.bind(kernels.choose_pivot, [work, *pivoting])
    eliminate = stepper.bind(kernels.eliminate, [work, pivoting.order])
    for step in range(size):
        choose_pivot(count, size - step, size, width, step)
        _update(eliminate, work, step, range(step + 1, size), step + 1)
    return pivoting


def lu_pivots(x: Array) -> tuple[Array, Array]:
    pivots, _, exchanges = _eliminate(workspace(flat_stack(x)))
    return restack(pivots, x), restack(exchanges, x)


def solve(a: Array, b: Array) -> Array:
    work = concat([flat_stack(a), flat_stack(b)], axis=-1)
    (_, size, width), stepper = work.shape, Stepper(work)
    pivots, order, _ = _eliminate(work)
    substitute = stepper.bind(kernels.substitute, [work, order])
    for step in reversed(range(size)):
        _update(substitute, work, step, range(step), size)
    if not utility.all(pivots):
        raise LinAlgError
    columns = positions(stepper.runtime, dense((width - size,))) + size
    return restack(gather(work, order[..., None] * width + columns) / pivots[..., None], b)


def inv(x: Array) -> Array:
    return solve(x, identities(x, x.shape))


def cholesky(x: Array) -> Array:
    work = workspace(flat_stack(x).mT)
    size = work.shape[-1]
    eliminate = Stepper(work).bind(kernels.eliminate_hermitian, [work])
    for step in range(size):
        _update(eliminate, work, step, range(step + 1, size), step + 1)
    roots = apply(table.SQRT, apply(table.REAL, diagonal_view(work)))[..., None]
    above = triu(times_real(work, 1 / roots), k=1)
    return restack(apply(table.WHERE, identities(roots, work.shape), roots, above).mT, x)
