"""Formulas as numerical functions, against closed forms, brute force and the solvers."""

import itertools
import math

import numpy as np
import pytest
import sympy as sp
from scipy import special

from replicalc import InvalidInput, NotConverged, formulas, solve
from replicalc.formulas.evaluation import Evaluator
from replicalc.symbolic.nodes import FIELD, VOTE, Average, FieldAverage, H, LineIntegral, LogH, Trace
from replicalc_generated import asymptotics, kernels, large_k

a, b, x, y = sp.symbols("a b x y")


def close(expected, rel=1e-12):
    return pytest.approx(expected, rel=rel, abs=0)


def value(name, tol=1e-6, **arguments):
    return formulas.get(name).lambdify(tol=tol)(**arguments)


def test_closed_forms_broadcast():
    assert value("eq24", alpha=10.0) == close(1 - 1.28 / math.pi**2)
    fields, mu = np.linspace(-3, 3, 5), np.array([[1], [100]])
    assert value("eq16", x=fields, q=0.75, mu=mu) == close(kernels.B(fields, 0.25, mu))
    assert value("eq27") == close(0.6246581921385645, 1e-15)


def test_a_huge_K_or_its_logarithm():
    expected = asymptotics.count_capacity(10**400, terms=4)
    assert value("count_capacity", K=10**400) == close(expected)
    assert value("count_capacity", log_K=400 * math.log(10)) == close(expected)


def test_closed_forms_survive_cancellation_and_overflow():
    K = 10**100 + 1
    expected = math.log(30 * K) + 1 - 30 * math.log(2)
    assert value("parity_count_entropy", alpha=30.0, K=K) == close(expected)
    assert value("late_teacher_entropy", K=[3, K]) == close([math.log(2), math.log(math.pi * K / 2) / 2])


@pytest.mark.parametrize(("eps", "mu", "K"), [(0.5, 20, 5), (2.0**-14, 1e14, 10**6)])
def test_the_large_K_free_energy_is_the_generated_one(eps, mu, K):
    assert value("eq18", q=1 - eps, mu=mu, alpha=3, K=K) == close(
        large_k.count_free_energy(eps, mu, 3, K), 1e-11
    )


@pytest.mark.parametrize(("slope", "offset"), [(0.01, 300), (1, 1), (1, 200), (1e5, -3e5), (1e5, 1e7)])
def test_an_average_whose_weight_lies_far_in_a_tail(slope, offset):
    expected = special.log_ndtr(-offset / math.hypot(1, slope))
    assert Evaluator(sp.log(Average(H(a * x + b), x)), tol=1e-10)(a=slope, b=offset) == close(expected, 1e-10)


@pytest.mark.parametrize("tol", [1e-6, 1e-10])
@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (x**100 * H(x), math.prod(range(1, 100, 2)) / 2),
        (x**40 * sp.exp(-(x**2) / 10), math.prod(range(1, 40, 2)) / 1.2**20.5),
    ],
    ids=["tail", "bell"],
)
def test_a_power_that_outgrows_its_weight(f, expected, tol):
    assert Evaluator(Average(f, x), tol=tol)() == close(expected, tol)


def test_nested_averages():
    nested = Average(sp.log(Average(H(a * x + b * y), y)), x)
    assert Evaluator(nested, tol=1e-10)(a=50, b=0.75) == close(Evaluator(Average(LogH(40 * x), x))(), 1e-10)


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (sp.exp(a * x - a**2 / 2), 1),
        (sp.log(1 - b + b * sp.exp(a * x**2 / 6)), 8.824633233),
        (sp.cosh(a * x / 2) * sp.exp(-(a**2) / 8), 1),
    ],
    ids=str,
)
def test_an_integrand_that_overflows_on_the_way(f, expected):
    function = Evaluator(Average(f, x), tol=1e-10)
    assert function(**{name: {"a": 60, "b": 0.2}[name] for name in function.arguments}) == close(
        expected, 1e-10
    )


def test_overlaps_that_meet_leave_an_inner_average_with_nothing_to_do():
    point = {"alpha": 1.5, "q": 0.9, "K": 3}
    assert value("eq5", q_star=0.9, r=1, **point) == close(-value("gardner_entropy", **point), 1e-5)


