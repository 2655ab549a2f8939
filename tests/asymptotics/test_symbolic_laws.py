"""The derived laws of the committee, against the paper and against expansions worked out separately."""

import pytest
import sympy as sp
from sympy import log, pi, sqrt

from replicalc import formulas
from replicalc_derivations import large_load
from replicalc_derivations.committee.asymptotics import crossover, many_units, replicon_laws
from replicalc_derivations.committee.asymptotics.crossover import c_K
from replicalc_derivations.committee.laws import scale as s
from replicalc_derivations.committee.laws import shifted_log
from replicalc_derivations.committee.representations import parity
from replicalc_derivations.large_load import C0
from replicalc_derivations.model import COMMITTEE
from replicalc_derivations.symbols import Gamma, K, alpha, log_K
from replicalc_generated import asymptotics

b = 1 + sp.EulerGamma + 5 * log(2) - 3 * log(pi)
HALF = sp.S.Half


def catalogued(name):
    """The right-hand side of a formula, in the symbols of the derivations."""
    expr = formulas.get(name).expr
    return expr.xreplace({each: sp.Symbol(each.name, positive=True) for each in expr.free_symbols})


def assert_same(derived, expected):
    assert sp.expand(sp.expand_log(derived - expected)) == 0


@pytest.mark.parametrize(
    ("number", "lhs", "printed"),
    [
        (20, "N_R", log(K) - pi**2 * alpha**2 / 256),
        (21, "alpha_R", 16 / pi * sqrt(log(K))),
        (24, "q", 1 - 128 / (pi**2 * alpha**2)),
        (25, "Q2", 1 - 32 / (pi**2 * alpha)),
        (28, "N_D", log(K) - pi**2 * alpha**2 / 256),
        (29, "alpha_D", 16 / pi * sqrt(log(K))),
        (52, "q", 1 - pi**6 * Gamma**4 / (2 * alpha**4)),
        (55, "q_star", 1 - pi**2 * Gamma**2 / (2 * alpha**2 * K**2)),
    ],
)
def test_the_papers_laws_come_out_as_printed(number, lhs, printed):
    assert str(formulas.get(f"eq{number}").lhs) == lhs
    assert catalogued(f"eq{number}") == printed


def test_the_printed_26_is_off_by_pi_to_the_fourth():
    derived = catalogued("eq26")
    printed = 1 - Gamma**2 / (2 * pi**2 * K**2 * alpha**2)
    assert (1 - derived) / (1 - printed) == pi**4
    assert derived == catalogued("eq55")
    assert "pi^4" in formulas.get("eq26").note


def test_gamma_is_the_integral_27():
    formula = formulas.get("eq27")
    assert str(formula.lhs) == "Gamma"
    assert str(1 / formula.expr) == "-sqrt(pi)*LineIntegral(H(u)*LogH(u), u)"
    assert abs(asymptotics.GAMMA - 0.6246581921385645) < 2e-16


def test_large_K_at_any_load():
    units = many_units.derive(COMMITTEE)
    assert units.mu == alpha**2 * K**2
    assert_same(units.count_offset, log(alpha * K) + 1)
    assert_same(units.count_offset - units.dominant_offset, HALF + log(pi * Gamma / sqrt(2)))


@pytest.mark.slow
def test_further_terms_of_the_overlaps():
    laws = large_load.derive(COMMITTEE)
    one_minus_q = (
        128 / (pi**2 * alpha**2),
        -8192 / (pi**4 * alpha**3),
        -65536 * C0 / (pi ** (11 * HALF) * alpha ** (7 * HALF)),
        -(106496 / (3 * pi**4) + 131072 / pi**6) / alpha**4,
    )
    one_minus_Q2 = (
        32 / (pi**2 * alpha),
        -1024 / (pi**4 * alpha**2),
        -8192 * C0 / (pi ** (11 * HALF) * alpha ** (5 * HALF)),
        -(4096 / pi**4 + 32768 / pi**6) / alpha**3,
    )
    for derived, expected in zip(
        laws.one_minus_q.terms + laws.one_minus_Q2.terms, one_minus_q + one_minus_Q2, strict=True
    ):
        assert_same(derived, expected)


