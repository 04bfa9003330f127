"""Fixtures that run one test body on every device, and under each fusion mode."""

import os
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from array_api_frame._core.control import forget_plans
from array_api_frame._core.devices import executor_of, open_runtimes, runtime_of
from array_api_frame.backend import PADDING

pytest_plugins = ["array_api_frame.testing"]
# JAX would otherwise take most of a GPU's memory from the other tests.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def pytest_addoption(parser):
    parser.addoption(
        "--unpooled",
        action="store_true",
        help="give each CUDA buffer an allocation of its own, so compute-sanitizer sees its ends",
    )


def pytest_sessionstart(session):
    if session.config.getoption("--unpooled"):
        from cupy.cuda import Memory, MemoryPointer

        def malloc(nbytes):
            return MemoryPointer(Memory(nbytes + -nbytes % PADDING), 0)

        executor_of("cuda")._pool = SimpleNamespace(malloc=malloc, free_all_blocks=lambda: None)


@pytest.fixture
def executor(device):
    return executor_of(device)


@pytest.fixture
def dtype(request, executor):
    """An indirect parameter, skipped on a device that lacks it."""
    if request.param in executor.target.missing_dtypes:
        pytest.skip(f"the device has no {request.param}")
    return np.dtype(request.param)


@contextmanager
def fusion_mode(mode):
    """Act as if ARRAY_API_FRAME_FUSION had this value, for arrays made inside the block."""
    runtime_of(None)
    before = {runtime: runtime.fusion for runtime in open_runtimes()}

    def switch(modes):
        for runtime, each in modes.items():
            runtime.set_fusion(each)
        forget_plans()

    switch(dict.fromkeys(before, mode))
    try:
        yield
    finally:
        switch(before)


@pytest.fixture
def fusion():
    return fusion_mode


@pytest.fixture
def compiled():
    """Sends small CPU arrays through generated kernels too."""
    with fusion_mode("always"):
        yield
