"""The computing instructions of the kernel language against NumPy, on every backend."""

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
import pytest

from array_api_frame._base.dtypes import INTEGER, DType, HostArray, bool_, float32, int32, uint32
from array_api_frame._language import Value, Variable
from array_api_frame.backend import Executor
from direct_kernels import (
    DTYPES,
    FLOATS,
    all_pairs,
    edge_values,
    evaluate,
    present,
    random_values,
)

Formula = Callable[..., Any]
# One formula for Values and NumPy arrays alike, or one for each.
Cases = Mapping[str, Formula | tuple[Formula, Formula]]
COMPARISONS: Cases = {
    name: getattr(operator, name) for name in ["lt", "le", "eq", "ne", "gt", "ge"]
}


def for_each(dtypes: tuple[DType, ...]) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("dtype", dtypes, ids=str, indirect=True)


def is_subnormal(array: HostArray) -> HostArray:
    if array.dtype.kind != "f":
        return np.zeros(array.shape, bool)
    return (array != 0) & (abs(array) < np.finfo(array.dtype).smallest_normal)


def may_flush(executor: Executor) -> bool:
    """Only a WGPU driver may treat subnormals as zero."""
    return executor.target.may_flush


def check(executor: Executor, cases: Cases, *inputs: HostArray) -> None:
    """Require NumPy's bits from each formula, with any NaN standing for all."""
    pairs = [case if isinstance(case, tuple) else (case, case) for case in cases.values()]
    results = evaluate(executor, lambda *values: [ours(*values) for ours, _ in pairs], *inputs)
    faults = []
    for array in inputs:
        array.flags.writeable = False  # NumPy takes a large one for a temporary, and reuses it.
    for name, (_, reference), result in zip(cases, pairs, results):
        with np.errstate(all="ignore"):
            expected = np.broadcast_to(reference(*inputs), result.shape)
            assert result.dtype == expected.dtype, name
            bits = f"u{result.itemsize}"
            right = (result.view(bits) == expected.view(bits)) | np.isnan(result) & np.isnan(
                expected
            )
            if may_flush(executor):
                right |= np.any([is_subnormal(array) for array in inputs], axis=0)
                right |= is_subnormal(expected) & (result == 0)
        for position in np.flatnonzero(~right)[:3]:
            operands = ", ".join(str(array[position]) for array in inputs)
            faults.append(
                f"{name} of {operands} is {result[position]!s}, not {expected[position]!s}"
            )
    assert not faults, "\n".join(faults)


def operands(dtype: DType, random: int = 500) -> tuple[HostArray, HostArray]:
    a, b = all_pairs(edge_values(dtype))
    more_a, more_b = (random_values(dtype, random, seed) for seed in (1, 2))
    return np.concatenate([a, more_a]), np.concatenate([b, more_b])


def where(condition: Any, a: Any, b: Any) -> Any:
    return condition.select(a, b) if isinstance(condition, Value) else np.where(condition, a, b)


def cast(x: Any, dtype: DType) -> Any:
    return x.cast(dtype) if isinstance(x, Value) else x.astype(dtype)


def constant(model: Any, number: Any) -> Any:
    return model.like(number) if isinstance(model, Value) else np.array(number, model.dtype)


def through_variable(x: Any) -> Any:
    return Variable(x).get() if isinstance(x, Value) else x


@for_each(INTEGER)
def test_integer_arithmetic(executor: Executor, dtype: DType) -> None:
    names = ["add", "sub", "mul", "and_", "or_", "xor"]
    formulas: dict[str, Any] = {name: getattr(operator, name) for name in names}
    formulas |= {"neg": lambda a, b: -a, "abs": lambda a, b: abs(a), "not": lambda a, b: ~a}
    # A result that had not wrapped would be right in memory, and wrong in the next instruction.
    formulas |= {f"{name} < b": lambda a, b, f=f: f(a, b) < b for name, f in formulas.items()}
    formulas |= {"min": (Value.min, np.minimum), "max": (Value.max, np.maximum), **COMPARISONS}
    formulas["select"] = lambda a, b: where((a & 1) == 0, a, b)
    check(executor, formulas, *operands(dtype))


