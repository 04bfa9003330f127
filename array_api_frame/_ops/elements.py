"""How an array element of each dtype lives inside a kernel.

A complex element is a pair of real Values. A float16 or bfloat16 element is a float32 Value that
holds a number of the narrower type, and is stored as uint16. Any other element is a Value.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from array_api_frame._base import dtypes
from array_api_frame._base.dtypes import DType
from array_api_frame._language import Value
from array_api_frame._ops import halves


class Complex(NamedTuple):
    real: Value
    imag: Value


Element: TypeAlias = Value | Complex


def part_dtype(dtype: DType) -> DType:
    """Return the dtype of the Values that make up an element."""
    return dtypes.float32 if dtypes.is_half(dtype) else dtypes.real_of(dtype)


def memory_dtype(dtype: DType) -> DType:
    """Return the dtype to declare for a buffer of such elements."""
    return dtypes.uint16 if dtypes.is_half(dtype) else dtypes.real_of(dtype)


def part_count(dtype: DType) -> int:
    return 2 if dtype.kind == "c" else 1


def split(element: Element) -> tuple[Value, ...]:
    return element if isinstance(element, Complex) else (element,)


def join(parts: Sequence[Value]) -> Element:
    return Complex(*parts) if len(parts) == 2 else parts[0]


def select(condition: Value, if_true: Element, if_false: Element) -> Element:
    return join([condition.select(a, b) for a, b in zip(split(if_true), split(if_false))])


def from_memory(parts: Sequence[Value], dtype: DType) -> Element:
    return halves.decode(parts[0], dtype) if dtypes.is_half(dtype) else join(parts)


def to_memory(element: Element, dtype: DType) -> tuple[Value, ...]:
    parts = split(element)
    return (halves.encode(parts[0], dtype),) if dtypes.is_half(dtype) else parts
