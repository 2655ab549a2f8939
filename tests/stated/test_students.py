"""Students at a temperature, which do not match their teacher."""

import pytest

from replicalc import Potential, theory


@pytest.mark.slow
def test_a_free_norm():
    point = theory(teacher="normal", weights="normal", loss="log(1 + exp(-2*y*z))", temperature=1).solve(
        alpha=2
    )
    assert [point[name] for name in ("R", "q", "norm")] == pytest.approx(
        [0.6321572448, 0.5857154203, 1.1352085885], abs=2e-10
    )
    assert point["replicon"] == pytest.approx(-0.8922919, abs=1e-7)


def test_the_student_that_matches_is_bayes_optimal():
    model = {"teacher": "normal", "label": "z + normal(0, 0.5)"}
    matched = theory(**model, weights="normal", loss="square", temperature=0.25).solve(alpha=1.5)
    best = theory(**model).solve(alpha=1.5)
    for name in ("R", "q", "norm", "mse", "replicon"):
        assert matched[name] == pytest.approx(best[name], abs=1e-9)


@pytest.mark.slow
def test_the_perfect_student_is_the_limit_of_the_potential():
    label = "sign(z)*bernoulli(0.95, 1, -1)"
    machine = theory(teacher="binary", label=label, loss="errors", weights="binary", temperature=0.5)
    point = machine.solve(alpha=6)
    assert (point["R"], point["mse"], point.value) == (1, 0, pytest.approx(-6 * 0.05 / 0.5))
    assert machine.solve(alpha=1)["R"] < 0.6
    near = Potential(machine.expr, {}).solve(alpha=6, R=1 - 1e-8, q=1 - 1e-8, R_hat=30, q_hat=30)
    assert near.value == pytest.approx(point.value, abs=1e-2)
