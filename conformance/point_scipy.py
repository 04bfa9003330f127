"""A pytest plugin that makes our namespace the one value of the `xp` fixture in SciPy's tests."""

import pytest
from selection import NAMESPACE, is_unrelated, keep_ours

import array_api_frame as xp


def pytest_configure():
    from scipy import conftest

    # Only the names in these sets are skipped by the marks `np_only` and `cpu_only`.
    conftest.xp_known_backends.add(NAMESPACE)
    if xp.__array_namespace_info__().default_device() != "cpu":
        conftest.xp_skip_cpu_only_backends.add(NAMESPACE)


def pytest_ignore_collect(collection_path):
    return is_unrelated(collection_path, r"\bxp\b") or None


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    for definition in metafunc._arg2fixturedefs.get("xp", ()):
        if definition.params:
            definition.params = [pytest.param(xp, id=NAMESPACE)]


def pytest_collection_modifyitems(config, items):
    keep_ours(config, items)
