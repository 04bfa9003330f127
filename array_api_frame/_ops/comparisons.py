"""Comparisons, classification and choices between elements of any kind.

Complex numbers are ordered as in NumPy: by real part, then by imaginary part.
"""

import operator
from collections.abc import Callable
from functools import reduce

from array_api_frame._base.dtypes import bool_
from array_api_frame._language import Value
from array_api_frame._ops import floats
from array_api_frame._ops.elements import Element, select, split


def _in_some_part(test: Callable[[Value], Value], x: Element) -> Value:
    parts = split(x)
    if parts[0].dtype.kind != "f":
        return parts[0].builder.constant(False, bool_)
    return reduce(operator.or_, map(test, parts))


def is_true(x: Element) -> Value:
    """Tell whether an element is other than zero."""
    if isinstance(x, Value) and x.dtype.kind != "f":
        return x.cast(bool_)
    return _in_some_part(lambda part: ~floats.is_zero(part), x)


def isnan(x: Element) -> Value:
    return _in_some_part(floats.is_nan, x)


def isinf(x: Element) -> Value:
    return _in_some_part(floats.is_inf, x)


def isfinite(x: Element) -> Value:
    return ~_in_some_part(lambda part: ~floats.is_finite(part), x)


def equal(a: Element, b: Element) -> Value:
    tests = (~(p ^ q) if p.dtype == bool_ else p == q for p, q in zip(split(a), split(b)))
    return reduce(operator.and_, tests)


def not_equal(a: Element, b: Element) -> Value:
    return ~equal(a, b)


def _precedes(a: Element, b: Element, or_equal: bool) -> Value:
    first, second = split(a), split(b)
    p, q = first[-1], second[-1]
    if p.dtype == bool_:
        return ~p | q if or_equal else ~p & q
    by_last_part = p <= q if or_equal else p < q
    if len(first) == 1:
        return by_last_part
    by_real_part = (first[0] < second[0]) & ~floats.is_nan(p) & ~floats.is_nan(q)
    return by_real_part | ((first[0] == second[0]) & by_last_part)


def less(a: Element, b: Element) -> Value:
    return _precedes(a, b, or_equal=False)


def less_equal(a: Element, b: Element) -> Value:
    return _precedes(a, b, or_equal=True)


def greater(a: Element, b: Element) -> Value:
    return less(b, a)


def greater_equal(a: Element, b: Element) -> Value:
    return less_equal(b, a)


def maximum(a: Element, b: Element) -> Element:
    """NaN wins. Of two real zeros the second is returned, as by x86's instruction."""
    if isinstance(a, Value) and isinstance(b, Value) and a.dtype.kind != "f":
        return a | b if a.dtype == bool_ else a.max(b)
    return select(isnan(a), a, select(_precedes(b, a, not isinstance(a, Value)), a, b))


def minimum(a: Element, b: Element) -> Element:
    """NaN wins. Of two real zeros the second is returned, as by x86's instruction."""
    if isinstance(a, Value) and isinstance(b, Value) and a.dtype.kind != "f":
        return a & b if a.dtype == bool_ else a.min(b)
    return select(isnan(a), a, select(_precedes(a, b, not isinstance(a, Value)), a, b))


def clip(x: Element, low: Element, high: Element) -> Element:
    return minimum(maximum(x, low), high)
