"""NumPy's ufuncs and functions on our arrays: on the device where we can, else on the host."""

import subprocess
import sys

import numpy as np
import pytest

import array_api_frame as xp
from against_numpy import assert_matches, check, normal, on_device
from array_api_frame._numpy import functions, ufuncs

UFUNC_CALLS = """
    np.add(x, y, out=x); np.sin(y, x); np.add(y[0], 1, out=x); np.add(1, 2, out=x)
    np.add(x, y, out=x, where=y > 0); np.divmod(x, y, out=(y, None)); np.less(x, y, out=x)
    np.add(x, y, dtype=np.float16); np.add(x > 0, 2, dtype=np.int8); np.add(x, y, out=None)
    np.float32(2) * x; np.float32(0) < x; np.ones(4, np.float32) + x; np.ones((2, 3), "f4") @ x
    np.add.reduce(x); np.multiply.reduce(x, None); np.maximum.reduce(x, 1, keepdims=True, initial=1)
    np.logical_or.reduce(x > 1, axis=(0, 1)); np.add.reduce(x, out=y[0]); np.add.accumulate(x, 1)
    np.multiply.accumulate(x); np.subtract.outer(x, y[0]); np.fmax(x, np.where(y > 0, np.nan, y))
"""
FUNCTION_CALLS = """
    np.sum(x, 0); np.mean(x, axis=1, keepdims=True); np.amax(x); np.std(x, ddof=1); np.ptp(x, 0)
    np.sum(x, 0, None, y[0]); np.cumsum(x, 1, out=y); np.argmin(x, 1); np.count_nonzero(x > 0, 1)
    np.concatenate([x, y], 1); np.concatenate((x, y), dtype=np.float16); np.stack([x, y], -1)
    np.vstack([x, y[0]]); np.hstack([x[0], y[1]]); np.column_stack([x, y[:, 0]]); np.append(x, y)
    np.split(x, 2, 1); np.array_split(x, 2); np.split(x, [1, 9]); np.atleast_2d(x[0], y[0, 0])
    np.reshape(x, (2, 6)); np.ravel(x); np.transpose(x); np.moveaxis(x, 0, 1); np.squeeze(x[:1], 0)
    np.expand_dims(x, 1); np.flip(x, 1); np.roll(x, 1, 0); np.tile(x, 2); np.repeat(x, 2, 0)
    np.broadcast_to(x, (2, 3, 4)); np.broadcast_arrays(x, y[0]); np.meshgrid(x[0], y[1])
    np.tril(x, -1); np.diag(x); np.trace(x); np.diff(x, 2, 0); np.pad(x, 1, "edge"); np.copy(x)
    np.where(x > 0, x, 0); np.where(x > 0); np.argwhere(x > 0); np.flatnonzero(x > 0)
    np.round(x, 1); np.clip(x, -1, y); np.clip(x, min=0); np.clip(0.5, x, 9)
    np.real(x); np.imag(x * 1j); np.around(x)
    np.nan_to_num(np.where(y > 0, np.inf, np.where(x > 0, np.nan, x))); np.copyto(x, y, where=y > 0)
    np.sort(x, 0); np.argsort(x); np.take(x, [1, 0], 1); np.take_along_axis(x, np.argsort(y), 1)
    np.searchsorted(np.sort(x[0]), y, "right"); np.unique(x.round(), return_counts=True)
    np.isin(x.round(), y.round()); np.median(x, 0); np.percentile(x, 30); np.nanmean(x, 1)
    np.dot(x, y.T); np.outer(x, y); np.tensordot(x, y, 2); np.einsum("ij,kj", x, y)
    np.linalg.norm(x); np.linalg.norm(x, 1, 0); np.linalg.norm(x, np.inf); np.linalg.det(x[:, :3])
    np.linalg.solve(x[:, :3], y); np.fft.fft(x, 4, 0); np.fft.fftshift(x, 1)
    np.zeros_like(x); np.ones_like(x, "i1", shape=2); np.full_like(x, 7); np.empty_like(x).shape
    np.ones(2, "f4", like=x); np.arange(3, like=x); np.array([1.5], like=x); np.eye(2, like=x)
    np.allclose(x, y); np.isclose(x, y, 1); np.array_equal(x, x); np.array_equal(x, y[0])
"""
NO_VALUES_NEEDED = """
    np.shape(x); np.ndim(x); np.size(x, 1); np.iscomplexobj(x); np.isrealobj(x)
    np.result_type(x, 1j); np.can_cast(x, "i1"); np.shares_memory(x, x.T); np.shares_memory(x, y)
    np.shares_memory(x[:, 0], x[:, 1]); np.may_share_memory(x[:, 0], x[:, 1])
"""


def calls(text):
    return pytest.mark.parametrize("line", text.strip().splitlines(), ids=lambda s: s.split()[0])


def functions_in(line):
    return [eval(f"lambda x, y: {call}") for call in line.strip().split("; ")]


@calls(UFUNC_CALLS + FUNCTION_CALLS.lstrip("\n"))
def test_calls_stay_on_the_device(device, line):
    for function in functions_in(line):
        check(function, normal(3, 4), normal(3, 4, seed=1), tolerance=1e-5)


