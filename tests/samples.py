"""Seeded NumPy data for differential tests, and the comparison of results with NumPy's."""

import numpy as np
import pytest

import array_api_frame as xp
from array_api_frame._core.devices import runtime_of

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan]


def available(name):
    """Return the dtype, or skip the test if the default device does not have it."""
    dtype = xp.bfloat16 if name == "bfloat16" else np.dtype(name)
    if dtype in runtime_of(None).target.missing_dtypes:
        pytest.skip(f"the device has no {dtype}")
    return dtype


def index_dtype():
    return runtime_of(None).defaults.integer


def sample(shape, name, seed=0):
    """Return values from the dtype's whole range, with many ties and special values among them."""
    rng, dtype = np.random.default_rng(seed), available(name)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "c":
        parts = np.stack([sample(shape, np.finfo(dtype).dtype, seed + n) for n in (1, 2)], -1)
        return parts.view(dtype)[..., 0]
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        values = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        common = np.array([limits.min, limits.max, 0, 1, 2, 3], dtype)
    else:
        values = rng.standard_normal(shape).astype(dtype)
        common = np.array([*SPECIAL, 1, 1 + 2**-50, 1 + 2**-49, -2], dtype)
    return np.where(rng.random(shape) < 0.3, rng.choice(common, shape), values)


def scrambled(host, rng):
    """Return an array with these values, whose axes are permuted, flipped and spaced in memory."""
    order = rng.permutation(host.ndim)
    steps = [int(rng.choice([1, 1, -1, 2])) for _ in order]
    memory = np.zeros(
        [host.shape[axis] * abs(step) for axis, step in zip(order, steps)], host.dtype
    )
    key = (*[slice(None, None, step) for step in steps], ...)
    memory[key] = host.transpose(order)
    return xp.permute_dims(xp.asarray(memory, copy=True)[key], np.argsort(order).tolist())


def assert_same(result, expected):
    """Require the device, dtype, shape and values, with the signs of zeros."""
    assert result.device == runtime_of(None).device
    actual, expected = np.asarray(result), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "biu":
        return np.testing.assert_array_equal(actual, expected)
    for part in (np.real, np.imag):
        ours, theirs = part(actual).astype(float), part(expected).astype(float)
        np.testing.assert_array_equal(ours, theirs)
        np.testing.assert_array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[ours == 0]))


def assert_indices(result, expected):
    assert_same(result, np.asarray(expected).astype(index_dtype()))
