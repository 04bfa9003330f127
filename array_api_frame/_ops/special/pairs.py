"""Numbers of twice the precision, for exponents: an error of 1 ULP in 700 is 500 in its `exp`."""

from __future__ import annotations

from dataclasses import dataclass

from array_api_frame._language import Operand, Value
from array_api_frame._ops import elementary, floats


@dataclass(frozen=True, eq=False)
class Pair:
    """The unevaluated sum `high + low`. An overflow may leave NaN in either part."""

    high: Value
    low: Value

    @staticmethod
    def of(x: Value) -> Pair:
        return Pair(x, x.like(0))

    @staticmethod
    def sum(a: Value, b: Operand) -> Pair:
        return Pair(*floats.two_sum(a, b))

    @staticmethod
    def log_of(x: Value) -> Pair:
        return Pair(*elementary.extended_log(x))

    @staticmethod
    def where(condition: Value, if_true: Pair, if_false: Pair) -> Pair:
        high = condition.select(if_true.high, if_false.high)
        return Pair(high, condition.select(if_true.low, if_false.low))

    def __neg__(self) -> Pair:
        return Pair(-self.high, -self.low)

    def __add__(self, other: Pair | Operand) -> Pair:
        total = Pair.sum(self.high, other.high if isinstance(other, Pair) else other)
        low = self.low + other.low if isinstance(other, Pair) else self.low
        return Pair(*floats.ordered_two_sum(total.high, total.low + low))

    def __sub__(self, other: Pair | Operand) -> Pair:
        return self + -other

    def __mul__(self, other: Pair | Value) -> Pair:
        factor = other.high if isinstance(other, Pair) else other
        product, error = floats.two_product(self.high, factor)
        if isinstance(other, Pair):
            error = self.high.fma(other.low, error)
        return Pair(product, self.low.fma(factor, error))

    def __truediv__(self, other: Pair | Value) -> Pair:
        divisor = other.high if isinstance(other, Pair) else other
        quotient = self.high / divisor
        left = floats.residual(self.high, quotient, divisor) + self.low
        if isinstance(other, Pair):
            left = left - quotient * other.low
        return Pair(quotient, left / divisor)

    def halved(self) -> Pair:
        return Pair(self.high * 0.5, self.low * 0.5)

    def log(self) -> Pair:
        """The result has about ten more bits than one float holds."""
        logarithm = Pair.log_of(self.high)
        return Pair(logarithm.high, logarithm.low + self.low / self.high)

    def exp(self) -> Value:
        return elementary.exp_of_sum(self.high, self.low)
