"""What is wrong with a potential, or with a call of it, is named."""

import math

import pytest
import sympy as sp

from replicalc import InvalidInput, Potential
from replicalc.symbolic import Average

q, p, alpha, x, y, z, w = sp.symbols("q p alpha x y z w")
WELL = Potential((q - alpha) ** 2, {q: (0, 1)})


def nested(depth):
    expr = q
    for _ in range(depth):
        expr = sp.sin(expr, evaluate=False)
    return expr


@pytest.mark.parametrize(
    ("expr", "unknowns", "message"),
    [
        (q**2, [q], "q has no domain"),
        (q**2, {q: None}, "q has no domain"),
        (q**2, {q: 0.5}, "q has no domain"),
        (q**2, {q: (1, 0)}, r"\(1, 0\) of q is empty"),
        (q**2, {q: (0, math.nan)}, "domain of q is not real"),
        (q**2, {q: ("0", 1)}, "domain of q is a str"),
        (q * p, {q: (p, 1), p: (0, 1)}, "domain of q holds p"),
        (alpha * q, {"alpah": (0, 1)}, "'alpah' is not in the expression. Did you mean alpha"),
        (Average(q * x, x), {x: (0, 1)}, "'x' is not in the expression"),
        ("q**2", {q: (0, 1)}, "is a str"),
        (q + sp.I * q**2, {q: (0, 1)}, r"not real: it holds I\*q\*\*2"),
        (sp.Function("f")(q), {q: (0, 1)}, r"f\(q\), which has no definition"),
        (q * sp.Symbol("tol"), {q: (0, 1)}, "'tol' is taken"),
        pytest.param(nested(130), {q: (0, 1)}, "too large", id="deep"),
    ],
)
def test_a_bad_potential_is_refused_at_once(expr, unknowns, message):
    with pytest.raises(InvalidInput, match=message):
        Potential(expr, unknowns)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "alpha has no value"),
        ({"alhpa": 1}, "no parameter 'alhpa'. Did you mean alpha"),
        ({"alpha": 0.5, "q": 0.5}, "q is an unknown"),
        ({"alpha": "0.5"}, "not text"),
        ({"alpha": math.inf}, "finite real number"),
        ({"alpha": [0.1, 0.2]}, "solve.sweep"),
        ({"alpha": 0.5, "start": {"Q": 0.5}}, "'Q', which is not an unknown. Did you mean q"),
        ({"alpha": 0.5, "start": {"q": 1}}, "outside its open domain"),
        ({"alpha": 0.5, "start": 0.5}, "by name"),
        ({"alpha": 0.5, "tol": 0}, "tol=0"),
    ],
)
def test_a_bad_call_is_refused(arguments, message):
    with pytest.raises(InvalidInput, match=message):
        WELL.solve(**arguments)


@pytest.mark.parametrize(
    ("expr", "message"),
    [
        (sp.log(q - sp.S.Half) - 4 * q, r"not real on its domain: log\(q - 1/2\)"),
        (sp.sqrt(-q), r"not real on its domain: sqrt\(-q\)"),
        (Average(sp.log(q + x), x), r"not real on its domain: log\(q \+ x\)"),
        (q * sp.fibonacci(sp.pi), "no code for fibonacci"),
        (sp.besselj(q, 1), r"No derivative is known for besselj\(q, 1\) in q"),
        (Average(sp.Heaviside(sp.cos(x) - q), x), "cannot be located"),
        (Average(Average(Average(Average(sp.cos(q * x * y * z * w), w), z), y), x), "nested 4 deep"),
    ],
)
def test_what_cannot_be_evaluated_is_named(expr, message):
    with pytest.raises(InvalidInput, match=message):
        Potential(expr, {q: (0, 1)}).solve()


def test_a_domain_that_a_parameter_empties():
    with pytest.raises(InvalidInput, match="domain of q is empty at alpha=2"):
        Potential(q**2, {q: (alpha, 1)}).solve(alpha=2)


def test_a_bad_crossing_is_refused():
    for expr, arguments, message in (
        (q, {"alpha": 0.5}, "two ends of a range"),
        (q, {"alpha": (1, 1)}, "range of alpha is empty"),
        (q - p, {"alpha": (0, 1)}, "holds p, which has no value"),
        (q, {"beta": (0, 1)}, "no parameter 'beta'"),
    ):
        with pytest.raises(InvalidInput, match=message):
            WELL.crossing(expr, **arguments)


def test_a_point_names_what_it_holds():
    with pytest.raises(InvalidInput, match=r"no 'Q'\. Did you mean q"):
        WELL.solve(alpha=0.5)["Q"]
