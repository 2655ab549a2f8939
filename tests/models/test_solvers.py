"""Binary weights, margins, noise and constraints, through the public solvers."""

import math
import subprocess
import sys

import numpy as np
import pytest
from mpmath import mp
from scipy import special

from replicalc import InvalidInput, NoSolution, solve

INF = math.inf


def mean(f, centre=0):
    return mp.quad(
        lambda x: mp.npdf(x) * f(x),
        sorted({-14, -7, -3, 0, 3, 7, 14} | {centre + each for each in (-1, -0.1, 0, 0.1, 1)}),
    )


def assert_brackets(result, load):
    """The true load passes through alpha within the stated bound on 1 - q."""
    eps, error = mp.mpf(result.one_minus_q), result.uncertainty["one_minus_q"]
    assert load(eps + error) < result.alpha < load(eps - error)
    assert error <= 1e-8 * eps


@pytest.mark.parametrize(("margin", "share"), [(-3, 0.5), (-3, 0.999), (-0.5, 0.01), (5, 0.9)])
def test_the_bound_holds_at_any_margin(margin, share):
    capacity = solve.capacity(K=1, criterion="gardner", margin=margin)
    result = solve.gardner(K=1, alpha=share * capacity.alpha, margin=margin)

    def load(eps):
        def hazard(x):
            u = (margin + mp.sqrt(1 - eps) * x) / mp.sqrt(eps)
            return mp.npdf(u) / mp.ncdf(-u)

        return (1 - eps) / eps / mean(lambda x: hazard(x) ** 2, -margin / mp.sqrt(1 - eps))

    with mp.workdps(20):
        assert_brackets(result, load)
        exact = 1 / mean(lambda x: max(margin - x, 0) ** 2, margin)
        assert abs(capacity.alpha - exact) <= capacity.uncertainty["alpha"]


@pytest.mark.parametrize(("noise", "alpha"), [(1e-6, 30), (0.2, 0.01), (0.49, 1e4)])
def test_the_bound_holds_at_any_noise(noise, alpha):
    def load(eps):
        slope, gain = mp.sqrt((1 - eps) / eps), 1 - 2 * mp.mpf(noise)
        return (
            (1 - eps)
            / 2
            / mean(lambda x: (gain * mp.npdf(slope * x)) ** 2 / (noise + gain * mp.ncdf(slope * x)))
        )

    with mp.workdps(20):
        assert_brackets(solve.teacher(K=1, alpha=alpha, noise=noise), load)


def test_known_loads_of_the_binary_perceptron():
    def load(criterion):
        return solve.capacity(K=1, criterion=criterion, weights="Ising").alpha

    assert load("gardner") == pytest.approx(4 / math.pi, rel=1e-13)
    assert load("at") == pytest.approx(1.015, abs=5e-4)
    assert [solve.gardner(K=1, alpha=alpha, weights="binary").stable for alpha in (1.0, 1.03)] == [
        True,
        False,
    ]
    with pytest.raises(NoSolution, match=r"1\.27324"):
        solve.gardner(K=1, alpha=1.3, weights="binary")


@pytest.mark.parametrize("K", [1, 3, INF])
def test_past_the_zero_of_the_entropy_no_solutions_are_left(K):
    load = solve.capacity(K=K, criterion="entropy", weights="binary").alpha
    before, after = (solve.gardner(K=K, alpha=load * each, weights="binary") for each in (0.999, 1.001))
    assert not before.notes
    assert "no solutions are left" in after.notes[-1]


@pytest.mark.parametrize("criterion", ["entropy", "at"])
def test_a_large_committee_tends_to_the_wide_tree(criterion):
    large, wide = (solve.capacity(K=K, criterion=criterion, weights="binary") for K in (10**30 + 1, INF))
    assert abs(large.alpha - wide.alpha) <= large.uncertainty["alpha"] + wide.uncertainty["alpha"]


@pytest.mark.parametrize(
    "model", [{"K": 1}, {"K": 3, "noise": 0.05}, {"K": INF, "activation": "relu"}], ids=str
)
def test_a_sweep_changes_branch_at_the_jump_from_either_side(model):
    jump = solve.perfect_learning(**model)
    loads = [
        0.5 * jump.alpha,
        0.9999 * jump.alpha,
        1.0001 * jump.alpha,
        0.99 * jump.spinodal,
        jump.spinodal,
        3 * jump.spinodal,
    ]
    for order in (1, -1):
        table = solve.sweep(solve.teacher, weights="binary", alpha=loads[::order], progress=False, **model)
        assert list(table.branch[::order]) == ["q > 0"] * 2 + ["perfect"] * 4
    last, _, metastable, *_, first = table.results
    assert (last.q, last.gibbs_error, last.notes) == (1, 0, ())
    assert "Another saddle point" in metastable.notes[0]
    assert first.q < 1


