"""Numbers that are evenly spaced on a logarithmic scale."""

from __future__ import annotations

from array_api_frame._base.dtypes import DType
from array_api_frame._core.array import Array
from array_api_frame._core.devices import DeviceLike
from array_api_frame._standard.creation import linspace
from array_api_frame._standard.data_types import astype
from array_api_frame._standard.elementwise import pow

__all__ = ["logspace"]


def logspace(
    start: int | float | complex,
    stop: int | float | complex,
    /,
    num: int = 50,
    *,
    base: int | float = 10.0,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> Array:
    """Return `num` numbers from `base ** start` to `base ** stop`, with a constant ratio."""
    powers = pow(base, linspace(start, stop, num, device=device, endpoint=endpoint))
    return powers if dtype is None else astype(powers, dtype, copy=False)
