"""Inputs that other array libraries got wrong, both small and tiled for the generated kernels."""

import gc
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from math import inf, nan

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import array_api_frame as xp
from array_api_frame._core.devices import executor_of

f32 = xp.float32


@pytest.fixture(params=[1, 2**18], ids=["small", "large"])
def copies(request):
    return request.param


@pytest.fixture
def tiled(device, copies):
    """Makes an array of many copies of some data, along a new first axis."""

    def make(data, dtype=None):
        if dtype is not None and dtype.name not in xp.__array_namespace_info__().dtypes():
            pytest.skip(f"the device has no {dtype}")
        one = xp.asarray(data, dtype=dtype)
        return xp.asarray(xp.broadcast_to(one, (copies, *one.shape)), copy=True)

    return make


def assert_rows(result, row):
    assert_array_equal(np.asarray(result), np.broadcast_to(row, result.shape))


def to_numpy(x):
    return np.from_dlpack(x, device="cpu")


def test_a_float32_mean_along_the_slow_axis(device):
    if executor_of(device).max_bytes < 2**28:
        pytest.skip("the device cannot hold 256 MiB in one array")
    assert_rows(xp.mean(xp.ones((2**25, 2), dtype=f32), axis=0), [1, 1])


@pytest.mark.parametrize("shape", [(16000, 2), (2, 16000), (300_001, 3), (3, 300_001), (900, 900)])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_sums_are_as_accurate_as_pairwise(device, shape, axis):
    count = np.prod(shape) if axis is None else shape[axis]
    total = xp.sum(xp.full(shape, 0.1, dtype=f32), axis=axis)
    assert_allclose(np.asarray(total), float(np.float32(0.1)) * count, rtol=4e-7)


@pytest.mark.parametrize("repeats", [8192, 2**19])
def test_variance_far_from_zero(device, repeats):
    assert float(xp.var(xp.tile(xp.asarray([-8.0, 8.0], dtype=f32), (repeats,)) + 2.0**20)) == 64


def test_max_keeps_nan(tiled):
    x = tiled([[4.0, 0.0], [nan, 7.0]])
    assert_rows(xp.max(x, axis=1), [nan, 7])
    assert_rows(xp.max(x, axis=(0, 1)), [nan, 7])


def test_sort_puts_nan_last(tiled):
    assert_rows(xp.sort(tiled([6.0, nan, 1.0, -nan, 3.0])), [1, 3, 6, nan, nan])


def test_extremes_of_infinities(tiled):
    assert [float(xp.min(tiled([inf] * 5))), float(xp.max(tiled([-inf] * 5)))] == [inf, -inf]


def test_integer_power_is_exact(tiled):
    assert_rows(tiled([3], xp.int64) ** 39, [4052555153018976267])