@calls(NO_VALUES_NEEDED)
def test_questions_about_an_array_do_not_read_it(device, line):
    hosts = normal(3, 4), normal(3, 4, seed=1)
    for function in functions_in(line):
        with xp.strict():
            assert function(*map(on_device, hosts)) == function(*hosts)


def test_each_mapped_ufunc_is_numpys():
    for ufunc in ufuncs._CALLS:
        dtype = np.int32 if "bitwise" in ufunc.__name__ or "f" not in str(ufunc.types) else "f4"
        hosts = [abs(normal(3, 3, dtype=dtype, seed=seed)) for seed in range(ufunc.nin)]
        with np.errstate(all="ignore"), xp.default_device("cpu"):
            check(ufunc, *hosts)


def test_each_listed_function_exists():
    assert all(callable(functions._counterpart(theirs)) for theirs in functions._NAMESAKES)


def test_numpy_calls_fuse(device, compiled):
    x = on_device(normal(100))
    with xp.profile() as profile:
        xp.block_until_ready(np.sum(np.where(x > 0, np.sin(x), np.float32(2) * x)))
    assert (profile.kernels, profile.transfers) == (1, 0)


@pytest.mark.parametrize(
    "call",
    [
        "np.cbrt(x)",
        "np.subtract.reduce(x)",
        "np.add(x, 1, order='F')",
        "np.reciprocal(x.astype('i4') | 1)",
        "np.histogram(x)[0]",
        "np.linalg.qr(x, 'r')",
        "np.tril(x[0])",
        "np.pad(x, 1, 'mean')",
        "np.mean(x, where=x > 0)",
        "np.block([[x, x], [x, x]])",
        "np.zeros_like(x, dtype=object)",
        "np.concatenate([x[0], np.array(['a'])])",
        "np.unique(np.where(x > 0, np.nan, x))",
        "np.ma.masked_less(np.ones((3, 4)), [0, 2, 0, 2]) + x",
    ],
)
def test_what_we_lack_is_numpys_answer(device, call):
    found, expected = (
        eval(call, {"np": np, "x": x}) for x in (on_device(normal(3, 4)), normal(3, 4))
    )
    assert type(found) is type(expected)
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("rows", [3, 20_000])
@pytest.mark.parametrize(
    "call",
    [
        "np.cbrt(x, out=x) is x",
        "np.modf(x, x, None)[0] is x",
        "np.add.at(x, ([0, 0], [1, 1]), 1)",
        "np.fill_diagonal(x, 7)",
        "np.putmask(x, x > 0, 3)",
        "np.put(x.T, [1, 2], 5)",
        "np.choose([0, 1], [1, 2], x[0]) is not None",
        "np.mean(x, 0, out=x[0], where=x > -9) is not None",
    ],
)
def test_writes_on_the_host_arrive(device, call, rows):
    def program(x):
        earlier = x * 2
        return eval(call, {"np": np, "x": x}), earlier

    check(program, normal(rows, 2))


def test_a_numpy_array_as_output_is_written(device):
    host = normal(3, 4)
    x, total = on_device(host), np.ones((3, 4), np.float32)
    same = total
    total += x
    assert total is same
    np.testing.assert_array_equal(total, host + 1)
    row = total[0]
    assert np.sum(x, axis=0, out=row) is row
    assert np.sum(x, 0, None, total[1]).base is total
    np.copyto(total[2], x.sum(0))
    np.testing.assert_allclose(total, [host.sum(0)] * 3, rtol=1e-6)


def test_a_view_of_a_host_copy_cannot_lose_a_write(device):
    x = xp.zeros((2, 2))
    turned = np.rot90(x)
    if device == "cpu":
        turned[0, 0] = 1
        assert x.tolist() == [[0, 1], [0, 0]]
    else:
        assert not turned.flags.writeable


def test_errors_are_numpys(device):
    x = on_device(normal(3))
    with pytest.raises(TypeError, match="Cannot cast ufunc 'add' output"):
        np.add(x, x, out=x.astype(xp.int32))
    with pytest.raises(ValueError, match="add: out has shape"):
        np.add(x, x, out=x[:1])
    with pytest.raises(ValueError, match="read-only"):
        np.cbrt(x, out=xp.broadcast_to(x, (3,)))


def test_another_librarys_override_goes_first(device):
    class Wrapper:
        def __array_ufunc__(self, *args, **kwargs):
            return "ufunc"

        def __array_function__(self, *args):
            return "function"

        def __rmatmul__(self, other):
            return "operator"

    x = xp.ones(2)
    found = np.add(x, Wrapper()), np.concatenate([x, Wrapper()]), x @ Wrapper()
    assert found == ("ufunc", "function", "operator")


def test_like_decides_the_device(device):
    x = xp.ones(2)
    with xp.default_device("cpu"):
        made = np.asarray(normal(3), like=x)
    assert_matches(made, normal(3))


def test_the_tables_load_on_first_use():
    code = "import sys, array_api_frame; print([m for m in sys.modules if m.endswith('.ufuncs')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
