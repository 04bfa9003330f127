"""The special functions against mpmath, and against SciPy at the edges of their domains."""

import itertools
import math
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import array_api_frame as xp

SWEEP = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "special_accuracy.py"))
TOLERANCES = {"float32": 4e-6, "float64": 1e-12}
EDGES = [-np.inf, -2.5, -2, -1, -0.0, 0, 0.25, 0.5, 1, 2, 3, 25, np.inf, np.nan]
POINTS = 300

every_function = pytest.mark.parametrize("name", xp.special.__all__)


def real_dtypes(device):
    return sorted(TOLERANCES.keys() & xp.__array_namespace_info__().dtypes(device=device).keys())


def evaluate(name, *operands):
    return np.asarray(getattr(xp.special, name)(*map(xp.asarray, operands)))


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    run = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


@every_function
def test_accuracy_in_the_tails_and_at_extreme_parameters(device, name):
    for dtype in real_dtypes(device):
        errors = SWEEP["errors"](name, dtype, device, POINTS)
        worst = SWEEP["cases"](name, dtype, POINTS)[:, errors.argmax()]
        assert errors.size > POINTS // 2
        assert errors.max() <= TOLERANCES[dtype], (dtype, worst.tolist())


@every_function
def test_edges_are_those_of_scipy(device, name):
    reference = getattr(scipy.special, name)
    grid = np.array(list(itertools.product(EDGES, repeat=reference.nin))).T.copy()
    with np.errstate(all="ignore"):
        expected = reference(*grid)
    if name == "stdtrit":  # SciPy 1.17 gives this quantile the wrong sign.
        expected[(grid[0] > 0) & (grid[1] == 0)] = -np.inf
    for dtype in real_dtypes(device):
        found = evaluate(name, *grid.astype(dtype))
        assert found.dtype == dtype
        assert_allclose(found, expected, rtol=TOLERANCES[dtype], atol=np.finfo(dtype).tiny)


@pytest.mark.parametrize("name", ["gammainc", "betaincc", "stdtrit", "binom"])
def test_a_result_does_not_depend_on_its_neighbours(device, name):
    rows = SWEEP["cases"](name, real_dtypes(device)[-1], POINTS)
    alone = evaluate(name, *np.repeat(rows, 32, axis=1))[::32]
    assert_array_equal(evaluate(name, *rows), alone)


def test_large_parameters_at_their_mean(device):
    dtype = real_dtypes(device)[-1]
    a = (2.0 ** np.arange(20, 120, 3)).astype(dtype)
    tolerance = TOLERANCES[dtype]
    # The asymptotic series at x = a; its next term is below the tolerance.
    expected = 0.5 + (1 / 3 + 1 / (540 * a.astype(float))) / np.sqrt(2 * np.pi * a.astype(float))
    assert_allclose(evaluate("gammainc", a, a), expected, rtol=tolerance)
    assert_allclose(evaluate("gammaincc", a, a), 1 - expected, rtol=tolerance)
    assert_allclose(evaluate("betainc", a, a, np.full_like(a, 0.5)), 0.5, rtol=tolerance)


def test_binomial_coefficients_of_whole_numbers_are_exact(device):
    dtype = real_dtypes(device)[-1]
    limit = 2**20 if dtype == "float32" else 10**14
    pairs = [(n, k) for n in range(120) for k in range(n + 3) if math.comb(n, k) < limit]
    found = evaluate("binom", *np.array(pairs, dtype).T.copy())
    assert found.tolist() == [math.comb(*pair) for pair in pairs]


def test_subnormal_arguments_keep_their_digits():
    tiny = np.array([5e-324, 1e-315])
    with xp.default_device("cpu"):
        assert_allclose(evaluate("ndtri", tiny), scipy.special.ndtri(tiny), rtol=1e-14)
        assert_allclose(evaluate("gammaln", tiny), -np.log(tiny), rtol=1e-14)
        assert_allclose(evaluate("logit", tiny), np.log(tiny), rtol=1e-14)
        assert_allclose(evaluate("betaincc", [0.5, 0.5], tiny, [0.1, 0.1]), 1, rtol=1e-14)
        assert_allclose(evaluate("binom", [0.5, 7.0], -tiny), 1, rtol=1e-14)


