"""Lists the devices, and times a short program on each beside NumPy."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import array_api_frame as xp
from array_api_frame._core.devices import backend_modules, executor_of, working_devices

SIZE = 4_000_000


def soft_step(namespace: Any, x: Any) -> Any:
    return namespace.sum(0.5 * x * (1 + namespace.tanh(0.8 * (x + 0.04 * x * x * x))))


def timed(run: Callable[[], Any]) -> tuple[float, float]:
    """Return the result, and the median milliseconds once it is compiled."""
    result, times = float(run()), []
    for _ in range(5):
        start = time.perf_counter()
        float(run())
        times.append(time.perf_counter() - start)
    return result, statistics.median(times) * 1e3


def main() -> None:
    data = np.linspace(-4, 4, SIZE, dtype=np.float32)
    print(f"array_api_frame {xp.__version__}: the sum of a GELU over {SIZE:,} float32 elements\n")
    expected, baseline = timed(partial(soft_step, np, data))
    print(f"{'NumPy':8}{baseline:9.2f} ms")
    for kind in backend_modules():
        try:
            executor_of(kind)
        except xp.DeviceUnavailableError as error:
            print(f"{kind:8}  missing: {error}")
            continue
        for device in working_devices(kind):
            x = xp.asarray(data, device=device, copy=True)
            result, milliseconds = timed(partial(soft_step, xp, x))
            if not np.isclose(result, expected, rtol=1e-5):
                raise SystemExit(f"{device} computed {result}, where NumPy has {expected}")
            speed = f"{milliseconds:9.2f} ms {baseline / milliseconds:7.1f}x"
            print(f"{device!s:8}{speed}  {executor_of(device).description}")


if __name__ == "__main__":
    main()
