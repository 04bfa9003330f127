"""How the time and memory of each program grow when its input is ten times as large.

python benchmarks/scaling.py --device cuda --dtype float32 --size 64000000
"""

import argparse
import timeit
from unittest.mock import patch

from programs import PROGRAMS

import array_api_frame as xp
from array_api_frame._core.devices import executor_of


def cost(function, make, size, dtype):
    """Return the best time of a call, and all the bytes that it allocates."""

    def call():
        xp.block_until_ready(function(xp, *inputs))

    inputs = [xp.astype(x, dtype) for x in make(xp.random.default_rng(7), size)]
    xp.block_until_ready(*inputs)
    seconds = min(timeit.repeat(call, number=1, repeat=6))
    executor = executor_of(None)
    xp.release_memory()  # Plans hold the method that they were made with.
    with patch.object(executor, "allocate", wraps=executor.allocate) as allocate:
        call()
    xp.release_memory()
    return seconds, sum(each.args[0] for each in allocate.call_args_list)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="float64")
    parser.add_argument("--size", type=int, default=8_000_000)
    options = parser.parse_args()
    print(f"{'':22}{'ms':>9}{'growth':>9}{'MB':>12}{'growth':>9}")
    with xp.default_device(options.device):
        for name, (function, make) in PROGRAMS.items():
            seconds, nbytes = cost(function, make, options.size, options.dtype)
            longer, more = cost(function, make, 10 * options.size, options.dtype)
            times = f"{seconds * 1e3:9.2f}{longer / seconds:8.1f}x"
            print(f"{name:22}{times}{nbytes / 1e6:12.3f}{more / nbytes:8.1f}x")


if __name__ == "__main__":
    main()
