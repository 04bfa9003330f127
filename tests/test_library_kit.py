"""What library authors use: `xp.strict()`, the pytest plugin, and backends of their own."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import array_api_frame as xp

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def operands(device):
    if device == "cpu":
        pytest.skip("nothing is transferred on the CPU")
    near = xp.ones((2, 2), dtype=xp.float32)
    return {"xp": xp, "np": np, "gpu": near, "cpu": near.to_device("cpu")}


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("gpu + cpu", "add"),
        ("np.ones(2, 'f4') * gpu", "multiply"),
        ("gpu -= cpu", "subtract"),
        ("xp.where(cpu > 0, gpu, 0)", "where"),
        ("gpu @ cpu", "matmul"),
        ("xp.concat([cpu, gpu])", "concat"),
        ("gpu[...] = cpu", "assignment"),
        ("cpu[...] = gpu", "assignment"),
        ("xp.take(gpu, cpu[0].astype('i4'))", "take"),
        ("gpu[cpu > 0]", "index"),
        ("xp.linalg.solve(gpu + xp.eye(2, dtype='f4'), cpu)", "solve"),
        ("np.asarray(gpu)", "conversion to NumPy"),
        ("np.cbrt(gpu)", "the ufunc cbrt"),
        ("np.histogram(gpu)", "numpy.histogram"),
        ("np.add(gpu, 1, out=np.ones((2, 2)))", "the ufunc add"),
    ],
)
def test_strict_names_each_implicit_transfer(operands, statement, named):
    with xp.strict(), pytest.raises(xp.ImplicitTransferError, match=f"^{named}.* would copy"):
        exec(statement, operands)
    exec(statement, operands)


def test_strict_allows_what_is_asked_for(operands, device):
    gpu, cpu = operands["gpu"], operands["cpu"]
    with xp.strict():
        total = gpu + cpu.to_device(device) + xp.asarray(np.ones(2, "f4")) + np.float32(1)
        assert float(total[0, 0]) == 4
        assert np.asarray(total.to_device("cpu")).tolist() == total.tolist()


def test_strict_binds_one_thread(operands):
    results = []
    thread = threading.Thread(target=lambda: results.append(eval("gpu + cpu", operands)))
    with xp.strict():
        thread.start()
        thread.join()
    assert results[0].tolist() == [[2, 2], [2, 2]]


SUITE = """
import pickle
import numpy as np
import pytest
import array_api_frame as xp

@pytest.mark.parametrize("device", ["toy", "toy:1"], indirect=True)
def test_the_toy(device):
    x = xp.asarray([[1.0, 2.0], [3.0, 4.0]])
    assert (x.device, x.dtype) == ("toy", xp.float32)
    with xp.profile() as profile:
        sums = xp.sum(x * x + 1, axis=1).tolist()
    assert (sums, profile.kernels) == ([7, 27], 1)
    assert pickle.loads(pickle.dumps(np.exp(x))).device == device
    with pytest.warns(UserWarning, match="loaded on the CPU.*has no float64"):
        assert xp.unpickle_array(1, "float64", (), (), "toy", bytes(8)).device == "cpu"

def test_each_kind(device):
    assert xp.zeros(1).device == device
"""


def test_the_plugin_runs_tests_on_a_third_partys_backend(tmp_path):
    info = tmp_path / "toy_backend-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toy-backend\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[array_api_frame.backends]\ntoy = toy_backend\n")
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["array_api_frame.testing"]\n')
    (tmp_path / "test_suite.py").write_text(SUITE)
    paths = [str(tmp_path), str(EXAMPLES), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    settings = {
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "REQUIRED_DEVICES": "toy,toy:2",
        "COLUMNS": "200",
    }
    command = [sys.executable, "-m", "pytest", "-v", "-k", "cpu or toy"]
    report = subprocess.run(
        command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True
    ).stdout
    for outcome in (
        "test_the_toy[toy] PASSED",
        "test_the_toy[toy:1] SKIPPED (there is no toy:1",
        "test_each_kind[cpu] PASSED",
        "test_each_kind[toy] PASSED",
        "test_each_kind[toy:2] ERROR",
    ):
        assert outcome in report, report
