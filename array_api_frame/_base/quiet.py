"""Calls NumPy without floating-point warnings, at a tenth of the cost of `np.errstate`."""

from collections.abc import Callable
from contextvars import Context
from typing import Any

import numpy as np

# NumPy keeps its error state in a context variable. Only one thread may be inside a context, so
# each call enters a copy.
_silenced = Context()
_silenced.run(np.seterr, all="ignore")
silenced = _silenced.copy
run_silenced = _silenced.run  # Faster still, but a RuntimeError while another thread is inside.


def quietly(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return silenced().run(function, *args, **kwargs)
