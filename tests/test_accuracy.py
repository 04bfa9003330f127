"""A short run of the sweep in benchmarks/accuracy.py, which measures against mpmath."""

import runpy
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from mpmath import mp

import array_api_frame as xp

pytestmark = pytest.mark.usefixtures("compiled")

SWEEP = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "accuracy.py"))


@pytest.fixture
def dtype(request: pytest.FixtureRequest, device: Any) -> str:
    if request.param not in xp.__array_namespace_info__().dtypes(device=device):
        pytest.skip(f"the device has no {request.param}")
    return str(request.param)


real_dtypes = pytest.mark.parametrize("dtype", ["float32", "float64"], indirect=True)


@real_dtypes
@pytest.mark.parametrize("name", SWEEP["EXACT"])
def test_real_functions_are_within_4_ulp(device: Any, name: str, dtype: str) -> None:
    assert SWEEP["worst_error"](name, dtype, device, 12_000, 30) <= (0.5 if name == "sqrt" else 4)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"], indirect=True)
@pytest.mark.parametrize("name", SWEEP["UNARY"])
def test_complex_functions_are_within_8_ulp(device: Any, name: str, dtype: str) -> None:
    assert SWEEP["worst_error"](name, dtype, device, 6_000, 4) <= 8


@real_dtypes
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_nearest_to_a_multiple_of_half_pi(device: Any, name: str, dtype: str) -> None:
    angles = [angle for angle in SWEEP["HARD_ANGLES"] if angle < float(np.finfo(dtype).max)]
    found = np.asarray(getattr(xp, name)(xp.asarray(np.array(angles, dtype), device=device)))
    with mp.workprec(160):
        exact = np.array([float(getattr(mp, name)(angle)) for angle in angles], dtype)
    np.testing.assert_array_max_ulp(found, exact, 3)


@real_dtypes
def test_results_that_are_whole_numbers_are_exact(device: Any, dtype: str) -> None:
    def apply(function: Any, *operands: Any) -> list[float]:
        arrays = (xp.asarray(np.array(x, dtype), device=device) for x in operands)
        return np.asarray(function(*arrays)).tolist()

    assert apply(xp.log2, [2.0**n for n in range(-126, 128)]) == list(range(-126, 128))
    assert apply(xp.log10, [10**n for n in range(11)]) == list(range(11))
    pairs = [(base, n) for base in range(-40, 41) for n in range(24) if abs(base) ** n < 2**24]
    assert apply(xp.pow, *zip(*pairs)) == [base**n for base, n in pairs]


@real_dtypes
@pytest.mark.parametrize("name", ["remainder", "floor_divide"])
def test_division_whose_rest_is_subnormal_on_the_way(device: Any, name: str, dtype: str) -> None:
    rng, smallest = np.random.default_rng(0), np.finfo(dtype).smallest_normal
    sizes = smallest * 2 ** rng.uniform(0, [[12], [3]], (2, 2000))
    a, b = (rng.choice([-1, 1], sizes.shape) * sizes).astype(dtype)
    found = getattr(xp, name)(xp.asarray(a, device=device), xp.asarray(b, device=device))
    expected = getattr(np, name)(a, b)
    checked = (abs(expected) >= smallest) | (not str(device).startswith("wgpu"))
    np.testing.assert_array_equal(np.asarray(found)[checked], expected[checked])
