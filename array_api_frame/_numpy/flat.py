"""`x.flat`: the elements in row-major order, to read, write or iterate over."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

import array_api_frame as xp
from array_api_frame._numpy.methods import is_row_major

if TYPE_CHECKING:
    from array_api_frame._core.array import Array


class Flat:
    """Indexes an array of any shape and layout as if it were a vector."""

    def __init__(self, base: Array) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Array]:
        return iter(self.base.ravel())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.base.ravel(), dtype, copy=copy)

    def __getitem__(self, key: Any) -> Array:
        return self.base.ravel()[key].copy()

    def __setitem__(self, key: Any, values: Any) -> None:
        vector = self.base.ravel()
        if np.ndim(values):  # As in NumPy, the values are repeated or cut to fit.
            values, wanted = xp.asarray(values, device=vector.device).ravel(), vector[key]
            if not values.size:
                return
            repeated = xp.tile(values, (-(-wanted.size // values.size),))
            values = repeated[: wanted.size].reshape(wanted.shape)
        vector[key] = values
        if not is_row_major(self.base):  # Then the vector was a copy.
            self.base[...] = vector.reshape(self.base.shape)
