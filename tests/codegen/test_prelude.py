"""The special functions and quadrature rules, against mpmath's own."""

import math

import numpy as np
import pytest
from mpmath import mp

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
