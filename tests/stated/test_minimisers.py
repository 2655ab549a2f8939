"""Students at the temperature 0, against independent solvers and closed forms."""

import math

import pytest
import sympy as sp

from replicalc import NoSolution, theory

LASSO = {"teacher": "sparse", "label": "z + normal(0, 0.1)", "loss": "square", "penalty": "lasso"}


@pytest.mark.parametrize(
    ("model", "at", "expected"),
    [
        ({"loss": "logistic", "penalty": "w^2/20"}, {"alpha": 2}, (1.7203130926, 4.1458036207, 0.1821496441)),
        ({"loss": "hinge", "penalty": "w^2/4"}, {"alpha": 2}, (0.9315486538, 1.2816311071, 0.1545300597)),
        (
            {"label": "z + normal(0, 0.5)", "loss": "square", "penalty": "w^2/200"},
            {"alpha": 1},
            (0.9048750780, 1.9893703987, 0.0064681386),
        ),
        (LASSO, {"alpha": 0.5, "rho": 0.2, "lam": 0.05}, (0.1478938052, 0.1336635331, 0.0019753491)),
    ],
)
def test_the_overlaps_and_the_loss(model, at, expected):
    point = theory(**{"teacher": "normal"} | model).solve(**at)
    assert [point[name] for name in ("R", "q", "training_loss")] == pytest.approx(expected, abs=2e-10)
    assert point["replicon"] < 0
    assert not point.notes


def test_a_strong_lasso_leaves_no_weight():
    point = theory(**LASSO).solve(alpha=0.5, rho=0.2, lam=50)
    assert point["chi"] == 0
    assert point["mse"] == pytest.approx(0.2, abs=1e-9)


@pytest.mark.parametrize("noise", [0, 1e-9, 1])
def test_least_squares_has_its_closed_form(noise):
    machine = theory(teacher="normal", label="z + sqrt(Delta)*normal(0, 1)", loss="square")
    point = machine.solve(alpha=1.5, Delta=noise)
    assert abs(point["mse"] - 2 * noise) <= point.uncertainty["mse"] + 1e-15 * noise < 1e-8
    with pytest.raises(NoSolution, match="too few"):
        machine.solve(alpha=0.5, Delta=noise)


@pytest.mark.parametrize("loss", ["hinge", pytest.param("logistic", marks=pytest.mark.slow)])
def test_examples_that_can_be_separated_need_a_penalty(loss):
    with pytest.raises(NoSolution, match="can be separated"):
        theory(teacher="normal", loss=loss).solve(alpha=2)


def test_many_minimisers_are_the_limit_of_low_temperatures():
    machine = theory(weights="spherical", loss="errors", temperature="T")
    cold, cool = machine.solve(alpha=1, T=0), machine.solve(alpha=1, T=0.02)
    assert (cold["chi"], cold["training_loss"]) == (math.inf, 0)
    assert cold["q"] == pytest.approx(cool["q"], abs=1e-8)


def test_the_replicon_diverges_where_the_minimiser_jumps():
    cold = theory(weights="spherical", loss="errors").solve(alpha=3)
    assert cold["training_loss"] == pytest.approx(0.0325053450, abs=2e-10)
    assert cold["replicon"] == math.inf
    assert "unstable" in cold.notes[0]
    warm = theory(weights="spherical", loss="errors", temperature="T")
    replicons = [warm.solve(alpha=3, T=T)["replicon"] for T in (0.1, 0.05, 0.025)]
    assert 0 < replicons[1] - replicons[0] < replicons[2] - replicons[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        {"label": "probit", "loss": "min(1, max(0, 1 - y*z))"},
        {"label": "z + normal(0, 0.5)", "loss": "log(1 + (y - z)^2)"},
    ],
)
def test_a_loss_that_is_not_convex_has_the_value_of_its_own_minimiser(model):
    point = theory(teacher="normal", penalty="w^2/2", **model).solve(alpha=2)
    assert point.value == pytest.approx(2 * point["training_loss"] + point["q"] / 2, abs=1e-8)


@pytest.mark.slow
def test_a_penalty_that_counts_weights_is_unstable():
    count = sp.Piecewise((0, sp.Eq(sp.Symbol("w"), 0)), (sp.Symbol("lam"), True))
    point = theory(**LASSO | {"penalty": count}).solve(alpha=0.8, rho=0.1, lam=0.02)
    assert point["replicon"] == math.inf
    # Hard thresholding keeps the weights whose field exceeds sqrt(2 lam V_hat).
    spreads, bar = (point["q_hat"], point["q_hat"] + point["R_hat"] ** 2), 0.02 * point["V_hat"]
    kept = sum(
        share * math.erfc(math.sqrt(bar / each)) for share, each in zip((0.9, 0.1), spreads, strict=True)
    )
    assert point.value == pytest.approx(0.8 * point["training_loss"] + 0.02 * kept, abs=1e-9)
