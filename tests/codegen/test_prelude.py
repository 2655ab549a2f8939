"""The special functions and quadrature rules, against mpmath's own."""

import math
import tracemalloc

import numpy as np
import pytest
from mpmath import mp
from scipy import special

from replicalc_generated import prelude
from replicalc_generated.mp import prelude as twin

ARGUMENTS = [*np.linspace(-6, 8, 57), 2.5000001, 20.0, 40.0, 1e3, 1e8, 1e30]


def test_the_log_of_a_far_tail_and_its_slope():
    assert prelude.log_H(40.0) == pytest.approx(-804.6084420137538, rel=1e-15)
    assert -prelude.hazard(40.0) == pytest.approx(-40.02496884720726, rel=1e-15)
    assert prelude.H(40.0) * prelude.log_H(40.0) == 0


@pytest.mark.parametrize(
    ("name", "definition"),
    [
        ("log_H", lambda u: mp.log(mp.ncdf(-u))),
        ("hazard", lambda u: mp.npdf(u) / mp.ncdf(-u)),
        ("hazard_excess", lambda u: mp.npdf(u) / mp.ncdf(-u) - u),
    ],
)
def test_special_functions_keep_their_digits(name, definition):
    values = getattr(prelude, name)(np.array(ARGUMENTS))
    for u, value in zip(map(mp.mpf, ARGUMENTS), values, strict=True):
        with mp.workdps(180):
            exact = definition(u)
        with mp.workdps(40):
            assert abs(value / exact - 1) < 1e-14
            assert abs(getattr(twin, name)(u) / exact - 1) < 1e-37


def test_the_excess_at_the_ends_of_the_doubles():
    assert prelude.hazard_excess(np.array([-1e300, 1e300])) == pytest.approx(
        [1e300, 1e-300], rel=1e-15, abs=0
    )


@pytest.mark.parametrize("width", [1e-110, 1e-30, 1e-6, 0.03, 1, 50, math.inf])
@pytest.mark.parametrize(("step", "error"), [(prelude.DEFAULT_STEP, 4e-15), (0.5, math.exp(-3 / 0.5))])
def test_the_rule_resolves_a_layer_and_the_gaussian(width, step, error):
    x, weights = prelude.gaussian_rule(width, step)
    assert np.array_equal(x[::-1], -x)
    assert np.array_equal(weights[::-1], weights)
    assert weights.sum() == pytest.approx(1, abs=5e-16)
    assert weights @ x**2 == pytest.approx(1, rel=error)
    in_layer = weights @ np.exp(-((x / width) ** 2) / 2)
    assert in_layer == pytest.approx(1 / math.hypot(1, 1 / width), rel=error, abs=0)


@pytest.mark.parametrize(("width", "step"), [(0, 0.1), (-1, 0.1), (math.nan, 0.1), (1, 0), (1, math.nan)])
def test_the_rule_refuses_nonsense(width, step):
    with pytest.raises(ValueError, match="not valid"):
        prelude.gaussian_rule(width, step)


@pytest.mark.parametrize("value", [None, "3", 1j])
def test_only_real_numbers_are_converted(value):
    with pytest.raises(TypeError, match="real number"):
        prelude.as_float(value)


def test_panels_integrate_a_polynomial_exactly():
    x, weights = prelude.panel_rule(np.array([[0.0, -1.0], [0.5, 0.0], [2.0, 1.0]]), 3)
    assert (weights * x**4).sum(axis=0) == pytest.approx([32 / 5, 2 / 5], rel=1e-14)


@pytest.mark.parametrize("shrinks", [True, False])
def test_a_cold_spin_in_a_batch_of_fields_of_any_size(shrinks):
    ratio, T = np.append(0, np.logspace(-2, 150, 1000)), 1e-3
    s = 1 / np.maximum(ratio, 1) if shrinks else np.ones_like(ratio)
    m = ratio * s

    def integrands(x):
        u = (m + s * x) / T
        return T * np.logaddexp(u, -u), np.tanh(u)

    tracemalloc.start()
    try:
        energy, spin = prelude.panel_average(integrands, [(s / T, m / T)], (m, s), 3)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    # Sommerfeld's expansion, whose next term is of order T^4.
    density, sign = np.exp(-(ratio**2) / 2) / math.sqrt(2 * math.pi), special.erf(ratio / math.sqrt(2))
    warmth = density * (math.pi * T) ** 2 / (12 * s)
    assert energy == pytest.approx(m * sign + 2 * s * density + warmth, rel=1e-9)
    assert spin == pytest.approx(sign - warmth * ratio / s, abs=1e-9)


def test_a_tilted_weight_is_found_however_far_its_layer_lies():
    slope = np.append(0, np.logspace(-150, 0, 31))

    def log_weight(y):
        return (prelude.log_H(slope * y + 0.5),)

    (found,) = prelude.tilted_average(log_weight, log_weight, [(slope, 0.5)], (slope,), 4)
    assert found == pytest.approx(prelude.log_H(0.5 / np.hypot(1, slope)), rel=1e-13)


def test_the_twin_refuses_a_mean_that_its_rule_cannot_resolve():
    with pytest.raises(ArithmeticError, match="changes too quickly"):
        twin.average(lambda x: (abs(x - 0.3),), ())
