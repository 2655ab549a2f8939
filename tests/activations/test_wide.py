"""The solvers at K = inf."""

import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from mpmath import mp

import wide_tree
from replicalc import InvalidInput, NoSolution, NotConverged, solve
from replicalc.model.activations.covariance import covariance_of
from replicalc_generated.mp import activations as precise_activations
from replicalc_generated.mp import parts as precise_parts

INF = math.inf
CASES = [
    row for row in json.loads((Path(__file__).parents[1] / "cases.json").read_text()) if row.get("K") == "inf"
]
SCENARIOS = {"gardner": "storage", "teacher": "teacher"}
SMOOTH_ONSET, JUMP, TWO_BRANCHES = "x^2", "x^3 - 3*x", "x^3 - 2.5*x"


@pytest.mark.parametrize("row", CASES, ids=lambda row: f"{row['command']}-{row['activation']}")
def test_reference_cases(row):
    arguments = {key: value for key, value in row.items() if key not in ("command", "expect", "tolerance")}
    result = getattr(solve, row["command"])(**arguments | {"K": INF})
    for name, expected in row["expect"].items():
        assert getattr(result, name) == pytest.approx(expected, rel=row["tolerance"])


@pytest.mark.parametrize(
    ("solver", "arguments", "fields"),
    [
        (solve.gardner, {"alpha": 7}, ["one_minus_q", "Q2", "gardner_entropy"]),
        (solve.teacher, {"alpha": 30}, ["one_minus_q", "bayes_entropy", "gibbs_error", "bayes_error"]),
        (solve.stability, {"alpha": 4, "r": 1}, ["replicon_011", "replicon_122"]),
        (solve.stability, {"alpha": 4, "r": 0}, ["replicon_011", "replicon_122"]),
        (solve.capacity, {"criterion": "at"}, ["alpha"]),
    ],
)
def test_sign_agrees_with_a_large_committee(solver, arguments, fields):
    limit, large = solver(K=INF, **arguments), solver(K=10**30 + 1, **arguments)
    for name in fields:
        assert getattr(limit, name) == pytest.approx(getattr(large, name), rel=1e-6, abs=1e-9)


def test_linear_units_are_a_perceptron():
    assert solve.gardner(K=INF, alpha=1.99, activation="x").q == pytest.approx(0.997380, abs=1e-6)
    assert solve.teacher(K=INF, alpha=50, activation="2*x").q == pytest.approx(0.999230833518777, abs=1e-13)
    for criterion in ("gardner", "at"):
        assert solve.capacity(K=INF, criterion=criterion, activation="x").alpha == pytest.approx(2, abs=1e-13)


@pytest.mark.parametrize(
    ("solver", "name", "alpha"),
    [("gardner", "relu", 2.9338), ("gardner", "sign", 0.01), ("teacher", "erf", 1e6)],
)
def test_uncertainty_bounds_the_error(solver, name, alpha):
    result = getattr(solve, solver)(K=INF, alpha=alpha, activation=name)
    with mp.workdps(20):

        def load(eps):
            overlaps = getattr(precise_activations, name)(1 - eps, eps)
            return wide_tree.load(SCENARIOS[solver], 1 - eps, eps, *overlaps[:3], precise_parts)

        eps, error = mp.mpf(result.one_minus_q), result.uncertainty["one_minus_q"]
        assert load(eps + error) < alpha < load(eps - error)
    assert error < 1e-7 * eps


def test_a_jump_has_an_infinite_capacity_and_says_so():
    result = solve.capacity(K=INF, criterion="gardner")
    assert result.alpha == INF
    assert any("infinite" in note for note in result.notes)


def test_loads_out_of_range():
    with pytest.raises(NoSolution, match=r"2\.933884"):
        solve.gardner(K=INF, alpha=3, activation="relu")
    with pytest.raises(NotConverged, match="too close to 1"):
        solve.teacher(K=INF, alpha=1e200)


def test_a_missed_accuracy_is_noted():
    assert "not reached" in solve.gardner(K=INF, alpha=2 - 1e-10, activation="x").notes[-1]


def test_an_even_activation_learns_nothing_below_a_threshold():
    threshold = math.pi / 4  # 1 / (Q2''(0) R(0)^2)
    below, above = (
        solve.teacher(K=INF, alpha=threshold * each, activation=SMOOTH_ONSET) for each in (0.999, 1.001)
    )
    assert (below.branch, below.q, below.gibbs_error) == ("q = 0", 0, pytest.approx(0.5))
    assert (above.branch, above.q) == ("q > 0", pytest.approx(1e-3, rel=0.1))
    onset = solve.capacity(K=INF, criterion="at", activation=SMOOTH_ONSET)
    assert abs(onset.alpha - threshold) <= onset.uncertainty["alpha"] < 1e-10


@pytest.mark.parametrize("text", [SMOOTH_ONSET, JUMP, TWO_BRANCHES])
@pytest.mark.parametrize(("solver", "field"), [("gardner", "gardner_entropy"), ("teacher", "bayes_entropy")])
def test_the_lowest_branch_is_returned(text, solver, field):
    q = np.linspace(1e-15, 0.999, 500)
    Q2, one_minus_Q2, _, _ = covariance_of(text).values(q, 1 - q)
    for alpha in np.linspace(0.3, 3.8, 12):
        lowest = wide_tree.entropy(SCENARIOS[solver], q, 1 - q, Q2, one_minus_Q2, alpha).min()
        found = getattr(getattr(solve, solver)(K=INF, alpha=alpha, activation=text), field)
        assert lowest - 1e-3 < found <= lowest + 1e-13


@pytest.mark.parametrize("text", ["sign", "relu", SMOOTH_ONSET, JUMP, TWO_BRANCHES, "x^3 - 2.9*x"])
def test_stability_changes_at_the_onset(text):
    onset = solve.capacity(K=INF, criterion="at", activation=text).alpha
    sides = (solve.gardner(K=INF, alpha=onset * each, activation=text) for each in (0.5, 0.9999, 1.0001))
    # Before the symmetric overlap jumps, one step of breaking has lowered the entropy already.
    jumps = text in (JUMP, TWO_BRANCHES, "x^3 - 2.9*x")
    assert [result.stable for result in sides] == [True, not jumps, False]
    before = {"K": INF, "alpha": 0.9999 * onset, "activation": text}
    assert solve.stability(**before, r=1).mode_011 == "stable"
    if jumps:
        broken = solve.gardner(**before, ansatz="1RSB").gardner_entropy
        assert broken < solve.gardner(**before).gardner_entropy - 1e-4


def test_only_sign_units_have_a_mode_122():
    assert solve.stability(K=INF, alpha=1, r=0).mode_122 == "marginal"
    assert solve.stability(K=INF, alpha=1, r=1, activation="relu").mode_122 is None
    for r, text in ((0, "relu"), (0.5, "sign")):
        with pytest.raises(InvalidInput, match="Give r=1"):
            solve.stability(K=INF, alpha=1, r=r, activation=text)


def test_built_in_activations_need_no_sympy():
    script = (
        "import math, sys; sys.modules['sympy'] = None; from replicalc import solve\n"
        "for name in ('sign', 'ReLU', 'erf'): print(solve.gardner(K=math.inf, alpha=1, activation=name).stable)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["True"] * 3
