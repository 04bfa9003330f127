"""Threads that share arrays, and the threads that run CPU kernels."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import array_api_frame as xp
from subprocesses import run_python


@pytest.fixture
def restless():
    """Makes threads switch as often as they can."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


def test_threads_share_pending_arrays_and_write_their_own_rows(device, restless):
    shared = xp.arange(40_000, dtype=xp.float32) * 2 + 1
    table = xp.zeros((8, 40_000), dtype=xp.float32)

    def work(row):
        for step in range(40):
            before = table[row] + shared
            table[row] += 1
            assert float(xp.max(before - shared)) == step
            assert float(xp.sum(xp.ones(3, device="cpu") + xp.ones(3, device="cpu"))) == 6

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert bool(xp.all(table == 40))


def test_threads_assign_through_disjoint_masks(device, restless):
    x, remainders = xp.zeros(40_000, dtype=xp.int32), xp.arange(40_000) % 64

    def work(number):
        x[remainders == number] = number

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(64)))
    assert bool(xp.all(x == remainders))


def test_kernels_release_the_gil():
    def slow():
        xp.block_until_ready(xp.sum(xp.sin(xp.arange(6e7, device="cpu") * 1e-7)))

    slow()
    thread, ticks = threading.Thread(target=slow), 0
    thread.start()
    while thread.is_alive():
        time.sleep(0.0005)
        ticks += 1
    assert ticks > 5


def test_any_number_of_threads_gives_the_same_bits():
    program = """
x = xp.sin(xp.arange(3e6, device="cpu"))
print(float(xp.sum(x)).hex(), float(xp.sum(xp.reshape(x, (-1, 50)), axis=0)[7]).hex())"""
    assert len({run_python(program, ARRAY_API_FRAME_THREADS=n) for n in ("1", "2", "7")}) == 1


def test_a_workers_share_of_the_cores_is_respected():
    program = """import threading
xp.block_until_ready(xp.ones(2**22, device="cpu"))
print(threading.active_count())"""
    assert run_python(program, OMP_NUM_THREADS="1", ARRAY_API_FRAME_THREADS="") == "1"


def test_threadpoolctl_limits_the_threads():
    program = """import threading, threadpoolctl
for limit in (1, 3):
    with threadpoolctl.threadpool_limits(limit):
        xp.block_until_ready(xp.ones(2**22, device="cpu"))
    print(threading.active_count())"""
    assert run_python(program, ARRAY_API_FRAME_THREADS="4").split() == ["1", "3"]


def test_kernels_run_where_no_thread_can_start():
    program = """import _thread, threading
def refuse(*_):
    raise RuntimeError("can't start new thread")
threading.Thread.start = _thread.start_new_thread = refuse
print(int(xp.sum(xp.arange(2**22, device="cpu") % 2)))"""
    assert run_python(program, ARRAY_API_FRAME_THREADS="4") == str(2**21)
