"""Values of the kernel language. Python's operators on them emit instructions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from array_api_frame._base.dtypes import DType, bool_, unsigned_of

if TYPE_CHECKING:
    from array_api_frame._language.builder import KernelBuilder

Operand: TypeAlias = "Value | int | float"


class Value:
    """One instruction and its result. A Python number beside a Value takes the Value's dtype.

    A `varying` value differs between SIMD lanes. `//` and `%` truncate, as in C.
    """

    __slots__ = ("args", "attribute", "builder", "dtype", "number", "op", "varying")
    __array_ufunc__ = None  # NumPy scalars defer to the reflected operators.

    def __init__(
        self,
        builder: KernelBuilder,
        number: int,
        op: str,
        dtype: DType,
        args: tuple[Value, ...],
        attribute: Any,
        varying: bool,
    ) -> None:
        self.builder = builder
        self.number = number
        self.op = op
        self.dtype = dtype
        self.args = args
        self.attribute = attribute
        self.varying = varying

    def __bool__(self) -> bool:
        raise TypeError("a kernel value is not known while the kernel is built; use select or when")

    def like(self, other: Operand) -> Value:
        """Return `other` as a Value of this dtype."""
        return self.builder.as_value(other, self.dtype)

    def _apply(self, op: str, *others: Operand) -> Value:
        return self.builder.pure(op, self.dtype, self, *map(self.like, others))

    def _compare(self, op: str, other: Operand) -> Value:
        return self.builder.pure(op, bool_, self, self.like(other))

    def __add__(self, other: Operand) -> Value:
        return self._apply("add", other)

    def __sub__(self, other: Operand) -> Value:
        return self._apply("sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self._apply("mul", other)

    def __truediv__(self, other: Operand) -> Value:
        return self._apply("div", other)

    def __mod__(self, other: Operand) -> Value:
        return self._apply("rem", other)

    def __and__(self, other: Operand) -> Value:
        return self._apply("and", other)

    def __or__(self, other: Operand) -> Value:
        return self._apply("or", other)

    def __xor__(self, other: Operand) -> Value:
        return self._apply("xor", other)

    def __lshift__(self, other: Operand) -> Value:
        return self._apply("shl", other)

    def __rshift__(self, other: Operand) -> Value:
        return self._apply("shr", other)

    __floordiv__ = __truediv__
    __radd__ = __add__
    __rmul__ = __mul__
    __rand__ = __and__
    __ror__ = __or__
    __rxor__ = __xor__

    def __rsub__(self, other: Operand) -> Value:
        return self.like(other) - self

    def __rtruediv__(self, other: Operand) -> Value:
        return self.like(other) / self

    def __rlshift__(self, other: Operand) -> Value:
        return self.like(other) << self

    def __neg__(self) -> Value:
        return self._apply("neg")

    def __abs__(self) -> Value:
        return self._apply("abs")

    def __invert__(self) -> Value:
        return self._apply("not")

    def __lt__(self, other: Operand) -> Value:
        return self._compare("lt", other)

    def __le__(self, other: Operand) -> Value:
        return self._compare("le", other)

    def __gt__(self, other: Operand) -> Value:
        return self.like(other) < self

    def __ge__(self, other: Operand) -> Value:
        return self.like(other) <= self

    def __eq__(self, other: Operand) -> Value:  # type: ignore[override]
        return self._compare("eq", other)

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        return ~(self == other)

    def min(self, other: Operand) -> Value:
        return self._apply("min", other)

    def max(self, other: Operand) -> Value:
        return self._apply("max", other)

    def fma(self, factor: Operand, addend: Operand) -> Value:
        return self._apply("fma", factor, addend)

    def sqrt(self) -> Value:
        return self._apply("sqrt")

    def floor(self) -> Value:
        return self._apply("floor")

    def ceil(self) -> Value:
        return self._apply("ceil")

    def trunc(self) -> Value:
        return self._apply("trunc")

    def rint(self) -> Value:
        return self._apply("rint")

    def popcount(self) -> Value:
        return self._apply("popcount")

    def native(self, name: str, *others: Operand) -> Value:
        """Call the target's own math function."""
        return self.builder.pure(
            "native", self.dtype, self, *map(self.like, others), attribute=name
        )

    def select(self, if_true: Operand, if_false: Operand) -> Value:
        """Choose by this condition. At least one choice is a Value."""
        model = if_true if isinstance(if_true, Value) else if_false
        if not isinstance(model, Value) or self.dtype != bool_:
            raise TypeError("select needs a bool condition and a Value among its choices")
        return self.builder.pure(
            "select", model.dtype, self, model.like(if_true), model.like(if_false)
        )

    def cast(self, dtype: DType) -> Value:
        return self if dtype == self.dtype else self.builder.pure("cast", dtype, self)

    def bitcast(self, dtype: DType) -> Value:
        return self if dtype == self.dtype else self.builder.pure("bitcast", dtype, self)

    def bits(self) -> Value:
        """Return the same bits as an unsigned integer."""
        return self.bitcast(unsigned_of(self.dtype))

    def spread(self) -> Value:
        """Return this value in every lane."""
        if self.varying or self.builder.lanes == 1:
            return self
        return self.builder.pure("spread", self.dtype, self, varying=True)

    def first_lane(self) -> Value:
        return self._across_lanes("first_lane")

    def any_lane(self) -> Value:
        return self._across_lanes("any_lane")

    def _across_lanes(self, op: str) -> Value:
        return self.builder.pure(op, self.dtype, self, varying=False) if self.varying else self

    def swap_lanes(self, distance: int) -> Value:
        return self.builder.pure("swap_lanes", self.dtype, self.spread(), attribute=distance)