@for_each(INTEGER)
def test_integer_division_truncates(executor: Executor, dtype: DType) -> None:
    a, b = operands(dtype)
    allowed = (b != 0) & ((a != np.iinfo(dtype).min) | (b.astype(object) != -1))

    def quotient(a: HostArray, b: Any) -> Any:
        return (a - np.fmod(a, b)) // b

    cases: Cases = {
        "div": (operator.floordiv, quotient),
        "rem": (operator.mod, np.fmod),
        "div 7": (lambda a, b: a // 7, lambda a, b: quotient(a, 7)),
        "rem 8": (lambda a, b: a % 8, lambda a, b: np.fmod(a, 8)),
    }
    check(executor, cases, a[allowed], b[allowed])


@for_each(INTEGER)
def test_shifts(executor: Executor, dtype: DType) -> None:
    bits, values = 8 * dtype.itemsize, edge_values(dtype)
    cases: Cases = {
        "shl": operator.lshift,
        "shr": operator.rshift,
        "there and back": lambda a, count: (a << count) >> count,
        "by a constant": lambda a, count: (a << (bits - 1)) >> 3,
        "of a constant": lambda a, count: 1 << count,
    }
    counts = np.tile(np.arange(bits, dtype=dtype), values.size)
    check(executor, cases, np.repeat(values, bits), counts)


def test_popcount(executor: Executor) -> None:
    case = (Value.popcount, lambda a: np.bitwise_count(a).astype(uint32))
    check(executor, {"popcount": case}, operands(uint32)[0])


def test_logic(executor: Executor) -> None:
    cases: Cases = {
        **{name: getattr(operator, name) for name in ("and_", "or_", "xor")},
        **COMPARISONS,
        "not": lambda a, b: ~a,
        "select": lambda a, b: where(a, b, ~b),
        "constants": lambda a, b: (a & True) ^ (b | False),
    }
    check(executor, cases, *all_pairs(edge_values(bool_)))


@for_each(FLOATS)
def test_float_arithmetic(executor: Executor, dtype: DType) -> None:
    cases: Cases = {
        **{name: getattr(operator, name) for name in ("add", "sub", "mul", "truediv")},
        **COMPARISONS,
        "neg": lambda a, b: -a,
        "abs": lambda a, b: abs(a),
    }
    check(executor, cases, *operands(dtype))
    names = ("sqrt", "floor", "ceil", "trunc", "rint")
    cases = {name: (getattr(Value, name), getattr(np, name)) for name in names}
    check(executor, cases, np.concatenate([edge_values(dtype), random_values(dtype, 500)]))


@for_each(FLOATS)
def test_division_and_root_round_correctly(executor: Executor, dtype: DType) -> None:
    a, b = operands(dtype, random=100_000)
    # Exact results and their neighbours are where a fix-up goes wrong.
    whole = np.arange(1, 4096, dtype=dtype)
    near = np.concatenate([np.nextafter(whole * whole, to) for to in (0, whole * whole, np.inf)])
    cases: Cases = {
        "div": operator.truediv,
        "div 3": lambda a, b: a / 3,
        "reciprocal": lambda a, b: 1 / a,
        "sqrt": (lambda a, b: abs(a).sqrt(), lambda a, b: np.sqrt(abs(a))),
    }
    check(executor, cases, np.concatenate([a, near]), np.concatenate([b, np.tile(whole, 3)]))


IDENTITIES: Cases = {
    "a * 0": lambda a, b: a * 0.0,
    "a + 0": lambda a, b: a + 0.0,
    "a - 0": lambda a, b: a - 0.0,
    "0 - a": lambda a, b: 0.0 - a,
    "0 / a": lambda a, b: 0.0 / a,
    "a - a": lambda a, b: a - a,
    "a / a": lambda a, b: a / a,
    "a + -a": lambda a, b: a + -a,
    "-a + a": lambda a, b: -a + a,
    "a + a * -1": lambda a, b: a + a * -1.0,
    "--a - a": lambda a, b: operator.neg(-a) - a,
    "-(a - b)": lambda a, b: -(a - b),
    "(a + b) - (b + a)": lambda a, b: (a + b) - (b + a),
    "a + variable 0": lambda a, b: a + through_variable(constant(a, 0.0)),
    "a * chosen 0": lambda a, b: a * where(a < b, constant(a, 0.0), constant(a, 1.0)),
    "a * bool": lambda a, b: a * cast(a < b, a.dtype),
    "a * 0 of bits": lambda a, b: a * cast(cast(a < b, int32) & 2, a.dtype),
    "a == a": lambda a, b: a == a,
    "a != a": lambda a, b: a != a,
    "a <= a": lambda a, b: a <= a,
    "a + b == a + b": lambda a, b: a + b == a + b,
    "not a < b": lambda a, b: ~(a < b),
    "not a <= b": lambda a, b: ~(a <= b),
    "neither less": lambda a, b: ~(a < b) & ~(b < a),
    "either way": lambda a, b: (a < b) | (b <= a),
    "0 <= abs": lambda a, b: abs(a) >= 0,
    "a <= inf": lambda a, b: a <= np.inf,
    "a < inf": lambda a, b: a < np.inf,
    "a == nan": lambda a, b: a == np.nan,
    "a - b < 0": lambda a, b: a - b < 0,
    "like min": lambda a, b: where(a < b, a, b),
    "like max": lambda a, b: where(a < b, b, a),
    "like abs": lambda a, b: where(a < 0, -a, a),
    "like clamp": lambda a, b: where(a < 1.5, constant(a, 1.5), a),
    "like replacing": lambda a, b: where(a == b, b, a),
}


@for_each(FLOATS)
def test_identities_of_real_numbers_are_not_applied(executor: Executor, dtype: DType) -> None:
    check(executor, IDENTITIES, *all_pairs(edge_values(dtype)))


@for_each(FLOATS)
def test_nothing_is_contracted_or_reassociated(executor: Executor, dtype: DType) -> None:
    magic = 1.5 * 2.0 ** np.finfo(dtype).nmant
    cases: Cases = {
        "a * b + c": lambda a, b, c: a * b + c,
        "c - a * b": lambda a, b, c: c - a * b,
        "a * b + a * c": lambda a, b, c: a * b + a * c,
        "(a + b) - b": lambda a, b, c: (a + b) - b,
        "(a + b) + c": lambda a, b, c: (a + b) + c,
        "(a * b) / b": lambda a, b, c: (a * b) / b,
        "a / b / c": lambda a, b, c: a / b / c,
        "constant terms": lambda a, b, c: (a + 0.1) + 0.7,
        "constant factors": lambda a, b, c: (a * 0.1) * 0.7,
        "distributed": lambda a, b, c: (a + 0.1) * 0.7,
        "rounding by adding": lambda a, b, c: (a + magic) - magic,
        "through a variable": lambda a, b, c: through_variable(a * b) + c,
        "through a select": lambda a, b, c: where(a < b, a * b, a * c) + c,
        "through a negation": lambda a, b, c: -(a * b) + c,
        "through float32": lambda a, b, c: cast(cast(a, float32), dtype) - a,
        # Products with powers of two are exact, so these fmas have one answer.
        "rounding by fma": (
            lambda a, b, c: a.fma(2.0, magic) - magic,
            lambda a, b, c: (a * 2 + magic) - magic,
        ),
        "fma with constant factors": (
            lambda a, b, c: a.fma(-1024.0, a.fma(1024.0, b)),
            lambda a, b, c: (a * 1024 + b) - a * 1024,
        ),
        "fma of a sum": (
            lambda a, b, c: (a + 0.1).fma(4.0, 0.7),
            lambda a, b, c: (a + 0.1) * 4 + 0.7,
        ),
    }
    check(executor, cases, *np.random.default_rng(0).normal(0, 10, (3, 500)).astype(dtype))


@for_each(FLOATS)
def test_fma_rounds_once_or_as_the_target_says(executor: Executor, dtype: DType) -> None:
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 200)).astype(dtype)
    c = -(a * b)
    (result,) = evaluate(executor, lambda a, b, c: [a.fma(b, c)], a, b, c)
    # The error of a product is itself a float.
    errors = [
        Fraction(x) * Fraction(y) + Fraction(z) for x, y, z in np.stack([a, b, c], 1).tolist()
    ]
    fused = np.array_equal(result, np.array(errors, dtype))
    assert fused or (not executor.target.exact_fma and not result.any())
    special = np.array([0.0, -0.0, 1.0, -3.0, np.inf, -np.inf, np.nan], dtype)
    cases: Cases = {
        "fma": (Value.fma, lambda a, b, c: a * b + c),
        "times 0": (lambda a, b, c: a.fma(0.0, c), lambda a, b, c: a * 0 + c),
        "plus 0": (lambda a, b, c: a.fma(b, 0.0), lambda a, b, c: a * b + 0),
        "chained": (lambda a, b, c: (-a).fma(b, a.fma(b, c)), lambda a, b, c: a * b + c - a * b),
    }
    check(executor, cases, *np.reshape(np.meshgrid(special, special, special), (3, -1)))


