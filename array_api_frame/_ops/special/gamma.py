"""The logarithm of the gamma function, ratios of gamma functions, and binomial coefficients."""

import math
from collections.abc import Sequence

from array_api_frame._language import Value
from array_api_frame._ops import elementary, floats
from array_api_frame._ops.special.coefficients import LOG_FACTORIAL, STIRLING
from array_api_frame._ops.special.entropy import log_ratio
from array_api_frame._ops.special.evaluation import central_sin_pi, rational
from array_api_frame._ops.special.pairs import Pair


def log_factorial(x: Value) -> Value:
    """Return `log(x!)` for `x` from -1/2 to 2, to a relative error at both of its zeros."""
    return x * (x - 1) * rational(x, LOG_FACTORIAL)


def _stirling_remainder(x: Value) -> Value:
    """Return `log(x!)` less Stirling's formula for it, for `x >= 1`."""
    inverse = 1 / x
    return inverse * rational(inverse, STIRLING)


def _sin_pi(x: Value) -> Value:
    whole = x.rint()
    sine = central_sin_pi(x - whole)
    return _is_odd(whole).select(-sine, sine)


def _is_odd(whole: Value) -> Value:
    return (whole * 0.5).floor() != whole * 0.5


def gammaln(x: Value) -> Value:
    size = abs(x)
    tiny, log_size = size < 0.5, elementary.log(size)
    near = log_factorial(tiny.select(x, floats.at_most(size, 3) - 1))
    constant = math.log(2 * math.pi) / 2 - 0.5
    far = (size - 0.5).fma(log_size - 1, _stirling_remainder(size) + constant)
    usual = tiny.select(near - log_size, (size < 3).select(near, far)) + 0.0  # No -0 at x = 1.

    def reflected() -> Value:
        sine = abs(_sin_pi(x))
        return (sine == 0).select(math.inf, -elementary.log(sine * size * (1 / math.pi)) - usual)

    return floats.is_inf(x).select(x, floats.patch(x <= -0.5, usual, reflected))


def scaled_factorial(x: Value) -> tuple[Value, Value]:
    """Return a small `c` and an `s >= 1` with `x! / (x / e)**x = exp(c) s`, for `x >= 0`."""
    small = x < 1
    raised = small.select(x + 1, x)
    usual = _stirling_remainder(raised)

    def stepped_down() -> Value:
        ratio = raised / floats.at_least(x, floats.format_of(x).smallest_normal)
        return x.fma(elementary.log(ratio), usual - 1)

    return floats.patch(small, usual, stepped_down), raised.sqrt() * math.sqrt(2 * math.pi)


def scaled_binomial(a: Value, b: Value) -> tuple[Value, Value]:
    """Do as `scaled_factorial` for `(a + b)! / (a! b!)`."""
    (log_a, root_a), (log_b, root_b), (log_sum, root_sum) = map(scaled_factorial, (a, b, a + b))
    return log_sum - log_a - log_b, root_sum / root_a / root_b


def _divided_difference(u: Value, v: Value, coefficients: Sequence[float]) -> tuple[Value, Value]:
    """Return `P(v)` and `(P(u) - P(v)) / (u - v)`, without subtracting."""
    value, slope = u.like(coefficients[-1]), u.like(0)
    for coefficient in reversed(coefficients[:-1]):
        slope, value = slope.fma(u, value), value.fma(v, coefficient)
    return value, slope


def log_rising_factorial(x: Value, count: Value) -> Pair:
    """Return `log(gamma(x + count) / gamma(x))`. Its error shrinks with `count`, at most 2."""
    small = x < 1
    start = small.select(x + 1, x)
    end = start + count
    u, v = 1 / end, 1 / start
    numerator, denominator = STIRLING[x.dtype]
    above, above_slope = _divided_difference(u, v, (0, *numerator))
    below, below_slope = _divided_difference(u, v, denominator)
    slope = (above_slope - above / below * below_slope) / floats.polynomial(u, denominator)
    share = floats.at_least(count * v, floats.format_of(x).epsilon ** 2)
    rest = count * ((1 - 0.5 * v) * (elementary.log1p(share) / share) - 1 - u * v * slope)
    rest = floats.patch(small, rest, lambda: rest - log_ratio(x + count, x, count))
    return Pair.log_of(end) * count + rest


def _reflection(x: Pair) -> Value:
    """Return `1 / (x! |x|!)` where `x` is negative, and 1 elsewhere."""
    high, low = x.high.rint(), x.low.rint()
    sine = _sin_pi((x.high - high) + (x.low - low))
    sine = (_is_odd(high) ^ _is_odd(low)).select(-sine, sine)
    return (x.high < -floats.format_of(sine).epsilon).select(sine / x.high * (1 / math.pi), 1)


def _finite_binom(n: Value, k: Value) -> Value:
    """Of `|n|`, `|k|` and `|n - k|`, one is the sum of the others.

    So once negative factorials are reflected, what is left is a coefficient of positive numbers,
    or the inverse of one, times powers.
    """
    rest = Pair.sum(n, -k)
    rest_size = Pair.where(rest.high < 0, -rest, rest)
    mixed = (k < 0) ^ (rest.high < 0)
    first = Pair.where(mixed & (abs(k) > rest_size.high), rest_size, Pair.of(abs(k)))
    first = Pair.where(mixed & (abs(k) == rest_size.high) & (rest_size.low < 0), rest_size, first)
    second = Pair.where(mixed, Pair.of(abs(n)), rest_size)
    ordered = first.high < second.high
    smaller, larger = Pair.where(ordered, first, second), Pair.where(ordered, second, first)

    # s log(s) - a log(a) - b log(b) for s = a + b, as two positive terms.
    growth = (smaller / larger + 1).log()
    entropy = (growth + larger.log() - smaller.log()) * smaller + growth * larger
    entropy = Pair.where(smaller.high > 0, entropy, Pair.of(n.like(0)))
    entropy = Pair.where(floats.is_nan(entropy.high), Pair.of(n.like(1e30)), entropy)
    correction, factor = scaled_binomial(smaller.high, larger.high)
    exponent = entropy + correction

    inverted = mixed ^ (n < 0)
    half = Pair.where(inverted, -exponent, exponent).halved().exp()
    factor = inverted.select(1 / factor, factor)

    def reflected() -> Value:
        return factor * (_reflection(Pair.of(k)) / _reflection(Pair.of(n))) * _reflection(rest)

    factor = floats.patch((k < 0) | (rest.high < 0), factor, reflected)
    return (factor == 0).select(0, half * factor * half)


def binom(n: Value, k: Value) -> Value:
    whole_n, whole_k = n == n.floor(), k == k.floor()
    result = _finite_binom(n, k)
    result = (whole_n & whole_k).select(result.rint(), result)
    # SciPy multiplies out fewer than 20 factors, and has no other answer for an infinite n.
    endless = (k < 0).select(0, (whole_k & (k < 20)).select(math.inf, n.like(math.nan)))
    result = ((n == math.inf) | (k == -math.inf)).select(endless, result)
    result = ((k == 0) | (k == n)).select(1, (k == 1).select(n, result))
    return (((n < 0) & whole_n) | ~(k < math.inf) | floats.is_nan(n)).select(math.nan, result)
