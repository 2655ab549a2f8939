"""The solver's objective against the derived expressions, and its derivatives against differences."""

from dataclasses import replace

import numpy as np
import pytest
import sympy as sp

from nested_averages import evaluate
from overlap_maps import overlap_map
from replicalc.model.activations.overlap_map import Covariance
from replicalc.parisi.functional import Functional
from replicalc.parisi.trials import Trial
from replicalc.solve.broken.ascent import descend
from replicalc.solve.broken.openings import openings
from replicalc_derivations.parts.constraints import Margin
from storage_potentials import least_load, potential

CUBIC = Covariance(
    "cubic", "closed form", lambda q, _: ((q + q**3) / 2, 1 - (q + q**3) / 2, (1 + 3 * q**2) / 2, 3 * q), 2.0
)


def trial_of(overlaps, sizes):
    return Trial(-np.log1p(-np.array(overlaps)), np.array(sizes, dtype=float))


def moved(trial, step):
    return Trial(trial.depths + step[0::2], trial.sizes * np.exp(step[1::2]))


@pytest.mark.parametrize("steps", [0, 1, 2, 3])
def test_the_entropy_is_the_derived_potential(steps):
    q, m = np.linspace(0.3, 0.75, steps + 1), np.linspace(0.2, 0.6, steps)
    expr, unknowns = potential(steps, Margin(-sp.S.Half), lambda q: (q + q**3) / 2, 3)
    expected = evaluate(expr, dict(zip(map(str, unknowns), [*q, *m], strict=True)), 29)
    assert Functional(CUBIC, -0.5, 3.0, grade=3)(trial_of(q, [*m, 1])).value == pytest.approx(
        expected, rel=1e-9
    )


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_the_load_is_the_derived_limit(steps):
    q, c = np.linspace(0.3, 0.75, steps), np.linspace(1.0, 3.0, steps)
    expr, unknowns = least_load(steps, Margin(sp.S.Half), lambda q: (q + q**3) / 2)
    expected = evaluate(expr, dict(zip(map(str, unknowns), [*q, *c], strict=True)), 41)
    point = Functional(CUBIC, 0.5, None, 1 / CUBIC.slope_at_one, grade=3)(trial_of(q, c / CUBIC.slope_at_one))
    assert point.load == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("name", "alpha", "depths", "sizes"),
    [("relu", 5.0, [0.8, 1.3, 7.0], [0.1, 0.5, 1.0]), ("sign", None, [0.8, 4.0, 17.0], [1.0, 5.0, 100.0])],
)
def test_the_derivatives_are_those_of_the_value(name, alpha, depths, sizes):
    functional = Functional(overlap_map(name), -1.0, alpha, 0.0 if alpha else 1e-3, grade=2)
    trial, free = Trial(np.array(depths), np.array(sizes)), 5 if alpha else 6
    gradient, hessian = functional(trial).derivatives
    for index, step in enumerate(1e-4 * np.eye(6)[:free]):
        up, down = functional(moved(trial, step)), functional(moved(trial, -step))
        assert (up.value - down.value) / 2e-4 == pytest.approx(gradient[index], abs=1e-7)
        change = (up.derivatives[0] - down.derivatives[0]) / 2e-4
        np.testing.assert_allclose(change[:free], hessian[index, :free], atol=1e-7)


def test_the_derivative_in_the_cut_off():
    functional, trial = Functional(overlap_map("sign"), 0.0, None, 0.01), trial_of([0.5, 0.99], [2, 9])
    up, down = (replace(functional, innermost=0.01 * np.exp(step))(trial).value for step in (1e-4, -1e-4))
    assert functional(trial).by_innermost() == pytest.approx((up - down) / 2e-4, rel=1e-6)


def test_an_opening_gains_its_cost_times_the_weight_that_moves():
    functional = Functional(overlap_map("relu"), 0.0, 2.4, grade=3)
    base = descend(functional(trial_of([0.9], [1])), short=1e-8).point
    (depth,), found = base.trial.depths, openings(base)
    assert sorted(each.index for each in found) == [0, 1]
    for each in found:
        sizes = [1e-4, 1] if each.index == 0 else [1 - 1e-4, 1]
        change = functional(Trial(np.sort([depth, each.depth]), np.array(sizes))).value - base.value
        assert change / 1e-4 / base.magnitude == pytest.approx(each.cost, abs=each.doubt)