@for_each(FLOATS)
def test_select_and_bitcast_pass_every_bit(executor: Executor, dtype: DType) -> None:
    a, b = operands(dtype)
    chosen = random_values(bool_, a.size)
    (result,) = evaluate(executor, lambda chosen, a, b: [chosen.select(a, b)], chosen, a, b)
    assert result.tobytes() == np.where(chosen, a, b).tobytes()


@for_each(DTYPES)
def test_casts(executor: Executor, dtype: DType) -> None:
    cases: dict[str, Any] = {}
    values = np.concatenate([edge_values(dtype), random_values(dtype, 500)])
    if dtype.kind == "f":
        limits = [limit for kind in INTEGER for limit in (np.iinfo(kind).min, np.iinfo(kind).max)]
        values = np.concatenate([values, np.nextafter(np.array(limits, dtype), 0)], dtype=dtype)
    for target in present(executor, DTYPES):
        if dtype.kind == "f" and target.kind in "iu":
            low, high = float(np.iinfo(target).min), float(np.iinfo(target).max + 1)
            cases[f"to {target}"] = lambda a, to=target, low=low, high=high: where(
                (a >= low) & (a < high), cast(a, to), 0
            )
        else:
            cases[f"to {target}"] = lambda a, to=target: cast(a, to)
        if dtype.kind != "f" and target.itemsize < 4:
            cases[f"through {target}"] = lambda a, to=target: cast(cast(a, to), int32)
        if target.itemsize == dtype.itemsize and bool_ not in (dtype, target):
            cases[f"bits as {target}"] = (
                lambda a, to=target: a.bitcast(to),
                lambda a, to=target: a.view(to),
            )
            if target.kind != "f":
                cases[f"sign as {target}"] = (
                    lambda a, to=target: a.bitcast(to) < 0,
                    lambda a, to=target: a.view(to) < 0,
                )
    check(executor, cases, values)


