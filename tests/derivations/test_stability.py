from itertools import combinations

import numpy as np
import pytest
import sympy as sp

from replicalc.symbolic.replicons import between_blocks, orbit_of, within_block
from replicalc_derivations.committee.representations import count_stability, stability, teacher
from replicalc_derivations.model import COMMITTEE
from replicalc_derivations.symbols import K, delta, eps, lam, q, q_star, r


def test_replicons_are_eigenvectors_of_an_explicit_hessian():
    """A Hessian with random entries on the orbits, for 4 blocks of 4 replicas."""
    rng, entries = np.random.default_rng(0), {}
    pairs = list(combinations([(block, place) for block in range(4) for place in range(4)], 2))
    hessian = np.array([[entries.setdefault(orbit_of(a + b), rng.normal()) for b in pairs] for a in pairs])
    pattern = {(0, 2): 1, (1, 3): 1, (0, 3): -1, (1, 2): -1}
    outer = [pattern.get((a[0], b[0]), 0) for a, b in pairs]
    inner = [pattern.get((a[1], b[1]), 0) * (a[0] == b[0] == 2) for a, b in pairs]
    for vector, mode in ((outer, between_blocks(sp.S(4))), (inner, within_block())):
        eigenvalue = sum(float(weight) * entries[orbit] for orbit, weight in mode.items())
        assert hessian @ vector == pytest.approx(eigenvalue * np.array(vector), abs=1e-10)


def test_coefficients_are_those_of_equations_31_and_32():
    assert set(between_blocks(r).values()) == {
        sp.factor(each) for each in (1, -2 * r, 2 * (r - 1), (r - 1) ** 2, -2 * r * (r - 1), r**2)
    }
    assert list(within_block().values()) == [1, -2, 1]


def test_conjugate_eigenvalues():
    modes = stability.derive(COMMITTEE)
    assert (modes.mode_011.conjugate, modes.mode_122.conjugate) == (lam**2 / K, delta**2 / K)


def test_mode_122_is_exactly_marginal_as_r_vanishes():
    assert count_stability.derive(COMMITTEE).replicon_122 == 0


def test_teacher_at_one_replica_is_equation_51():
    learning = teacher.derive(COMMITTEE)
    assert learning.entropic == q / 2 + sp.log(eps) / 2
    assert learning.inner_side == q_star