@pytest.mark.parametrize("K", [1, 3])
def test_the_perfect_student_has_the_entropy_of_its_weights_and_of_the_noise(K):
    result = solve.teacher(K=K, alpha=5, weights="binary", noise=0.1)
    assert result.bayes_entropy == pytest.approx(math.log(2) + 5 * (special.entr(0.1) + special.entr(0.9)))
    assert (result.q_star, result.entropy) == (1, pytest.approx(0, abs=1e-12))


def test_an_even_activation_learns_all_at_once():
    assert solve.perfect_learning(K=INF, activation="x^3 - 3*x").alpha == pytest.approx(1, abs=1e-12)
    assert solve.perfect_learning(K=INF, activation="x^3 - 3*x").spinodal == INF
    assert solve.perfect_learning(K=3, decoder="parity").spinodal == INF


def test_an_even_constraint_has_the_annealed_entropy():
    result = solve.gardner(K=1, alpha=1.2, weights="binary", constraint="abs(x) < 1")
    assert (result.branch, result.q) == ("q = 0", 0)
    assert result.gardner_entropy == pytest.approx(
        math.log(2) + 1.2 * math.log(math.erf(0.5**0.5)), abs=1e-12
    )
    distance = 2 * (2 * special.ndtr(-1) - math.exp(-0.5) / math.sqrt(2 * math.pi))
    assert solve.capacity(K=1, criterion="gardner", constraint="abs(x) < 1").alpha == pytest.approx(
        1 / distance
    )


@pytest.mark.parametrize("K", [1, INF])
def test_a_step_as_a_constraint_is_a_margin(K):
    for solver, arguments, field in (
        (solve.stability, {"alpha": 4, "r": 1}, "replicon_011"),
        (solve.capacity, {"criterion": "at"}, "alpha"),
    ):
        own, built_in = (
            solver(K=K, **arguments, **each)
            for each in ({"constraint": "Heaviside(x + 0.5)"}, {"margin": -0.5})
        )
        assert (
            abs(getattr(own, field) - getattr(built_in, field))
            <= own.uncertainty[field] + built_in.uncertainty[field]
        )


def test_a_gaussian_weight_is_linear_regression():
    """With the weight exp(-(x - 1)^2 / 2) both averages close."""
    result = solve.gardner(K=1, alpha=3, constraint="exp(-(x - 1)^2 / 2)")
    q, eps = result.q, result.one_minus_q
    assert q / eps**2 == pytest.approx(3 * (1 + q) / (1 + eps) ** 2, rel=1e-10)
    assert solve.capacity(K=1, criterion="gardner", constraint="exp(-(x - 1)^2 / 2)").alpha == INF


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x", "negative at"),
        ("step(x) - 0.001*step(-x - 7)", "negative at x = -7"),
        ("0", "zero everywhere"),
        ("step(-1 - x^2)", "zero everywhere"),
        ("exp(x^2)", "not integrable"),
        ("1/x^2", "not integrable"),
        ("1/abs(x - 1)", "not integrable"),
        ("sqrt(x)", "no real value"),
        ("2", "constant"),
        ("step(x - kappa)", "'kappa' is unknown"),
        ("__import__('os').getpid()", "not valid"),
        ("", "empty"),
        ("exp(x^4/1e9/1e9)", "not integrable"),
        ("1/(x - 50)^2", "pole at x = 50"),
    ],
)
def test_a_constraint_must_be_a_weight(text, message):
    with pytest.raises(InvalidInput, match=f"constraint.*{message}"):
        solve.gardner(K=1, alpha=0.5, constraint=text)


