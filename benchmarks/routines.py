"""Time whole-array routines, and the bandwidth of simple calls, queued back to back on a GPU."""

import argparse
import math
import time

import numpy as np
from race import OURS, connect

from array_api_frame._core.wrapping import buffer_of

ROUTINES = [
    "big @ big",
    "xp.sort(v)",
    "xp.fft.fft(z[: len(z) // 16])",
    "xp.fft.fft(z)",
    "xp.linalg.solve(small, small[0])",
    "xp.linalg.solve(big, big[0])",
    "xp.linalg.eigh(small)[0]",
    "xp.linalg.svd(small)[0]",
]
# Each with the number of arrays that it reads and writes.
PASSES = {
    "v + w": 3,
    "xp.exp(v)": 2,
    "xp.sum(v)": 1,
    "xp.sum(m, axis=1)": 1,
    "xp.sum(m, axis=0)": 1,
}


def seconds_for(call, names, start, wait, repeats):
    code, best = compile(call, call, "eval"), math.inf
    for _ in range(4):
        began = time.perf_counter()
        for _ in range(repeats):
            start(result := eval(code, names))
        wait(result)
        best = min(best, (time.perf_counter() - began) / repeats)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "wgpu"])
    parser.add_argument("--library", default=OURS, choices=[OURS, "cupy"])
    parser.add_argument("--side", type=int, default=8192)
    parser.set_defaults(shared=False)
    options = parser.parse_args()
    xp, upload, wait, _ = connect(options.library, options)
    start = buffer_of if options.library == OURS else id  # Ours would otherwise stay pending.

    m = np.random.default_rng(0).random((options.side, options.side), dtype="float32")
    big, small = (m[:n, :n] + m[:n, :n].T for n in (options.side // 2, options.side // 8))
    hosts = {
        "m": m,
        "v": m.ravel(),
        "w": m.ravel(),
        "z": m.ravel() + 0j,
        "big": big,
        "small": small,
    }
    names = {name: upload(host) for name, host in hosts.items()} | {"xp": xp}
    for call in ROUTINES:
        print(f"{call:36}{seconds_for(call, names, start, wait, 4) * 1e3:9.3g} ms")
    for call, arrays in PASSES.items():
        rate = arrays * m.nbytes / seconds_for(call, names, start, wait, 20)
        print(f"{call:36}{rate / 1e12:9.2g} TB/s")


if __name__ == "__main__":
    main()
