"""Ctrl-C at any point leaves arrays, pools and the compiler usable."""

import random
import re
import signal
import sys
import threading
import time
from functools import partial

import numpy as np
import pytest

import array_api_frame as xp
import random_programs
from array_api_frame.backend import Pool
from array_api_frame_cpu.shelter import sheltered
from subprocesses import linux, run_python


def interrupted(action, at_call):
    """Run an action with a KeyboardInterrupt at its nth call or return; say if that came."""
    remaining = [at_call]

    def count(frame, event, argument):
        # Python discards an exception from a finaliser, or from a generator that is being closed.
        if frame.f_code.co_name not in ("__del__", "give_back", "<genexpr>"):
            remaining[0] -= event in ("call", "c_return")
            if remaining[0] == 0:
                sys.setprofile(None)
                raise KeyboardInterrupt

    try:
        sys.setprofile(count)
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


@pytest.mark.parametrize("key", [slice(None), slice(1, None)], ids=["whole", "part"])
def test_an_interrupt_anywhere_applies_an_update_once_or_not_at_all(device, compiled, key):
    def attempt(at_call):
        x = xp.asarray(np.zeros(64, "float32"), copy=True)
        reader, step = x + 5, xp.ones(64, dtype=xp.float32)[key] * 2

        def update():
            x[key] += step
            xp.block_until_ready(x)

        came = interrupted(update, at_call)
        assert set(np.asarray(x[key]).tolist()) in ({0}, {2})
        assert set(np.asarray(reader).tolist()) == {5}
        return came

    attempt(10**9)
    at_call = 1
    while attempt(at_call):
        at_call += 1
    assert at_call > 20


def run_interrupted(program, scope):
    """Interrupt each line that writes no array, later every time, until it gets through."""
    choices = random.Random(program)
    for line in program.splitlines():
        if not re.match(r"v\d+ = |see", line):
            exec(line, scope)
            continue
        seen, at_call = len(scope["seen"]), choices.randint(1, 20)
        while interrupted(partial(exec, line, scope), at_call):
            del scope["seen"][seen:]
            at_call += choices.randint(1, 10 + at_call // 2)


# An interrupt between `open` and `with` leaves a file of the kernel cache to its finaliser.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("seed", range(20))
def test_an_interrupted_call_changes_nothing(device, seed):
    random_programs.check(seed, device, run=run_interrupted)


def test_an_interrupt_anywhere_leaves_a_pool_usable():
    for at_call in range(1, 10):
        pool = Pool(bytes, limit=64)
        pool.give_back(64, bytes(64))
        came = interrupted(partial(pool.take, 64), at_call)
        assert (len(pool.take(64)), pool.idle_bytes) == (64, 0)
    assert not came


def test_llvm_never_runs_on_the_thread_that_gets_signals(tmp_path):
    program = """import sys
packages = set()
sys.setprofile(lambda frame, *_: packages.add(frame.f_globals.get("__package__")))
with xp.profile() as p:
    for _ in range(2):
        xp.block_until_ready(xp.arange(2**20, device="cpu") * 3)
        xp.release_memory()
sys.setprofile(None)
print(p.compiles > 0, "array_api_frame_cpu" in packages, "llvmlite.binding" in packages)"""
    assert run_python(program, ARRAY_API_FRAME_CACHE=str(tmp_path)) == "True True False"


@linux
def test_an_interrupt_waits_for_sheltered_work():
    def work():
        for _ in range(2):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.02)
        ends.append(True)

    ends = []
    with pytest.raises(KeyboardInterrupt):
        sheltered(work)
    assert ends == [True]
    with pytest.raises(ZeroDivisionError):
        sheltered(lambda: 1 / 0)


@linux
def test_a_storm_of_real_signals_loses_and_repeats_nothing(device, tmp_path):
    program = """import random, signal, sys
def interrupt(*_):
    if armed:
        raise KeyboardInterrupt
def step():
    x[1:] += 1
    xp.block_until_ready(xp.cumulative_sum(x ^ 5), xp.argmax(xp.abs(x)))
    xp.release_memory()
x, choices, armed, stopped = xp.zeros(50_000, dtype=xp.int32), random.Random(0), False, 0
step()
signal.signal(signal.SIGALRM, interrupt)
# Python discards an interrupt that lands in a finaliser, and reports it here.
sys.unraisablehook = lambda report: report.exc_type is KeyboardInterrupt or print(report)
for _ in range(60):
    before = int(x[1])
    try:
        armed = True
        signal.setitimer(signal.ITIMER_REAL, 10 ** choices.uniform(-5, -1.5))
        step()
        armed = False
    except KeyboardInterrupt:
        armed, stopped = False, stopped + 1
    assert int(xp.min(x[1:])) == int(xp.max(x)) in (before, before + 1)
print(stopped > 0)"""
    printed = run_python(
        program,
        ARRAY_API_FRAME_DEVICE=str(device),
        ARRAY_API_FRAME_FUSION="always",
        ARRAY_API_FRAME_CACHE=str(tmp_path),
    )
    assert printed == "True"
