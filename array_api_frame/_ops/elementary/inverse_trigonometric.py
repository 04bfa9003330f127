"""asin, acos, atan and atan2."""

import math

from array_api_frame._language import Value
from array_api_frame._ops import floats
from array_api_frame._ops.elementary.coefficients import ASIN, ATAN, HALF_PI


def _complement(angle: Value) -> Value:
    """Return `pi/2 - angle`."""
    high, low, _ = HALF_PI[angle.dtype]
    return high - (angle - low)


def _small_arcsine(x: Value) -> tuple[Value, Value]:
    """Return whether `|x| > 1/2`, and `acos(|x|) / 2` if so, or else `asin(|x|)`."""
    size = abs(x)
    outer = size > 0.5
    square = outer.select(size.fma(-0.5, 0.5), size * size)
    sine = outer.select(square.sqrt(), size)
    return outer, (sine * square).fma(floats.polynomial(square, ASIN[x.dtype]), sine)


@floats.prefer_native("asin")
def asin(x: Value) -> Value:
    outer, angle = _small_arcsine(x)
    return floats.copysign(outer.select(_complement(angle + angle), angle), x)


@floats.prefer_native("acos")
def acos(x: Value) -> Value:
    outer, angle = _small_arcsine(x)
    doubled = angle + angle
    near_ends = (x < 0).select(math.pi - doubled, doubled)
    return outer.select(near_ends, _complement(floats.copysign(angle, x)))


@floats.prefer_native("atan")
def atan(x: Value) -> Value:
    size = abs(x)
    steep = size > 1
    angle = floats.odd_polynomial(steep.select(1 / size, size), ATAN[x.dtype])
    angle = (size == 1).select(math.pi / 4, steep.select(_complement(angle), angle))
    return floats.copysign(angle, x)


@floats.prefer_native("atan2")
def atan2(y: Value, x: Value) -> Value:
    rise, run = abs(y), abs(x)
    steep = rise > run
    slope = steep.select(run, rise) / steep.select(rise, run)
    angle = floats.odd_polynomial(slope, ATAN[x.dtype])
    # Equal sides include 0/0 and inf/inf.
    angle = (rise == run).select((rise == 0).select(rise, math.pi / 4), angle)
    angle = steep.select(_complement(angle), angle)
    return floats.copysign(floats.signbit(x).select(math.pi - angle, angle), y)
