"""Peak memory, loops that never read, pools, and running out."""

import contextlib
import gc
import itertools
import sys
import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest

import array_api_frame as xp
import random_programs
from array_api_frame._core.devices import executor_of
from subprocesses import linux, run_python
from test_fusion import PROGRAMS


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_benchmark_program_needs_more_memory_than_on_numpy(name):
    def peak(namespace, arrays):
        xp.release_memory()
        tracemalloc.start()
        try:
            np.asarray(function(namespace, *arrays))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    function, make = PROGRAMS[name]
    hosts = make(np.random.default_rng(0), 2**22)
    ours = [xp.asarray(host, device="cpu", copy=True) for host in hosts]
    function(xp, *ours).__array__()  # Loading the compiler is not the program's memory.
    assert peak(xp, ours) <= peak(np, hosts) + 2**20  # That much is for the compile itself.


def test_a_million_unread_steps_run_in_flat_memory(compiled):
    def steps(x, count):
        for _ in range(count):
            x = x * scale
        return x

    scale = xp.ones(8, device="cpu")
    gc.collect()
    gc.disable()
    try:
        x = steps(scale, 10_000)
        before = sys.getallocatedblocks()
        x = steps(x, 1_000_000)
        growth = sys.getallocatedblocks() - before
    finally:
        gc.enable()
    assert growth < 5000
    assert float(x[0]) == 1


def test_release_memory_empties_the_pool():
    xp.release_memory()
    tracemalloc.start()
    try:
        xp.block_until_ready(xp.ones(2**24, device="cpu"))
        pooled = tracemalloc.get_traced_memory()[0]
        xp.release_memory()
        assert pooled - tracemalloc.get_traced_memory()[0] >= 2**27
    finally:
        tracemalloc.stop()


@linux
def test_under_a_memory_cap_the_pool_is_given_up_before_an_error():
    program = """import resource
kept = xp.arange(2**20) * 2
xp.block_until_ready(kept, xp.ones(2**26))
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28, used + 2**28))
xp.block_until_ready(xp.ones(5 * 2**24))
try:
    xp.block_until_ready(kept[: 2**8, None] * kept)
except MemoryError:
    print(int(kept[-1]))"""
    assert run_python(program, ARRAY_API_FRAME_DEVICE="cpu") == str(2**21 - 2)


def test_an_unread_loop_holds_few_buffers(device, compiled):
    def buffers():
        return sum(type(each) is kind for each in gc.get_objects())

    kind, x = type(executor_of(device).allocate(4)), xp.zeros(1000, dtype=xp.float32)
    before = buffers()
    for _ in range(3000):
        x = xp.flip(x) + 1
    assert buffers() < before + 8
    assert float(xp.min(x)) == 3000


def run_starving(program, scope):
    """Refuse each line its first allocation, then its second and so on, until it gets through."""
    executor = executor_of(None)

    def allocate(nbytes):
        if next(requests) == attempt:
            raise MemoryError
        return type(executor).allocate(executor, nbytes)

    with patch.object(executor, "allocate", allocate):
        for line in program.splitlines():
            for attempt in itertools.count():  # noqa: B007
                requests = itertools.count()
                with contextlib.suppress(MemoryError):
                    exec(line, scope)
                    break


@pytest.mark.parametrize("seed", range(20))
def test_a_call_that_runs_out_of_memory_changes_nothing(device, seed):
    random_programs.check(seed, device, run=run_starving)


@pytest.mark.huge
def test_a_full_gpu_raises_memory_error_and_loses_nothing(device):
    if not executor_of(device).is_hardware or device.kind == "cpu":
        pytest.skip("this would fill the computer's own memory")

    def fill(size):
        arrays = []
        with pytest.raises(MemoryError):
            while True:
                arrays.append(xp.full(size, len(arrays), dtype=xp.int32))
                xp.block_until_ready(arrays[-1])
        assert [int(x[-1]) for x in arrays[:-1]] == list(range(len(arrays) - 1))
        del arrays[:2]
        xp.block_until_ready(arrays[-1])
        assert int(xp.min(arrays[-1])) == len(arrays) + 1
        return len(arrays) * size

    pending = xp.arange(2**20, dtype=xp.int32) * 2
    # The second round fits only if the first one's blocks are taken from the pool.
    assert fill(2**27) * 0.8 < fill(3 * 2**26)
    assert int(pending[-1]) == 2**21 - 2
    xp.release_memory()
