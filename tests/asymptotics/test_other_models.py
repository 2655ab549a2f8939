"""The same derivations on other models. A result that was typed in could not pass these."""

import numpy as np
import pytest
import sympy as sp
from sympy import pi, sqrt

import wide_tree
from asymptotics.convergence import assert_each_term_helps, root_near
from replicalc.errors import DerivationError
from replicalc.symbolic.records import unabbreviated
from replicalc_derivations import large_load
from replicalc_derivations.committee.asymptotics import (
    crossover,
    gardner_capacity,
    learning_curve,
    replicon_laws,
)
from replicalc_derivations.committee.asymptotics.learning_curve import laws_of
from replicalc_derivations.model import PERCEPTRON, TWO_LAYERS
from replicalc_derivations.symbols import Gamma, alpha, log_K, q
from replicalc_generated import asymptotics


def partial_sums(law, load):
    values = {alpha: load, Gamma: asymptotics.GAMMA}
    return np.cumsum([float(unabbreviated(term, law.where).subs(values)) for term in law.terms])


def solved_one_minus_q(scenario, Q, load, guess):
    """1 - q at the saddle point of the generated wide theory, for the overlap map Q."""

    def excess(eps):
        at = {q: 1 - sp.Float(eps, 50)}
        Q2, complement, slope = (float(each.evalf(20, subs=at)) for each in (Q, 1 - Q, Q.diff(q)))
        return wide_tree.load(scenario, 1 - eps, eps, Q2, complement, slope) - load

    return root_near(excess, guess)


def test_the_perceptron_has_no_storage_at_large_load():
    with pytest.raises(DerivationError, match=r"no dominant balance at large alpha.*only at alpha = 2\."):
        large_load.derive(PERCEPTRON)


def test_the_perceptron_learns_by_its_own_laws():
    laws = learning_curve.derive(PERCEPTRON).laws
    assert laws.one_minus_q.leading == pi**2 * Gamma**2 / (2 * alpha**2)
    assert laws.gibbs_error.leading == Gamma / alpha
    assert laws.bayes_error.leading == Gamma / (sqrt(2) * alpha)
    assert_each_term_helps(1 - 0.999230833518777, partial_sums(laws.one_minus_q, 50), within=0.01)


@pytest.mark.slow
def test_two_layers_store_by_their_own_laws():
    laws = large_load.derive(TWO_LAYERS)
    assert laws.one_minus_q.leading == 128 / pi**2 * alpha ** sp.Rational(-4, 3)
    assert not (laws.count_capacity.leading / log_K ** sp.Rational(3, 4)).has(log_K)

    sums = partial_sums(laws.one_minus_q, 1e15)
    Q = 2 / pi * sp.asin(2 / pi * sp.asin(q))
    assert_each_term_helps(solved_one_minus_q("storage", Q, 1e15, sums[0]), sums, within=0.05)


@pytest.mark.slow
def test_two_layers_lose_stability_by_their_own_law():
    assert replicon_laws.derive(TWO_LAYERS).replicon_011.as_coeff_exponent(alpha)[1] == sp.Rational(4, 3)


@pytest.mark.parametrize(
    "Q",
    [
        pytest.param((sqrt(1 - q**2) + q * sp.acos(-q) - 1) / (pi - 1), id="relu", marks=pytest.mark.slow),
        pytest.param(sp.asin(2 * q / 3) / sp.asin(sp.Rational(2, 3)), id="erf"),
        pytest.param((3 * q + 2 * q**3) / 5, id="cubic"),
    ],
)
def test_smooth_units_learn_like_a_perceptron(Q):
    laws = laws_of(Q, terms=2)
    assert sp.factor(laws.gibbs_error.leading) == Gamma / alpha
    sums = partial_sums(laws.one_minus_q, 1000)
    assert_each_term_helps(solved_one_minus_q("teacher", Q, 1000, sums[0]), sums, within=0.02)


@pytest.mark.parametrize("Q", [q / 2, 2 - q], ids=str)
def test_an_overlap_map_must_rise_to_one(Q):
    with pytest.raises(DerivationError, match="must rise to 1"):
        laws_of(Q)


def test_more_terms_than_have_names_are_refused():
    with pytest.raises(DerivationError, match="1 to 2 terms"):
        laws_of(q, terms=3)


@pytest.mark.parametrize("topic", [crossover, gardner_capacity])
def test_arguments_about_one_majority_refuse_other_machines(topic):
    with pytest.raises(DerivationError, match="one majority layer"):
        topic.derive(TWO_LAYERS)
