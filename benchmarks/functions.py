"""Time every public function beside the fastest peer, and print the worst ratios first.

    python benchmarks/functions.py --device cpu --sizes 4000000 --dtypes float32 --layouts dense

Each library runs in its own process, and each call alone, so nothing fuses. A ratio is the fastest
peer's time over ours.
"""

import argparse
import importlib.util
import itertools
import json
import math
import statistics
import subprocess
import sys
import time
import warnings

import calls
import numpy as np
from race import OURS, connect

PEERS = {"cpu": ["numpy"], "cuda": ["cupy", "torch"], "wgpu": ["cupy"]}
LAYOUTS = ("dense", "transposed", "strided", "narrow")


def operands(upload, size, dtype, layout):
    rng = np.random.default_rng(7)

    def numbers(*shape):
        return upload(
            (rng.integers(1, 9, shape) if "int" in dtype else rng.uniform(0.1, 0.9, shape)).astype(
                dtype
            )
        )

    columns = 5 if layout == "narrow" else math.isqrt(size) | 1
    rows = max(size // columns, 1)
    if layout == "transposed":
        x, y = numbers(columns, rows).T, numbers(rows, columns)
    elif layout == "strided":
        x, y = (numbers(rows, 2 * columns)[:, ::2] for _ in range(2))
    else:
        x, y = numbers(rows, columns), numbers(rows, columns)
    side = min(math.isqrt(size), 512)
    root = rng.normal(size=(side, side))
    return {
        "x": x,
        "y": y,
        "mask": x > y,
        "v": numbers(size),
        "ordered": upload(np.linspace(0, 9, size).astype(dtype)),
        "at": upload(rng.integers(0, size, size)),
        "rows": upload(rng.integers(0, rows, rows)),
        "m": upload((root @ root.T / side + np.eye(side)).astype(dtype)),
        "here": x.device,
    }


def seconds_for(code, names, wait, budget):
    times, stop = [], math.inf
    while len(times) < 3 or time.perf_counter() < stop:
        start = time.perf_counter()
        result = eval(code, names)
        for each in result if isinstance(result, tuple | list) else [result]:
            wait(each if hasattr(each, "shape") else names["x"])
        times.append(time.perf_counter() - start)
        stop = min(stop, time.perf_counter() + budget)
    return statistics.median_low(times[1:])


def measure(options):
    warnings.simplefilter("ignore")
    xp, upload, wait, _ = connect(options.library, options)
    for size, dtype, layout in itertools.product(options.sizes, options.dtypes, options.layouts):
        print(f"{options.library}: {size} {dtype} {layout}", file=sys.stderr)
        names = operands(upload, size, dtype, layout) | {"xp": xp}
        wait(names["mask"])
        for call in calls.FOR_ANY_DTYPE + (
            calls.FOR_INTEGERS if "int" in dtype else calls.FOR_FLOATS
        ):
            code = compile(call, call, "eval")
            wanted = not options.only or any(word in call for word in options.only)
            if not wanted or any(word in call for word in options.skip):
                continue
            if layout != options.layouts[0] and "x" not in code.co_names:
                continue
            try:
                seconds = seconds_for(code, names, wait, options.seconds)
            except Exception as error:
                if options.library == OURS:
                    print(f"failed {call}: {error!r}", file=sys.stderr)
            else:
                print(json.dumps([f"{size} {dtype} {layout} {call}", seconds]), flush=True)


def report(times, shown):
    ours = times.pop(OURS)
    rows = []
    for case, seconds in ours.items():
        if rivals := [(each[case], peer) for peer, each in times.items() if case in each]:
            rows.append((min(rivals)[0] / seconds, seconds, min(rivals)[1], case))
    print(f"{'ratio':>7}{'our ms':>10}  {'peer':7}case")
    for ratio, seconds, peer, case in sorted(rows)[:shown]:
        print(f"{ratio:7.2f}{seconds * 1e3:10.4g}  {peer:7}{case}")
    for size in dict.fromkeys(row[3].split()[0] for row in rows):
        cases = [row for row in rows if row[3].split()[0] == size]
        own = [row[0] for row in cases if not any(word in row[3] for word in calls.VENDOR_WORDS)]
        slow = sum(row[0] < 0.9 for row in cases)
        mean = statistics.geometric_mean(own or [math.nan])
        print(
            f"n={size}: {slow} of {len(cases)} under 0.9x; mean {mean:.2f}x outside vendor routines"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cpu", choices=PEERS)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 200_000, 4_000_000])
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float64", "int32"])
    parser.add_argument("--layouts", nargs="+", default=LAYOUTS, choices=LAYOUTS)
    parser.add_argument("--only", nargs="+", help="words in the calls to time")
    parser.add_argument("--skip", nargs="+", default=[], help="words in the calls to leave out")
    parser.add_argument("--peers", nargs="+")
    parser.add_argument("--seconds", type=float, default=0.02, help="for each call")
    parser.add_argument("--rows", type=int, default=40, help="of the table")
    parser.add_argument("--library", help=argparse.SUPPRESS)
    parser.set_defaults(shared=False)
    options = parser.parse_args()
    if options.library:
        return measure(options)
    times = {}
    for library in filter(
        importlib.util.find_spec, [*(options.peers or PEERS[options.device]), OURS]
    ):
        command = [sys.executable, __file__, *sys.argv[1:], "--library", library]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
        times[library] = dict(map(json.loads, output.splitlines()))
    return report(times, options.rows)


if __name__ == "__main__":
    main()
