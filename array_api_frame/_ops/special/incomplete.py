"""The regularised incomplete gamma and beta functions, and the F distribution."""

import math
from typing import Literal

from array_api_frame._language import Value
from array_api_frame._ops import floats
from array_api_frame._ops.special import gamma, tails
from array_api_frame._ops.special.pairs import Pair
from array_api_frame._ops.special.tails import Bulk, Tail


def _with_edges(tail: Tail, *, upper: bool, empty: Value, full: Value, defined: Value) -> Value:
    """Return one tail. The lower is 0 where `empty` holds, and otherwise 1 where `full` does."""
    inside = tail.upper() if upper else tail.lower()
    return defined.select(empty.select(int(upper), full.select(int(not upper), inside)), math.nan)


def _gamma_tail(a: Value, x: Value, active: Value) -> Tail:
    zero = x.like(0)
    close = active & tails.is_close_to_end(a, zero, x)
    far = active & ~close

    def series() -> Tail:
        leading = Pair.log_of(x) * a - gamma.log_factorial(a)
        return tails.series_tail(close, a, zero, x, leading, is_lower=close)

    def bulk() -> Tail:
        is_lower, excess = x < a, Pair.sum(x, -a)
        correction, root = gamma.scaled_factorial(a)
        # The lower tail is a beta's whose b is infinite, and the upper one a beta's whose a is.
        limit = Bulk(
            a=is_lower.select(a, floats.format_of(x).epsilon ** -2),
            x=is_lower.select(zero, 1),
            b_times_x=is_lower.select(x, a),
            gap=abs(excess.high),
            shape=a,
            skew=is_lower.select(x.like(1), -1),
            deviance=tails.deviance(a, Pair.of(x), excess),
            peak=(-correction, 1 / root),
        )
        return tails.bulk_tail(far, limit, is_lower, "gamma")

    return tails.combine(x, close, series, far, bulk)


def incomplete_gamma(a: Value, x: Value, *, upper: bool) -> Value:
    empty, full = floats.is_zero(x) | (a == math.inf), floats.is_zero(a) | (x == math.inf)
    defined = (a >= 0) & (x >= 0) & ~(empty & full & (a == x))
    tail = _gamma_tail(a, x, defined & ~empty & ~full)
    return _with_edges(tail, upper=upper, empty=empty, full=full, defined=defined)


def chi_square(degrees: Value, x: Value, *, upper: bool) -> Value:
    return incomplete_gamma(degrees * 0.5, (x < 0).select(x, x * 0.5), upper=upper)


def beta_tail(
    a: Value,
    b: Value,
    point: tuple[Pair, Pair],
    active: Value,
    expansion: Literal["beta", None] = "beta",
    log_excess: Pair | None = None,
) -> Tail:
    """`point` is `x` and `1 - x`, both positive; the shapes are positive and finite.

    An `x` that would underflow can be given too large by a factor of `exp(log_excess)`.
    """
    x, y = point
    at_start = tails.is_close_to_end(a, x.high, b * x.high)
    close = active & (at_start | tails.is_close_to_end(b, y.high, a * y.high))
    far = active & ~close

    def series() -> Tail:
        shape, other = at_start.select(a, b), at_start.select(b, a)
        distance = Pair.where(at_start, x, y)
        logarithm = distance.log() if log_excess is None else distance.log() - log_excess
        ratio = gamma.log_rising_factorial(other, shape) - gamma.log_factorial(shape)
        z = distance.high
        return tails.series_tail(close, shape, z, other * z, logarithm * shape + ratio, at_start)

    def bulk() -> Tail:
        total, gap = Pair.sum(a, b), y * a - x * b
        is_lower = gap.high >= 0
        first, second = is_lower.select(a, b), is_lower.select(b, a)
        distance = is_lower.select(x.high, y.high)
        oriented = Bulk(
            a=first,
            x=distance,
            b_times_x=second * distance,
            gap=abs(gap.high),
            shape=floats.at_most(a, b) * (floats.at_least(a, b) / total.high),
            skew=(second - first) / total.high,
            deviance=tails.deviance(a, total * x, -gap) + tails.deviance(b, total * y, gap),
            peak=gamma.scaled_binomial(a, b),
        )
        return tails.bulk_tail(far, oriented, is_lower, expansion)

    return tails.combine(a, close, series, far, bulk)


def incomplete_beta(a: Value, b: Value, x: Value, *, upper: bool) -> Value:
    at_one, at_zero = floats.is_zero(b) | (a == math.inf), floats.is_zero(a) | (b == math.inf)
    defined = (a >= 0) & (b >= 0) & (x >= 0) & (x <= 1) & ~(at_one & at_zero)
    empty, full = floats.is_zero(x) | (at_one & (x < 1)), (x == 1) | at_zero
    # Where the sum overflows the function is a step, which halving the shapes does not move.
    scale = floats.is_finite(a + b).select(1, a.like(0.5))
    point = Pair.of(x), Pair.sum(-x, 1)
    tail = beta_tail(a * scale, b * scale, point, defined & ~empty & ~full)
    return _with_edges(tail, upper=upper, empty=empty, full=full, defined=defined)


def shares(first: Pair, second: Pair) -> tuple[Pair, Pair]:
    """Return each number over their sum. The larger share keeps all digits of the smaller."""
    ordered = first.high < second.high
    smaller = Pair.where(ordered, first, second) / (first + second)
    larger = -smaller + 1
    return Pair.where(ordered, smaller, larger), Pair.where(ordered, larger, smaller)


def fdtrc(above: Value, below: Value, ratio: Value) -> Value:
    x, y = shares(Pair.of(below), Pair.of(ratio) * above)
    finite = floats.is_finite(above) & floats.is_finite(below)
    defined = (above > 0) & (below > 0) & (ratio >= 0) & (finite | (ratio == math.inf))
    empty, full = ~(x.high > 0), y.high == 0
    tail = beta_tail(below * 0.5, above * 0.5, (x, y), defined & ~empty & ~full)
    return _with_edges(tail, upper=False, empty=empty, full=full, defined=defined)
