"""Each operation's kernel body against its NumPy version, and casts against `astype`."""

import inspect
import itertools
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pytest

from array_api_frame._base import dtypes
from array_api_frame._base.dtypes import DType, HostArray
from array_api_frame._language import Value
from array_api_frame._ops import casts, elements, table
from array_api_frame._ops.elements import Element
from array_api_frame._ops.op import Op
from array_api_frame.backend import Executor
from direct_kernels import edge_values, evaluate, random_values

HALVES = (dtypes.float16, dtypes.bfloat16())
NAMED = [op for op in vars(table).values() if isinstance(op, Op)]
OPS = list(dict.fromkeys([*NAMED, *table.FIXED_POWERS.values()]))


def arity(op: Op) -> int:
    if op in (table.WHERE, table.CLIP):
        return 3
    if isinstance(op.host, np.ufunc):
        return op.host.nin
    assert op.host is not None
    return len(inspect.signature(op.host).parameters) - 1


def for_each(*chosen: DType) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("dtype", chosen, ids=str, indirect=True)


def parts(array: HostArray) -> list[HostArray]:
    if array.dtype in HALVES:
        return [array.astype(np.float32)]
    return [array.real, array.imag] if array.dtype.kind == "c" else [array]


def edges(dtype: DType) -> HostArray:
    if dtype.kind != "c":
        return edge_values(dtype)
    some = [0.0, -0.0, 0.5, -1.0, 2.5, np.inf, -np.inf, np.nan]
    return np.array([complex(*pair) for pair in itertools.product(some, some)], dtype)


def operands(dtype: DType, count: int) -> list[HostArray]:
    """Return every combination of edge values, then random bits, then small numbers."""
    grids = np.meshgrid(*[edges(dtype)[:: 1 if count < 3 else 3]] * count)
    rng = np.random.default_rng(1)
    return [
        np.concatenate(
            [
                grid.ravel(),
                random_values(dtype, 1000, seed),
                rng.uniform(-70, 70, 1000).astype(np.int8 if dtype.kind == "u" else dtype),
            ],
            dtype=dtype,
            casting="unsafe",
        )
        for seed, grid in enumerate(grids)
    ]


def run(
    executor: Executor, bodies: Sequence[Callable[..., Element]], arrays: Sequence[HostArray]
) -> list[list[HostArray]]:
    """Return the parts of each body's result, all computed by one kernel."""
    counts: list[int] = []

    def compute(*values: Value) -> list[Value]:
        step = len(values) // len(arrays)
        given = [elements.join(values[i : i + step]) for i in range(0, len(values), step)]
        results = [elements.split(body(*given)) for body in bodies]
        counts.extend(map(len, results))
        return [part for result in results for part in result]

    found = iter(evaluate(executor, compute, *(part for array in arrays for part in parts(array))))
    return [list(itertools.islice(found, count)) for count in counts]


def reliable(executor: Executor, *arrays: HostArray) -> HostArray:
    """Tell where no subnormal is involved, if the device is one that may flush them."""
    kept = np.ones(arrays[0].shape, bool)
    if executor.target.may_flush:
        for part in (part for array in arrays for part in parts(array) if part.dtype.kind == "f"):
            kept &= ~((part != 0) & (abs(part) < np.finfo(part.dtype).smallest_normal))
    return kept


def identical(found: HostArray, expected: HostArray) -> HostArray:
    assert found.dtype == expected.dtype
    if found.dtype.kind != "f":
        return found == expected
    same = (found == expected) & (np.signbit(found) == np.signbit(expected))
    return same | (np.isnan(found) & np.isnan(expected))


def emitter(op: Op, dtype: DType) -> Callable[..., Element]:
    if op.conditions:
        return lambda first, *rest: op.body(casts.convert(first, dtype, dtypes.bool_), *rest)
    return lambda *given: op.emit(dtype, *given)


@np.errstate(all="ignore")
def faults(
    executor: Executor,
    ops: Sequence[Op],
    dtype: DType,
    agree: Callable[[list[HostArray], HostArray, list[HostArray]], HostArray],
) -> list[str]:
    """Describe the first input of each op on which `agree(body's, host's, inputs)` is false."""
    described = []
    for count in sorted(set(map(arity, ops))):
        chosen, arrays = [op for op in ops if arity(op) == count], operands(dtype, count)
        for op, found in zip(chosen, run(executor, [emitter(op, dtype) for op in chosen], arrays)):
            assert op.host is not None
            expected = op.host(*arrays, out=...)
            wrong = ~agree(found, expected, arrays) & reliable(executor, expected, *arrays)
            for i in np.flatnonzero(wrong)[:1]:
                inputs, ours = [x[i] for x in arrays], [x[i] for x in found]
                described.append(f"{op}{inputs} is {ours}, not {expected[i]}")
    return described


@for_each(*dtypes.STANDARD)
def test_exact_operations_give_numpys_bits(executor: Executor, dtype: DType) -> None:
    def agree(found: list[HostArray], expected: HostArray, _: object) -> HostArray:
        return np.all([identical(*pair) for pair in zip(found, parts(expected), strict=True)], 0)

    assert not faults(executor, [op for op in OPS if dtype.kind in op.exact_kinds], dtype, agree)


