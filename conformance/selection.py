"""Narrows a client's test suite to the tests that use our namespace."""

import re

NAMESPACE = "array_api_frame"


def is_unrelated(path, clue):
    """Tell from its text that a test file has nothing for us; most of the time goes on imports."""
    return path.match("test_*.py") and not re.search(clue, path.read_text(encoding="utf-8"))


def keep_ours(config, items):
    config.hook.pytest_deselected(items=[item for item in items if NAMESPACE not in item.name])
    items[:] = [item for item in items if NAMESPACE in item.name]
