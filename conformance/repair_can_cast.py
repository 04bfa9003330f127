"""A pytest plugin that lets the official suite's `test_can_cast` check what it means to.

The test compares `promotion_table.get(pair)` with a dtype. A pair that does not promote gives None,
and `None == np.dtype("float64")` is true, so it demands that complex numbers cast to float64.
"""


def pytest_collection_finish():
    from array_api_tests.dtype_helpers import promotion_table

    look_up = promotion_table.get
    promotion_table.get = lambda pair: look_up(pair, object())