def test_operands_may_be_scalars_integers_and_of_mixed_types(device):
    real = real_dtypes(device)[-1]
    small, column = np.array([1, 2, 5], "int8"), np.array([[0.5], [3]], "float32")
    for operands, dtype in [
        ((xp.asarray(small), 2), real),
        ((2, xp.asarray(column)), "float32"),
        ((xp.asarray(small), xp.asarray(column)), real),
        ((np.int16(3), xp.asarray(small > 1)), real),
        ((xp.asarray(column, dtype=xp.float16), 1.5), "float16"),
        ((3, 1.5), real),
        ((xp.asarray(small[:0]), 1.5), real),
    ]:
        found = xp.special.xlogy(*operands)
        expected = scipy.special.xlogy(*(np.asarray(each).astype(float) for each in operands))
        assert (found.dtype, found.device, found.shape) == (dtype, device, expected.shape)
        assert_allclose(np.asarray(found), expected, rtol=4 * np.finfo(dtype).eps)


def test_a_scalar_parameter_gives_the_same_bits_as_an_array(device):
    x = xp.linspace(0.0, 60.0, 50)
    found = xp.special.chdtrc(45, x)
    assert_array_equal(found, xp.special.chdtrc(xp.asarray([45.0] * 50), xp.asarray(np.array(x))))


def test_xlogy_takes_complex_numbers(device):
    x, y = np.array([[0, 1 + 2j, 0, 3j], [0, -2 + 1j, np.nan, -4]], "complex64")
    assert_allclose(evaluate("xlogy", x, y), scipy.special.xlogy(x, y), rtol=1e-6)


def test_bad_operands_are_named(device):
    with pytest.raises(TypeError, match=r"^erf takes real floating operands, not complex"):
        xp.special.erf(xp.asarray([1j]))
    with pytest.raises(TypeError, match=r"^ndtr: expected an array or a number, not str"):
        xp.special.ndtr("1")
    with pytest.raises(ValueError, match=r"^stdtr: .*\(2,\).*\(3,\)"):
        xp.special.stdtr(xp.ones(2), xp.ones(3))


def test_an_activation_is_one_kernel(device, compiled):
    values = np.linspace(-4, 4, 1000, dtype="float32")
    x = xp.asarray(values, copy=True)
    xp.block_until_ready(x)
    with xp.profile() as profile:
        y = x * xp.special.ndtr(x) + xp.special.expit(2 * x)
        xp.block_until_ready(y)
    assert (profile.kernels, profile.transfers) == (1, 0)
    expected = values * scipy.special.ndtr(values) + scipy.special.expit(2 * values)
    assert_allclose(np.asarray(y), expected, atol=2e-6)


def test_the_modules_load_on_first_use_and_scipy_then_calls_them():
    script = """
import sys
import array_api_frame as xp
assert not {"array_api_frame.special", "array_api_frame.random"} & set(sys.modules)
assert float(xp.special.ndtr(0.0)) == 0.5 and "scipy" not in sys.modules
import scipy.special
with xp.profile() as profile:
    xp.block_until_ready(scipy.special.chdtrc(3, xp.asarray([1.0, 2.0])))
print(profile)
"""
    assert "chdtrc" in python("-c", script, SCIPY_ARRAY_API="1")


def test_a_device_without_64_bit_types():
    chosen = "wgpu and (betainc or gammaincc or stdtrit or binom or stream or bounded or sorting)"
    files = [__file__, str(Path(__file__).with_name("test_random.py"))]
    settings = {"ARRAY_API_FRAME_WGPU_PROFILE": "baseline", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    printed = python("-m", "pytest", "-q", "-k", chosen, *files, **settings)
    if " passed" not in printed:
        pytest.skip("there is no WGPU adapter")