@for_each(DTYPES)
def test_constants_and_parameters(executor: Executor, dtype: DType) -> None:
    values = edge_values(dtype)
    numbers = values.tolist()

    def compute(anything: Value) -> list[Value]:
        kernel = anything.builder
        # The int32 before each parameter puts it at varied alignments.
        given = [(kernel.parameter(int32), kernel.parameter(dtype))[1] for _ in numbers]
        return [kernel.constant(number, dtype) for number in numbers] + given

    padded = [entry for number in numbers for entry in (-1, number)]
    results = np.concatenate(evaluate(executor, compute, values[:1], numbers=padded))
    np.testing.assert_array_equal(results, np.tile(values, 2), strict=True)
    numeric = ~np.isnan(results)
    assert results[numeric].tobytes() == np.tile(values, 2)[numeric].tobytes()


@for_each((*INTEGER, *FLOATS))
def test_arithmetic_on_constants_overflows_as_at_run_time(executor: Executor, dtype: DType) -> None:
    info = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    low, high = np.array([info.min, info.max], dtype).tolist()
    cases: dict[str, Any] = {
        "add": lambda a: constant(a, high) + high,
        "sub": lambda a: constant(a, low) - high,
        "mul": lambda a: constant(a, high) * high,
        "twice": lambda a: (constant(a, high) + 0) * 3 + high,
        "neg": lambda a: -constant(a, low),
        "abs": lambda a: abs(constant(a, low)),
        "select": lambda a: where(constant(a, low) < high, constant(a, high), high) + high,
        "to float32": lambda a: cast(constant(a, high), float32),
    }
    if dtype.kind == "f":
        cases["1 / 0"] = lambda a: constant(a, 1.0) / 0.0
        cases["inf - inf"] = lambda a: constant(a, np.inf) - np.inf
        cases["sqrt"] = (lambda a: a.like(-1.0).sqrt(), lambda a: np.sqrt(constant(a, -1.0)))
        cases["fma"] = (lambda a: a.like(high).fma(high, 1.0), lambda a: constant(a, np.inf))
    else:
        cases["shl"] = lambda a: constant(a, high) << (info.bits - 1)
        cases["to int32"] = lambda a: cast(constant(a, high), int32)
        cases["to uint32"] = lambda a: cast(constant(a, low), uint32)
    check(executor, cases, np.zeros(1, dtype))


@for_each(FLOATS)
def test_native_functions_are_within_4_ulp(executor: Executor, dtype: DType) -> None:
    spelling = {"pow": "power", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}
    references = {
        name: getattr(np, spelling.get(name, name))
        for name in sorted(executor.target.native_math)
        if hasattr(np, spelling.get(name, name))
    }
    if not references:
        pytest.skip("the device has no native functions")
    inputs = np.random.default_rng(0).uniform(0.05, 2, (2, 200)).astype(dtype)

    def compute(*values: Value) -> list[Value]:
        return [values[0].native(name, *values[1 : f.nin]) for name, f in references.items()]

    for (name, f), result in zip(references.items(), evaluate(executor, compute, *inputs)):
        with np.errstate(invalid="ignore"):
            expected = f(*inputs[: f.nin].astype(np.longdouble)).astype(dtype)
        defined = ~np.isnan(expected)
        assert np.isnan(result[~defined]).all(), name
        np.testing.assert_array_max_ulp(result[defined], expected[defined], 4)
