"""Ctrl-C at any point leaves arrays, pools and the compiler usable."""

import random
import re
import sys
from functools import partial

import numpy as np
import pytest

import array_api_frame as xp
import random_programs
from array_api_frame.backend import Pool
from subprocesses import run_python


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


# llvmlite's finalisers complain about objects that were interrupted while being made.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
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


def test_an_interrupt_just_after_parsing_leaves_the_compiler_usable():
    program = """import llvmlite.binding as llvm
from array_api_frame_cpu.compiler import Compiler
def parse_and_stop(*arguments, parse=llvm.parse_assembly):
    llvm.parse_assembly = parse
    module = parse(*arguments)
    raise KeyboardInterrupt
compiler, llvm.parse_assembly = Compiler(), parse_and_stop
for _ in range(2):
    try:
        print(bool(compiler.compile("define void @kernel() { ret void }")))
    except KeyboardInterrupt:
        print("stopped")"""
    assert run_python(program).split() == ["stopped", "True"]
