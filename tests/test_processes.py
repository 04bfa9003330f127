"""Spawned and forked children, and the interpreter's exit."""

import multiprocessing

import array_api_frame as xp
from subprocesses import linux, run_python


def test_spawned_workers_take_and_return_arrays(device):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply(xp.negative, (xp.ones(50_000),))
    assert (result.device, float(xp.sum(result))) == (device, -50_000)


@linux
def test_a_forked_child_can_use_the_cpu_but_no_inherited_gpu(device):
    program = """import os, signal, warnings
warnings.simplefilter("ignore", DeprecationWarning)  # About forking with threads.
stored = xp.ones(2**20, dtype=xp.float32)
xp.block_until_ready(stored, xp.ones(2**22, device="cpu"))
square = xp.eye(64, dtype=xp.float32)
xp.block_until_ready(xp.linalg.inv(square @ square), xp.fft.rfft(stored), xp.sort(stored))
pending = stored + 1
if os.fork() == 0:
    signal.alarm(30)
    for use in (lambda: pending, lambda: stored, lambda: xp.ones(2**20)):
        try:
            print(float(xp.sum(use())))
        except RuntimeError as error:
            print("spawn" in str(error))
    del stored, pending
    xp.release_memory()
    print(float(xp.sum(xp.ones(2**22, device="cpu"))))
    raise SystemExit
print(os.wait()[1], float(xp.sum(pending)))"""
    printed = run_python(program, ARRAY_API_FRAME_DEVICE=str(device)).split()
    inherited = [2.0**21, 2.0**20, 2.0**20] if device.kind == "cpu" else [True] * 3
    assert printed == [str(value) for value in (*inherited, 2.0**22, 0, 2.0**21)]


def test_the_interpreter_exits_with_work_pending_and_capsules_alive(device):
    program = """x = xp.ones(2**22, dtype=xp.float32)
place = (1, 0) if x.device.kind == "wgpu" else None
capsules = [(x + 1).__dlpack__(dl_device=place, max_version=each) for each in (None, (1, 0))]
borrowed = xp.from_dlpack(x * 3, device=place and "cpu")
for _ in range(20):
    x = xp.cumulative_sum(xp.sin(x))
cycle = [x + 1, borrowed * 2, capsules]
cycle.append(cycle)
print("done")"""
    assert run_python(program, ARRAY_API_FRAME_DEVICE=str(device)) == "done"


def test_kernels_compile_while_the_interpreter_exits():
    program = """import atexit
from array_api_frame_cpu.shelter import sheltered
class Late:
    def __del__(self, sheltered=sheltered):
        print(sheltered(lambda: 6))
late = Late()
atexit.register(lambda: print(int(xp.max(xp.arange(2**20, device="cpu") // 2**18))))"""
    assert run_python(program).split() == ["3", "6"]