def test_further_terms_of_the_entropies():
    laws, units = large_load.derive(COMMITTEE), many_units.derive(COMMITTEE)
    first, second, third, fourth = laws.count_entropy.terms
    assert first == log_K - pi**2 * alpha**2 / 256
    assert_same(second, -alpha / 4 * (log(alpha) - b))  # not the printed O(ln alpha)
    assert third == 4 * C0 * sqrt(alpha) / pi ** (3 * HALF)
    assert float(fourth) == pytest.approx(3.89104, abs=5e-6)
    assert laws.dominant_entropy.terms[:3] == (first, second, third)
    assert_same(fourth - laws.dominant_entropy.terms[3], units.count_offset - units.dominant_offset)


def test_further_terms_of_the_capacities():
    laws = large_load.derive(COMMITTEE)
    meanings = dict(laws.count_capacity.where)
    first, second, third, fourth = (
        t.subs(shifted_log, meanings[shifted_log]) for t in laws.count_capacity.terms
    )
    assert (first, meanings[s]) == (s, 16 / pi * sqrt(log_K))
    assert_same(second, -32 / pi**2 * (log(s) - b))
    assert third == 512 * C0 / (pi ** (7 * HALF) * sqrt(s))
    coefficients = [float(c) for c in sp.Poly(sp.expand(fourth * s), log(s)).all_coeffs()]
    assert coefficients == pytest.approx([5.25618, -6.39953, 47.1551], rel=2e-6)
    assert laws.dominant_capacity.terms[:3] == laws.count_capacity.terms[:3]
    assert laws.dominant_capacity.terms[3] != laws.count_capacity.terms[3]


@pytest.mark.parametrize(
    ("name", "logarithms", "constant"),
    [("bayes_entropy_leading", 2 * log(alpha), -0.6465), ("eq56", log(K) - log(alpha), 0.8189)],
)
def test_teachers_entropies_have_their_constants(name, logarithms, constant):
    rest = catalogued(name) - logarithms
    assert float(rest.subs(Gamma, asymptotics.GAMMA)) == pytest.approx(constant, abs=5e-5)


def test_generalization_errors_on_both_sides_of_the_crossover():
    late = crossover.derive(COMMITTEE)
    assert catalogued("gibbs_error_leading") == 2 * Gamma / alpha
    assert catalogued("bayes_error_leading") == sqrt(2) * Gamma / alpha
    assert (late.gibbs_error, late.bayes_error) == (Gamma / alpha, Gamma / (sqrt(2) * alpha))


def test_the_crossover_is_at_root_K_and_leaves_many_domains():
    late = crossover.derive(COMMITTEE)
    assert not (late.load / sqrt(K)).has(K)
    assert (late.overlap_ratio, late.entropy) == (1 / c_K**2, -log(c_K))
    level = late.entropy.subs(c_K, late.tie_chance)
    assert level.subs(K, 3) == log(2)
    assert float(level.subs(K, 10001)) == pytest.approx(4.8310, abs=5e-5)


def test_replicons():
    laws = replicon_laws.derive(COMMITTEE)
    assert laws.replicon_011 == catalogued("eq45") == pi**2 * alpha**2 / 256
    assert laws.replicon_122 == -HALF


def test_parity_machine():
    laws, a = parity.derive(COMMITTEE), alpha * K
    assert_same(laws.entropy, a * log(a) - (a - 1) * log(a - 1) - alpha * log(2))
    meanings = dict(laws.capacity.where)
    assert laws.capacity.leading == log_K / log(2)
    assert_same(laws.capacity.terms[1].subs(shifted_log, meanings[shifted_log]), (log(s) + 1) / log(2))


def test_gardner_capacity():
    assert catalogued("gardner_capacity") == sqrt(72 * K / pi) - 9
