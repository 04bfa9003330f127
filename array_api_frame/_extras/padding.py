"""Arrays with added borders."""

from __future__ import annotations

from typing import Any

import numpy as np

from array_api_frame._base.arguments import choice, one_axis
from array_api_frame._base.dtypes import HostArray
from array_api_frame._core.array import Array
from array_api_frame._core.transfer import as_array, host_values
from array_api_frame._core.wrapping import allocate, runtime_of_array
from array_api_frame._standard.manipulation import moveaxis

__all__ = ["pad"]

_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


def _pairs(given: Any, ndim: int, what: str) -> HostArray:
    """Return one (before, after) pair for each axis."""
    values = host_values(given) if isinstance(given, Array) else np.asarray(given)
    try:
        return np.broadcast_to(values, (ndim, 2))
    except ValueError:
        raise ValueError(
            f"pad: {what} has shape {values.shape}; give one number, one pair or {ndim} pairs"
        ) from None


def _widths(pad_width: Any, ndim: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        by_axis = {one_axis(axis, ndim, "pad"): width for axis, width in pad_width.items()}
        pad_width = [_pairs(by_axis.get(axis, 0), 1, "pad_width")[0] for axis in range(ndim)]
    widths = _pairs(pad_width, ndim, "pad_width")
    if widths.size and widths.dtype.kind not in "iu":
        raise TypeError(f"pad: pad_width must be integers, not {widths.dtype}")
    if (widths < 0).any():
        raise ValueError(f"pad: pad_width {widths.tolist()} must not be negative")
    return widths.tolist()  # type: ignore[no-any-return]


def _extend(line: Array, length: int, mode: str) -> None:
    """Fill what follows the first `length` slices of `line` from those."""
    if mode == "edge" or length == 1:
        line[length:] = line[length - 1 : length]
        return
    done, total = length, len(line)
    if mode != "wrap":
        mirror = (line[1 : length - 1] if mode == "reflect" else line[:length])[::-1]
        done = min(length + len(mirror), total)
        line[length:done] = mirror[: done - length]
    while done < total:  # Whole periods are in place, so they can be doubled.
        count = min(done, total - done)
        line[done : done + count] = line[:count]
        done += count


def pad(array: Array, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    """Add elements before and after each axis.

    `pad_width` and `constant_values` are a number, a (before, after) pair, or a pair for each axis.
    For `a b c`, the mode "edge" continues `c c`, "reflect" `b a`, "symmetric" `c b`, "wrap" `a b`.
    """
    x, mode = as_array(array, "pad"), choice(mode, _MODES, "mode", "pad")
    widths = _widths(pad_width, x.ndim)
    values = _pairs(constant_values, x.ndim, "constant_values")
    if mode != "constant" and values.any():
        raise ValueError(f"pad: constant_values has no meaning in the mode {mode!r}")
    if mode != "constant" and any(any(pair) and not n for pair, n in zip(widths, x.shape)):
        raise ValueError(f"pad: the mode {mode!r} cannot extend an empty axis of shape {x.shape}")
    shape = tuple(length + sum(pair) for length, pair in zip(x.shape, widths))
    inside = [slice(before, before + length) for length, (before, _) in zip(x.shape, widths)]
    result = allocate(runtime_of_array(x), shape, x.dtype, like=[x])
    result[tuple(inside)] = x
    for axis, (length, (before, after)) in enumerate(zip(x.shape, widths)):
        # Earlier axes are complete, so this one's borders fill the corners too.
        line = moveaxis(result[(slice(None),) * (axis + 1) + tuple(inside[axis + 1 :])], axis, 0)
        sides = (line[: before + length][::-1], line[before:])
        for side, width, value in zip(sides, (before, after), values[axis]):
            if width and mode == "constant":
                side[length:] = value
            elif width:
                _extend(side, length, mode)
    return result
