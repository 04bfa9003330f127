"""Time what only a new process pays: the import, and one pass over clients.py on the CPU."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

IMPORT = """
import time, numpy
start = time.perf_counter()
import array_api_frame
print(time.perf_counter() - start)
"""
ONE_PASS = """
import time, numpy as np, {library} as xp
from clients import PROGRAMS
spent = 0
for function, make in PROGRAMS.values():
    arrays = [xp.asarray(a, copy=True) for a in make(np.random.default_rng(7), 2_000_000)]
    start = time.perf_counter()
    np.asarray(function(xp, *arrays))
    spent += time.perf_counter() - start
print(spent)
"""


def seconds(program, **variables):
    command, folder = [sys.executable, "-c", program], Path(__file__).parent
    return float(subprocess.check_output(command, cwd=folder, env=os.environ | variables))


def main():
    print(f"import, after NumPy's: {statistics.median(seconds(IMPORT) for _ in range(7)):.3f} s")
    print(f"one pass on NumPy: {seconds(ONE_PASS.format(library='numpy')):.2f} s")
    with tempfile.TemporaryDirectory() as cache:
        for state in ("empty", "warm"):
            program = ONE_PASS.format(library="array_api_frame")
            spent = seconds(program, SCIPY_ARRAY_API="1", ARRAY_API_FRAME_CACHE=cache)
            print(f"one pass, {state} kernel cache: {spent:.2f} s")


if __name__ == "__main__":
    main()
