"""What the rows and the manual say in words, beyond their verdicts."""

import math
from pathlib import Path

import pytest
import sympy as sp

from replicalc import audit, formulas, solve
from replicalc.audit import measurements
from replicalc.audit.normal_form import provably_equal
from replicalc.audit.paper import CLAIMS
from replicalc.audit.paper.notation import K, X, alpha, mu, q, x, y
from replicalc.formulas.evaluation import Evaluator
from replicalc.symbolic.nodes import Average, H


def test_the_printed_50_is_the_value_at_r_one():
    size = 10**8 + 1
    printed = size**2 * audit.printed("50").lambdify()(K=size)
    assert solve.stability(K=size, alpha=2, r=1).replicon_122 == pytest.approx(printed, abs=1e-4)


def test_one_value_of_the_first_vote_gives_the_printed_45():
    # At large K the other units' trace cancels, and N2 / D with tau_1 = +1 alone is this.
    ratio = sp.sqrt(1 - q) / X * formulas.get("Y").expr / formulas.get("A").expr
    replicon = (alpha * K * X**2 * mu**2 * Average(ratio**4, x)).subs(X, 1 + mu * (1 - q))
    point = {"K": 10**12 + 1, "alpha": 1e4}
    saddle = solve.count(**point)
    printed = point["K"] ** 2 * audit.printed("45").lambdify()(K=point["K"])
    assert Evaluator(replicon)(q=saddle.q, mu=saddle.mu, **point) == pytest.approx(printed, rel=1e-3)


def test_the_error_of_18_is_of_order_one_over_K():
    remainder = measurements.remainder(solve.count, "G", "q", "mu", tol=1e-10)
    first, second = (size * remainder(alpha=4, K=size).number for size in (10**4 + 1, 10**5 + 1))
    assert first == pytest.approx(second, rel=0.01)


@pytest.mark.parametrize(("size", "load"), [(10**16 + 1, 1e4), (101, 1e4)])
def test_the_bayes_error_is_smaller_by_root_two(size, load):
    student = solve.teacher(K=size, alpha=load, tol=1e-3)
    assert student.gibbs_error / student.bayes_error == pytest.approx(math.sqrt(2), rel=3e-3)


def test_the_parity_machine_has_a_marginal_mode_122():
    assert solve.stability(K=100, alpha=10, r=0, decoder="parity").mode_122 == "marginal"


def test_the_manual_names_every_row_that_does_not_simply_hold():
    page = (Path(__file__).parents[2] / "docs" / "paper.md").read_text(encoding="utf-8")
    for claim in CLAIMS:
        if getattr(claim, "reading", "") or getattr(claim, "verdict", "") == "open":
            assert (f"({claim.equation})" if claim.equation.isdigit() else f"`{claim.equation}`") in page


@pytest.mark.parametrize(
    ("first", "second", "equal"),
    [
        (H(x * sp.sqrt(q / (1 - q))), H(x * sp.sqrt(q) / sp.sqrt(1 - q)), True),
        (Average(H(q * x), x), Average(H(q * y), y), True),
        (Average(H(x + 2 * y), x), Average(H(x + 2 * y), y), False),
        (Average(Average(H(x + y**2), x) * y, y), Average(Average(H(x + y**2), y) * x, x), False),
        (sp.sqrt(x**2), x, False),
        (H(x), H(-x), False),
    ],
)
def test_the_symbolic_proof_accepts_only_what_is_equal(first, second, equal):
    assert provably_equal(first, second) == equal
