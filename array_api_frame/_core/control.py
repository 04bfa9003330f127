"""Lets users wait for the devices, and take memory back from them."""

from array_api_frame._core.array import Array
from array_api_frame._core.devices import open_runtimes
from array_api_frame._core.evaluation import plans
from array_api_frame._core.recording import steps
from array_api_frame._core.wrapping import buffer_of


def block_until_ready(*arrays: Array) -> None:
    """Return once the arrays are computed and stored. Only timing needs this."""
    runtimes = set()
    for array in arrays:
        if type(array) is not Array:
            raise TypeError(f"block_until_ready takes arrays, not {type(array).__name__}")
        if array._host is None:
            buffer_of(array)
            runtimes.add(array._form.runtime)
    for runtime in runtimes:
        if not runtime.is_host:
            with runtime.lock:
                runtime.executor.synchronize()


def forget_plans() -> None:
    steps.clear()
    plans.clear()


def release_memory() -> None:
    """Give idle pooled memory back to the system, and unload compiled kernels."""
    forget_plans()
    for runtime in open_runtimes():
        with runtime.lock:
            runtime.programs.clear()
            runtime.executor.release_memory()
