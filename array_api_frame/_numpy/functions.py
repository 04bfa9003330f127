"""`__array_function__`: finds what stands in for a NumPy function, or runs it on the host."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from contextlib import nullcontext, suppress
from functools import cache
from typing import Any

import numpy as np

import array_api_frame as xp
from array_api_frame._core.array import Array
from array_api_frame._core.recording import as_operand
from array_api_frame._numpy import adapters, creation, methods, reductions
from array_api_frame._numpy.host import call_on_host
from array_api_frame._numpy.outputs import deliver

# For each of NumPy's modules, the functions that mean the same in the namespace's. An argument
# that ours does not have sends the call to the host.
_SAME_NAME = {
    np: """
        allclose astype bincount broadcast_arrays broadcast_to count_nonzero cumulative_prod
        cumulative_sum diag diff expand_dims flip gradient isclose isin matrix_transpose
        median meshgrid moveaxis nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian
        nanmin nanprod nanquantile nanstd nansum nanvar pad put_along_axis quantile roll
        take_along_axis tensordot tile tril triu unique_all unique_counts unique_inverse
        unique_values unravel_index unstack
    """,
    np.fft: "fft fftn fftshift hfft ifft ifftn ifftshift ihfft irfft irfftn rfft rfftn",
    np.linalg: """
        cholesky cross det diagonal eigh eigvalsh inv matmul matrix_norm matrix_power matrix_rank
        matrix_transpose outer qr slogdet solve svd svdvals tensordot trace vecdot vector_norm
    """,
    np.lib.stride_tricks: "sliding_window_view",
}
_WRITE_TO_FIRST = frozenset(
    "copyto fill_diagonal nan_to_num place put put_along_axis putmask".split()  # noqa: SIM905
)


def _defined_in(*modules: Any) -> dict[Any, Callable[..., Any]]:
    """Pair the modules' public functions with NumPy's of the same name."""
    return {
        getattr(np, name): function
        for module in modules
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__ and name[0] != "_" and hasattr(np, name)
    }


# These have NumPy's own signatures. Later modules override methods that differ from the function.
_CREATING = _defined_in(creation)
_ADAPTED = _defined_in(reductions, methods, adapters) | _CREATING | adapters.UNDER_OTHER_NAMES
_NAMESAKES = {
    getattr(module, name): (*module.__name__.split(".")[1:], name)
    for module, names in _SAME_NAME.items()
    for name in names.split()
}


@cache
def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    with suppress(TypeError, ValueError):  # Some of NumPy's C functions have no signature.
        return list(inspect.signature(function).parameters.values())
    return []


@cache
def _counterpart(theirs: Callable[..., Any]) -> Callable[..., Any] | None:
    if theirs not in _NAMESAKES:
        return _ADAPTED.get(theirs)
    ours: Any = xp
    for name in _NAMESAKES[theirs]:
        ours = getattr(ours, name)
    kinds = [parameter.kind for parameter in _parameters(ours)]
    if inspect.Parameter.VAR_POSITIONAL in kinds or inspect.Parameter.KEYWORD_ONLY not in kinds:
        return ours  # type: ignore[no-any-return]
    leading = kinds.index(inspect.Parameter.KEYWORD_ONLY)
    names = [parameter.name for parameter in _parameters(theirs)][leading:]
    # NumPy takes by position what the standard takes only by keyword.
    return lambda *args, **kwargs: ours(
        *args[:leading], **dict(zip(names, args[leading:])), **kwargs
    )


def call_function(
    like: Array,
    function: Callable[..., Any],
    types: Collection[type],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    is_plain = True
    for each in types:
        if each is not Array and each is not np.ndarray:
            if each.__array_function__ is not np.ndarray.__array_function__:  # type: ignore[attr-defined]
                return NotImplemented  # Dask, pint and their like wrap us, not we them.
            is_plain = False  # A mask, say, would be lost.
    ours, out = _counterpart(function), kwargs.get("out")
    if ours is not None and is_plain and (out is None or type(out) is Array):
        given = {key: value for key, value in kwargs.items() if _is_given(key, value)}
        # If ours refuses, we lack a keyword, a mode or a dtype, or else NumPy will refuse too.
        with suppress(TypeError, ValueError):
            creates = function in _CREATING
            with xp.default_device(like.device) if creates else nullcontext():
                result = ours(*(args if creates else _adopted(args)), **given)
            return deliver(result, out, function.__name__)
    name = f"{function.__module__}.{function.__name__}"
    return call_on_host(function, name, args, kwargs, _written(function, args, kwargs))


def _is_given(key: str, value: Any) -> bool:
    """Leave out `out`, which is written afterwards, and NumPy's ways of saying nothing."""
    is_unset = value is np._NoValue or (key == "device" and value is None)
    return key != "out" and not is_unset


def _adopted(args: tuple[Any, ...]) -> tuple[Any, ...]:
    """The first operand may be NumPy's, when the call came to us because of a later one."""
    if args and type(args[0]) is np.ndarray:
        return (as_operand(args[0]), *args[1:])
    return args


def _written(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[Any]:
    """Return the arguments that NumPy's function may write to."""
    names = [parameter.name for parameter in _parameters(function)]
    named = dict(zip(names, args)) | kwargs
    written = [named.get("out")]
    if function.__name__ in _WRITE_TO_FIRST or named.get("overwrite_input"):
        if function.__name__ != "nan_to_num" or not named.get("copy", True):
            written.append(args[0] if args else named.get(names[0]))
    return written
