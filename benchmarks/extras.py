"""Times the functions beyond the standard beside NumPy's, or on CUDA beside CuPy's.

Run it as `python benchmarks/extras.py [device] [names...]`.
"""

import sys
import time

import numpy as np

import array_api_frame as xp

CALLS = {
    "median": "median(v)",
    "median, rows": "median(m, axis=1)",
    "median, columns": "median(m, axis=0)",
    "quantile": "quantile(v, levels)",
    "nanmedian": "nanmedian(holed)",
    "nanmedian, rows": "nanmedian(holed, axis=1)",
    "bincount": "bincount(n)",
    "bincount, weights": "bincount(n, v)",
    "pad, constant": "pad(m, 8)",
    "pad, reflect": "pad(m, 8, 'reflect')",
    "diag": "diag(m[0])",
    "unravel_index": "unravel_index(n, (10, 10, 10))",
    "put_along_axis": "put_along_axis(target, places, 1.0, 1)",
    "nansum": "nansum(holed)",
    "nanmean, columns": "nanmean(holed, axis=0)",
    "nanmax": "nanmax(holed)",
    "nanstd": "nanstd(holed)",
    "nanargmin": "nanargmin(holed)",
    "isclose": "isclose(m, holed)",
    "gradient": "gradient(m, axis=0)",
}
SIDE = 2000


def inputs():
    rng = np.random.default_rng(0)
    m = rng.standard_normal((SIDE, SIDE))
    return {
        "m": m,
        "v": m.ravel(),
        "target": m.copy(),
        "holed": np.where(rng.random(m.shape) < 0.1, np.nan, m),
        "n": rng.integers(0, 1000, m.size),
        "places": rng.integers(0, SIDE, (SIDE, SIDE // 4)),
    }


def timed(code, names, wait):
    start = time.perf_counter()
    result = eval(code, names)
    result = names["target"] if result is None else result
    wait(*(result if isinstance(result, tuple) else [result]))
    return time.perf_counter() - start


def best_times(call, *sides):
    """The two sides take turns, so that other load on the machine slows both alike."""
    code, rounds = compile(call, call, "eval"), []
    while len(rounds) < 3 or (len(rounds) < 20 and np.sum(rounds[1:]) < 0.3):
        rounds.append([timed(code, names, wait) for names, wait in sides])
    return np.min(rounds, axis=0)


def main(device="cpu", *chosen):
    peer, wait = np, lambda *_: None
    if device.startswith("cuda"):
        import cupy as peer

        def wait(*_):
            peer.cuda.runtime.deviceSynchronize()

    hosts = inputs()
    ours = vars(xp) | {name: xp.asarray(x, device=device, copy=True) for name, x in hosts.items()}
    theirs = vars(peer) | {name: peer.asarray(x) for name, x in hosts.items()}
    ours["levels"] = [0.25, 0.5, 0.75]
    theirs["levels"] = peer.asarray(ours["levels"])
    print(f"{'ms':20}{device:>9}{peer.__name__:>9}{'speed':>8}")
    for name, call in CALLS.items():
        if not chosen or name.startswith(chosen):
            mine, other = best_times(call, (ours, xp.block_until_ready), (theirs, wait))
            print(f"{name:20}{mine * 1e3:9.2f}{other * 1e3:9.2f}{other / mine:7.1f}x", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