@pytest.mark.parametrize(("decoder", "allowed"), [("committee", (2, 3)), ("parity", (1, 3)), ("0001", (3,))])
def test_a_bare_trace_is_the_sum_over_allowed_votes(decoder, allowed):
    fields = np.array([0.3, -1.2, 0.8])
    votes = [np.array(each) for each in itertools.product((-1, 1), repeat=3) if each.count(1) in allowed]
    expected = sum(kernels.B(each * fields, 0.4, 7).prod() for each in votes)
    assert value("eq37", x=fields, q=0.6, mu=7, decoder=decoder) == close(expected)
    assert value("eq37", x=[fields, fields[::-1]], K=3, q=0.6, mu=7, decoder=decoder) == close([expected] * 2)


def test_a_sum_over_the_units_takes_their_fields():
    fields = np.array([0.3, -1.2, 0.8, 2.0])
    votes = (kernels.B(fields, 0.4, 7) - kernels.B(-fields, 0.4, 7)) / kernels.A(fields, 0.4, 7)
    assert value("eq14", x=fields, q=0.6, mu=7) == close(np.mean(votes**2))


def test_the_average_over_fields_weights_marked_and_unmarked_units_rightly():
    vote = H(VOTE * FIELD)
    # Of the 16 tables of four votes, 8 give each output of a parity machine; each has the mean weight 1/16.
    marked = Trace(vote, vote * FIELD**2, vote * FIELD**4)
    assert Evaluator(FieldAverage(marked), tol=1e-4)(K=4, decoder="parity") == close(1.5, 1e-5)


@pytest.mark.parametrize(
    ("K", "alpha", "decoder"), [(1, 1.9, "committee"), (2, 1.5, "and"), (3, 2.5, "committee")]
)
def test_traces_agree_with_the_solver(K, alpha, decoder):
    s = solve.dominant(K=K, alpha=alpha, decoder=decoder)
    point = {"K": K, "alpha": alpha, "q": s.q, "decoder": decoder}
    assert value("gardner_entropy", **point) == close(s.gardner_entropy, 1e-6)
    if K > 1:
        assert value("eq23", q_star=s.q_star, **point) == pytest.approx(s.entropy, abs=1e-5)


def test_the_replicon_agrees_with_the_solver():
    s, point = solve.spectrum(K=3, alpha=1.5, r=0.5), {"K": 3, "alpha": 1.5, "r": 0.5}
    expected = solve.stability(**point).replicon_011
    assert value("eq33", q=s.q, q_star=s.q_star, **point) == pytest.approx(expected, abs=1e-5)


def test_a_trace_that_underflows_keeps_its_logarithm():
    s = solve.gardner(K=3, alpha=3.9)
    entropic = math.log(s.one_minus_q) / 2 + s.q / (2 * s.one_minus_q)  # tol is relative to the rest
    energetic = value("gardner_entropy", tol=1e-3, K=3, alpha=3.9, q=s.q) - entropic
    assert energetic == close(s.gardner_entropy - entropic, 1e-3)


def test_five_units_are_within_reach():
    s = solve.gardner(K=5, alpha=2)
    assert value("gardner_entropy", tol=1e-4, K=5, alpha=2, q=s.q) == close(s.gardner_entropy, 1e-4)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("eq24", {}, "alpha is missing"),
        ("eq24", {"alpha": 1, "alhpa": 2}, "alhpa is not among"),
        ("eq24", {"alpha": 0}, "no finite real value at alpha=0"),
        ("eq24", {"alpha": math.nan}, "finite real number"),
        ("eq24", {"alpha": "ten"}, "finite real number"),
        ("eq24", {"alpha": None}, "finite real number"),
        ("eq19", {"q": [0.5, 2]}, "at q=2"),
        ("eq21", {"K": 3, "log_K": 1}, "Both"),
        ("eq26", {"K": [1, 2], "alpha": [1, 2, 3]}, "shapes"),
        ("eq18", {"q": 2, "mu": 1, "alpha": 1, "K": 3}, "no finite real value"),
        ("eq5", {"q": 0.5, "q_star": 0.4, "r": 1, "alpha": 1, "K": 3}, "no finite real value"),
        ("eq5", {"q": 0.5, "q_star": 1, "r": 1, "alpha": 1, "K": 3}, "no finite real value"),
        ("gardner_entropy", {"q": 0.5, "alpha": 1}, "K is missing"),
        ("gardner_entropy", {"q": 0.5, "alpha": 1, "K": 101}, "replicalc.solve"),
        ("gardner_entropy", {"q": 0.5, "alpha": 1, "K": 2.5}, "whole number"),
        ("eq37", {"q": 0.5, "mu": 1, "K": 3}, "list of the K units' fields"),
        ("eq37", {"q": 0.5, "mu": 1, "K": 3, "x": [1, 2]}, "x has 2 fields"),
        ("eq37", {"q": 0.5, "mu": 1, "x": 1, "K": 3}, "x has 1 fields"),
    ],
)
def test_bad_arguments_are_named(name, arguments, message):
    with pytest.raises(InvalidInput, match=message):
        value(name, **arguments)


