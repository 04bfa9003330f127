"""Bad input raises at the call, names its cause, and changes nothing."""

import os
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest

import array_api_frame as xp

MISTAKES = [
    ("x + x[:, 1:3]", ValueError, "could not be broadcast"),
    ("x & x", TypeError, "bitwise_and takes"),
    ("x + 'a'", TypeError, "unsupported operand"),
    ("xp.exp(None)", TypeError, "expected an array"),
    ("xp.sum(x, axis=2)", ValueError, "sum: axis 2 is out of bounds"),
    ("xp.sum(x, axis=(0, -2))", ValueError, "twice"),
    ("xp.max(x[:0], axis=0)", ValueError, "no elements"),
    ("x[len(x)]", IndexError, "out of bounds for axis 0"),
    ("x[0, 0, 0]", IndexError, "too many indices"),
    ("x[::0]", ValueError, "step"),
    ("x[1.5]", IndexError, "integer"),
    ("x[0] = x[0, :3]", ValueError, r"\(3,\)"),
    ("x[0] = 1j", TypeError, "complex"),
    ("x[xp.asarray([0, len(x)])] = 0", IndexError, "out of bounds"),
    ("x += x[None]", ValueError, "in-place add"),
    ("x *= 1j", TypeError, "in-place multiply"),
    ("xp.astype(x, xp.int8) + 300", OverflowError, "300.* int8"),
    ("xp.reshape(x, (7, -1))", ValueError, "cannot take the shape"),
    ("xp.reshape(x.T, (-1,), copy=False)", ValueError, "copy=False"),
    ("xp.concat([x, x.T])", ValueError, "concat: shapes"),
    ("xp.broadcast_to(x, (4,))", ValueError, "broadcast_to"),
    ("xp.astype(x, 'U3')", TypeError, "not a supported dtype"),
    ("x.to_device('gpu')", ValueError, "unknown device 'gpu'"),
    ("x.to_device('cuda:99')", xp.DeviceUnavailableError, "(?i)cuda"),
    ("bool(x)", ValueError, "ambiguous"),
    ("xp.zeros((2, -1))", ValueError, "negative"),
    ("xp.zeros((2**40, 2**40))", ValueError, "too big"),
    ("xp.zeros(2**50)", MemoryError, "exceeds"),
    ("a = [0]\nfor _ in range(50): a = [a, a]\nxp.asarray(a)", MemoryError, "allocate"),
    ("xp.zeros((1,) * 65)", ValueError, "64"),
    ("xp.arange(0, 1, 0)", ValueError, "steps of 0"),
    ("xp.asarray([[1, 2], [3]])", ValueError, "inhomogeneous"),
    ("a = []; a += [a, a]; xp.asarray(a)", ValueError, "contains itself"),
    ("a = [0]; a += [a, a]; xp.asarray(a)", ValueError, "inhomogeneous"),
    ("xp.asarray(2**70)", OverflowError, "too large"),
    ("xp.asarray(['a'])", TypeError, "not a supported dtype"),
]


@pytest.mark.parametrize("rows", [5, 20_000])
@pytest.mark.parametrize(("statement", "error", "cause"), MISTAKES, ids=[m[0] for m in MISTAKES])
def test_mistakes(device, rows, statement, error, cause):
    x = xp.ones((rows, 4), dtype=xp.float32) * 2
    with pytest.raises(error, match=cause):
        exec(statement, {"xp": xp, "x": x})
    np.testing.assert_array_equal(x, np.full((rows, 4), 2))


def test_a_result_too_big_for_memory_leaves_its_inputs_intact(device):
    if device.kind == "cpu":
        pytest.skip("a system that overcommits would grant it; the CPU is tested under a cap")
    x = xp.arange(2**20, dtype=xp.float32)
    with pytest.raises(MemoryError):
        xp.block_until_ready(x[:, None] * x)
    assert float(x[-1] + x[1]) == 2**20


def test_devices_are_values():
    assert xp.Device("cuda") == xp.Device("cuda:0") != xp.Device("cuda:1")
    assert len({xp.Device("wgpu"), xp.Device("wgpu:0"), xp.Device("cpu")}) == 2
    assert pickle.loads(pickle.dumps(xp.Device("cuda:1"))) == xp.Device("cuda:1")


def test_a_cpu_operand_joins_a_gpu_operand(device):
    for size in (1, 5, 50_000):
        result = xp.ones(size, dtype=xp.float32, device="cpu") + xp.ones(size)
        assert (result.device, float(xp.sum(result))) == (device, 2 * size)


def test_a_default_device_block_belongs_to_its_thread(device):
    seen = []
    with xp.default_device("cpu"):
        outside = xp.zeros(1).device

        def work():
            with xp.default_device(device):
                seen.append(xp.zeros(1).device)

        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        assert xp.zeros(1).device == outside == xp.Device("cpu")
    assert seen == [xp.zeros(1).device]


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("DEVICE", "gpu", "cpu, cuda, wgpu"),
        ("DEVICE", "wgpu:99", "wgpu"),
        ("FUSION", "on", "auto, always, off"),
        ("THREADS", "0", "1 to"),
    ],
)
def test_a_misspelt_setting_says_what_would_work(name, value, advice):
    variable = f"ARRAY_API_FRAME_{name}"
    command = [sys.executable, "-c", "import array_api_frame as xp; xp.zeros(1)"]
    done = subprocess.run(
        command, env=os.environ | {variable: value}, capture_output=True, text=True
    )
    assert variable in done.stderr.splitlines()[-1]
    assert advice in done.stderr.splitlines()[-1]
