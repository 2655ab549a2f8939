import itertools
import math

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats
from sympy.polys.matrices import DomainMatrix

import by_hand
from replicalc import formulas, solve
from replicalc.symbolic.overlap_matrix import OverlapMatrix
from replicalc_derivations import large_load
from replicalc_derivations.committee.representations import count, count_saddle, dominant, free_energy, saddle
from replicalc_derivations.model import COMMITTEE, Model
from replicalc_derivations.symbols import X, alpha, delta, eps, gap, lam, mu, q, r


def explicit(matrix):
    replicas = [(block, place) for block in range(matrix.n) for place in range(matrix.r)]
    return sp.Matrix([[matrix.entry(row, column) for column in replicas] for row in replicas])


def determinant(matrix):
    exact = DomainMatrix.from_Matrix(matrix)
    return exact.domain.to_sympy(exact.det())


@pytest.mark.parametrize(("n", "size"), [(1, 1), (2, 3), (3, 2)])
def test_determinant_of_explicit_matrices(n, size):
    matrix = OverlapMatrix(delta, gap, q, n, size)
    assert sp.expand(determinant(explicit(matrix)) - sp.prod(v**m for v, m in matrix.spectrum())) == 0
    assert (explicit(matrix) * explicit(matrix.inverse())).applyfunc(sp.cancel) == sp.eye(n * size)


def test_a_teacher_leaves_the_schur_complement():
    p, students = sp.Symbol("p"), OverlapMatrix(delta, gap, q, 2, 2)
    whole = sp.BlockMatrix(
        [[sp.eye(1), p * sp.ones(1, 4)], [p * sp.ones(4, 1), explicit(students)]]
    ).as_explicit()
    assert sp.expand(determinant(whole) - determinant(explicit(students.given_teacher(p)))) == 0


def test_replicated_volume_of_a_small_machine():
    """Three units vote by majority on two patterns. The mean over the weights runs over six given machines."""
    rng, blocks, size = np.random.default_rng(3), 2, 2
    fields = np.einsum("jli,lin->jln", rng.normal(size=(6, 3, 3)), rng.choice([-1, 1], size=(3, 3, 2)))
    allowed = [np.array(votes) for votes in itertools.product((1, -1), repeat=3) if sum(votes) > 0]
    volumes = [
        np.all(np.transpose(table) * fields > 0, axis=(1, 2)).mean()
        for table in itertools.product(allowed, repeat=2)
    ]

    def trace(block, pattern):
        return sum(np.all(votes * fields[list(block), :, pattern] > 0) for votes in allowed)

    every_block = list(itertools.product(range(6), repeat=size))
    replicated = [
        math.prod(trace(block, pattern) for block in replicas for pattern in range(2))
        for replicas in itertools.product(every_block, repeat=blocks)
    ]
    assert max(volumes) > 0
    assert np.mean(replicated) == pytest.approx(sum(volume**size for volume in volumes) ** blocks, rel=1e-12)


@pytest.mark.parametrize("overlap", [0.3, 0.9])
def test_conjugates_give_the_volume_of_two_vectors(overlap):
    """The exact density of the overlap of two random directions in M dimensions is a beta distribution."""
    M = 10**7
    exact = stats.beta.logpdf((1 + overlap) / 2, (M - 1) / 2, (M - 1) / 2) / M
    (entropy,) = (step.rhs for step in formulas.get("eq5").own_steps if str(step.lhs) == "S_n")
    assert float(entropy.subs({"n": 2, "r": 1, "q": overlap, "q_star": 0.95})) == pytest.approx(
        exact, abs=1e-5
    )


def test_the_trace_is_a_chance_of_correlated_fields():
    """With one unit, the mean of D^n is the chance that all n r fields are positive."""
    covariance = np.array(explicit(OverlapMatrix(0.2, 0.5, 0.3, 2, 2)), dtype=float)
    chance = stats.multivariate_normal(cov=covariance, seed=0).cdf(np.zeros(4))
    trace = formulas.get("eq6").lambdify()
    x = np.linspace(-7, 7, 57)
    squares = [trace(K=1, q=0.3, q_star=0.8, r=2, x=[each]) ** 2 for each in x]
    assert integrate.trapezoid(squares * stats.norm.pdf(x), x) == pytest.approx(chance, abs=5e-5)


def test_entropic_term_is_that_of_equation_5():
    spread = delta + r * gap
    printed = (1 - r) / (2 * r) * sp.log(delta) - sp.log(spread) / (2 * r) - q / (2 * spread)
    assert sp.simplify(free_energy.derive(COMMITTEE).entropic + r * printed) == 0


def test_saddle_point_equations_are_regular_at_one_replica():
    equations = saddle.derive(COMMITTEE)
    assert equations.outer_side == r**2 * q / lam**2
    assert equations.inner_side == gap / lam + q * delta / lam**2


@pytest.mark.parametrize(
    ("decoder", "load", "size"), [("0011", 1.5, 0.5), ("0011", 1.0, 2.0), ("001", 1.0, 0.7)]
)
def test_saddle_point_makes_the_free_energy_stationary(decoder, load, size):
    outputs = tuple(map(int, decoder))
    s = solve.spectrum(K=len(decoder) - 1, alpha=load, r=size, decoder=decoder)
    assert by_hand.phi(s.q, s.q_star, size, load, outputs) == pytest.approx(-size * s.g, abs=1e-7)
    assert by_hand.slope(lambda v: by_hand.phi(v, s.q_star, size, load, outputs), s.q) == pytest.approx(
        0, abs=2e-6
    )
    assert by_hand.slope(lambda v: by_hand.phi(s.q, v, size, load, outputs), s.q_star) == pytest.approx(
        0, abs=2e-6
    )


@pytest.mark.parametrize("K", [3, 10**30])
def test_size_is_the_slope_of_the_free_energy(K):
    def phi(size):
        return -size * solve.spectrum(K=K, alpha=1.5, r=size, tol=1e-10).g

    assert solve.spectrum(K=K, alpha=1.5, r=1.0).w == pytest.approx(by_hand.slope(phi, 1.0, 1e-2), abs=1e-6)


@pytest.mark.parametrize(("K", "load"), [(3, 3.0), (7, 1.0)])
def test_parity_count_is_covers_count(K, load):
    """Cover's exact count for each unit, times the chance that the parity is right, at a large finite N."""
    inputs = 10**7
    patterns = round(load * K * inputs)
    cover = (math.lgamma(patterns) - math.lgamma(inputs) - math.lgamma(patterns - inputs + 1)) / inputs
    assert solve.count(K=K, alpha=load, decoder="parity").entropy == pytest.approx(
        cover - load * np.log(2), abs=1e-5
    )


@pytest.mark.slow
def test_a_change_to_the_model_reaches_everything_below():
    """Twice the entropy a weight is the same as half the load."""
    doubled = Model(weights_entropy=lambda overlaps: overlaps.log_determinant())
    assert count.derive(doubled).entropic == sp.log(X) + mu * q / X
    assert count_saddle.derive(doubled).opposed_side == 2
    assert dominant.derive(doubled).outer_side == 2 * q / eps**2

    def overlap(model):
        return next(each.expr for each in large_load.derive(model).chapter.formulas if each.equation == 24)

    assert overlap(doubled) == overlap(COMMITTEE).subs(alpha, alpha / 2)