def test_what_cannot_be_done_accurately_is_refused():
    with pytest.raises(NotConverged, match="larger tol="):
        value("gardner_entropy", tol=1e-12, K=7, alpha=2, q=0.99)
    with pytest.raises(NotConverged, match="did not converge"):
        Evaluator(LineIntegral(x**2, x))()
    with pytest.raises(InvalidInput, match="no numerical value"):
        Evaluator(sp.Function("g")(a))


AT_PEAK = math.exp(-(0.7**2) / 2) / math.sqrt(2 * math.pi)


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (sp.Max(0, 1 - abs(x - b) / a), 1e-7 * AT_PEAK),
        (1 + sp.exp(-abs(x - b) / a) / a, 1 + 2 * AT_PEAK),
        (1 + sp.exp(-(((x - b) / a) ** 2)) / a, 1 + math.sqrt(math.pi) * AT_PEAK),
        pytest.param(1 + a / (a**2 + (x - b) ** 2), 1 + math.pi * AT_PEAK, marks=pytest.mark.slow),
        (1 + sp.Heaviside(x - b) * sp.Heaviside(a + b - x) / a, 1 + AT_PEAK),
        (1 + sp.Piecewise((1 / a, abs(x - b) < a), (0, True)), 1 + 2 * AT_PEAK),
        pytest.param(
            1 + sp.exp(-(((H(x) - H(b)) / a) ** 2)) / a, 1 + math.sqrt(math.pi), marks=pytest.mark.slow
        ),
        (1 + sp.Heaviside(x - b) * sp.exp((b - x) / a) / a, 1 + AT_PEAK),
        pytest.param(
            1 + 2 / a / (sp.exp((x - b) / a) + sp.exp((b - x) / a)),
            1 + math.pi * AT_PEAK,
            marks=pytest.mark.slow,
        ),
        (1 + 1 / (a * sp.cosh((x - b) / a)), 1 + math.pi * AT_PEAK),
    ],
    ids=str,
)
def test_a_narrow_feature_is_not_stepped_over(f, expected):
    assert Evaluator(Average(f, x))(a=1e-7, b=0.7) == close(expected, 1e-6)


def test_a_narrow_feature_in_a_nested_average_is_refused():
    nested = Average(sp.log(Average(1 + sp.exp(-abs(x + y - b) / a) / a, y)), x)
    with pytest.raises(NotConverged):
        Evaluator(nested)(a=1e-7, b=0.7)


def test_the_public_symbols_are_those_of_the_formulas():
    law, own = formulas.get("eq24").expr, sp.Symbol("alpha", positive=True)
    assert law.diff(formulas.symbols.alpha) == 256 / (sp.pi**2 * formulas.symbols.alpha**3)
    assert formulas.adopt(law, own).diff(own) == 256 / (sp.pi**2 * own**3)
    public = {each for each in vars(formulas.symbols).values() if isinstance(each, sp.Symbol)}
    assert formulas.get("eq5").expr.free_symbols | formulas.get("eq18").expr.free_symbols <= public


def test_nothing_is_captured_by_a_trace():
    with pytest.raises(InvalidInput, match="another name"):
        formulas.get("eq37").expr.subs("q", x)