@for_each(dtypes.float32, dtypes.float64)
def test_inexact_real_operations_share_numpys_special_values(
    executor: Executor, dtype: DType
) -> None:
    def agree(found: list[HostArray], expected: HostArray, _: object) -> HostArray:
        close = abs(found[0] - expected) <= 8 * np.spacing(abs(expected))
        return identical(found[0], expected) | (close & (expected != 0))

    ops = [op for op in OPS if "f" in op.kinds and "f" not in op.exact_kinds]
    ops.remove(table.LOGADDEXP)  # NumPy's own loses more than that.
    assert not faults(executor, ops, dtype, agree)


@for_each(dtypes.complex64, dtypes.complex128)
def test_inexact_complex_operations_share_numpys_special_values(
    executor: Executor, dtype: DType
) -> None:
    info = np.finfo(dtype)

    def agree(found: list[HostArray], expected: HostArray, inputs: list[HostArray]) -> HostArray:
        size = np.max([np.where(np.isfinite(part), abs(part), 0) for part in parts(expected)], 0)
        # Beside a NaN, the standard leaves the sign of the other part open.
        unsigned = np.isnan(expected.real) | np.isnan(expected.imag)
        close = []
        for ours, theirs in zip(found, parts(expected), strict=True):
            ours, theirs = (np.where(unsigned, abs(part), part) for part in (ours, theirs))
            close.append(identical(ours, theirs) | (abs(ours - theirs) <= 16 * info.eps * size))
        # NumPy overflows on the way for large operands. The accuracy sweep covers those.
        sizes = np.abs([part for array in inputs for part in parts(array)])
        extreme = np.isfinite(sizes) & (sizes != 0) & ((sizes > 1e15) | (sizes < 1e-15))
        return np.all(close, 0) | extreme.any(0)

    ops = [op for op in OPS if "c" in (op.host_kinds or op.kinds) and "c" not in op.exact_kinds]
    ops.remove(table.POW)  # Its infinities are left open by the standard.
    assert not faults(executor, ops, dtype, agree)


def test_exact_kinds_are_kinds_that_the_host_takes() -> None:
    for op in OPS:
        assert set(op.exact_kinds) <= set(op.host_kinds or op.kinds) <= set(op.kinds), op


def nearest_half(number: Any, half: DType) -> float:
    """Round once, where NumPy and ml_dtypes may pass through float32."""
    if number == 0 or not np.isfinite(number):
        return float(number)
    digits, lowest = (11, -24) if half == dtypes.float16 else (8, -133)
    exact = Fraction(number.item())
    length = abs(exact.numerator).bit_length() - exact.denominator.bit_length() + 1
    unit = Fraction(2) ** max(length - digits, lowest)
    rounded = abs(round(exact / unit) * unit)
    overflows = rounded >= 2 ** (16 if half == dtypes.float16 else 128)
    return float(np.copysign(np.inf if overflows else float(rounded), float(number)))


@for_each(*dtypes.STANDARD, *HALVES)
@np.errstate(all="ignore")
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_casts(executor: Executor, dtype: DType) -> None:
    base = dtypes.float32 if dtype in HALVES else dtype
    near_ties = np.array([1 + 2.0**-11 + 2.0**-40, 1 + 2.0**-8 + 2.0**-40, 2**30 + 2**22 + 1])
    near_ties = np.append(near_ties, [200.7, -100.7, 3e9, 1e19, 65519.999])
    values = [edges(base), random_values(base, 200), near_ties.astype(base)]
    source = np.concatenate(values).astype(dtype)
    real = parts(source)[0]
    targets = [t for t in (*dtypes.STANDARD, *HALVES) if t not in executor.target.missing_dtypes]
    bodies = [lambda x, target=target: casts.convert(x, dtype, target) for target in targets]
    for target, found in zip(targets, run(executor, bodies, [source])):
        expected = source.astype(target)
        if target in HALVES:
            expected = np.array([nearest_half(number, target) for number in real], np.float32)
        checked = reliable(executor, source, expected)
        if real.dtype.kind == "f" and target.kind in "iu":  # The rest depends on the processor.
            checked &= (real > np.iinfo(target).min) & (real < float(np.iinfo(target).max))
        for ours, theirs in zip(found, parts(expected), strict=True):
            assert not source[checked & ~identical(ours, theirs)].size, target


@for_each(dtypes.float32, dtypes.float64)
def test_floats_out_of_range_cast_alike_everywhere(executor: Executor, dtype: DType) -> None:
    source = np.array([np.nan, np.inf, -1e30, -1, 300], dtype)
    wanted = {
        dtypes.int8: [0, 0, 0, -1, 44],
        dtypes.uint16: [0, 0, 0, 2**16 - 1, 300],
        dtypes.int32: [-(2**31)] * 3 + [-1, 300],
        dtypes.uint32: [2**31, 0, 2**31, 2**32 - 1, 300],
    }
    bodies = [lambda x, target=target: casts.convert(x, dtype, target) for target in wanted]
    assert [found[0].tolist() for found in run(executor, bodies, [source])] == [*wanted.values()]
