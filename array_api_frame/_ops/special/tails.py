"""Three ways to one tail of a beta distribution, or of a gamma distribution, which is its limit.

Each finds the tail that can be tiny, so that subtracting from 1 gives the other:

- a power series, close to an end of the support where the shape is at most 2;
- Temme's uniform expansion, around the mean when both shapes are large;
- DiDonato and Morris's continued fraction, everywhere else.
"""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

from array_api_frame._language import Value
from array_api_frame._ops import elementary, floats
from array_api_frame._ops.special.coefficients import UNIFORM
from array_api_frame._ops.special.evaluation import by_width, iterate
from array_api_frame._ops.special.normal import scaled_erfc
from array_api_frame._ops.special.pairs import Pair

_SERIES_REACH = 0.25
_UNIFORM_SHAPE, _UNIFORM_REACH = 20, 0.7
_SERIES_ROUNDS, _FRACTION_ROUNDS = 32, 64
_HOPELESS = 2000.0  # A deviance at which every tail underflows.


class Tail(NamedTuple):
    """The tail `exp(high + low) * factor`, its complement, and which of the two it is."""

    high: Value
    low: Value
    factor: Value
    value: Value
    complement: Value
    is_lower: Value

    def lower(self) -> Value:
        return self.is_lower.select(self.value, self.complement)

    def upper(self) -> Value:
        return self.is_lower.select(self.complement, self.value)


def combine(
    model: Value, close: Value, series: Callable[[], Tail], far: Value, bulk: Callable[[], Tail]
) -> Tail:
    """Run each method only if some lane needs it. Lanes in neither region get zeros."""
    parts = floats.patch_all(close, [*[model.like(0)] * 5, close], series)
    return Tail(*floats.patch_all(far, parts, bulk))


def is_close_to_end(shape: Value, x: Value, scaled_x: Value) -> Value:
    """Whether `series_tail` converges quickly, with little cancellation."""
    return (shape <= 2) & (x <= _SERIES_REACH) & (scaled_x <= by_width(x, 1, 2))


def series_tail(
    active: Value, shape: Value, x: Value, scaled_x: Value, leading: Pair, is_lower: Value
) -> Tail:
    """Sum `exp(leading) (1 + a sum (1 - b)_n x**n / (n! (a + n)))`; `scaled_x` is `b x`."""
    tolerance = floats.format_of(x).epsilon / 4

    def advance(n: Value, power: Value, total: Value) -> tuple[list[Value], Value]:
        power = power * (x - scaled_x * (1 / n))
        return [power, total + power / (shape + n)], abs(power) > n * tolerance

    _, total = iterate(active, [x.like(1), x.like(0)], advance, _SERIES_ROUNDS)
    scale, rest = leading.exp(), shape * total
    complement = -elementary.expm1(leading.high) - scale * rest
    value = floats.at_most(scale * (rest + 1), 1)
    return Tail(leading.high, leading.low, rest + 1, value, complement, is_lower)


def deviance(shape: Value, point: Pair, excess: Pair) -> Pair:
    """Return `excess - shape log(point / shape)`, where `excess` is `point - shape`."""
    share = excess / shape
    u = share.high
    half_square = (excess * share).halved()
    close = half_square + half_square.high * u * floats.polynomial(u, (-2 / 3, 1 / 2, -2 / 5))
    far = excess - (point / shape).log() * shape
    return Pair.where(abs(u) < floats.format_of(u).epsilon ** (1 / 4), close, far)


class Bulk(NamedTuple):
    """`I_x(a, b)` for an `x` below the mean, in terms that stay finite as `a` or `b` grows."""

    a: Value
    x: Value
    b_times_x: Value
    gap: Value  # a - (a + b) x
    shape: Value  # a b / (a + b)
    skew: Value  # (b - a) / (a + b)
    deviance: Pair  # How far log(x**a (1 - x)**b) lies below its peak.
    peak: tuple[Value, Value]  # The peak of x**a (1 - x)**b / (shape B(a, b)), as exp(c) s.


def _continued_fraction(active: Value, bulk: Bulk) -> Value:
    """Return `x**a (1 - x)**b / (B(a, b) I_x(a, b))`, by Steed's forward recurrence."""
    a, x, b_times_x, gap = bulk.a, bulk.x, bulk.b_times_x, bulk.gap + 1
    tolerance, sum_times_x = floats.format_of(x).epsilon, a.fma(x, b_times_x)

    def advance(
        m: Value, inverse: Value, ratio: Value, change: Value, total: Value
    ) -> tuple[list[Value], Value]:
        following = 1 / (a + (m + m + 1))
        common = m * (b_times_x - m * x)
        above = ((a + (m - 1)) * inverse) * ((m - 1).fma(x, sum_times_x) * inverse) * common
        below = ((a + m) * following).fma(m.fma(2 - x, gap), common.fma(inverse, m))
        next_ratio = 1 / (m > 1).select(above.fma(ratio, below), below)
        change = -above * ratio * next_ratio * change
        state = [following, next_ratio, change, total + change]
        return state, abs(change) > total * tolerance

    inverse = 1 / (a + 1)
    start = [inverse, x.like(1), x.like(-1), a * inverse * gap]
    return iterate(active, start, advance, _FRACTION_ROUNDS)[-1]


def _uniform_expansion(bulk: Bulk, has_fixed_skew: bool) -> Value:
    """Return the tail over `exp(-deviance)`, by the recurrence of Gil, Segura and Temme."""
    inverse, skew = 1 / bulk.shape, bulk.skew
    root = floats.at_least(bulk.deviance.high, 0).sqrt()
    zeta, product = -root * (inverse * 2).sqrt(), (1 - skew * skew) * 0.25
    total = last = before_last = root.like(0)
    for power, row in reversed(list(enumerate(UNIFORM[root.dtype]))):
        term = floats.polynomial(product, row[:1] if has_fixed_skew else row)
        term = (before_last * inverse).fma(power + 2, term if power % 2 else term * skew)
        total, last, before_last = total.fma(zeta, term), term, last
    normaliser = before_last.fma(inverse, 1) * bulk.shape.sqrt() * math.sqrt(2 * math.pi)
    return scaled_erfc(root) * 0.5 - total / normaliser


def bulk_tail(
    active: Value, bulk: Bulk, is_lower: Value, expansion: Literal["beta", "gamma", None]
) -> Tail:
    """`expansion` names the distribution, or is None if a shape is known to be small."""
    possible = bulk.deviance.high < _HOPELESS  # False if it overflowed to NaN.
    central = (bulk.shape >= _UNIFORM_SHAPE) & (
        bulk.deviance.high <= bulk.shape * (_UNIFORM_REACH**2 / 2)
    )
    correction, peak = bulk.peak
    fraction = _continued_fraction(active & possible & ~central, bulk)
    factor = elementary.exp(correction) * peak * (bulk.shape / fraction)
    if expansion is not None:
        factor = floats.patch(
            active & central, factor, lambda: _uniform_expansion(bulk, expansion == "gamma")
        )
    exponent = Pair.where(possible, -bulk.deviance, Pair.of(factor.like(-_HOPELESS)))
    factor = possible.select(factor, 1)
    value = exponent.exp() * factor
    return Tail(exponent.high, exponent.low, factor, value, 1 - value, is_lower)
