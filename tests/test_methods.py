"""The methods and attributes that arrays share with NumPy's."""

import copy
import sys

import numpy as np
import pytest

import array_api_frame as xp
from against_numpy import check, normal, on_device

EXPRESSIONS = """
    x.reshape(6, -1); x.reshape((-1,)); x.reshape(4, 6, order="F"); x.T.reshape(-1, order="A")
    x.ravel(); x.T.ravel("K"); x.ravel("F"); x.T.flatten(); x.flatten("F")
    x[:1].squeeze(); x[:, :1].squeeze(1); x.transpose(); x.transpose(1, 0, 2)
    x.transpose((2, 0, 1)); x.swapaxes(0, -1); x.diagonal(1, 2, 1); x.trace(); x.copy()
    x.T.copy("K").strides; x.T.astype(np.int8, "C").strides
    x.T.copy().strides; x.copy("F").strides; x.astype("int16"); x.astype(np.float16, "F").strides
    x.sum(); x.sum(1); x.sum((0, 2), keepdims=True); x.sum(0, initial=2, where=x > 0); x.prod(2)
    (x > 0).sum(dtype=np.int16); x.mean(0); x.mean(dtype=np.float32); x.std(1, ddof=1); x.var()
    x.min(); x.max(-1, keepdims=True); x.max(0, initial=0.5, where=x < 1); x[:0].min(0, initial=3)
    x.argmin(); x.argmax(1); (x > 0).all(1); (x > 2).any(); (x > 0).all(where=x > 1)
    x.cumsum(); x.cumsum(1); x.cumprod(0); x.clip(-0.5, 0.5); x.clip(max=0)
    x.astype(np.int8).clip(-0.5, 0.5); x.round(); x.round(2); (x * 90).astype(np.int32).round(-1)
    x.conj(); x.dot(x[0].T); x[0, 0].dot(x[0, 1]); x[0].dot(x[1].mT); x.dot(np.float32(2))
    x.take([1, -1]); x.take([[0], [2]], axis=1); x.take(1, 0); x.take([9, -9], 2, mode="wrap")
    x.take([9, -9], 2, mode="clip"); x.take([], 0); x.repeat(2); x.repeat([1, 0, 2], 1)
    (x > 0).nonzero(); x.argsort(); x.argsort(None); x.argsort(0, kind="stable"); x.sort(1)
    x.item(5); x.item(1, 2, 3); x.item((0, 0, -1)); x[:1, :1, :1].item(); x.tolist(); x.fill(3)
    x.nbytes; x.itemsize; x.strides; x.real; x.imag; divmod(x, 0.75); divmod(2, x)
    x.item(3) in x; 99 in x; None in x; x.sum(0, out=x[0]); x.clip(0, 1, out=x)
    x.view(np.int32); x.view(np.uint8); x.view(np.complex64); x[:, 1:].view(np.int16); x.view()
"""


@pytest.mark.parametrize("line", EXPRESSIONS.strip().splitlines(), ids=lambda line: line.split()[0])
def test_methods_agree_with_numpy(device, line):
    for expression in line.strip().split("; "):
        check(eval(f"lambda x: {expression}"), normal(2, 3, 4))


@pytest.mark.parametrize("rows", [3, 40_000])
def test_real_and_imag_are_writable_views(device, rows):
    def program(z):
        z = z * 2  # Still pending when its parts are taken.
        earlier = z + 1
        z.real[::2] += 1
        z.imag = z.real * 3
        z.T.real = z.T.imag[::-1]
        z[1:] = z.imag[:-1]
        return z, earlier, z[::-1].imag, z.round(1)

    check(program, normal(rows, 2, dtype=np.complex64).round(3))


@pytest.mark.parametrize("rows", [3, 40_000])
def test_a_view_of_another_dtype_shares_memory(device, rows):
    def program(x):
        earlier = x + 0
        x.view(np.uint8)[:, 3::4] ^= 0x80
        bits = x.view(np.int32)
        x[0] = 1
        x += 1
        return earlier, bits

    check(program, normal(rows, 2))


def test_ravel_is_a_view_only_of_contiguous_elements(device):
    def program(x):
        x.ravel()[0] = 7
        x[:, 0].ravel()[1] = 8
        x.flatten()[2] = 9
        x.T.ravel("F")[3] = 10

    check(program, normal(3, 4))


def test_copies_are_independent_and_writable(device):
    x = xp.broadcast_to(xp.arange(3.0), (2, 3))
    for duplicate in (x.copy(), copy.copy(x), copy.deepcopy(x), x.astype(x.dtype)):
        duplicate[0] = 9
        assert (duplicate.device, duplicate.tolist()) == (device, [[9, 9, 9], [0, 1, 2]])
    assert x.tolist() == [[0, 1, 2]] * 2
    assert x.astype(x.dtype, copy=False) is x


def test_python_types_mean_the_default_dtypes(device):
    assert xp.ones(2, dtype=xp.int8).astype(float).dtype == xp.asarray(0.0).dtype
    with pytest.warns(np.exceptions.ComplexWarning):
        assert xp.asarray([1.5 + 2j]).astype(int).tolist() == [1]


def test_getsizeof_counts_stored_elements(device):
    x = xp.ones(1000, dtype=xp.float32)
    assert 4000 < sys.getsizeof(x) == sys.getsizeof(xp.broadcast_to(x, (50, 1000))) < 4200


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        ("x.T.view(np.uint8)", ValueError, "view: .* no contiguous last axis"),
        ("x.view(np.complex64)", ValueError, "view: .* not a multiple of 8"),
        ("x[:, :2].view(np.complex64)", ValueError, "view: .* rows do not start"),
        ("x.item()", ValueError, "item: expected one element"),
        ("x.item(6)", IndexError, "item: index 6"),
        ("x.fill(x)", ValueError, "fill: expected one value"),
        ("x.ravel('Z')", ValueError, "ravel: order is 'Z'"),
        ("x.sum(0, out=x)", ValueError, "sum: out has shape"),
        ("x.max(where=x > 0)", ValueError, "max: where= needs initial="),
        ("x.astype(np.int8, casting='safe')", TypeError, "astype: float32 cannot become int8"),
        ("x.imag.fill(1)", ValueError, "read-only"),
    ],
)
def test_bad_calls_name_their_cause(device, expression, error, message):
    with pytest.raises(error, match=message):
        eval(expression, {"np": np, "x": on_device(normal(2, 3))})
