"""Every part and pair of parts: the potential that `theory` derives, against the solvers' code and against itself."""

import itertools
import math

import numpy as np
import pytest
import sympy as sp

from replicalc import InvalidInput, Potential, solve, theory
from replicalc.potential.assembly import Model
from replicalc.symbolic import Average, LogH

NETWORKS = [{"K": 1}, {"K": math.inf}, {"K": math.inf, "activation": "relu"}]
PATTERNS = [
    {"scenario": "storage"},
    {"scenario": "storage", "margin": 0.4},
    {"scenario": "storage", "constraint": "exp(-max(0, 1 - x))"},
    {"scenario": "teacher"},
    {"scenario": "teacher", "noise": 0.1},
]
MODELS = [
    network | {"weights": weights} | patterns
    for network, weights, patterns in itertools.product(NETWORKS, ("spherical", "binary"), PATTERNS)
]


def label(model):
    return "-".join(map(str, model.values()))


def solved(model, alpha):
    """The result of the solvers, and the entropy in it."""
    arguments = {name: value for name, value in model.items() if name != "scenario"}
    if model["scenario"] == "teacher":
        return (result := solve.teacher(alpha=alpha, **arguments)), result.bayes_entropy
    return (result := solve.gardner(alpha=alpha, **arguments)), result.gardner_entropy


@pytest.mark.parametrize(
    "model",
    [pytest.param(each, marks=[pytest.mark.slow] * bool(k % 3)) for k, each in enumerate(MODELS)],
    ids=label,
)
def test_the_gradient_against_finite_differences(model):
    potential = theory(**model)
    evaluate, steps = potential._code.landscape.at, 1e-3 * np.array([-2, -1, 1, 2])
    at = {"alpha": 0.5} | {each.name: 0.45 for each in potential.unknowns}
    for unknown, derivative in zip(potential.unknowns, evaluate(at)[1:], strict=True):
        values = evaluate(at | {unknown.name: at[unknown.name] + steps})[0]
        assert derivative == pytest.approx(values @ [1, -8, 8, -1] / 12e-3, abs=1e-8)

    result, entropy = solved(model, 0.5)
    point = potential.solve(alpha=0.5, start={"q": result.q})
    assert (point["q"], point.value) == pytest.approx((result.q, entropy), abs=1e-9)
    assert all(step.sides for step in potential.steps if step.status == "derived")


@pytest.mark.parametrize("weights", ["spherical", "binary"])
@pytest.mark.parametrize("network", [*NETWORKS, {"K": 3}, {"K": 2, "decoder": "and"}, {"K": 1001}], ids=label)
def test_the_plain_model_returns(network, weights):
    changes = [("teacher", {"noise": 1e-9})]
    if network["K"] in (1, math.inf):
        changes += [("storage", {"margin": each}) for each in (1e-9, -1e-9)] + [
            ("storage", {"constraint": "x > 0"})
        ]
    for scenario, change in changes:
        plain = network | {"weights": weights, "scenario": scenario}
        (near, entropy), (result, plain_entropy) = solved(plain | change, 0.6), solved(plain, 0.6)
        assert (near.q, entropy) == pytest.approx(
            (result.q, plain_entropy), abs=1e-7 + 2 * result.uncertainty["q"]
        )


@pytest.mark.parametrize("weights", ["spherical", "binary"])
@pytest.mark.parametrize("K", [1, math.inf])
def test_the_replicon_is_the_curvature_towards_one_step_of_breaking(K, weights):
    """Split q into q0 and q1 at a fixed mean: each term then bends in proportion to its own eigenvalue."""
    d, m, x, y = sp.symbols("d m x y")
    result, size = solve.stability(K=K, alpha=0.7, r=1, weights=weights, margin=0.3), 0.5
    overlap = (lambda each: each) if K == 1 else (lambda each: 2 * sp.asin(each) / sp.pi)

    def one_step(inner, common, shared):
        return (
            Average(sp.log(Average(sp.exp(m * inner(sp.sqrt(common) * x + sp.sqrt(shared) * y)), y)), x) / m
        )

    def bend(term, centre):
        """Its second derivative along the fluctuation that keeps the mean overlap."""
        low, high = centre - (1 - size) * d, centre + size * d
        path = Potential(term(low, high).subs(m, size))
        width = 2e-3 * min(centre, abs(1 - centre), 1)
        values = [path.solve(d=step * width, tol=1e-12).value for step in (1e-9, 1, 2, 3)]
        return np.dot(values, [2, -5, 4, -1]) / width**2 / (-size * (1 - size) / 2)

    def energy(low, high):
        Q0, Q1 = overlap(low), overlap(high)
        return one_step(lambda h: LogH((0.3 - h) / sp.sqrt(1 - Q1)), Q0, Q1 - Q0)

    def sphere(low, high):
        spread = 1 - high + m * (high - low)
        return sp.log(1 - high) / 2 + sp.log(spread / (1 - high)) / (2 * m) + low / (2 * spread)

    if weights == "spherical":
        factor = -1 / bend(sphere, result.q)
    else:
        conjugate = theory(K=K, weights="binary", margin=0.3).solve(alpha=0.7)["q_hat"]
        factor = bend(
            lambda low, high: one_step(lambda h: sp.log(sp.cosh(h)), low, high - low) - high / 2, conjugate
        )
    assert 0.7 * factor * bend(energy, result.q) - 1 == pytest.approx(result.replicon_011, abs=1e-4)


