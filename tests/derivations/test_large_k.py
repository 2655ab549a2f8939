import subprocess
import sys

import numpy as np
import pytest
import sympy as sp

import by_hand
from replicalc import solve
from replicalc_derivations.committee.asymptotics import large_k as derivation
from replicalc_derivations.model import COMMITTEE, PERCEPTRON, TWO_LAYERS
from replicalc_derivations.symbols import q
from replicalc_generated import large_k


def test_overlap_maps_of_the_three_models():
    arcsine = 2 / sp.pi * sp.asin(q)
    assert derivation.derive(COMMITTEE).overlap_map.value == arcsine
    assert derivation.derive(PERCEPTRON).overlap_map.value == q
    assert derivation.derive(TWO_LAYERS).overlap_map.value == arcsine.subs(q, arcsine)


def test_central_limit_error_falls_like_one_over_K():
    scaled = []
    for K in (15, 45, 135):
        s = solve.count(K=K, alpha=1.5, tol=1e-5)
        scaled.append(K * (s.entropy - large_k.count_free_energy(s.one_minus_q, s.mu, 1.5, K)))
    assert abs(scaled[2]) > 0.01
    assert scaled[:2] == pytest.approx([scaled[2]] * 2, rel=0.1)


@pytest.mark.parametrize(
    ("one_minus_q", "mu", "K"), [(0.4, 30.0, 3), (0.05, 1e14, 10**6), (0.02, 1e203, 10**100)]
)
def test_count_saddle_is_the_gradient_of_G(one_minus_q, mu, K):
    def G(eps_factor, mu_factor):
        return large_k.count_free_energy(one_minus_q * np.exp(eps_factor), mu * np.exp(mu_factor), 8.0, K)

    differences = by_hand.slope(lambda t: G(t, 0), 0, 1e-2), by_hand.slope(lambda t: G(0, t), 0, 1e-2)
    assert large_k.count_saddle(one_minus_q, mu, 8.0, K) == pytest.approx(differences, rel=1e-6)


@pytest.mark.parametrize("name", ["gardner", "teacher"])
def test_saddle_is_the_derivative_of_the_free_energy(name):
    free_energy, saddle = (getattr(large_k, f"{name}_{kind}") for kind in ("free_energy", "saddle"))
    assert saddle(0.1, 3.0) == pytest.approx(
        by_hand.slope(lambda t: free_energy(0.1 * np.exp(t), 3.0), 0), rel=1e-8
    )


def test_generated_code_alone_finds_the_solvers_saddle_point():
    script = """
import sys
sys.modules["sympy"] = sys.modules["replicalc"] = None
import numpy as np
from scipy import optimize
from replicalc_generated import large_k

found = optimize.root(lambda z: large_k.count_saddle(*np.exp(z), 10.0, 10**12), np.log([0.1, 3e25]), tol=1e-12)
print(*np.exp(found.x), large_k.count_free_energy(*np.exp(found.x), 10.0, 10**12))
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    s = solve.count(K=10**12 + 1, alpha=10.0)
    assert [float(each) for each in printed.split()] == pytest.approx(
        [s.one_minus_q, s.mu, s.entropy], rel=1e-8
    )
