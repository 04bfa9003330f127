"""The larger and the smaller of two numbers where NaN counts as missing, and their reductions."""

from math import nan

import numpy as np

from array_api_frame._ops import comparisons, elements
from array_api_frame._ops.elements import Element
from array_api_frame._ops.op import Op
from array_api_frame._ops.reducers import Reducer


def _larger(x: Element, y: Element) -> Element:
    return elements.select(comparisons.greater_equal(x, y) | comparisons.isnan(y), x, y)


def _smaller(x: Element, y: Element) -> Element:
    return elements.select(comparisons.less_equal(x, y) | comparisons.isnan(y), x, y)


def _of_floats(name: str, op: Op, ufunc: np.ufunc) -> Reducer:
    return Reducer(
        name, lambda a, b: [op.body(a[0], b[0])], lambda _: nan, ufunc.reduce, needs_elements=True
    )


FMAX = Op("fmax", _larger, "biufc", host=np.fmax, exact_kinds="biu", cost=2)
FMIN = Op("fmin", _smaller, "biufc", host=np.fmin, exact_kinds="biu", cost=2)
NANMAX = _of_floats("nanmax", FMAX, np.fmax)
NANMIN = _of_floats("nanmin", FMIN, np.fmin)
