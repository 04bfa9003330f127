"""A pytest plugin that replaces the lists of namespaces that scikit-learn's tests run over.

It acts on import, since scikit-learn's own conftest.py may import the modules that copy the lists.
"""

from selection import NAMESPACE, is_unrelated, keep_ours
from sklearn.utils import _array_api as lists

import array_api_frame as xp

INFO = xp.__array_namespace_info__()
DEVICE = str(INFO.default_device())


def namespaces(include_numpy_namespaces=True):
    yield NAMESPACE


def devices_and_dtypes(include_numpy_namespaces=True):
    for dtype in INFO.dtypes(kind="real floating"):
        yield NAMESPACE, DEVICE, dtype


def mixed_inputs():
    """Yield where the other inputs are, where the leading one is, and a name for the pair."""
    ours = lists.NamespaceAndDevice(NAMESPACE, DEVICE)
    numpy = lists.NamespaceAndDevice("numpy", None)
    strict = lists.NamespaceAndDevice("array_api_strict", "device1")
    pairs = [(numpy, ours), (ours, numpy), (strict, ours)]
    if DEVICE != "cpu":
        pairs.append((lists.NamespaceAndDevice(NAMESPACE, "cpu"), ours))
    for pair in pairs:
        yield *pair, " to ".join(" ".join(filter(None, place)) for place in pair)


lists.yield_namespaces = namespaces
lists.yield_namespace_device_dtype_combinations = devices_and_dtypes
lists.yield_mixed_namespace_input_permutations = mixed_inputs


def pytest_ignore_collect(collection_path):
    clue = r"yield_(mixed_)?namespace|parametrize_with_checks"
    return is_unrelated(collection_path, clue) or None


def pytest_collection_modifyitems(config, items):
    keep_ours(config, items)
