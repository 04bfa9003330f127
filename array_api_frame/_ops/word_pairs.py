"""64-bit integer arithmetic on pairs of 32-bit words, without branches or loops."""

from __future__ import annotations

from typing import NamedTuple

from array_api_frame._base.dtypes import DType, float32, int32, uint32
from array_api_frame._language import Value
from array_api_frame._ops.integers import high_product

_WORD = 2.0**32


class Words(NamedTuple):
    """The halves of an integer in two's complement. Both are uint32."""

    low: Value
    high: Value


def split(number: int) -> tuple[int, int]:
    return number & 0xFFFFFFFF, number >> 32 & 0xFFFFFFFF


def select(condition: Value, a: Words, b: Words) -> Words:
    return Words(condition.select(a.low, b.low), condition.select(a.high, b.high))


def add(a: Words, b: Words) -> Words:
    low = a.low + b.low
    return Words(low, a.high + b.high + (low < a.low).cast(uint32))


def subtract(a: Words, b: Words) -> Words:
    return Words(a.low - b.low, a.high - b.high - (a.low < b.low).cast(uint32))


def multiply(a: Words, b: Words) -> Words:
    return Words(a.low * b.low, high_product(a.low, b.low) + a.low * b.high + a.high * b.low)


def negate(a: Words) -> Words:
    return subtract(Words(a.low.like(0), a.low.like(0)), a)


def equal(a: Words, b: Words) -> Value:
    return (a.low == b.low) & (a.high == b.high)


def less(a: Words, b: Words, signed: bool) -> Value:
    first, second = (each.high.bitcast(int32 if signed else uint32) for each in (a, b))
    return (first < second) | ((first == second) & (a.low < b.low))


def _is_negative(a: Words) -> Value:
    return a.high.bitcast(int32) < 0


def _negate_if(condition: Value, a: Words) -> Words:
    return select(condition, negate(a), a)


def magnitude(a: Words, signed: bool) -> Words:
    return _negate_if(_is_negative(a), a) if signed else a


def _sign_word(word: Value, signed: bool) -> Value:
    return (word.bitcast(int32) >> 31).bits() if signed else word.like(0)


def shift_left(a: Words, count: Value) -> Words:
    within = count & 31
    carried = a.low >> 1 >> (31 - within)  # In two steps, since a shift by 32 is undefined.
    low, high = a.low << within, a.high << within | carried
    return select(count < 32, Words(low, high), Words(low.like(0), low))


def shift_right(a: Words, count: Value, signed: bool) -> Words:
    within, kind = count & 31, int32 if signed else uint32
    low = a.low >> within | a.high << 1 << (31 - within)
    high = (a.high.bitcast(kind) >> within.bitcast(kind)).bits()
    return select(count < 32, Words(low, high), Words(high, _sign_word(a.high, signed)))


def divide(a: Words, b: Words, signed: bool) -> tuple[Words, Words]:
    """Return the truncated quotient and the remainder."""
    if signed:
        quotient, rest = divide(magnitude(a, True), magnitude(b, True), False)
        negative = _is_negative(a)
        return _negate_if(negative ^ _is_negative(b), quotient), _negate_if(negative, rest)
    # Estimates that are surely too small take 19 bits off the remainder in each round.
    scale = (1 - 2.0**-20) / _roughly(b)
    quotient, rest = Words(a.low.like(0), a.low.like(0)), a
    for _ in range(4):
        step = _of_magnitude(_roughly(rest) * scale)
        quotient, rest = add(quotient, step), subtract(rest, multiply(step, b))
    short = ~less(rest, b, False)
    return add(quotient, widen(short)), select(short, subtract(rest, b), rest)


def _roughly(a: Words) -> Value:
    return a.high.cast(float32) * _WORD + a.low.cast(float32)


def _of_magnitude(x: Value) -> Words:
    high = (x * (1 / _WORD)).floor()
    return Words((x - high * _WORD).cast(uint32), high.cast(uint32))


def widen(x: Value) -> Words:
    """Cast from any narrower dtype."""
    if x.dtype == float32:
        return _negate_if(x < 0, _of_magnitude(abs(x)))
    low = x.cast(uint32)
    return Words(low, _sign_word(low, x.dtype.kind == "i"))


def narrow(a: Words, dtype: DType, signed: bool) -> Value:
    """Cast to any narrower dtype."""
    if dtype != float32:
        return (a.low | a.high if dtype.kind == "b" else a.low).cast(dtype)
    # To round only once, keep the leading word and note in its last bit whether more followed.
    whole = magnitude(a, signed)
    excess = (whole.high.cast(float32).bits() >> 23).max(126) - 126
    leading = shift_right(whole, excess, False)
    inexact = ~equal(shift_left(leading, excess), whole)
    scale = ((excess + 127) << 23).bitcast(float32)
    rounded = (leading.low | inexact.cast(uint32)).cast(float32) * scale
    return _is_negative(a).select(-rounded, rounded) if signed else rounded
