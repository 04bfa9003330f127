"""NumPy's functions that the namespace has in another form. Each stands in for its namesake.

A TypeError or a ValueError sends the call to NumPy itself, on the host.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

import array_api_frame as xp
from array_api_frame._base.arguments import choice, distinct_axes, one_axis
from array_api_frame._base.dtypes import kind_of
from array_api_frame._core.array import Array
from array_api_frame._core.transfer import as_array, together
from array_api_frame._core.wrapping import layout_of
from array_api_frame._numpy import methods, reductions

# Questions that need no values.


def shape(a: Array) -> tuple[int, ...]:
    return a.shape


def ndim(a: Array) -> int:
    return a.ndim


def size(a: Array, axis: Any = None) -> int:
    return int(np.prod([a.shape[each] for each in distinct_axes(axis, a.ndim, "size")]))


def iscomplexobj(x: Array) -> bool:
    return x.dtype.kind == "c"


def isrealobj(x: Array) -> bool:
    return x.dtype.kind != "c"


def result_type(*operands: Any) -> Any:
    return np.result_type(*[each.dtype if type(each) is Array else each for each in operands])


def can_cast(from_: Array, to: Any, casting: Any = "safe") -> bool:
    return np.can_cast(from_.dtype, to, casting)


def _footprint(x: Array) -> Any:
    """Return a NumPy array, never to be read, whose addresses are those within a GPU's buffer."""
    address = 2**20 + layout_of(x).offset * x.itemsize
    interface = {"shape": x.shape, "strides": x.strides, "typestr": f"|V{x.itemsize}"}
    return np.asarray(SimpleNamespace(__array_interface__=interface | {"data": (address, True)}))


def _is_on_gpu(x: Any) -> bool:
    return type(x) is Array and x.device != "cpu"


def _overlap(test: Callable[..., bool], a: Any, b: Any, max_work: int) -> bool:
    on_gpu = _is_on_gpu(a), _is_on_gpu(b)
    if not any(on_gpu):
        return test(np.asarray(a), np.asarray(b), max_work)
    if not all(on_gpu) or a._storage is not b._storage:
        return False
    return test(_footprint(a), _footprint(b), max_work)


def shares_memory(a: Any, b: Any, max_work: int = -1) -> bool:
    return _overlap(np.shares_memory, a, b, max_work)


def may_share_memory(a: Any, b: Any, max_work: int = 0) -> bool:
    # Libraries ask this of `np.asarray(x)` and `x` to learn if they must copy before they write.
    # The read-only copy of a GPU array stands for a view, and a false positive is allowed.
    if _is_on_gpu(a) != _is_on_gpu(b):
        return not np.asarray(b if _is_on_gpu(a) else a).flags.writeable
    return _overlap(np.may_share_memory, a, b, max_work)


# New arrays like a given one.


def full_like(
    a: Array,
    fill_value: Any,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
) -> Array:
    choice(order, ("K", "C"), "order", "full_like")
    if shape is None and order == "K":
        return xp.full_like(a, fill_value, dtype=dtype)
    dtype = a.dtype if dtype is None else dtype
    return xp.full(a.shape if shape is None else shape, fill_value, dtype=dtype, device=a.device)


def zeros_like(a: Array, *args: Any, **kwargs: Any) -> Array:
    return full_like(a, 0, *args, **kwargs)


def ones_like(a: Array, *args: Any, **kwargs: Any) -> Array:
    return full_like(a, 1, *args, **kwargs)


def empty_like(prototype: Array, *args: Any, **kwargs: Any) -> Array:
    return full_like(prototype, 0, *args, **kwargs)  # Zeros cost nothing until they are read.


def copy(a: Array, order: str = "K", subok: bool = False) -> Array:
    return methods.copy(a, order)