def test_floor_division_rounds_down(tiled):
    assert_rows(tiled([1, -7, 7]) // tiled([-5, 2, -2]), [-1, -4, -4])


def test_the_lowest_integer_over_minus_one(tiled):
    x = tiled([-(2**63)], xp.int64)
    assert_rows(x % -1, [0])
    assert_rows(x // -1, [-(2**63)])


def test_integer_division_by_zero(tiled):
    assert_rows(tiled([9, -9]) % 0, [0, 0])
    assert_rows(tiled([9, -9]) // 0, [0, 0])


def test_complex_sqrt_follows_the_sign_of_zero(tiled):
    assert_rows(xp.imag(xp.sqrt(tiled([complex(-9, -0.0), complex(-9, 0.0)]))), [-3, 3])


def test_sine_of_a_large_float32(tiled):
    assert_allclose(np.asarray(xp.sin(tiled([2.0**40], f32))), -0.405705012, rtol=5e-7)


def test_tanh_saturates(tiled):
    assert_rows(xp.tanh(tiled([200.0, -200.0], f32)), [1, -1])


def test_products_over_no_elements(device):
    empty = xp.zeros((2, 0))
    assert_array_equal(xp.vecdot(empty, empty), np.zeros(2))
    assert_array_equal(empty @ empty.mT, np.zeros((2, 2)))


@pytest.fixture
def vast(device):
    """A device that holds arrays of more than 4 GiB."""
    if device.kind == "wgpu":
        with pytest.raises(MemoryError, match="bytes"):
            xp.zeros(2**32 + 3, dtype=xp.int8)
        pytest.skip("WGPU refuses arrays of this size")


@pytest.mark.huge
def test_argmax_past_two_billion(vast):
    x = xp.zeros(2**31 + 9, dtype=xp.int8)
    x[-1] = 1
    assert int(xp.argmax(x)) == 2147483656
    assert int(xp.sum(x + 1)) == 2**31 + 10
    assert int(x[xp.asarray([2**31 + 8])][0]) == 1


@pytest.mark.huge
def test_a_scan_past_four_billion(vast):
    x = xp.zeros(2**32 + 3, dtype=xp.int8)
    x[0] = 1
    assert int(xp.cumulative_sum(x, dtype=xp.int8)[-1]) == 1


@pytest.mark.huge
def test_a_sort_past_two_billion(vast):
    x = xp.zeros(2**31 + 9, dtype=xp.int8)
    x[3], x[-3] = 1, -1
    ordered = xp.sort(x)
    assert [int(ordered[0]), int(ordered[1]), int(ordered[-1])] == [-1, 0, 1]


@pytest.mark.huge
def test_a_product_of_over_a_billion_elements(vast):
    product = xp.ones((2**15 + 1, 1), dtype=f32) @ xp.ones((1, 2**15), dtype=f32)
    assert float(product[-1, -1]) == 1


def test_more_workgroups_than_one_dimension_holds(device):
    x = xp.zeros(65536 * 256 * 4 + 1, dtype=xp.int8) + 2
    xp.block_until_ready(x)
    assert [int(x[-1]), int(xp.min(x))] == [2, 2]


@pytest.mark.parametrize("side", [30, 300, 1000])
def test_adding_the_transpose_in_place(device, side):
    x = xp.reshape(xp.arange(side * side), (side, side))
    expected = x + x.T
    x += x.T
    assert bool(xp.all(x == expected))


def test_a_broadcast_view_is_read_only(device, copies):
    view = xp.broadcast_to(xp.zeros(1), (4 * copies,))
    with pytest.raises(ValueError, match="read-only"):
        view += 1.0


def test_an_index_out_of_range_raises(device, copies):
    with pytest.raises(IndexError, match="out of bounds"):
        xp.arange(4 * copies)[xp.asarray([0, 4 * copies])]


def test_a_pending_value_misses_later_writes(tiled):
    x = tiled([3, 4, 5])
    doubled = x * 2
    x[:, 1:] = 0
    assert_rows(doubled, [6, 8, 10])


def test_a_result_misses_later_writes_by_numpy(device, copies):
    host = np.ones(4 * copies, "float32")
    results = [xp.from_dlpack(host) + 1, xp.asarray(host) + 1, xp.ones(host.size) + host]
    host[:] = 50
    assert [float(result[0]) for result in results] == [2, 2, 2]


def test_a_very_deep_graph(device, compiled):
    x = xp.zeros(2)
    for _ in range(200_000):
        x = x + 1
    assert_rows(x, [200_000, 200_000])


def test_an_accumulator_that_is_never_read(device):
    total = xp.zeros(2**16)
    for step in range(2000):
        total = total + xp.full(2**16, float(step))
    assert float(total[0]) == 1999000


def test_adding_zeros_is_not_optimised_away(tiled):
    assert_rows(1 / (tiled([-0.0]) + xp.zeros(1)), [inf])


def test_nothing_is_contracted(tiled):
    scaled = tiled([0.7, 0.1], f32) * 3e30
    assert_rows(xp.exp(scaled - xp.max(scaled)), [1, 0])


def test_more_inputs_than_a_kernel_can_bind(tiled):
    terms = [tiled([float(k)], f32) for k in range(70)]
    xp.block_until_ready(*terms)
    assert_rows(sum(terms), [2415])


def test_a_time_stepping_loop(device):
    u = xp.zeros(2000)
    for _ in range(5000):
        u[1:-1] += (u[2:] - u[:-2]) * 0.0 + 1.0
    assert float(u[7]) == 5000


def test_negative_strides_cross_dlpack(device, copies):
    assert_array_equal(to_numpy(xp.flip(xp.arange(4 * copies))), np.arange(4 * copies)[::-1])
    host = np.arange(6 * copies, dtype="int32")[::-2]
    assert_array_equal(xp.from_dlpack(host, device=device) + 0, host)


def test_imports_keep_the_read_only_flag(copies):
    host = np.zeros(2 * copies)
    xp.from_dlpack(host, copy=False)[0] = 4.0
    assert host[0] == 4
    host.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        xp.from_dlpack(host)[0] = 5.0


def test_max_version_chooses_the_capsule(device):
    capsules = [xp.ones(1).__dlpack__(max_version=v, dl_device=(1, 0)) for v in (None, (1, 0))]
    assert ["versioned" in repr(capsule) for capsule in capsules] == [False, True]


def test_bool_crosses_dlpack(tiled):
    assert_rows(to_numpy(tiled([0, 1, 2]) == 1), [False, True, False])


def test_an_unused_capsule_frees_its_memory(copies):
    host = np.ones(9 * copies)
    reference = weakref.ref(host)
    capsule = xp.from_dlpack(host).__dlpack__()
    del host
    assert reference() is not None
    del capsule
    gc.collect()
    assert reference() is None


def test_a_capsule_dropped_during_an_exception():
    with pytest.raises(ZeroDivisionError):
        [xp.ones(2, device="cpu").__dlpack__(), 1 / 0]


def test_exit_with_exports_alive_and_work_pending(device):
    program = """
import numpy as np, array_api_frame as xp
x = xp.ones(2**20) * 2
keep = [np.from_dlpack(x, device="cpu"), x.__dlpack__(dl_device=(1, 0)), xp.exp(x)]
"""
    variables = os.environ | {"ARRAY_API_FRAME_DEVICE": str(device)}
    done = subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_threads_share_one_expression(device):
    x = xp.ones(2**18, dtype=f32)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda k: float(xp.max(x * k + 1)), range(64))) == list(range(1, 65))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16"])
def test_a_negated_narrow_integer_wraps_before_it_is_widened(device, compiled, dtype):
    host = np.arange(2**16).astype(dtype)
    x = xp.asarray(host, copy=True)
    np.testing.assert_array_equal(xp.astype(-x, xp.int32), -host)
    np.testing.assert_array_equal(xp.astype(-x, xp.int16), (-host).astype("int16"))
    np.testing.assert_array_equal(-x == xp.flip(x) + 1, True)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "uint32"])
def test_negated_integers_keep_their_sign_in_a_chain_of_extremes(device, compiled, dtype):
    hosts = np.random.default_rng(2).integers(-99, 99, (2, 4, 50)).astype(dtype)
    for chain in (
        lambda xp, a, b: xp.maximum(xp.maximum(-a[0], a[1]), a[2]),
        lambda xp, a, b: xp.min(-a, axis=0),
        lambda xp, a, b: xp.max(b - (b + a), axis=0),
    ):
        np.testing.assert_array_equal(chain(xp, *map(xp.asarray, hosts)), chain(np, *hosts))
