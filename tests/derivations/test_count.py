import numpy as np
import pytest
import sympy as sp

import by_hand
from replicalc import solve
from replicalc.symbolic.nodes import H
from replicalc_derivations.committee.representations import count
from replicalc_derivations.model import COMMITTEE
from replicalc_derivations.symbols import X, eps, h, mu
from replicalc_generated import kernels


def test_A_and_B_are_those_of_the_paper():
    limit = count.derive(COMMITTEE)
    gaussian = sp.exp(-mu * h**2 / (2 * X)) / sp.sqrt(X)
    assert 1 + gaussian == limit.A
    assert H(h / sp.sqrt(eps)) + gaussian * H(-h / sp.sqrt(eps * X)) == limit.B
    assert 1 + mu * eps == limit.X


def test_kernel_tends_to_B():
    x, q, scale = np.array([-2.0, -0.3, 0.0, 0.8, 1.5]), 0.6, 3.0
    errors = [
        np.abs(
            np.exp(by_hand.log_kernel(np.sqrt(q) * x, q, 1 - r / scale, r)) / kernels.B(x, 1 - q, scale) - 1
        ).max()
        for r in (1e-1, 1e-2, 1e-3)
    ]
    assert errors[2] < errors[1] / 5 < errors[0] / 25
    assert errors[2] < 0.01


def test_derivatives_of_B_by_differences():
    fields, one_minus_q, scale = np.array([-1.0, 0.1, 0.7, 3.0]), 0.3, 20.0
    stiffness = scale / (1 + scale * one_minus_q)

    def log_B(field):
        return np.log(kernels.B(field / np.sqrt(1 - one_minus_q), one_minus_q, scale))

    _, slope, curvature = kernels.count_unit(fields, one_minus_q, scale)
    assert stiffness * slope == pytest.approx(by_hand.slope(log_B, fields), rel=1e-8)
    assert curvature == pytest.approx(
        by_hand.slope(lambda v: kernels.count_unit(v, one_minus_q, scale)[1], fields)
    )


def test_the_equation_for_mu_makes_G_stationary():
    alpha = 1.2
    s = solve.count(K=3, alpha=alpha)

    def G(q, scale):
        def log_B(field):
            return np.log(kernels.B(field / np.sqrt(q), 1 - q, scale))

        stretch = 1 + scale * (1 - q)
        return np.log(stretch) / 2 + scale * q / (2 * stretch) + alpha * by_hand.energy(log_B, q)

    assert s.mu > 1
    assert by_hand.slope(lambda log_mu: G(s.q, np.exp(log_mu)), np.log(s.mu)) == pytest.approx(0, abs=1e-7)
    assert by_hand.slope(lambda q: G(q, s.mu), s.q) == pytest.approx(0, abs=1e-7)
