"""Fourier transforms through NumPy, which loads `np.fft` when it is first used."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from array_api_frame.backend import HostArray


def _transform(
    name: str, x: HostArray, lengths: Sequence[int], axes: Sequence[int], norm: str
) -> Any:
    if len(axes) == 1:  # These functions take several microseconds less.
        return getattr(np.fft, name.removesuffix("n"))(x, lengths[0], axes[0], norm)
    return getattr(np.fft, name)(x, lengths, axes, norm)


ROUTINES: dict[str, Callable[..., Any]] = {
    name: partial(_transform, name) for name in ("fftn", "ifftn", "rfftn", "irfftn")
}
