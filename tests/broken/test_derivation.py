"""The k-step potential and its limit at the capacity, against explicit matrices and formulas typed by hand."""

import itertools

import numpy as np
import pytest
import sympy as sp
from scipy import optimize

from nested_averages import evaluate
from replicalc.errors import DerivationError
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.overlap_matrix import HierarchicalMatrix
from replicalc_derivations.parts.constraints import Constraint, Margin
from replicalc_derivations.replica.blocks import Blocks
from replicalc_derivations.replica.general import general
from replicalc_derivations.replica.notation import Labels
from replicalc_derivations.symbols import alpha, h, x
from storage_potentials import least_load, potential


def perceptron(q):
    return q


class Soft(Constraint):
    meaning = "A Gaussian weight."

    def weight(self, stability):
        return sp.exp(-(stability**2) / 2)


def explicit(matrix):
    size = matrix.sizes[-1]
    pairs = zip(matrix.coefficients, matrix.sizes, strict=True)
    return sum(float(each) * np.kron(np.eye(size // block), np.ones((block, block))) for each, block in pairs)


@pytest.mark.parametrize("sizes", [(1, 5), (1, 2, 6), (1, 2, 6, 12), (1, 3, 6, 12, 36)])
def test_determinant_of_explicit_matrices(sizes):
    matrix = HierarchicalMatrix(tuple(sp.Rational(1, 3 + level) for level in range(len(sizes))), sizes)
    assert float(matrix.log_determinant()) == pytest.approx(np.linalg.slogdet(explicit(matrix))[1])
    np.testing.assert_allclose(explicit(matrix.inverse()), np.linalg.inv(explicit(matrix)), atol=1e-12)


def test_the_nest_is_the_moment_of_explicit_blocks():
    """Twelve binary replicas in blocks of 6 and of 2, summed over one by one."""
    blocks, rises = Blocks(2), (0.02, 0.03, 0.05)
    matrix = explicit(HierarchicalMatrix((0, *rises[::-1]), (1, 2, 6, 12)))
    states = np.array(list(itertools.product((1, -1), repeat=12)))
    exact = np.log(np.exp(np.einsum("sa,ab,sb->s", states, matrix, states) / 2).sum())
    nest = general(Labels.RANDOM, blocks).example.nested(sp.log(sp.exp(h) + sp.exp(-h)))
    moment = sp.log(Average(sp.exp(12 * nest.xreplace({h: sp.sqrt(rises[0]) * x})), x))
    values = {"rise1": rises[1], "rise2": rises[2], "m1": 6, "m2": 2}
    assert evaluate(moment, values, 41) == pytest.approx(exact, rel=1e-8)


@pytest.mark.parametrize("steps", [0, 1, 2, 5])
def test_the_entropy_of_the_weights_is_crisanti_and_sommers(steps):
    q, m = np.linspace(0.2, 0.9, steps + 1), np.linspace(0.1, 0.7, steps)
    expr, unknowns = potential(steps, Margin(0), perceptron, 0)
    lam = 1 - q[-1] + np.append(np.cumsum((m * np.diff(q))[::-1])[::-1], 0)
    expected = (q[0] / lam[0] + np.sum(np.log(lam[:-1] / lam[1:]) / m) + np.log(1 - q[-1])) / 2
    assert evaluate(expr, dict(zip(map(str, unknowns), [*q, *m], strict=True))) == pytest.approx(expected)


def test_the_unknowns_ascend():
    _, unknowns = potential(2, Margin(), perceptron, alpha)
    assert str(unknowns) == "{q0: (0, 1), q1: (q0, 1), q2: (q1, 1), m1: (0, 1), m2: (m1, 1)}"
    assert str(least_load(1, Margin(), perceptron)[1]) == "{q0: (0, 1), c: (0, oo)}"


@pytest.mark.parametrize("constraint", [Margin(-1), Soft()], ids=["margin", "soft"])
def test_a_step_between_equal_sizes_changes_nothing(constraint):
    one, two = (potential(steps, constraint, perceptron, 3)[0] for steps in (1, 2))
    expected = evaluate(one, {"q0": 0.3, "q1": 0.6, "m": 0.4}, 25)
    assert evaluate(two, {"q0": 0.3, "q1": 0.5, "q2": 0.6, "m1": 0.4, "m2": 0.4}, 25) == pytest.approx(
        expected
    )


def test_the_capacity_is_the_limit_of_the_potential():
    def overlap_map(q):
        return (q + q**3) / 2

    load = evaluate(least_load(1, Margin(-1), overlap_map)[0], {"q0": 0.6, "c": 2.0})
    entropy = potential(1, Margin(-1), overlap_map, alpha)[0]
    rest = 1e-6
    point = {"q0": 0.6, "q1": 1 - rest, "m": 2.0 * rest}
    weights, total = (evaluate(entropy, point | {"alpha": each}, 401) for each in (0, load))
    assert abs(total) < 1e-4 * weights


def test_the_least_load_is_the_published_capacity():
    """Stojnic, arXiv:2312.16531, has 12.32 for the margin -1, as quoted by ACS-USP/replicant."""
    load, _ = least_load(1, Margin(-1), perceptron)
    least = optimize.minimize(
        lambda at: evaluate(load, {"q0": at[0], "c": at[1]}), [0.6, 2], bounds=[(0.1, 0.9), (0.1, 30)]
    )
    assert least.fun == pytest.approx(12.32, abs=0.005)


def test_a_limit_that_does_not_exist_is_refused():
    with pytest.raises(DerivationError, match="infinite"):
        least_load(1, Margin(), lambda q: 2 * sp.asin(q) / sp.pi)
    with pytest.raises(DerivationError, match="margin"):
        least_load(1, Soft(), perceptron)
