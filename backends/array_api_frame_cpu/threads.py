"""How many threads the CPU device may use."""

import os

import threadpoolctl

from array_api_frame.backend import setting


def _at_start() -> int:
    asked = setting("THREADS")
    if asked:
        if not asked.isdecimal() or not 1 <= int(asked) <= 4096:
            raise ValueError(f"ARRAY_API_FRAME_THREADS is {asked!r}; set it to 1 to 4096")
        return int(asked)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # joblib and Dask give each of their workers a share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores or 1, int(share)) if share.isdecimal() and int(share) else cores or 1


limit = _at_start()


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    """Lets `threadpool_limits` change the limit."""

    user_api = internal_api = "array_api_frame"
    # threadpoolctl finds a pool by its shared library. Having none, we name NumPy's.
    filename_prefixes = ("_multiarray_umath",)

    def get_num_threads(self) -> int:
        return limit

    def set_num_threads(self, num_threads: int) -> None:
        global limit
        limit = max(num_threads, 1)

    def get_version(self) -> None:
        """The version would be taken for NumPy's."""


threadpoolctl.register(_Controller)
