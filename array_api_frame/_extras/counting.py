"""Counts of small non-negative integers."""

from __future__ import annotations

from array_api_frame._base.arguments import integer
from array_api_frame._base.dtypes import int32
from array_api_frame._base.layout import dense
from array_api_frame._core import views
from array_api_frame._core.array import Array
from array_api_frame._core.copying import cast, copy, fill, positions
from array_api_frame._core.routines import call_routine, has_routine, launch, packed
from array_api_frame._core.transfer import item, together
from array_api_frame._core.wrapping import runtime_of_array, writable_buffer_of
from array_api_frame._kernels.addressing import ceil_div
from array_api_frame._kernels.grid import GROUP_SIZE
from array_api_frame._kernels.histogram import histogram
from array_api_frame._routines.picking import pick_along
from array_api_frame._standard import statistics
from array_api_frame._standard.cumulative import cumulative_sum
from array_api_frame._standard.elementwise import clip
from array_api_frame._standard.searching import where
from array_api_frame._standard.sorting import argsort

__all__ = ["bincount"]

_COUNTERS = 2**17  # In all the tables of a histogram; they should stay in a GPU's cache.
_PIECE = 2**30  # Elements that one launch counts, in 32 bits.
_FEW_BINS = 16
_RADIX = 8  # Terms that one round of a segmented sum adds.


def bincount(x: Array, /, weights: Array | None = None, minlength: int = 0) -> Array:
    """Count how often each integer from 0 upward occurs in a vector, or add up its weights.

    A GPU waits for the largest element, since it decides the result's length.
    """
    x, *weighted = together("bincount", x, *([] if weights is None else [weights]))
    runtime, minlength = runtime_of_array(x), integer(minlength, "minlength", "bincount")
    if x.ndim != 1 or any(each.shape != x.shape for each in weighted):
        shapes = " and ".join(str(each.shape) for each in (x, *weighted))
        raise ValueError(f"bincount: expected a vector and as many weights, not shapes {shapes}")
    if (x.size and x.dtype.kind not in "biu") or any(w.dtype.kind == "c" for w in weighted):
        listed = " and ".join(str(each.dtype) for each in (x, *weighted))
        raise TypeError(f"bincount: expected integers and real weights, not {listed}")
    if minlength < 0:
        raise ValueError(f"bincount: minlength is {minlength}, and must not be negative")
    index, real = runtime.defaults.integer, runtime.defaults.real
    weights = cast(weighted[0], real) if weighted else None
    if not x.size:
        return fill(runtime, (minlength,), real if weighted else index, 0)

    x = cast(x, runtime.defaults.integer_for(x.dtype))
    if has_routine("bincount", x):
        try:
            return call_routine("bincount", x, weights, minlength)  # type: ignore[no-any-return]
        except ValueError:
            pass  # The general path words the error.
    # As unsigned numbers, negative ones are the largest, so one pass finds both.
    bins = max(item(statistics.max(x.view(f"u{x.itemsize}"))) + 1, minlength)
    if bins >= 2**31:
        lowest = item(statistics.min(x))
        cause = f"{lowest} is negative" if lowest < 0 else f"{bins} bins are too many"
        raise ValueError(f"bincount: {cause}")
    x = cast(x, index)
    return _counts(x, bins) if weights is None else _totals(x, weights, bins)


def _counts(x: Array, bins: int) -> Array:
    runtime = runtime_of_array(x)
    if x.size > _PIECE:
        return _counts(x[:_PIECE], bins) + _counts(x[_PIECE:], bins)
    tables = 1 << max(min(_COUNTERS // bins, x.size // GROUP_SIZE), 1).bit_length() - 1
    counts, x = fill(runtime, (tables, bins), int32, 0), packed(x)
    with runtime.lock:
        writable_buffer_of(counts)
        groups = ceil_div(x.size, GROUP_SIZE)
        launch(histogram, [x.dtype], groups, [counts, x], [x.size, bins, tables])
    return statistics.sum(counts, axis=0)


def _totals(x: Array, weights: Array, bins: int) -> Array:
    """Add each bin's weights as a tree. Atomic additions would round differently in each run."""
    runtime = runtime_of_array(x)
    if bins <= _FEW_BINS and bins * weights.nbytes <= runtime.executor.max_bytes:
        numbers = views.reshape(positions(runtime, dense((bins,))), (bins, 1))
        return statistics.sum(where(x == numbers, weights, 0), axis=1)
    keys, counts = cast(x, int32), _counts(x, bins)
    order = argsort(keys)
    keys, sums = pick_along(keys, order, 0), pick_along(weights, order, 0)
    # After each round, an element holds the sum of the next `reach` weights of its own bin.
    reach, longest = 1, item(statistics.max(counts))
    while reach < longest:
        places, following = positions(runtime, dense(x.shape), int32), sums
        for step in range(reach, min(_RADIX * reach, longest), reach):
            later = clip(places, None, x.size - 1 - step) + step
            belongs = (places < x.size - step) & (pick_along(keys, later, 0) == keys)
            following = following + where(belongs, pick_along(sums, later, 0), 0)
        sums, reach = copy(following), reach * _RADIX
    starts = clip(cumulative_sum(counts) - counts, None, x.size - 1)
    return where(counts > 0, pick_along(sums, starts, 0), 0)
