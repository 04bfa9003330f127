"""Random numbers as a function of their place in a stream: Philox4x32-10, by Salmon and others.

Every operation here starts with the same seven unsigned operands: an element's position in the
draw, the two words of the draw's start in the stream, and the four words that name the stream.
Each element has a block of 128 bits to itself, read with its first word as the most significant.
"""

from collections.abc import Sequence
from functools import partial

from array_api_frame._base.dtypes import DType, float32, float64, int32, uint32, uint64
from array_api_frame._language import Value
from array_api_frame._ops import elementary
from array_api_frame._ops.integers import high_product
from array_api_frame._ops.op import Op
from array_api_frame._ops.special.evaluation import central_sin_pi

_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_ROUNDS = 10


def _words(number: Value) -> list[Value]:
    """Split into 32-bit words, the least significant first."""
    shifts = range(0, 8 * number.dtype.itemsize, 32)
    return [(number >> shift if shift else number).cast(uint32) for shift in shifts]


def _product(a: Value, b: Value) -> list[Value]:
    """Return the low and the high word. Words held in uint64 may have junk above them."""
    if a.dtype == uint64:
        product = (a & 0xFFFFFFFF) * b
        return [product, product >> 32]
    if uint64 in a.builder.target.missing_dtypes:
        return [a * b, high_product(a, b)]
    return _words(a.cast(uint64) * b.cast(uint64))


def _carry(total: Value, addend: Value) -> Value:
    return (total < addend).cast(uint32)


def block(position: Value, *state: Value) -> list[Value]:
    """Return four random words. The stream's words are the counter's upper half, then the key."""
    start_low, start_high, c, d, *key = (word.cast(uint32) for word in state)
    low, *high = _words(position)
    a = start_low + low
    b = sum(high, start_high + _carry(a, low))
    if position.builder.target.simd:  # Vector units multiply words that lie 64 bits apart.
        a, b, c, d, *key = (word.cast(uint64) for word in (a, b, c, d, *key))
    for _ in range(_ROUNDS):
        first_low, first_high = _product(a, a.like(_MULTIPLIERS[0]))
        second_low, second_high = _product(c, c.like(_MULTIPLIERS[1]))
        a, b, c, d = second_high ^ b ^ key[0], second_low, first_high ^ d ^ key[1], first_low
        key = [word + step for word, step in zip(key, _KEY_STEPS)]
    return [word.cast(uint32) for word in (a, b, c, d)]


def _uniform(dtype: DType, *stream: Value) -> Value:
    """Take as many leading bits as the dtype has digits, so that the result is exact."""
    first, second, _, _ = block(*stream)
    if dtype == float32:
        return (first >> 8).cast(dtype) * 2.0**-24
    return (second >> 11).cast(dtype).fma(2.0**-21, first.cast(dtype)) * 2.0**-32


def _fraction(leading: Value, trailing: Value, dtype: DType) -> Value:
    """Return the middle of one of 2**64 steps. It is never 0, and keeps its digits near 0."""
    return trailing.cast(dtype).fma(2.0**-64, 2.0**-65) + leading.cast(dtype) * 2.0**-32


def _normal(dtype: DType, *stream: Value) -> Value:
    """Box and Muller's transform, which has no branch and no rejection."""
    a, b, c, d = block(*stream)
    radius = (elementary.log(_fraction(a, b, dtype)) * -2).sqrt()
    return radius * central_sin_pi(_fraction(c.bitcast(int32), d, dtype))


def _exponential(dtype: DType, *stream: Value) -> Value:
    a, b, _, _ = block(*stream)
    return -elementary.log(_fraction(a, b, dtype))


def _scaled(random: Sequence[Value], span: Sequence[Value]) -> list[Value]:
    """Return the words of `random * (span + 1)` above those of `random`, by long multiplication."""
    total = list(random)
    for place, factor in enumerate(span):
        carried = factor.like(0)
        for column, word in enumerate(random, place):
            low, high = _product(word, factor)
            partial_sum = total[column] + low
            total[column] = partial_sum + carried
            carried = high + _carry(partial_sum, low) + _carry(total[column], carried)
        total.append(carried)
    return total[len(random) :]


def _integer(*operands: Value) -> Value:
    """Return one of 0 to `span`. With 128 bits to scale, the bias is under 2**-64."""
    *stream, span = operands
    first, *others = _scaled(block(*stream)[::-1], _words(span))
    return sum((word.cast(span.dtype) << 32 for word in others), first.cast(span.dtype))


_FLOATS = (float32, float64)
UNIFORM = {t: Op("random", partial(_uniform, t), "u", t, cost=70) for t in _FLOATS}
NORMAL = {t: Op("normal", partial(_normal, t), "u", t, cost=120) for t in _FLOATS}
EXPONENTIAL = {t: Op("exponential", partial(_exponential, t), "u", t, cost=95) for t in _FLOATS}
INTEGER = Op("integers", _integer, "u", cost=110)
