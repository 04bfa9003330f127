"""WGPU buffers that are larger than one storage binding, and so are bound in pieces."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import array_api_frame as xp
import array_api_frame_wgpu as backend
from array_api_frame._base.dtypes import DType, int32
from array_api_frame._core.devices import executor_of
from direct_kernels import DTYPES, WIDTH, download, load, random_values, run, upload, wide_kernel

if not backend.count_devices():
    pytest.skip("there is no WGPU adapter", allow_module_level=True)

from array_api_frame_wgpu.limits import Limits, limits_of

PIECE = 1024
MIB, GIB = 2**20, 2**30


@pytest.fixture(scope="module")
def executor() -> Any:
    """An executor whose bindings are small."""
    limits = Limits(PIECE, PIECE, 4 * PIECE, 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("array_api_frame_wgpu.executor.limits_of", lambda _: limits)
        return backend.open_device(0)


@pytest.mark.parametrize(
    ("binding", "buffer", "slots", "has_int64", "expected"),
    [
        (128 * MIB, 256 * MIB, 8, False, (128 * MIB, 8)),
        (128 * MIB, 256 * MIB, 48, True, (256 * MIB, 24)),
        (128 * MIB, 2 * GIB - 1, 32, True, (512 * MIB, 8)),
        (2 * GIB - 4, 4 * GIB, 2**20, True, (4 * GIB, 32)),
        (2 * GIB - 4, 4 * GIB, 31, True, (2 * GIB - 64, 31)),
        (2 * GIB - 4, 4 * GIB, 2**20, False, (GIB - 2 * MIB, 32)),
    ],
)
def test_limits(binding: int, buffer: int, slots: int, has_int64: bool, expected: Any) -> None:
    given = SimpleNamespace(
        maxStorageBufferBindingSize=binding,
        maxBufferSize=buffer,
        maxStorageBuffersPerShaderStage=slots,
    )
    limits = limits_of(SimpleNamespace(limits=given, has_int64=has_int64))
    assert (limits.max_bytes, limits.max_buffers) == expected
    assert limits.max_buffers * limits.pieces(limits.max_bytes) <= slots


@pytest.mark.parametrize("parts", [1, 2, 4])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_runs_move_between_pieces(executor: Any, dtype: DType, parts: int) -> None:
    if dtype in executor.target.missing_dtypes:
        pytest.skip(f"the device has no {dtype}")
    source = random_values(dtype, 7 * PIECE // 2 // dtype.itemsize)
    kernel, position = wide_kernel(executor)
    start = position * parts
    elements = kernel.buffer(dtype).load_run(start, parts)
    kernel.buffer(dtype, writable=True).store_run(source.size - parts - start, elements[::-1])
    _, found = run(executor, kernel, source.size // parts // WIDTH, [source, source])
    assert found.tobytes() == source[::-1].tobytes()


def test_one_kernel_serves_buffers_of_any_size_in_turn(executor: Any) -> None:
    kernel, position = wide_kernel(executor)
    previous = kernel.buffer(int32, writable=True).atomic("add", position, position)
    kernel.buffer(int32, writable=True)[position] = previous
    launch = load(executor, kernel)
    for sizes in [(1, 1), (4, 2), (1, 3), (2, 4), (4, 2), (1, 1)]:
        hosts = [
            np.arange(size * PIECE // 4, dtype=int32) * (n + 2) for n, size in enumerate(sizes)
        ]
        buffers, count = [upload(executor, host) for host in hosts], min(map(len, hosts))
        launch(count // WIDTH, buffers, [])
        hosts[1][:count] = hosts[0][:count]
        hosts[0][:count] += np.arange(count, dtype=int32)
        for buffer, expected in zip(buffers, hosts):
            assert_array_equal(download(executor, buffer, int32), expected)


def test_an_array_of_several_bindings() -> None:
    size = 2**25 + 2**20
    if executor_of("wgpu").max_bytes < 4 * size:
        pytest.skip("the device cannot hold the array")
    x = xp.arange(size, dtype=xp.int32, device="wgpu")
    xp.block_until_ready(x)
    places = np.array([0, 2**25 - 1, 2**25, size - 1], "int32")
    chosen = xp.asarray(places, device="wgpu")
    assert_array_equal(np.asarray(x[chosen]), places)
    assert xp.all(x + xp.flip(x) == size - 1)
    x[chosen] = -1
    counts = xp.cumulative_sum(x < 0, dtype=xp.int32)
    assert_array_equal(np.asarray(counts[chosen]), [1, 2, 3, 4])
