"""Bayes-optimal students, against values from independent solvers."""

import math

import pytest
import sympy as sp
from sympy.stats import Bernoulli, Normal

from replicalc import theory

z, rho, Delta = sp.symbols("z rho Delta")
SENSING = {
    "teacher": Bernoulli("b", rho) * Normal("g", 0, 1),
    "label": z + sp.sqrt(Delta) * Normal("xi", 0, 1),
}


@pytest.mark.parametrize(
    ("model", "at", "mse"),
    [
        ({"teacher": "normal"}, {"alpha": 2}, 0.2717018260),
        (
            {"teacher": "normal", "label": Bernoulli("y", 1 / (1 + sp.exp(-2 * z)), 1, -1)},
            {"alpha": 3},
            0.4146479291,
        ),
        (SENSING, {"alpha": 0.3, "rho": 0.2, "Delta": 0.01}, 0.1008782495),
    ],
)
def test_the_least_error(model, at, mse):
    point = theory(**model).solve(**at)
    assert point["mse"] == pytest.approx(mse, abs=2e-10)
    assert point.uncertainty["mse"] < 1e-8
    assert point["replicon"] < 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "loads", "expected"),
    [
        ({"teacher": "binary"}, (1, 1.7), [1.244684, 1.4926318]),
        ({"teacher": "binary", "label": "sign(|z| - 0.67449)"}, (0.8, 1.7), [1, 1.36046, 1.5664326]),
        ({"teacher": "normal", "label": "abs"}, (0.3, 1.3), [0.5, 1, 1.1284714]),
        ({"teacher": "bernoulli(0.4)*normal(0, 1)", "label": "z"}, (0.2, 0.8), [0.4, 0.589246]),
    ],
)
def test_transitions(model, loads, expected):
    found = [each["alpha"] for each in theory(**model).transitions(alpha=loads)]
    assert found == pytest.approx(expected, rel=1e-6)


@pytest.mark.slow
def test_the_entropy_diverges_at_the_derived_rate():
    best, at = theory(**SENSING), {"alpha": 0.7, "rho": 0.2}
    perfect = best.solve(Delta=0, **at)
    assert (perfect.value, perfect["mse"]) == (-math.inf, 0)
    # The next term is of the order of sqrt(Delta).
    near, nearer = (best.solve(Delta=each, **at) for each in (1e-9, 1e-10))
    rate = (nearer.value - near.value) / math.log(near["mse"] / nearer["mse"])
    assert rate == pytest.approx(perfect["divergence"], rel=2e-3)


@pytest.mark.slow
def test_a_rectifier_tells_less_than_its_line():
    errors = [
        theory(teacher="normal", label=f"{each} + normal(0, 0.1)").solve(alpha=1.2)["mse"]
        for each in ("z", "relu(z)")
    ]
    assert 0 < errors[0] < errors[1] < 1


def test_storage_with_weights_of_zero_and_one():
    machine = theory(weights=[0, 1])
    assert machine.solve(alpha=0.5897376501).value == pytest.approx(0, abs=2e-10)
    assert any("entropy is negative" in each for each in machine.solve(alpha=0.62).notes)
