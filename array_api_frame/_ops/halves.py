"""float16 and bfloat16, converted with integer operations so that every device has them."""

from array_api_frame._base.dtypes import DType, float16, float32, uint16, uint32
from array_api_frame._language import Value

_INFINITY = 0x7F800000
_REBIAS = (127 - 15) << 23  # Between the exponent fields of float32 and float16.


def decode(stored: Value, dtype: DType) -> Value:
    """Return the float32 that equals a stored uint16."""
    bits = stored.cast(uint32)
    if dtype != float16:
        return (bits << 16).bitcast(float32)
    magnitude = bits & 0x7FFF
    normal = (magnitude << 13) + _REBIAS
    subnormal = (magnitude.cast(float32) * 2.0**-24).bits()
    finite = (magnitude < 0x400).select(subnormal, normal)
    widened = (magnitude < 0x7C00).select(finite, normal | _INFINITY)
    return (widened | ((bits & 0x8000) << 16)).bitcast(float32)


def encode(value: Value, dtype: DType) -> Value:
    """Round a float32 to the nearest number of the narrow type, and return it as uint16."""
    magnitude = value.bits() & 0x7FFFFFFF
    if dtype != float16:
        narrowed, nan = _round_off(magnitude, 16), 0x7FC0
    else:
        normal = _round_off(magnitude - _REBIAS, 13).min(0x7C00)
        # Adding 0.5 leaves exactly the subnormal's digits at the bottom of the significand.
        subnormal = (abs(value) + 0.5).bits() - 0x3F000000
        narrowed, nan = (magnitude < _REBIAS + (1 << 23)).select(subnormal, normal), 0x7E00
    sign = (value.bits() >> 16) & 0x8000
    return ((magnitude > _INFINITY).select(nan, narrowed) | sign).cast(uint16)


def _round_off(bits: Value, count: int) -> Value:
    """Drop `count` bits, with ties to even."""
    return (bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count
