"""The public elementwise functions, through NumPy's loops and through kernels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import array_api_frame as xp
from array_api_frame._base.dtypes import bfloat16
from array_api_frame._ops import table
from array_api_frame._standard import elementwise

inf, nan = math.inf, math.nan
Call = Callable[..., Any]


@pytest.fixture(params=["as_is", "compiled"])
def call(request: pytest.FixtureRequest, device: Any) -> Call:
    """Return a function that calls ours by name, with NumPy arrays going in and coming out."""
    if request.param == "compiled":
        request.getfixturevalue("compiled")
    missing = {"float64", "complex128", "int64", "uint64"}
    missing -= set(xp.__array_namespace_info__().dtypes(device=device))

    def moved(operand: Any) -> Any:
        if not isinstance(operand, np.ndarray):
            return operand
        if operand.dtype.name in missing:
            pytest.skip(f"the device has no {operand.dtype}")
        return xp.asarray(operand, device=device)

    return lambda name, *operands: np.asarray(getattr(xp, name)(*map(moved, operands)))


def f32(*numbers: float) -> Any:
    return np.array(numbers, np.float32)


def assert_same(found: Any, expected: Any, ulp: int = 0) -> None:
    """Require the same dtype, NaNs, infinities and signs of zero."""
    assert found.dtype == expected.dtype
    if found.dtype.kind in "biu":
        return np.testing.assert_array_equal(found, expected)
    tolerance = ulp * float(np.finfo(found.dtype).eps) if ulp else 0
    for ours, theirs in zip(*((x.real, x.imag) for x in (found, expected))):
        ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
        np.testing.assert_allclose(ours, theirs, rtol=tolerance)
        assert (np.signbit(ours) == np.signbit(theirs))[theirs == 0].all(), (found, expected)


@pytest.mark.parametrize("name", sorted(set(elementwise.__all__) - {"clip"}))
@np.errstate(all="ignore")
def test_each_function_is_numpys_of_the_same_name(call: Call, name: str) -> None:
    first, second = np.array([[-2.5, -0.75, 0, 0.25, 1, 3.5], [2, -0.75, 3, 0.5, 7, 1.25]], "f4")
    if name.startswith("bitwise"):
        first, second = (4 * first).astype(np.int32), abs(4 * second).astype(np.int32)
    reference = getattr(np, name)
    operands = (first, second)[: getattr(reference, "nin", 1)]
    assert_same(call(name, *operands), reference(*operands), ulp=4)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_integer_division_is_floored_and_never_traps(call: Call, dtype: str) -> None:
    low = np.iinfo(dtype).min
    a, b = np.array([[1, -7, 7, low, 9, -9, low + 1], [-5, 2, -2, -1, 0, 0, 2]], dtype)
    assert call("floor_divide", a, b).tolist() == [-1, -4, -4, low, 0, 0, low // 2]
    assert call("remainder", a, b).tolist() == [-4, 1, -1, 0, 0, 0, 1]


def test_float_floor_division_by_infinity_is_plain_division(call: Call) -> None:
    found = call("floor_divide", f32(inf, -inf, 3, -3, 1), f32(2, 2, -inf, inf, 0.1))
    assert_same(found, f32(inf, -inf, -0.0, -0.0, 9))


def test_remainder_is_exact_for_huge_quotients(call: Call) -> None:
    a, b = [1e308, -(2.0**1000), 1e22, 5.5], [3e-290, 3.0, -math.pi, 2.0]
    assert call("remainder", np.array(a), np.array(b)).tolist() == [p % q for p, q in zip(a, b)]


def test_integer_powers(call: Call) -> None:
    base, exponent = np.array([[1, -1, -1, 2, 0, 3, 0], [-5, -3, -4, -1, -1, 21, 0]], np.int32)
    assert call("pow", base, exponent).tolist() == [1, -1, 1, 0, 0, 3**21 % 2**32, 1]
    for power in range(6):
        assert_same(call("pow", base, power), base**power)
    with pytest.raises(ValueError, match="negative power"):
        call("pow", base, -1)
    assert call("pow", np.array([3]), 39).tolist() == [3**39]


@pytest.mark.parametrize("exponent", [*table.FIXED_POWERS, 2.0, 2.5])
@np.errstate(all="ignore")
def test_scalar_exponents_keep_the_special_cases(call: Call, exponent: float) -> None:
    base = f32(0, -0.0, inf, -inf, nan, 1, -1, -2.7, 0.3, 1234.567, 1e-9)
    # An array of exponents keeps NumPy from its own shortcuts.
    expected = np.power(base.astype(np.float64), np.full(base.size, exponent)).astype(np.float32)
    assert_same(call("pow", base, exponent), expected, ulp=2)
    assert_same(call("pow", base, f32(exponent)), expected, ulp=2)


def test_a_float_exponent_makes_integers_floating(call: Call) -> None:
    found = call("pow", np.array([4, 9], np.int32), 2.0)
    assert found.dtype.kind == "f"
    assert found.tolist() == [16, 81]


def test_logaddexp(call: Call) -> None:
    a, b = f32(inf, -inf, -inf, inf, nan, 1000, -1000), f32(inf, -inf, 3, -inf, inf, 1000, 0.5)
    expected = f32(inf, -inf, 3, inf, nan, 1000 + math.log(2), 0.5)
    assert_same(call("logaddexp", a, b), expected, ulp=1)


def test_clip_keeps_the_dtype(call: Call) -> None:
    x = np.array([0, 5, 200], np.uint8)
    assert_same(call("clip", x), x)
    assert_same(call("clip", x, 3), np.array([3, 5, 200], np.uint8))
    assert_same(call("clip", x, None, 7), np.array([0, 5, 7], np.uint8))
    assert_same(call("clip", x, -1, 1000), x)
    assert_same(call("clip", x, np.array([-4, 6, 0], np.int32), 99), np.array([0, 6, 99], np.uint8))
    assert_same(call("clip", x, 1.0, inf), np.array([1, 5, 200], np.uint8))
    assert_same(call("clip", f32(nan, 1, 1), f32(0, nan, 2), 3), f32(nan, nan, 2))
    assert_same(call("clip", f32(1, 9), np.array([2.5]), None), f32(2.5, 9))


@pytest.mark.parametrize("half", [np.dtype("float16"), bfloat16()], ids=str)
def test_halves_round_after_each_operation(call: Call, half: Any) -> None:
    x, toward = np.array([[1, 1, -3, 0, 2, inf], [2, 0, 0, -1, 2, 0]], half)
    assert call("nextafter", x, toward)[[0, 1, 2, 4, 5]].tobytes() == (
        np.nextafter(x, toward)[[0, 1, 2, 4, 5]].tobytes()
    )
    assert_same(call("divide", x, 3), (x.astype(np.float32) / 3).astype(half))


COMPLEX_CASES = {
    "sqrt": [(complex(-9, -0.0), complex(0, -3)), (complex(nan, inf), complex(inf, inf))],
    "expm1": [(complex(inf, 0), complex(inf, 0)), (complex(1e-20, 1e-30), complex(1e-20, 1e-30))],
    "log1p": [(complex(-1, 0), complex(-inf, 0)), (complex(1e-20, 1e-30), complex(1e-20, 1e-30))],
    "tanh": [(complex(inf, 2), complex(1, 0)), (complex(0, inf), complex(0, nan))],
    "tan": [(complex(0, 200), complex(0, 1)), (complex(nan, 0), complex(nan, 0))],
    "sign": [(complex(inf, nan), complex(nan, nan)), (complex(3e38, 0), complex(1, 0))],
    "acos": [(complex(0, nan), complex(math.pi / 2, nan)), (complex(1, 0), complex(0, -0.0))],
    "atanh": [(complex(1, 0), complex(inf, 0)), (complex(inf, 1), complex(0, math.pi / 2))],
}


@pytest.mark.parametrize("name", COMPLEX_CASES)
def test_complex_special_cases(call: Call, name: str) -> None:
    given, expected = np.array(COMPLEX_CASES[name], np.complex64).T
    assert_same(call(name, given), expected, ulp=2)


def test_complex_powers(call: Call) -> None:
    base, exponent, expected = np.array(
        [
            (1 + 1j, 2, 2j),
            (0, 0, 1),
            (0, 2.5, 0),
            (2j, -2, -0.25),
            (1j, 1j, math.exp(-math.pi / 2)),
        ],
        np.complex64,
    ).T
    np.testing.assert_allclose(call("pow", base, exponent), expected, rtol=3e-7)


@pytest.mark.usefixtures("compiled")
@pytest.mark.parametrize("name", ["sin", "log", "remainder", "pow"])
def test_a_result_does_not_depend_on_its_neighbours(device: Any, name: str) -> None:
    def apply(x: Any) -> Any:
        operands = (x,) if name in ("sin", "log") else (x, np.full_like(x, 0.37))
        return np.asarray(getattr(xp, name)(*(xp.asarray(v, device=device) for v in operands)))

    plain = np.linspace(0.1, 300, 256, dtype=np.float32)
    mixed = plain.copy()
    mixed[::2] = np.resize(f32(1e30, -2, nan, 1e-40, inf), 128)
    assert apply(mixed)[1::2].tobytes() == apply(plain)[1::2].tobytes()
