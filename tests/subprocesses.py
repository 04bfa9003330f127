"""Runs a program in an interpreter of its own, for tests that cap, fork or end the process."""

import os
import subprocess
import sys

import pytest

linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's system calls")


def run_python(program, **variables):
    done = subprocess.run(
        [sys.executable, "-c", "import numpy as np, array_api_frame as xp\n" + program],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.strip()
