"""float16 and bfloat16: stored in 16 bits, computed in float32, rounded once for each call."""

import pickle

import numpy as np
import pytest

import array_api_frame as xp
from against_numpy import has_64_bits, normal, on_device


@pytest.fixture(params=["float16", "bfloat16"])
def half(request, device):
    return getattr(xp, request.param)


def wide(values):
    return np.asarray(values).astype(np.float32)


def assert_rounded(found, exact, half, ulps=0):
    """`found` is the float32 values `exact`, rounded to the half type."""
    assert found.dtype == half
    expected, info = wide(np.asarray(exact).astype(half)), xp.finfo(half)
    assert found.shape == expected.shape
    slack = ulps * info.eps
    np.testing.assert_allclose(wide(found), expected, rtol=slack, atol=slack * info.tiny)


def every_value(half):
    """All bit patterns, but for those that are subnormal in float32, which a GPU may flush."""
    values = np.arange(2**16, dtype=np.uint16).view(half)
    with np.errstate(invalid="ignore"):
        return values[~(abs(wide(values)) < 2.0**-126)]


@np.errstate(all="ignore")
def test_casts_are_exact_or_round_to_even(half, compiled):
    values = every_value(half)
    np.testing.assert_array_equal(np.asarray(on_device(values).astype(xp.float32)), wide(values))
    ordered = np.sort(wide(values))
    ties = ordered[:-1] / 2 + ordered[1:] / 2
    nearby = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    assert_rounded(on_device(nearby).astype(half), nearby, half)
    other = xp.float16 if half == xp.bfloat16 else xp.bfloat16
    assert_rounded(on_device(values).astype(other), wide(values), other)


@pytest.mark.parametrize("mode", ["auto", "always"])
def test_casts_to_and_from_other_dtypes(half, fusion, mode):
    values = np.array([0, 1, 2.5, 100, 127], np.float32)
    with fusion(mode):
        for dtype in xp.__array_namespace_info__().dtypes().values():
            converted = on_device(values.astype(half)).astype(dtype)
            np.testing.assert_array_equal(np.asarray(converted), values.astype(dtype), strict=True)
            if dtype.kind != "c":
                assert_rounded(converted.astype(half), values.astype(dtype), half)


def test_promotion(half):
    x = xp.ones(2, dtype=half)
    assert (x * 2.5).dtype == (x + xp.ones(2, dtype=xp.int8)).dtype == half
    assert (x + xp.ones(2, dtype=xp.float32)).dtype == xp.float32
    assert xp.result_type(xp.float16, xp.bfloat16) == xp.float32
    assert (x * 1j).dtype == xp.complex64
    assert xp.isdtype(half, "real floating")
    assert not has_64_bits() or (x + xp.ones(2)).dtype == xp.float64


@pytest.mark.parametrize("mode", ["auto", "always"])
@np.errstate(all="ignore")
def test_elementwise_work_rounds_after_each_call(half, fusion, mode):
    a, b = normal(500).astype(half), normal(500, seed=1).astype(half)
    with fusion(mode):
        x, y = on_device(a), on_device(b)
        product = wide((wide(a) * wide(b)).astype(half))
        assert_rounded(x * y + x, product + wide(a), half)
        for name in "divide", "maximum", "remainder", "copysign":
            assert_rounded(getattr(xp, name)(x, y), getattr(np, name)(wide(a), wide(b)), half)
        for name in "exp", "sqrt", "tanh", "round":
            assert_rounded(getattr(xp, name)(x), getattr(np, name)(wide(a)), half, ulps=1)
        assert_rounded(xp.nextafter(x, y), np.nextafter(a, b), half)
        assert_rounded(xp.where(x < y, x, 0.1), np.where(a < b, wide(a), 0.1), half)
        x += y
        assert_rounded(x, wide(a) + wide(b), half)


@pytest.mark.parametrize("rows", [5000, 40_000])
def test_reductions_accumulate_in_float32(half, rows):
    host = (1 + normal(rows, 2) / 8).astype(half)
    x, exact = on_device(host), wide(host).astype(np.float64)
    for name in "sum", "mean", "std", "max", "nanmean", "nanvar", "nanmin", "median":
        assert_rounded(getattr(xp, name)(x, axis=0), getattr(np, name)(exact, axis=0), half, 1)
    assert_rounded(xp.cumulative_sum(x, axis=0), exact.cumsum(0), half, 1)
    assert_rounded(xp.linalg.vector_norm(x * 8), np.linalg.norm(exact * 8), half, 1)
    assert x.argmax(0).tolist() == exact.argmax(0).tolist()


@pytest.mark.parametrize(("m", "k", "n"), [(3, 5000, 2), (70, 130, 50)])
def test_products_accumulate_in_float32(half, m, k, n):
    a, b = abs(normal(m, k)).astype(half), abs(normal(k, n, seed=1)).astype(half)
    x, y, exact = on_device(a), on_device(b), wide(a) @ wide(b)
    assert_rounded(x @ y, exact, half, 1)
    assert_rounded(xp.einsum("ij,jk", x, y), exact, half, 1)
    assert_rounded(xp.vecdot(x, y[:, 0]), exact[:, 0], half, 1)


@pytest.mark.parametrize("rows", [5, 20_001])
def test_indexing_and_rearranging(half, rows):
    def program(x, lib):
        x[1::2, 1] = 0.5
        x[[0, 2]] = x[[3, 1]]
        x[x > 1] = -3
        moved = x[x < 0], x[[4, -1], ::-1], lib.concat([x, x.T.T]), lib.roll(x, 1), lib.tril(x)
        return *moved, lib.sort(x, axis=0), lib.pad(x, 1, "reflect"), lib.repeat(x, 2)

    host = normal(rows, 3).astype(half)
    for found, expected in zip(program(on_device(host), xp), program(wide(host), np), strict=True):
        assert_rounded(found, expected, half)
    np.testing.assert_array_equal(
        np.asarray(xp.unique_values(on_device(host))), np.unique(wide(host))
    )


def test_creation(half):
    assert_rounded(xp.asarray([0.1, 1e-3], dtype=half), [0.1, 1e-3], half)
    assert_rounded(xp.full(3, 0.1, dtype=half), [0.1] * 3, half)
    assert_rounded(xp.arange(3000, dtype=half), np.arange(3000), half)
    assert_rounded(xp.linspace(0, 1, 5, dtype=half), np.linspace(0, 1, 5), half)
    assert_rounded(xp.eye(2, dtype=half), np.eye(2), half)
    assert_rounded(xp.ones(2, dtype=half) * half.type(3), [3, 3], half)


def test_printing_and_saving(half, device):
    x = xp.asarray([1.5, -2, np.nan], dtype=half)
    assert repr(x).replace(" ", "").replace(".,", ",") == (
        f"Array([1.5,-2,nan],dtype={half},device='{device}')"
    )
    assert (str(x[0]), f"{x[0]:.2f}", float(x[1]), int(x[0])) == ("1.5", "1.50", -2, 1)
    assert [type(each) for each in x.tolist()] == [float] * 3
    assert "..." in str(xp.zeros(5000, dtype=half))
    assert_rounded(pickle.loads(pickle.dumps(x)), [1.5, -2, np.nan], half)


def test_dlpack_with_pytorch(half):
    torch = pytest.importorskip("torch")
    tensor = torch.from_dlpack(xp.asarray([1.5, -2], dtype=half).to_device("cpu"))
    assert (tensor.dtype, tensor.tolist()) == (getattr(torch, half.name), [1.5, -2])
    assert_rounded(xp.asarray(tensor * 2), [3, -4], half)
