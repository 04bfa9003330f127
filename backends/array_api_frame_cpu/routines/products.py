"""Matrix products through NumPy, which hands floats to BLAS."""

from collections.abc import Callable
from typing import Any

import numpy as np

ROUTINES: dict[str, Callable[..., Any]] = {"matmul": np.matmul}
