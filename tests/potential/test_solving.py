"""Potentials that are in no part of the product, against closed forms and SciPy's own quadrature."""

import math
import pickle

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, optimize, special
from sympy import Heaviside, log, oo, sqrt

from replicalc import Ambiguous, NoSolution, NotConverged, Potential, solve
from replicalc.symbolic import Average, H, LogH

q, q_hat, q0, q1, m, alpha, beta, kappa, x, y, z = sp.symbols("q q_hat q0 q1 m alpha beta kappa x y z")
SPHERE = log(1 - q) / 2 + q / (2 * (1 - q))
FIELD = sqrt(q) * x + sqrt(1 - q) * y
PERCEPTRON = Potential(SPHERE + alpha * Average(LogH(x * sqrt(q / (1 - q))), x), {q: (0, 1)})
BINARY = Potential(
    -q_hat * (1 - q) / 2
    + Average(log(2 * sp.cosh(sqrt(q_hat) * x)), x)
    + alpha * Average(LogH(x * sqrt(q / (1 - q))), x),
    {q: (0, 1), q_hat: (0, oo)},
)
GLASS = Potential(
    -beta * (1 - q) ** 2 / 4 - Average(log(2 * sp.cosh(beta * sqrt(q) * x)), x) / beta, {q: (0, 1)}
)
MAGNET = Potential(m**2 / 2 - log(2 * sp.cosh(beta * m)) / beta, {m: (-1, 1)})


def gaussian_mean(f, *points):
    integral = integrate.quad(
        lambda x: f(x) * math.exp(-x * x / 2), -12, 12, points=points or None, epsabs=1e-14, limit=200
    )
    return integral[0] / math.sqrt(2 * math.pi)


def assert_agree(point, name, expected, slack=1e-12):
    assert abs(point[name] - expected) <= point.uncertainty[name] + slack
    assert point.uncertainty[name] <= 1e-8 * max(abs(expected), 1)


@pytest.mark.parametrize("coupling", [1.01, 2, 30])
def test_the_spin_glass(coupling):
    def excess(overlap):
        return gaussian_mean(lambda x: math.tanh(coupling * math.sqrt(overlap) * x) ** 2, 0) - overlap

    assert_agree(GLASS.solve(beta=coupling), "q", optimize.brentq(excess, 1e-4, 1, xtol=1e-15))


def test_a_saddle_that_is_no_extremum():
    point = BINARY.solve(alpha=0.6)
    assert_agree(point, "q", 0.391049501, 1e-9)
    assert_agree(point, "value", 0.2277849595, 1e-10)
    assert point.residual < 1e-8
    assert BINARY.solve(alpha=0.6, start={"q": 0.4})[q_hat] == pytest.approx(point["q_hat"], rel=1e-10)


def test_a_crossing():
    point = BINARY.crossing(BINARY.expr, alpha=(0.5, 1.0))
    assert_agree(point, "alpha", 0.8330785997, 1e-10)
    assert_agree(point, "q", 0.56394908, 1e-8)


def test_a_crossing_just_before_the_saddle_point_ends():
    point = PERCEPTRON.crossing(q - z, alpha=(1, 7), z=0.99)
    assert solve.gardner(K=1, alpha=point["alpha"]).q == pytest.approx(0.99, abs=1e-10)


def test_no_crossing_and_a_jump_are_told_apart():
    with pytest.raises(NoSolution, match="keeps its sign"):
        BINARY.crossing(BINARY.expr, alpha=(0.2, 0.5))
    in_a_field = Potential(m**4 / 4 - m**2 / 2 - kappa * m, {m: (-oo, oo)}, extremize="min")
    with pytest.raises(NoSolution, match="jumps"):
        in_a_field.crossing(m, kappa=(-0.2, 0.3))


@pytest.mark.parametrize(("K", "load"), [(1, 1.99999), (math.inf, 1e12)])
def test_overlaps_close_to_one(K, load):
    Q = q if K == 1 else 2 * sp.asin(q) / sp.pi
    point = Potential(SPHERE + alpha * Average(log(H(x * sqrt(Q / (1 - Q)))), x), {q: (0, 1)}).solve(
        alpha=load
    )
    expected = solve.gardner(K=K, alpha=load)
    assert point["one_minus_q"] == pytest.approx(expected.one_minus_q, rel=1e-8)
    assert not point.notes


