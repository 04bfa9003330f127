"""The record that defines an elementwise operation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from array_api_frame._base.dtypes import DType
from array_api_frame._ops.elements import Element


@dataclass(frozen=True, eq=False)
class Op:
    """One elementwise operation, for every dtype and device.

    Operands are promoted to a common dtype and cast to it before `body` or `host` sees them.
    """

    name: str
    # Takes one Element for each operand and returns the result's. For half floats it computes in
    # float32, and its result is rounded afterwards.
    body: Callable[..., Element]
    # The NumPy kind letters that it computes in. Without "b", "i" or "u" but with "f", such
    # operands become floats. Any other kind is a TypeError.
    kinds: str
    # The result's dtype, if it is not the common one: "bool", the "real" part's, or the
    # "complex" dtype with such parts.
    result: Literal["common", "bool", "real", "complex"] | DType = "common"
    # The same operation on NumPy arrays and scalars, called as `host(*operands, out=...)`, for the
    # kinds in `host_kinds` (default: all). It returns a new array, and never raises for a value.
    host: Callable[..., Any] | None = None
    host_kinds: str | None = None
    # The kinds for which `host` and `body` give the same bits (NaNs aside) on every input.
    # This says nothing of half floats.
    exact_kinds: str = ""
    cost: int = 1  # Roughly, the instructions that one real element takes.
    conditions: int = 0  # This many leading operands are cast to bool and left out of promotion.
    takes_dtype: bool = False  # `body` must tell halves from float32, so it also gets `dtype=`.

    def emit(self, dtype: DType, *operands: Element) -> Element:
        """Run `body` for a result of this dtype."""
        return self.body(*operands, dtype=dtype) if self.takes_dtype else self.body(*operands)

    def __repr__(self) -> str:
        return self.name
