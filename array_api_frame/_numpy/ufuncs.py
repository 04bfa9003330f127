"""`__array_ufunc__`: NumPy's ufuncs, and their `reduce`, `accumulate` and `outer`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_frame as xp
from array_api_frame._base.dtypes import SCALAR_KIND, kind_of
from array_api_frame._base.layout import broadcast_shapes
from array_api_frame._core.array import Array, Operand
from array_api_frame._core.assignment import assign
from array_api_frame._core.dispatch import binary
from array_api_frame._core.recording import as_operand
from array_api_frame._numpy import reductions
from array_api_frame._numpy.host import call_on_host
from array_api_frame._ops import skipping_nan

# NumPy has each of these under the standard's name too.
_SAME_NAME = """
    abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_invert bitwise_left_shift
    bitwise_or bitwise_right_shift bitwise_xor ceil conj copysign cos cosh divide equal exp expm1
    floor floor_divide greater greater_equal hypot isfinite isinf isnan less less_equal log log1p
    log2 log10 logaddexp logical_and logical_not logical_or logical_xor matmul maximum minimum
    multiply negative nextafter not_equal positive pow remainder sign signbit sin sinh sqrt square
    subtract tan tanh trunc vecdot
"""


def _inexact(x: Array) -> Array:
    return x if kind_of(x.dtype) in "fc" else xp.astype(x, xp.result_type(x, xp.float16))


def _real(x: Array) -> Array:
    if x.dtype.kind == "c":
        raise TypeError("the function is defined for real numbers only")
    return _inexact(x)


def _reciprocal(x: Array) -> Array:
    if kind_of(x.dtype) not in "fc":
        raise TypeError("NumPy's reciprocal of an integer is an integer, unlike the namespace's")
    return xp.reciprocal(x)


_CALLS: dict[np.ufunc, Callable[..., Any]] = {
    **{getattr(np, name): getattr(xp, name) for name in _SAME_NAME.split()},
    np.deg2rad: lambda x: _real(x) * (xp.pi / 180),
    np.degrees: lambda x: _real(x) * (180 / xp.pi),
    np.divmod: lambda x, y: (xp.floor_divide(x, y), xp.remainder(x, y)),
    np.exp2: lambda x: xp.pow(2, _inexact(x)),
    np.fabs: lambda x: xp.abs(_real(x)),
    np.fmax: lambda x, y: binary(skipping_nan.FMAX, x, y),
    np.fmin: lambda x, y: binary(skipping_nan.FMIN, x, y),
    np.rad2deg: lambda x: _real(x) * (180 / xp.pi),
    np.radians: lambda x: _real(x) * (xp.pi / 180),
    np.reciprocal: _reciprocal,
    np.rint: lambda x: xp.round(_inexact(x)),
}
_FOLDS: dict[tuple[np.ufunc, str], Callable[..., Array]] = {
    (np.add, "reduce"): reductions.sum,
    (np.multiply, "reduce"): reductions.prod,
    (np.maximum, "reduce"): reductions.max,
    (np.minimum, "reduce"): reductions.min,
    (np.logical_and, "reduce"): reductions.all,
    (np.logical_or, "reduce"): reductions.any,
    (np.add, "accumulate"): reductions.cumsum,
    (np.multiply, "accumulate"): reductions.cumprod,
}


def call_ufunc(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    outputs = kwargs.get("out", ())
    outputs = () if outputs is ... else outputs
    is_plain = all(each is None or type(each) is Array for each in outputs)
    for operand in (*inputs, *outputs):
        override = getattr(type(operand), "__array_ufunc__", None)
        if type(operand) is Array or type(operand) is np.ndarray or override is None:
            continue
        if override is not np.ndarray.__array_ufunc__:
            return NotImplemented  # Dask, xarray and their like wrap us, not we them.
        is_plain = False  # A mask, say, would be lost.
    if is_plain and ufunc in _CALLS:
        options = {key: value for key, value in kwargs.items() if key != "out"}
        try:
            return _on_device(ufunc, method, list(map(_operand, inputs)), outputs, options)
        except TypeError:
            pass  # We lack the method, a keyword or a dtype, or else NumPy will refuse too.
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    written = inputs[:1] if method == "at" else outputs
    return call_on_host(getattr(ufunc, method), f"the ufunc {name}", inputs, kwargs, written)


def _operand(value: Any) -> Any:
    # NumPy's operators pass a scalar as a 0-d array, which a GPU might lack the dtype for.
    return as_operand(value[()] if type(value) is np.ndarray and not value.ndim else value)


def _on_device(
    ufunc: np.ufunc,
    method: str,
    operands: list[Any],
    outputs: tuple[Array | None, ...],
    options: dict[str, Any],
) -> Any:
    if method == "outer" and ufunc.signature is None:
        first, second = operands
        if np.ndim(first):
            operands[0] = first[(..., *[None] * np.ndim(second))]
    elif method != "__call__":
        if (ufunc, method) not in _FOLDS or not np.ndim(operands[0]):
            raise TypeError(f"the namespace has no {ufunc.__name__}.{method}")
        given = {key: value for key, value in options.items() if value is not None}
        given["axis"] = options.get("axis", 0)
        return _FOLDS[ufunc, method](*operands, out=outputs[0] if outputs else None, **given)
    if not (outputs or options):
        return _CALLS[ufunc](*operands)
    return _call(ufunc, operands, outputs or (None,) * ufunc.nout, **options)


def _call(
    ufunc: np.ufunc,
    operands: list[Any],
    outputs: tuple[Array | None, ...],
    *,
    where: Operand = True,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Any:
    if casting not in ("same_kind", "unsafe"):
        raise TypeError(f"the namespace has no casting rule {casting!r}")
    if dtype is not None:
        operands = _cast_for(ufunc, operands, np.dtype(dtype), casting)
    if not any(type(each) is Array for each in operands):
        home = next((each for each in (*outputs, where) if type(each) is Array), None)
        operands[0] = xp.asarray(operands[0], device=home.device if home is not None else None)
    name, computed = ufunc.__name__, _CALLS[ufunc](*operands)
    results = list(computed) if ufunc.nout > 1 else [computed]
    for result, out in zip(results, outputs):
        if out is not None and not np.can_cast(result.dtype, out.dtype, casting):
            raise TypeError(f"a result of {result.dtype} does not fit in {out.dtype}")
        if out is not None and broadcast_shapes([result.shape, out.shape], name) != out.shape:
            raise ValueError(f"{name}: out has shape {out.shape}, and the result {result.shape}")
    for place, (result, out) in enumerate(zip(results, outputs)):
        if where is not True:
            result = result if out is None else xp.astype(result, out.dtype, copy=False)
            result = xp.where(as_operand(where), result, False if out is None else out)  # type: ignore[arg-type]
        if out is not None:
            assign(out, result, name)
        results[place] = result if out is None else out
    return tuple(results) if ufunc.nout > 1 else results[0]


def _cast_for(ufunc: np.ufunc, operands: list[Any], dtype: Any, casting: Any) -> list[Any]:
    """Convert the operands to the dtypes of NumPy's loop that returns `dtype`."""
    weak = [type(each) in SCALAR_KIND and type(each) is not bool for each in operands]
    types = [
        type(each) if is_weak else np.result_type(each) for each, is_weak in zip(operands, weak)
    ]
    loop = ufunc.resolve_dtypes(
        (*types, *[None] * ufunc.nout),
        signature=(*[None] * ufunc.nin, *[dtype] * ufunc.nout),
        casting=casting,
    )
    return [
        xp.astype(each, wanted, copy=False) if type(each) is Array else wanted.type(each)
        for each, wanted in zip(operands, loop)
    ]
