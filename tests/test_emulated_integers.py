"""int64 and uint64 on a GPU without 64-bit types, where kernels hold each as two words."""

import numpy as np
import pytest

import array_api_frame as xp
from array_api_frame._core import devices
from array_api_frame._core.runtime import Runtime
from samples import assert_indices, assert_same

BINARY = """
    add subtract multiply floor_divide remainder minimum maximum less less_equal equal bitwise_and
    bitwise_or bitwise_xor
"""


@pytest.fixture(scope="module", autouse=True)
def baseline():
    """Stands in for the device "wgpu", as the default one."""
    backend = pytest.importorskip("array_api_frame_wgpu")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARRAY_API_FRAME_WGPU_PROFILE", "baseline")
        try:
            runtime = Runtime(xp.Device("wgpu"), backend.open_device(0))
        except xp.DeviceUnavailableError as error:
            pytest.skip(str(error))
        patch.setitem(devices._open, runtime.device, runtime)
        with xp.default_device("wgpu"):
            yield


@pytest.fixture(params=["int64", "uint64"])
def dtype(request):
    return np.dtype(request.param)


def numbers(dtype, seed, count=20_000):
    """Return numbers of every length in bits, and many that lie beside a power of two."""
    rng, limits = np.random.default_rng(seed), np.iinfo(dtype)
    shifts = rng.integers(0, 64, count).astype(dtype)
    anywhere = rng.integers(limits.min, limits.max, count, dtype, endpoint=True) >> shifts
    offsets, signs = rng.integers(-1, 2, count), rng.choice([-1, 1], count)
    edges = ((dtype.type(1) << shifts) + offsets.astype(dtype)) * signs.astype(dtype)
    return np.where(rng.random(count) < 0.4, edges, anywhere)


def test_they_are_listed_but_are_not_the_defaults():
    info = xp.__array_namespace_info__()
    assert {"int64", "uint64"} <= info.dtypes().keys() and "float64" not in info.dtypes()
    assert xp.asarray(1).dtype == xp.arange(3).dtype == xp.int32


@pytest.mark.parametrize("name", BINARY.split())
def test_binary_functions(dtype, name):
    a, b = numbers(dtype, 0), numbers(dtype, 1)
    scalar = -(2**40) - 3 if dtype.kind == "i" else 2**63 + 3
    with np.errstate(all="ignore"):
        assert_same(getattr(xp, name)(xp.asarray(a), xp.asarray(b)), getattr(np, name)(a, b))
        assert_same(getattr(xp, name)(xp.asarray(a), scalar), getattr(np, name)(a, scalar))


@pytest.mark.parametrize("name", ["bitwise_left_shift", "bitwise_right_shift", "pow"])
def test_shifts_and_powers(dtype, name):
    a = numbers(dtype, 0)
    counts = np.arange(a.size, dtype=dtype) % 70
    assert_same(getattr(xp, name)(xp.asarray(a), xp.asarray(counts)), getattr(np, name)(a, counts))


@pytest.mark.parametrize("name", ["abs", "negative", "sign", "bitwise_invert"])
def test_unary_functions(dtype, name):
    a = numbers(dtype, 0)
    assert_same(getattr(xp, name)(xp.asarray(a)), getattr(np, name)(a))


@pytest.mark.parametrize("other", ["bool", "int8", "uint16", "int32", "uint32", "float32"])
def test_casts(dtype, other):
    # A tie between two floats, and its neighbours, show a cast that rounds twice.
    ties = [2**60 + 2**36 + offset for offset in (-1, 0, 1)]
    a = np.concat([numbers(dtype, 0), np.array(ties, dtype)])
    assert_same(xp.astype(xp.asarray(a), other), a.astype(other))
    back = a.astype(other) * np.float32(0.75) if other == "float32" else a.astype(other)
    assert_same(xp.astype(xp.asarray(back), dtype), back.astype(dtype))


def test_routines(dtype):
    a = numbers(dtype, 0)
    x = xp.asarray(a)
    for name in ("sum", "max", "min", "sort", "cumulative_sum"):
        assert_same(getattr(xp, name)(x), getattr(np, name)(a))
    assert_same(xp.unique_values(x), np.unique(a))
    assert_same(x[x > 5], a[a > 5])
    assert_same(x[xp.asarray(a % 100)], a[a % 100])
    assert_same(x.reshape(100, -1) @ x.reshape(-1, 100), a.reshape(100, -1) @ a.reshape(-1, 100))
    assert_indices(xp.bincount(x % 100), np.bincount((a % 100).astype(int)))
    assert_indices(xp.argsort(x), np.argsort(a, stable=True))
    assert_indices(xp.searchsorted(xp.sort(x), x), np.searchsorted(np.sort(a), a))


def test_values_past_the_default_integers_are_not_cut():
    far = xp.asarray([2**32 + 1], dtype=xp.int64)
    with pytest.raises(IndexError, match=str(2**32 + 1)):
        xp.ones(3)[far]
    with pytest.raises(IndexError, match=str(2**32 + 1)):
        xp.take(xp.ones(3), far)
    with pytest.raises(ValueError, match="too many"):
        xp.bincount(far)
    with pytest.raises(ValueError, match="out of bounds"):
        xp.unravel_index(far, (2, 2))
    assert_same(xp.arange(2**40, 2**40 + 9, 2, dtype=xp.int64), np.arange(2**40, 2**40 + 9, 2))
    assert_same(xp.full(2, 2**40, dtype=xp.int64), np.full(2, 2**40))
