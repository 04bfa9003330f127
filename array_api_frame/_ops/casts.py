"""Conversion of an element from any dtype to any other, with one result on every device."""

from array_api_frame._base import dtypes
from array_api_frame._base.dtypes import DType, bool_, float16, float32, float64, int32
from array_api_frame._language import Value
from array_api_frame._ops import comparisons, halves
from array_api_frame._ops.elements import Complex, Element, split


def convert(element: Element, source: DType, target: DType) -> Element:
    """Convert as NumPy's `astype` does on x86-64."""
    if source == target:
        return element
    parts = split(element)
    if target.kind == "c":
        real, *imag = (part.cast(dtypes.real_of(target)) for part in parts)
        return Complex(real, imag[0] if imag else real.like(0))
    if target == bool_:
        return comparisons.is_true(element)
    value = parts[0]
    if dtypes.is_half(target):
        return round_to(_narrow_for_half(value, target), target)
    if value.dtype.kind == "f" and target.kind in "iu":
        return _truncate(value, target)
    return value.cast(target)


def round_to(element: Element, dtype: DType) -> Element:
    """Round a result that was computed in float32 to its half dtype. Leave any other as it is."""
    if isinstance(element, Complex) or not dtypes.is_half(dtype):
        return element
    return halves.decode(halves.encode(element, dtype), dtype)


def _truncate(value: Value, target: DType) -> Value:
    """Go through a signed integer of 32 or 64 bits, whose minimum stands for what does not fit."""
    signed = dtypes.signed_of(target) if target.itemsize >= 4 else int32
    limit = 2.0 ** (8 * signed.itemsize - 1)

    def to_signed(number: Value) -> Value:
        return (abs(number) < limit).select(number.cast(signed), -int(limit))

    if target != dtypes.unsigned_of(signed):
        return to_signed(value).cast(target)
    upper = value >= limit
    lowered = to_signed(upper.select(value - limit, value)).cast(target)
    return upper.select(lowered ^ int(limit), lowered)


def _narrow_for_half(value: Value, half: DType) -> Value:
    """Return a float32 that rounds to the same half: lost digits leave the last one odd."""
    if value.dtype == float64:
        nearest = value.cast(float32)
        kept, exact = abs(nearest.cast(float64)), abs(value)
        toward_zero = nearest.bits() - (kept > exact).cast(dtypes.uint32)
        return (kept == exact).select(nearest, (toward_zero | 1).bitcast(float32))
    # An integer that float32 has to round is far past the largest float16.
    if value.dtype.kind not in "iu" or value.dtype.itemsize < 4 or half == float16:
        return value.cast(float32)
    magnitude = abs(value).bits()
    for length in range(24, 8 * value.dtype.itemsize, 14):
        lost = magnitude.like((1 << (length - 10)) - 1)
        folded = (magnitude | ((magnitude & lost) + lost)) & ~lost
        magnitude = (magnitude >= (1 << length)).select(folded, magnitude)
    narrowed = magnitude.cast(float32)
    return (value < 0).select(-narrowed, narrowed)
