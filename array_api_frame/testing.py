"""A pytest plugin: put `pytest_plugins = ["array_api_frame.testing"]` in the top conftest.py."""

import os
from collections import Counter
from collections.abc import Iterator

import pytest

from array_api_frame._core.devices import Device, backend_modules, default_device, runtime_of
from array_api_frame.backend import DeviceUnavailableError

__all__ = ["device"]

# Devices named here, separated by commas, fail when they are missing instead of being skipped.
_REQUIRED = os.environ.get("REQUIRED_DEVICES", "").replace(",", " ").split()


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Say why tests were skipped, so that a missing device cannot go unnoticed."""
    skips = terminalreporter.stats.get("skipped", [])
    for reason, count in Counter(skip.longrepr[-1] for skip in skips).most_common():
        terminalreporter.line(f"{count:6} {reason}")


@pytest.fixture(params=[*backend_modules(), *[name for name in _REQUIRED if ":" in name]])
def device(request: pytest.FixtureRequest) -> Iterator[Device]:
    """Run the test once for each kind of device, as the default one. A missing one is skipped."""
    try:
        runtime_of(request.param)
    except DeviceUnavailableError as error:
        if request.param in _REQUIRED:
            raise
        pytest.skip(str(error))
    with default_device(request.param) as chosen:
        yield chosen