@pytest.mark.parametrize(
    ("solver", "arguments", "nearest"),
    [
        ("gardner", {"K": 3, "alpha": 1, "margin": 0.1}, "K=1 and K=inf"),
        ("gardner", {"K": 3, "alpha": 1, "constraint": "x > 1"}, "K=1 and K=inf"),
        ("gardner", {"K": 1, "alpha": 1, "margin": 0.1, "constraint": "x > 1"}, "constraint alone"),
        ("gardner", {"K": 1, "alpha": 1, "margin": np.nan}, "finite real"),
        ("gardner", {"K": 1, "alpha": 1, "weights": "ternary"}, "'spherical' or 'binary'"),
        ("gardner", {"K": 1, "alpha": 1, "weights": "binary", "ansatz": "1RSB"}, "weights='spherical'"),
        ("gardner", {"K": 1, "alpha": 1, "constraint": "x > 1", "ansatz": "full"}, "margin="),
        ("gardner", {"K": 3, "alpha": 1, "ansatz": "1RSB"}, "use capacity"),
        ("gardner", {"K": 1, "alpha": 1, "ansatz": "11RSB"}, "up to 10"),
        ("gardner", {"K": 1, "alpha": 1, "ansatz": "RSB"}, "'1RSB'"),
        ("capacity", {"K": 3, "criterion": "gardner", "ansatz": "2RSB"}, "ansatz='1RSB'"),
        ("capacity", {"K": 1, "criterion": "at", "ansatz": "1RSB"}, "criterion='gardner'"),
        ("capacity", {"K": 1, "criterion": "entropy"}, "weights='binary'"),
        ("capacity", {"K": 3, "criterion": "count", "weights": "binary"}, "criterion='entropy'"),
        ("capacity", {"K": 1, "criterion": "dominant", "margin": 1}, "criterion='gardner'"),
        ("stability", {"K": 3, "alpha": 0.5, "r": 0, "weights": "binary"}, "r=1"),
        ("teacher", {"K": 1, "alpha": 1, "noise": 0.5}, "below 1/2"),
        ("teacher", {"K": 1, "alpha": 1, "noise": -0.1}, "from 0"),
        ("perfect_learning", {"K": 1, "weights": "spherical"}, "weights='binary'"),
        ("gardner", {"K": 1, "alpha": 1, "noise": 0.1}, "teacher"),
        ("teacher", {"K": 1, "alpha": 1, "margin": 0.1}, "gardner"),
        ("dominant", {"K": 3, "alpha": 1, "weights": "binary"}, "gardner"),
        ("stability", {"K": 1, "alpha": 1, "r": 1, "ansatz": "1RSB"}, "capacity"),
    ],
)
def test_what_is_not_covered_names_what_is(solver, arguments, nearest):
    with pytest.raises(InvalidInput, match=nearest):
        getattr(solve, solver)(**arguments)


def test_where_breaking_gains_nothing_the_symmetric_values_stand():
    result, symmetric = (solve.gardner(K=1, alpha=1, ansatz=each) for each in ("fRSB", "rs"))
    assert (result.ansatz, result.overlaps, result.parisi, result.q0) == (
        "full",
        (symmetric.q,),
        (1,),
        symmetric.q,
    )
    assert result.gardner_entropy == symmetric.gardner_entropy
    assert "gains nothing" in result.notes[0]
    assert solve.capacity(K=1, criterion="gardner", ansatz="1-RSB").alpha == 2


def test_an_unstable_result_names_the_ansatz_to_try():
    for result in (
        solve.gardner(K=INF, alpha=4),
        solve.stability(K=3, alpha=3, r=1),
        solve.capacity(K=1, criterion="gardner", margin=-1),
        solve.capacity(K=9, criterion="gardner"),
    ):
        assert "ansatz='1RSB'" in " ".join(result.notes)
    assert not solve.gardner(K=INF, alpha=2).notes
    assert "ansatz" not in " ".join(solve.capacity(K=1, criterion="gardner", margin=1).notes)


def test_a_capacity_above_the_proven_bound_says_so():
    for arguments, is_above in (
        ({"K": 10**100 + 1, "criterion": "count"}, True),
        ({"K": INF, "criterion": "gardner", "ansatz": "1RSB"}, True),
        ({"K": 9, "criterion": "gardner"}, False),
        ({"K": 10**20, "criterion": "count", "decoder": "parity"}, False),
        ({"K": 1, "criterion": "gardner", "margin": -2}, False),
    ):
        assert ("at most 25" in " ".join(solve.capacity(**arguments).notes)) == is_above


def test_built_in_parts_need_no_sympy():
    script = """
import math, sys; sys.modules['sympy'] = None; from replicalc import solve
solve.gardner(K=math.inf, alpha=0.5, weights='binary', margin=0.2, activation='relu').stable
solve.perfect_learning(K=3, noise=0.1)
solve.capacity(K=1, criterion='gardner', margin=-1, ansatz='1RSB')
print(solve.capacity(K=3, criterion='gardner', ansatz='1RSB').ansatz)
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        == "1RSB\n"
    )


@pytest.mark.parametrize("K", [1, 3, INF])
def test_stability_says_when_no_binary_solutions_are_left(K):
    before, after = (solve.stability(K=K, alpha=alpha, r=1, weights="binary") for alpha in (0.8, 1.0))
    assert not before.notes
    assert "no solutions are left" in after.notes[-1]


def test_a_soft_constraint_counts_no_solutions():
    halved = {"K": 1, "weights": "binary", "constraint": "step(x)/2"}
    assert "ln(Z)/N" in solve.gardner(alpha=0.6, **halved).notes[-1]
    assert "ln(Z)/N" in solve.capacity(criterion="entropy", **halved).notes[-1]
