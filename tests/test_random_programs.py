"""The guard for all tuning: fusion changes no bit of any program's results."""

import pytest

import array_api_frame as xp
import random_expressions
from random_programs import check


@pytest.mark.parametrize("seed", range(40))
def test_fusion_is_invisible(device, seed):
    check(seed, device)


@pytest.mark.parametrize("first", range(1000, 1600, 100))
def test_the_graph_keeps_every_ordering(first):
    for seed in range(first, first + 100):
        check(seed, xp.Device("cpu"), compiling=False)


@pytest.mark.parametrize("seed", range(100, 120))
def test_fusion_is_invisible_on_large_arrays(device, seed):
    check(seed, device, large=True)


@pytest.mark.parametrize("seed", range(20))
def test_compilers_keep_the_value_of_deep_expressions(device, compiled, seed):
    random_expressions.check(seed, device)