def copyto(dst: Array, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    source = np.result_type(dst, src) if isinstance(src, int | float | complex) else src
    if not np.can_cast(as_array(src, "copyto") if source is src else source, dst.dtype, casting):
        raise TypeError(f"copyto: the values do not fit in {dst.dtype}")
    dst[...] = src if where is True else xp.where(where, src, dst)


# Shapes.


def reshape(a: Array, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> Array:
    return methods.reshape(a, shape, order=order, copy=copy)


def _with_rank(rank: int, *arrays: Any) -> Any:
    parts = together(f"atleast_{rank}d", *arrays)
    raised = [xp.reshape(x, (1,) * (rank - x.ndim) + x.shape) for x in parts]
    return raised[0] if len(raised) == 1 else tuple(raised)


def _in_dtype(arrays: Sequence[Any], dtype: Any, caller: str) -> list[Array]:
    parts = together(caller, *arrays)
    return (
        parts if dtype is None else [x.astype(dtype, "K", "same_kind", copy=False) for x in parts]
    )


def concatenate(arrays: Sequence[Any], /, axis: int | None = 0, *, dtype: Any = None) -> Array:
    return xp.concat(_in_dtype(arrays, dtype, "concatenate"), axis=axis)


def stack(arrays: Sequence[Any], axis: int = 0, *, dtype: Any = None) -> Array:
    return xp.stack(_in_dtype(arrays, dtype, "stack"), axis=axis)


def vstack(tup: Sequence[Any]) -> Array:
    return xp.concat([_with_rank(2, x) for x in together("vstack", *tup)])


def hstack(tup: Sequence[Any]) -> Array:
    parts = [_with_rank(1, x) for x in together("hstack", *tup)]
    return xp.concat(parts, axis=int(parts[0].ndim > 1))


def column_stack(tup: Sequence[Any]) -> Array:
    parts = together("column_stack", *tup)
    return xp.concat([x if x.ndim > 1 else xp.reshape(x, (x.size, 1)) for x in parts], axis=1)


def append(arr: Any, values: Any, axis: int | None = None) -> Array:
    return xp.concat([arr, values], axis=axis)


def _pieces(cut: Callable[..., Any], ary: Array, sections: Any, axis: int = 0) -> list[Array]:
    axis = one_axis(axis, ary.ndim, cut.__name__)
    if np.ndim(sections):
        bounds = [0, *map(int, sections), ary.shape[axis]]
    else:
        lengths = map(len, cut(np.broadcast_to(0, ary.shape[axis]), int(sections)))
        bounds = np.cumsum([0, *lengths]).tolist()
    return [ary[(slice(None),) * axis + (slice(*pair),)] for pair in zip(bounds, bounds[1:])]  # noqa: RUF007


# Values.


def where(condition: Any, *choices: Any) -> Any:
    return xp.where(condition, *choices) if choices else xp.nonzero(condition)


def clip(a: Any, a_min: Any = None, a_max: Any = None, **bounds: Any) -> Array:
    given = {"min": a_min, "max": a_max} | bounds
    return methods.clip(as_array(a, "clip"), **given)


def nan_to_num(
    x: Array, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Array:
    result = x.copy("K") if copy else x
    if kind_of(x.dtype) in "fc":
        largest = xp.finfo(x).max
        for part in (result.real, result.imag) if x.dtype.kind == "c" else (result,):
            finite = xp.where(part == xp.inf, largest if posinf is None else posinf, part)
            finite = xp.where(part == -xp.inf, -largest if neginf is None else neginf, finite)
            part[...] = xp.where(xp.isnan(part), nan, finite)
    return result


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    if np.shape(a1) != np.shape(a2):
        return False
    same = xp.equal(a1, a2)
    return bool(xp.all(same | (xp.isnan(a1) & xp.isnan(a2)) if equal_nan else same))


def ptp(a: Array, axis: Any = None, *, keepdims: bool = False) -> Array:
    return xp.max(a, axis=axis, keepdims=keepdims) - xp.min(a, axis=axis, keepdims=keepdims)


def percentile(a: Array, q: Any, *args: Any, **kwargs: Any) -> Array:
    return xp.quantile(a, q / 100 if np.isscalar(q) else np.divide(q, 100), *args, **kwargs)  # type: ignore[operator]


def einsum(subscripts: str, *operands: Any, dtype: Any = None, optimize: Any = False) -> Array:
    return xp.einsum(subscripts, *_in_dtype(operands, dtype, "einsum"))


def outer(a: Any, b: Any) -> Array:
    return xp.linalg.outer(*[xp.reshape(x, (x.size,)) for x in together("outer", a, b)])


def flatnonzero(a: Array) -> Array:
    return xp.nonzero(xp.reshape(a, (a.size,)))[0]


def argwhere(a: Array) -> Array:
    found = xp.stack(xp.nonzero(_with_rank(1, a)), axis=1)
    return found[:, : a.ndim]


def unique(
    ar: Array, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    if kind_of(ar.dtype) in "fc" and xp.count_nonzero(xp.isnan(ar)) > 1:
        raise TypeError("NumPy merges NaNs, which the standard keeps apart")
    wanted = (True, return_index, return_inverse, return_counts)
    if not any(wanted[1:]):
        return xp.unique_values(ar)
    return tuple([part for part, is_wanted in zip(xp.unique_all(ar), wanted) if is_wanted])


def _norm(x: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    axes = distinct_axes(axis, x.ndim, "norm")
    if len(axes) == 1 or (ord is None and axis is None):
        return xp.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=2 if ord is None else ord)
    if axes != (x.ndim - 2, x.ndim - 1):
        raise TypeError("the standard's matrices are the last two axes")
    return xp.linalg.matrix_norm(x, keepdims=keepdims, ord="fro" if ord is None else ord)


UNDER_OTHER_NAMES: dict[Any, Callable[..., Any]] = {
    np.amax: reductions.max,
    np.amin: reductions.min,
    np.around: methods.round,
    np.array_split: partial(_pieces, np.array_split),
    np.atleast_1d: partial(_with_rank, 1),
    np.atleast_2d: partial(_with_rank, 2),
    np.imag: lambda val: val.imag,
    np.linalg.norm: _norm,
    np.real: lambda val: val.real,
    np.sort: methods.sorted_copy,
    np.split: partial(_pieces, np.split),
}
