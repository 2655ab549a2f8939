"""The replicons from free energies with one more level of symmetry breaking, by finite differences.

Along a replicon, the second derivative of the energy over that of the entropy is -(1 + K^2 Delta).
"""

import numpy as np
import pytest
from scipy.special import log_ndtr, logsumexp

import by_hand
from replicalc import solve


def curvature(function, step):
    """The second derivative at 0, from one side."""
    steps = step * np.arange(5)
    return np.polynomial.polynomial.polyfit(steps, [function(each) for each in steps], 4)[2]


@pytest.mark.parametrize(
    ("decoder", "alpha", "r"), [("0011", 1.2, 1.0), ("001", 1.0, 0.5), ("101", 1.8, 2.0)]
)
def test_replicon_011_from_one_step_of_symmetry_breaking(decoder, alpha, r):
    outputs, K, m = tuple(map(int, decoder)), len(decoder) - 1, 0.4
    s = solve.spectrum(K=K, alpha=alpha, r=r, decoder=decoder)
    (x, x_weights), (y, y_weights) = by_hand.gaussian(21 if K == 3 else 61, 6.0), by_hand.hermite(4)

    def overlaps(eta):  # between groups of m blocks, and within one; the rows' sums stay as they are
        return s.q + (m - 1) * eta, s.q + m * eta

    def entropy(eta):
        outer, inner = overlaps(eta)
        block = s.one_minus_q_star + r * (s.q_star - inner)
        group = block + r * m * (inner - outer)
        return ((1 - 1 / m) * np.log(block) + np.log(group) / m + r * outer / group) / 2

    def energy(eta):
        outer, inner = overlaps(eta)
        h = (np.sqrt(outer) * x[:, None] + np.sqrt(inner - outer) * y).ravel()
        plus, total = by_hand.log_kernel(h, inner, s.q_star, r), 0.0
        for output in (0, 1):
            powers = np.exp(m * by_hand.log_trace(plus, plus[::-1], outputs, output)).reshape(
                (len(x), len(y)) * K
            )
            for axis in range(1, K + 1):
                powers = np.moveaxis(powers, axis, -1) @ y_weights
            total += by_hand.mean(np.log(powers), x_weights) / (2 * m)
        return total

    expected = -alpha * curvature(energy, 2e-3) / curvature(entropy, 2e-3) - 1
    found = solve.stability(K=K, alpha=alpha, r=r, decoder=decoder).replicon_011
    assert found == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(("r", "m"), [(2.0, 1.5), (0.5, 0.7)])
def test_replicon_122_from_one_step_of_symmetry_breaking(r, m):
    s = solve.spectrum(K=3, alpha=1.0, r=r)
    (y, y_weights), (z, z_weights) = by_hand.gaussian(201, 12.0), by_hand.hermite(6)

    def overlaps(eta):  # within a block: between groups of m replicas, and within one
        return s.q_star + (1 - m) * eta / (r - 1), s.q_star + (r - m) * eta / (r - 1)

    def entropy(eta):
        outer, inner = overlaps(eta)
        return ((r - r / m) * np.log(1 - inner) + (r / m - 1) * np.log(1 - inner + m * (inner - outer))) / 2

    def energy(eta):
        outer, inner = overlaps(eta)

        def log_kernel(h):
            field = h[:, None, None] + np.sqrt(outer - s.q) * y[:, None] + np.sqrt(eta) * z
            group = logsumexp(m * log_ndtr(-field / np.sqrt(1 - inner)), b=z_weights, axis=-1)
            return logsumexp(r / m * group, b=y_weights, axis=-1)

        return by_hand.energy(log_kernel, s.q, nodes=31)

    expected = -curvature(energy, 1e-3) / curvature(entropy, 1e-3) - 1
    assert solve.stability(K=3, alpha=1.0, r=r).replicon_122 == pytest.approx(expected, abs=1e-4)