def test_parameters_may_be_symbols():
    kappa, beta, x = sp.Symbol("kappa"), sp.Symbol("beta", positive=True), sp.Symbol("x")
    assert theory(margin=kappa).expr.has(kappa)
    assert theory(margin=kappa).solve(alpha=0.5, kappa=0.5)["q"] == pytest.approx(0.5918207322)
    assert theory(noise=kappa).solve(alpha=3, kappa=0.1).value == pytest.approx(1.804048527)
    warm = theory(constraint=sp.exp(-beta * sp.Heaviside(-x)))
    assert warm.parameters == ("alpha", "beta")
    assert warm.solve(alpha=1.5, beta=2)["q"] == pytest.approx(0.3408704449)


@pytest.mark.slow
def test_an_overlap_map_with_no_closed_form():
    point = theory(K=math.inf, activation="tanh").solve(alpha=1, start={"q": 0.5})
    assert point["q"] == pytest.approx(solve.gardner(K=math.inf, alpha=1, activation="tanh").q, abs=1e-8)


def test_a_broken_potential_is_stationary_where_the_recursion_ends():
    potential = theory(margin=-1, ansatz="1-rsb")
    point = potential.solve(alpha=10)
    nested = potential.solve(alpha=10, start=point)
    for name in ("q0", "q1", "m", "value"):
        assert abs(point[name] - nested[name]) <= point.uncertainty[name] + nested.uncertainty[name]
    assert [each.name for each in theory(margin=-1, ansatz="2RSB").unknowns] == ["q0", "q1", "q2", "m1", "m2"]


def test_binary_weights_follow_their_fields_near_one():
    """1 - q times the entropic term, at the q_hat that makes it stationary, tends to what the steps arrive at."""
    field = np.linspace(-40, 40, 8001)  # sech^2 and ln(2 cosh h) - |h| vanish beyond
    q_hat = 1e8
    weights = np.exp(-(field**2) / (2 * q_hat)) * 0.01 / math.sqrt(2 * math.pi * q_hat)
    rest = weights @ np.cosh(field) ** -2
    term = math.sqrt(2 * q_hat / math.pi) + weights @ np.log1p(np.exp(-2 * abs(field))) - q_hat * rest / 2
    steps = Model.of("binary").catalogue
    shown = {str(step.lhs): step.rhs for step in steps.get("gardner_capacity").own_steps}
    # In units in which T = 1, chi is 1 - q.
    assert float(shown["q_hat"].subs(dict.fromkeys(shown["q_hat"].free_symbols, rest))) == pytest.approx(
        q_hat, rel=1e-6
    )
    assert float(shown["S*(1 - q)"]) == pytest.approx(rest * term, rel=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"K": 3}, "Give K=1 or K=inf"),
        ({"scenario": "learning"}, "'storage' or 'teacher'"),
        ({"scenario": "storage", "noise": 0.1}, "scenario='teacher'"),
        ({"scenario": "teacher", "margin": 1}, "covered in storage only"),
        ({"scenario": "teacher", "ansatz": "1RSB"}, "is not needed"),
        ({"margin": sp.Symbol("q")}, "field of this theory"),
        ({"margin": sp.Symbol("m"), "ansatz": "1RSB"}, "field of this theory"),
        ({"activation": "relu"}, "needs K=inf"),
    ],
)
def test_what_is_not_covered_is_refused(arguments, message):
    with pytest.raises(InvalidInput, match=message):
        theory(**arguments)
