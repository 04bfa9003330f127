"""The reductions: what they start from, and how two partial results combine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, TypeAlias

import numpy as np

from array_api_frame._base.dtypes import DType
from array_api_frame._language import Value
from array_api_frame._ops import elements, table
from array_api_frame._ops.elements import Element
from array_api_frame._ops.op import Op

State: TypeAlias = Sequence[Element]


@dataclass(frozen=True, eq=False)
class Reducer:
    """An associative, commutative fold. Its state has one element for each operand.

    The operands are the values and, if `locates`, their positions. The last element of the state
    is the result.
    """

    name: str
    combine: Callable[[State, State], State]
    identity: Callable[[DType], int | float]
    host: Callable[..., Any]  # As `np.add.reduce(x, axes, dtype, out, keepdims)`, where it is one.
    op: Op | None = None  # The elementwise operation that it repeats.
    locates: bool = False
    needs_elements: bool = False  # It has no answer for an empty axis.

    def __repr__(self) -> str:
        return self.name


def _lowest(dtype: DType) -> int | float:
    return -inf if dtype.kind in "fc" else 0 if dtype.kind == "b" else np.iinfo(dtype).min


def _highest(dtype: DType) -> int | float:
    return inf if dtype.kind in "fc" else 1 if dtype.kind == "b" else np.iinfo(dtype).max


def _repeating(
    name: str, op: Op, identity: Callable[[DType], int | float], ufunc: np.ufunc
) -> Reducer:
    return Reducer(
        name,
        lambda a, b: [op.body(a[0], b[0])],
        identity,
        ufunc.reduce,
        op,
        needs_elements=ufunc.identity is None,
    )


def _locating(
    name: str, beats: Op, identity: Callable[[DType], int | float], host: Callable[..., Any]
) -> Reducer:
    def combine(a: State, b: State) -> State:
        def test(op: Op, *operands: Element) -> Value:
            return elements.split(op.body(*operands))[0]

        a_nan, b_nan = ~test(table.EQUAL, a[0], a[0]), ~test(table.EQUAL, b[0], b[0])
        better = test(beats, b[0], a[0]) | (b_nan & ~a_nan)
        tied = test(table.EQUAL, a[0], b[0]) | (a_nan & b_nan)
        take_b = better | (tied & test(table.LESS, b[1], a[1]))
        return [elements.select(take_b, new, old) for old, new in zip(a, b)]

    return Reducer(name, combine, identity, host, locates=True, needs_elements=True)


SUM = _repeating("sum", table.ADD, lambda dtype: 0, np.add)
PROD = _repeating("prod", table.MULTIPLY, lambda dtype: 1, np.multiply)
MAX = _repeating("max", table.MAXIMUM, _lowest, np.maximum)
MIN = _repeating("min", table.MINIMUM, _highest, np.minimum)
ALL = _repeating("all", table.LOGICAL_AND, lambda dtype: 1, np.logical_and)
ANY = _repeating("any", table.LOGICAL_OR, lambda dtype: 0, np.logical_or)
ARGMAX = _locating("argmax", table.GREATER, _lowest, np.argmax)
ARGMIN = _locating("argmin", table.LESS, _highest, np.argmin)
