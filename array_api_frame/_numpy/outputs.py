"""NumPy's `out=` argument."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from array_api_frame._core.array import Array


def deliver(result: Array, out: Any, caller: str) -> Array:
    """Return the result, or write it into `out` and return that."""
    if out is None:
        return result
    if not hasattr(out, "shape"):
        raise TypeError(f"{caller}: out must be an array, not {type(out).__name__}")
    if out.shape != result.shape:
        raise ValueError(f"{caller}: out has shape {out.shape}, and the result {result.shape}")
    out[...] = result
    return out  # type: ignore[no-any-return]