@pytest.mark.parametrize("load", [2, 2.001, 50])
def test_past_a_capacity_there_is_no_root(load):
    with pytest.raises(NoSolution, match="edge of a domain"):
        PERCEPTRON.solve(alpha=load)


@pytest.mark.parametrize("coupling", [0.3, 1])
@pytest.mark.parametrize("start", [None, {"q": 1e-9}])
def test_an_edge_is_never_a_root(coupling, start):
    with pytest.raises(NoSolution):
        GLASS.solve(beta=coupling, start=start)


@pytest.mark.parametrize("coupling", [1.001, 2])
def test_several_points_are_all_reported(coupling):
    with pytest.raises(Ambiguous, match=r"3 stationary points.*extremize='min'") as caught:
        MAGNET.solve(beta=coupling)
    point, *others = caught.value.points
    assert point["m"] == pytest.approx(math.tanh(coupling * point["m"]), abs=1e-12)
    assert [each["m"] for each in others] == pytest.approx([-point["m"], 0], abs=1e-10)
    assert pickle.loads(pickle.dumps(caught.value)).points == caught.value.points
    assert MAGNET.solve(beta=coupling, start={m: -0.9})["m"] == pytest.approx(-point["m"])


@pytest.mark.parametrize(
    ("weight", "arguments"),
    [
        (Heaviside(FIELD - kappa), {"margin": 0.5}),
        (sp.exp(-2 * Heaviside(kappa - FIELD)), {"constraint": "exp(-2*step(0.5 - x))"}),
        (Heaviside(1 - abs(FIELD - kappa)), {"constraint": "step(1 - abs(x - 0.5))"}),
        (Heaviside(1 - (FIELD - kappa) ** 2), {"constraint": "step(1 - abs(x - 0.5))"}),
        (sp.exp(-sp.Max(0, kappa - FIELD)), {"constraint": "exp(-max(0, 0.5 - x))"}),
        (
            sp.Piecewise((1, kappa < FIELD), (sp.Rational(1, 5), True)),
            {"constraint": "1 if x > 0.5 else 0.2"},
        ),
    ],
    ids=["step", "step in exp", "window", "quadratic window", "hinge", "cases"],
)
def test_nested_averages_with_steps_that_move(weight, arguments):
    nested = Potential(SPHERE + alpha * Average(log(Average(weight, y)), x), {q: (0, 1)})
    point, expected = nested.solve(alpha=0.5, kappa=0.5), solve.gardner(K=1, alpha=0.5, **arguments)
    assert_agree(point, "q", expected.q, 1e-10)
    assert_agree(point, "value", expected.gardner_entropy, 1e-10)


def test_an_inner_average_may_underflow():
    nested = Potential(SPHERE + alpha * Average(log(Average(Heaviside(FIELD), y)), x), {q: (0, 1)})
    assert nested.solve(alpha=1.999)["one_minus_q"] == pytest.approx(
        PERCEPTRON.solve(alpha=1.999)["one_minus_q"], rel=1e-8
    )


@pytest.mark.slow
def test_one_step_of_breaking_with_a_domain_that_holds_an_unknown():
    spread = 1 - q1 + m * (q1 - q0)
    inner = Average(H((kappa + sqrt(q0) * x + sqrt(q1 - q0) * y) / sqrt(1 - q1)) ** m, y)
    entropy = (
        log(1 - q1) / 2
        + log(spread / (1 - q1)) / (2 * m)
        + q0 / (2 * spread)
        + alpha / m * Average(log(inner), x)
    )
    point = Potential(entropy, {q0: (0, 1), q1: (q0, 1), m: (0, 1)}).solve(alpha=10, kappa=-1)
    assert_agree(point, "value", -2.357233678, 1e-9)
    assert [point[name] for name in ("q0", "q1", "m")] == pytest.approx(
        [0.627645, 0.918404, 0.219188], abs=1e-6
    )


