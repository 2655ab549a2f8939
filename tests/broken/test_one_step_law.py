"""The committee's capacity with one step of breaking at large ln K."""

import math

import numpy as np
import pytest

from replicalc.committee.one_step import methods as one_step_methods
from replicalc.committee.one_step import selection
from replicalc.solve.broken.one_step_search import least_load
from replicalc_generated import asymptotics


def solved(log_K):
    method = one_step_methods.many_units(log_K)
    return least_load(method, selection.committee_start(log_K), 1e-9).fields["alpha"]


def test_the_law_is_half_of_the_count():
    assert asymptotics.one_step_capacity(log_K=100.0) == pytest.approx(80 / math.pi, rel=1e-14)
    assert asymptotics.one_step_capacity(10**100) == pytest.approx(asymptotics.count_capacity(10**100) / 2)


@pytest.mark.parametrize(("log_K", "ratio"), [(1e2, 2.12), (1e4, 2.42), (1e6, 2.526)])
def test_the_slow_approach_to_the_leading_term(log_K, ratio):
    assert solved(log_K) / math.sqrt(log_K) == pytest.approx(ratio, abs=5e-3)


def test_solved_capacities_approach_each_order_of_the_law():
    """What n terms leave, over the next term, tends to 1."""

    def misses(log_K):
        sums = np.array([0, *(asymptotics.one_step_capacity(log_K=log_K, terms=n) for n in (1, 2, 3, 4))])
        return abs((solved(log_K) - sums[:-1]) / np.diff(sums) - 1)

    near, far = misses(1e5), misses(1e8)
    assert np.all(far < near)
    assert np.all(far < [2e-3, 5e-3, 0.3, 3e-3])
