"""Behaviour outside the standard that libraries have learnt from NumPy and rely on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import array_api_frame as xp


def test_devices_is_a_tuple_that_joins_lists_as_in_earlier_standards():
    devices = xp.__array_namespace_info__().devices()
    assert isinstance(devices, tuple)
    assert devices + [None] == [*devices, None]  # noqa: RUF005
    assert [None] + devices == [None, *devices]  # noqa: RUF005
    assert devices + (None,) == (*devices, None)  # noqa: RUF005


def test_linspace_steps_in_the_precision_of_its_bounds(device):
    for low, high in np.random.default_rng(0).random((20, 2), np.float32):
        expected = np.linspace(low, high, 13)
        for bounds in ((low, high), (xp.asarray(low), xp.asarray(high))):
            assert_array_equal(np.asarray(xp.linspace(*bounds, 13)), expected, strict=True)


@pytest.mark.parametrize("options", [{}, {"base": 2, "endpoint": False}, {"dtype": xp.float32}])
def test_logspace(device, options):
    result, expected = xp.logspace(-3, 2, 11, **options), np.logspace(-3, 2, 11, **options)
    assert result.device == device
    assert result.dtype == options.get("dtype", xp.asarray(0.0).dtype)
    assert_allclose(np.asarray(result), expected, rtol=16 * xp.finfo(result.dtype).eps)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("key", [5, slice(None, None, 5), [7, 1, 2], ...])
def test_flat_reads_and_writes_in_row_major_order(device, transposed, key):
    host = np.arange(12, dtype=np.int32).reshape(3, 4)
    x = xp.asarray(host, copy=True)
    ours, theirs = (x.T, host.T) if transposed else (x, host)
    assert_array_equal(np.asarray(ours.flat[key]), theirs.flat[key], strict=True)
    for each in (ours, theirs):
        each.flat[key] += 100
    assert_array_equal(np.asarray(x), host)
    assert [int(each) for each in ours.flat] == list(theirs.flat)
    ours.flat = theirs.flat = [1, 2, 3, 4, 5]
    assert_array_equal(np.asarray(x), host)


def test_a_library_that_copies_what_may_be_shared_can_write_to_its_copy(device):
    x = xp.ones(4)
    host = np.asarray(x)
    assert np.may_share_memory(host, x) and np.may_share_memory(x, host)
    assert not np.may_share_memory(np.array(x), x)


@pytest.mark.parametrize("dtype", [xp.float32, xp.complex64])
@pytest.mark.parametrize("length", [1, 2, 4, 100])
def test_negative_zeros_add_up_to_positive_zero(device, compiled, dtype, length):
    total = xp.sum(-xp.zeros(length, dtype=dtype))
    assert np.asarray(total).tobytes() == np.sum(-np.zeros(length, dtype)).tobytes()


def test_a_stored_true_is_the_byte_one_whatever_was_there(device, compiled):
    raw = xp.asarray(np.full(8, 0xFC, np.uint8), copy=True)
    raw.view(xp.bool)[1::2] = xp.asarray([True, False, True, True])
    assert_array_equal(np.asarray(raw[1::2]), [1, 0, 1, 1])
