"""Indexing by arrays of integers and by masks."""

from __future__ import annotations

from typing import Any

from array_api_frame._base.layout import Shape


def out_of_bounds(index: int, axis: int, length: int) -> IndexError:
    return IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")


def without_ellipsis(parts: tuple[Any, ...], shape: Shape) -> tuple[Any, ...]:
    """Return a key with one part for each axis, besides any None."""
    ellipses = [place for place, part in enumerate(parts) if part is ...]
    used = sum(part is not None and part is not ... for part in parts)
    if len(ellipses) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if used > len(shape):
        raise IndexError(f"too many indices: {used} for an array of shape {shape}")
    place = ellipses[0] if ellipses else len(parts)
    return (*parts[:place], *(slice(None),) * (len(shape) - used), *parts[place + 1 :])
