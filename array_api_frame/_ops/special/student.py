"""Student's t distribution and its inverse."""

import math

from array_api_frame._language import Value
from array_api_frame._ops import elementary, floats
from array_api_frame._ops.special import gamma, normal
from array_api_frame._ops.special.evaluation import by_width, iterate
from array_api_frame._ops.special.incomplete import beta_tail, shares
from array_api_frame._ops.special.pairs import Pair
from array_api_frame._ops.special.tails import Tail

_ROOT_ROUNDS = 16


def _moderate(degrees: Value) -> Value:
    """Beyond these limits no digit of a probability changes."""
    limit = 2.0 ** by_width(degrees, 40, 100)
    return floats.at_most(floats.at_least(degrees, 1 / limit), limit)


def _beyond(degrees: Value, size: Value, active: Value) -> Tail:
    """The lower tail of the result is the probability that `|t|` exceeds `size`."""
    largest, zero = 2.0 ** by_width(size, 42, 400), size.like(0)
    capped = floats.at_most(size, largest)

    def log_excess() -> list[Value]:
        logarithm = Pair.log_of(size * (1 / largest))
        return [logarithm.high * 2, logarithm.low * 2]

    excess = Pair(*floats.patch_all(size > largest, [zero, zero], log_excess))
    point = shares(Pair.of(degrees), Pair.of(capped) * capped)
    return beta_tail(degrees * 0.5, size.like(0.5), point, active, None, excess)


def stdtr(degrees: Value, t: Value) -> Value:
    defined = (degrees > 0) & ~floats.is_nan(t)
    negligible = abs(t) < floats.format_of(t).epsilon / 16
    active = defined & ~negligible & floats.is_finite(t)
    tail = _beyond(_moderate(degrees), abs(t), active).lower() * 0.5
    tail = active.select(tail, negligible.select(0.5, t.like(0)))
    return defined.select((t < 0).select(tail, 1 - tail), math.nan)


def _first_guess(degrees: Value, tail: Value) -> Value:
    """`log(1 + t**2 / degrees)` is nearly proportional to the square of a normal variable."""
    z = normal.ndtri(tail)
    square = z * z
    shrinkage = (degrees * 8 + 3) / (degrees * 8 + 1)
    half = floats.at_most(square * shrinkage * shrinkage / degrees * 0.5, by_width(z, 80, 700))
    return elementary.exp(half) * (-elementary.expm1(half * -2) * degrees).sqrt()


def stdtrit(degrees: Value, p: Value) -> Value:
    """Halley's method for `log|t|`, on the logarithm of a probability, which is concave in it."""
    defined = (degrees > 0) & (p >= 0) & (p <= 1)
    degrees, tail = _moderate(degrees), (p < 0.5).select(p, 1 - p)
    active, largest = defined & ~floats.is_zero(tail) & (tail < 0.5), floats.format_of(p).largest
    outer = tail < 0.25  # Otherwise the probability between -t and t has more digits.
    log_wanted = Pair.log_of(outer.select(tail + tail, 1 - (tail + tail)))
    log_degrees = elementary.log(degrees)
    log_scale = gamma.log_rising_factorial(degrees * 0.5, p.like(0.5)).high
    log_scale = log_scale + math.log(2 / math.sqrt(math.pi))

    def advance(_: Value, t: Value, running: Value) -> tuple[list[Value], Value]:
        found = _beyond(degrees, t, running)
        direct = found.is_lower == outer
        exponent = Pair.where(direct, Pair(found.high, found.low), Pair.of(t.like(0)))
        log_found = exponent + Pair.log_of(direct.select(found.factor, found.complement))
        error = (log_found - log_wanted).high

        log_odds = elementary.log(t) * 2 - log_degrees
        log_x = -elementary.logaddexp(log_odds, t.like(0))
        log_density = (degrees + 1).fma(log_x * 0.5, log_odds.fma(0.5, log_scale))
        slope = elementary.exp(log_density - log_found.high)
        slope = outer.select(-slope, slope)
        bend = (degrees + 1).fma(elementary.expm1(log_x), 1 - slope)
        step = -error / slope
        step = step / floats.at_most(floats.at_least((step * bend).fma(0.5, 1), 0.5), 2)

        overflows = (t == largest) & (step > 0)
        t = floats.at_most(t * elementary.exp(step), largest)
        unfinished = (abs(step) > by_width(t, 3e-3, 5e-6)) & ~overflows
        return [overflows.select(math.inf, t), unfinished], unfinished

    size, _ = iterate(active, [_first_guess(degrees, tail), active], advance, _ROOT_ROUNDS)
    size = active.select(size, (tail == 0.5).select(0, p.like(math.inf)))
    return defined.select((p < 0.5).select(-size, size), math.nan)
