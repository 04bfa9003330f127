"""Runs one expression on NumPy's arrays and on ours, and compares the outcomes."""

import numpy as np

import array_api_frame as xp


def has_64_bits():
    return "float64" in xp.__array_namespace_info__().dtypes()


def normal(*shape, dtype=np.float32, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values * 5 if np.dtype(dtype).kind == "i" else values).astype(dtype)


def with_gaps(values, share=0.2):
    return np.where(np.random.default_rng(1).random(values.shape) < share, np.nan, values)


def on_device(host):
    return xp.asarray(host, copy=True)


def assert_matches(ours, theirs, tolerance=2e-6):
    """`ours` is on the default device, with NumPy's shape, values and (if it can be) dtype."""
    if isinstance(theirs, tuple | list):
        assert len(ours) == len(theirs)
        for pair in zip(ours, theirs):
            assert_matches(*pair, tolerance)
        return
    if not isinstance(theirs, np.ndarray | np.generic):
        assert type(ours) is type(theirs)
        assert ours == theirs
        return
    assert type(ours) is xp.Array
    assert ours.device == xp.__array_namespace_info__().default_device()
    assert ours.shape == theirs.shape
    assert ours.dtype == theirs.dtype if has_64_bits() else ours.dtype.kind == theirs.dtype.kind
    if theirs.dtype.kind in "biu":
        np.testing.assert_array_equal(np.asarray(ours), theirs)
    else:
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=tolerance, atol=tolerance)


def check(expression, *hosts, tolerance=2e-6):
    """The expression must give arrays on the device, and must write where NumPy does."""
    theirs, ours = [host.copy(order="K") for host in hosts], list(map(on_device, hosts))
    expected = expression(*theirs)
    found = expression(*ours)
    assert_matches(found, expected, tolerance)
    assert_matches(ours, theirs, tolerance)
