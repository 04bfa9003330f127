"""Pickles, deep copies and `np.save`."""

import copy
import io
import pickle
import pickletools

import numpy as np
import pytest

import array_api_frame as xp
from against_numpy import normal, on_device

# Format 1, as protocol 4 wrote it. Every later release must load these bytes.
SAMPLE = bytes.fromhex(
    "80049556000000000000008c0f61727261795f6170695f6672616d65948c0e756e7069636b6c655f61727261"
    "79949394284b018c05696e743136944b024b0386944b014b0086948c0363707594430c010004000200050003"
    "00060194749452942e"
)
CONTENTS = ("int16", (2, 3), (1, 0), "cpu", bytes.fromhex("010004000200050003000601"))
VALUES = [[1, 2, 3], [4, 5, 262]]


def assert_same(loaded, x):
    assert (loaded.dtype, loaded.shape, loaded.device) == (x.dtype, x.shape, x.device)
    assert np.asarray(loaded).tobytes() == np.asarray(x).tobytes()


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_dtype_comes_back(device, protocol):
    for dtype in [*xp.__array_namespace_info__().dtypes().values(), xp.float16, xp.bfloat16]:
        x = on_device(abs(normal(3, 2) * 9).astype(dtype))
        assert_same(pickle.loads(pickle.dumps(x, protocol)), x)


@pytest.mark.parametrize("rows", [4, 9000])
def test_every_layout_comes_back_writable(device, rows):
    x = on_device(normal(rows, 3, 2))
    stretched = xp.broadcast_to(x[0], (2, 3, 2))
    for view in (x + 1, x.T, x.transpose(1, 2, 0), x[::-2, 1], x[:0], x[0, 0, 0], stretched):
        loaded = pickle.loads(pickle.dumps(view, 5))
        assert_same(loaded, view)
        loaded[...] = 77
        assert not xp.any(view == 77)
    assert pickle.loads(pickle.dumps(x.T)).strides == x.T.strides


def test_protocol_5_passes_the_data_out_of_band(device):
    x, buffers = on_device(normal(50_000)), []
    head = pickle.dumps(x, 5, buffer_callback=buffers.append)
    assert len(head) < 150
    assert [buffer.raw().nbytes for buffer in buffers] == [x.nbytes]
    loaded = pickle.loads(head, buffers=buffers)
    assert_same(loaded, x)
    loaded[0] = 77
    assert x[0] != 77


def test_a_view_does_not_carry_its_base(device):
    assert len(pickle.dumps(on_device(normal(100_000))[5::10_000])) < 200


def test_the_stored_sample_loads_and_is_still_what_is_written():
    loaded = pickle.loads(SAMPLE)
    assert (loaded.tolist(), loaded.dtype, loaded.device) == (VALUES, xp.int16, "cpu")
    assert loaded.__reduce_ex__(4) == (xp.unpickle_array, (1, *CONTENTS))
    texts = [text for _, text, _ in pickletools.genops(pickle.dumps(loaded)) if type(text) is str]
    assert texts == ["array_api_frame", "unpickle_array", "int16", "cpu"]


@pytest.mark.parametrize("missing", ["wgpu:99", "cuda:99", "abacus"])
def test_a_missing_device_gives_the_cpu_and_a_warning(missing):
    with pytest.warns(UserWarning, match=f"pickled on '{missing}' was loaded on the CPU"):
        loaded = xp.unpickle_array(1, *CONTENTS[:3], missing, CONTENTS[4])
    assert (loaded.tolist(), loaded.device) == (VALUES, "cpu")


def test_a_newer_format_is_refused():
    with pytest.raises(pickle.UnpicklingError, match=r"format 2.*upgrade"):
        xp.unpickle_array(2, "whatever", "it", "holds")


@pytest.mark.parametrize(
    ("field", "wrong"),
    [(0, "1"), (1, "object"), (2, (2, -3)), (2, (2, 4)), (3, (0, 0)), (4, None), (5, "text")],
)
def test_malformed_contents_are_refused(field, wrong):
    fields = [1, *CONTENTS]
    fields[field] = wrong
    with pytest.raises(pickle.UnpicklingError, match="malformed"):
        xp.unpickle_array(*fields)


def test_a_deep_copy_stays_on_the_device(device):
    x = on_device(normal(5)).astype(xp.bfloat16)
    with xp.profile() as profile:
        first, second = copy.deepcopy([x, x])
    assert first is second is not x
    assert profile.transfers == 0
    assert_same(first, x)


@pytest.mark.parametrize("dtype", ["bool", "float16", "complex64", xp.bfloat16])
def test_numpy_saves_any_array(device, dtype):
    x, single, archive = on_device(normal(4, 3).astype(dtype)).T, io.BytesIO(), io.BytesIO()
    np.save(single, x)
    np.savez(archive, x=x)
    for loaded in (
        np.load(io.BytesIO(single.getvalue())),
        np.load(io.BytesIO(archive.getvalue()))["x"],
    ):
        assert_same(xp.asarray(loaded.view(dtype)), x)  # NumPy's files call bfloat16 "V2".