@pytest.mark.parametrize(
    ("integrand", "expected"),
    [
        (
            sp.Max(0, 1 - 1000 * abs(x - sp.Rational(7, 10))),
            gaussian_mean(lambda x: max(0, 1 - 1000 * abs(x - 0.7)), 0.699, 0.7, 0.701),
        ),
        (1 / (1 + (1000 * x - 700) ** 2), special.voigt_profile(0.7, 1, 1e-3) * math.pi / 1000),
        (sp.exp(-(10**8) * (x - 2) ** 2), math.exp(-4e8 / (1 + 2e8)) / math.sqrt(1 + 2e8)),
        (x**40 / sp.factorial2(39), 1),
        (sp.exp(12 * x - 72), 1),
        (1 / (1 + sp.exp(-500 * x)), 0.5),
        (sqrt(abs(x)), 2**0.25 * math.gamma(0.75) / math.sqrt(math.pi)),
        (Heaviside(sp.tanh(x) - sp.S.Half), special.ndtr(-math.atanh(0.5))),
        (log(Average(sp.cosh(40 * y + x), y)), 800 + gaussian_mean(lambda x: math.log(math.cosh(x)))),
        pytest.param(Average(Average(sp.cos(x + y + z), z), y), math.exp(-1.5), marks=pytest.mark.slow),
        (Average(Heaviside(y - x), y) ** 2, 1 / 3),
        (x * Average(x**2, x) * x, 1),
    ],
    ids=lambda each: str(each)[:24],
)
def test_with_no_unknowns_it_evaluates(integrand, expected):
    assert_agree(Potential(Average(integrand, x)).solve(), "value", expected, 1e-13 * abs(expected) + 1e-14)


def test_a_divergent_average_is_refused():
    for expr in (Average(sp.exp(x**2), x), log(Average(sp.exp(x**2 / 2), x)), Average(1 / x**2, x)):
        with pytest.raises(NotConverged):
            Potential(expr).solve()


def test_the_equations_count_a_moving_step():
    (equation,) = Potential(Average(sp.exp(-2 * Heaviside(x - m)), x), {m: (-oo, oo)}).equations
    density = math.exp(-0.125) / math.sqrt(2 * math.pi)
    assert float(equation.subs(m, 0.5)) == pytest.approx((1 - math.exp(-2)) * density)


def test_symbols_count_by_name():
    positive, real = sp.Symbol("m", positive=True), sp.Symbol("x", real=True)
    mixed = Potential(Average((positive - real - 2) ** 2, x) + m, {"m": (0, math.inf)})
    assert mixed.equations[0] != 0
    assert mixed.solve()[sp.Symbol("m", real=True)] == pytest.approx(1.5)


def test_any_name_will_do():
    odd = [sp.Symbol(name) for name in ("lambda", "np", r"\hat{q}'", "resolution", "H")]
    point = Potential((odd[0] - sum(odd[1:])) ** 2 + Average(x**2 * odd[1], x), {odd[0]: (-oo, oo)}).solve(
        **{each.name: 1 for each in odd[1:]}
    )
    assert (point["lambda"], point.value) == pytest.approx((4, 1))


def test_a_sweep():
    table = solve.sweep(PERCEPTRON.solve, alpha=[0.5, 1.5, 2.5], progress=False)
    assert list(table.status) == ["ok", "ok", "no_solution"]
    assert table["q"][1] == PERCEPTRON.solve(alpha=1.5)["q"]
    assert np.all(table.uncertainty["value"][:2] < 1e-8)


def test_potentials_and_points_can_be_pickled():
    point = BINARY.solve(alpha=0.3)
    assert pickle.loads(pickle.dumps(point)) == point == pickle.loads(pickle.dumps(BINARY)).solve(alpha=0.3)


@pytest.mark.parametrize("a", [2.0, -0.5])
def test_two_steps_may_share_their_place(a):
    x, first, b = sp.symbols("x a b")
    f = Average(sp.Piecewise((x - b, x < sp.Min(first, b)), (5, x < b), (0, True)), x)
    density = math.exp(-(0.5**2) / 2) / math.sqrt(2 * math.pi)
    expected = -special.ndtr(min(a, 0.5)) + 5 * density * (a < 0.5)
    tilted = Potential(f - expected * b, {b: (-3, 3)})
    assert tilted.solve(a=a, start={"b": 0.45})["b"] == pytest.approx(0.5, abs=1e-8)
