"""Operands whose sums of products are exact in any order, so that results must match NumPy's."""

import numpy as np
import pytest

import array_api_frame as xp
from array_api_frame._core.devices import runtime_of


def small_numbers(shape, dtype, seed=0):
    generator, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return generator.random(shape) < 0.1
    real, imag = generator.integers(-3, 4, (2, *shape))
    return np.asarray(real + 1j * imag if dtype.kind == "c" else real).astype(dtype)


def on_device(host):
    """Copy to the default device in row-major order, or skip if it lacks the dtype."""
    if host.dtype in runtime_of(None).target.missing_dtypes:
        pytest.skip(f"the device has no {host.dtype}")
    return xp.asarray(np.array(host, order="C"))


def assert_same(result, expected):
    assert result.device == runtime_of(None).device
    np.testing.assert_array_equal(np.asarray(result), expected, strict=True)
