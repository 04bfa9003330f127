"""Fusion lets a compiler work some values out, as in `x < x`. That must not change a result."""

import numpy as np
import pytest

import array_api_frame as xp
from array_api_frame._standard import elementwise
from random_programs import assert_same_bits

NAMES = sorted(set(elementwise.__all__) - {"clip"})


def edge_values(false, dtype):
    zero, one = xp.astype(false, dtype), xp.astype(~false, dtype)
    three = one + one + one
    if dtype.kind == "i":
        most = xp.bitwise_invert(zero) ^ (one << (one * (8 * dtype.itemsize - 1)))
        return [zero, one, -one, three, most]
    return [zero / zero, zero, -one, one / three, one / zero, -zero]


def results(function, false, dtype):
    """Return the function of each value or of some pairs, as one pending array."""
    values = edge_values(false, dtype)
    if function in (xp.signbit, xp.copysign) and dtype.kind == "f":
        del values[0]  # The sign of a computed NaN is unspecified.
    if function.__code__.co_argcount == 1:
        found = [function(x) for x in values]
    else:
        found = [function(x, y) for x, y in zip(values * 2, values + values[1:] + values[:1])]
    places, joined = xp.arange(false.size, dtype=xp.int32), found[0]
    for place, each in enumerate(found):
        joined = xp.where(places == place, each, joined)
    return joined


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"], indirect=True)
def test_a_function_of_known_values_gives_the_bits_of_unknown_ones(device, compiled, dtype, name):
    x, y = (xp.asarray(np.ones(12, "float32"), copy=True) for _ in range(2))
    try:
        unknown = results(getattr(xp, name), x < y, dtype)
    except TypeError:
        pytest.skip("the function does not take this dtype")
    known = results(getattr(xp, name), x < x, dtype)
    assert_same_bits([np.array(known)], [np.array(unknown)], device.kind == "wgpu")


@pytest.mark.parametrize("dtype", ["float32", "float64"], indirect=True)
def test_a_known_nan_stays_a_nan(device, compiled, dtype):
    x = xp.asarray(np.ones(12, "float32"), copy=True)
    zero = xp.astype(x < x, dtype)
    assert np.isnan(np.array(xp.where(x > 1, zero, zero / zero))).all()
    for compare in (xp.equal, xp.less_equal):
        zero = xp.astype(x < x, dtype)
        assert not xp.any(compare(zero / zero, zero / zero))
