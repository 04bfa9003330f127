"""Fixtures that run one test body on every device, and under each fusion mode."""

import os
from contextlib import contextmanager

import pytest

import array_api_frame as xp
from array_api_frame._core.control import forget_plans
from array_api_frame._core.devices import open_runtimes, runtime_of

# Devices named here, separated by commas, fail when they are missing instead of being skipped.
REQUIRED = os.environ.get("REQUIRED_DEVICES", "").split(",")


@pytest.fixture(params=["cpu", "cuda", "wgpu"])
def device(request):
    """Each device in turn, as the default one."""
    try:
        runtime_of(request.param)
    except xp.DeviceUnavailableError as error:
        if request.param in REQUIRED:
            raise
        pytest.skip(str(error))
    with xp.default_device(request.param) as chosen:
        yield chosen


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
