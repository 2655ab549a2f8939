"""A part of an activation or a constraint may underflow, overflow or cancel, as long as the whole does not."""

import math

import numpy as np
import pytest
from scipy import special

from replicalc import solve
from replicalc.model.activations.parser import parse
from replicalc.model.activations.profile import profile_of

AT = np.array([-15.0, -9.0, -4.1, -1e-9, 1e-7, 0.7, 4.1, 15.0])
SLOW = pytest.mark.slow


def log_cosh(u):
    return np.logaddexp(u, -u) - math.log(2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("log(erfc(-x/sqrt(2)))", math.log(2) + special.log_ndtr(AT)),
        ("log(1 - tanh(x)^2)", -2 * log_cosh(AT)),
        ("sigmoid(200*x)^0.01", np.exp(special.log_expit(200 * AT) / 100)),
        ("(1 - cos(x))/x^2", 2 * (np.sin(AT / 2) / AT) ** 2),
        ("x/(1 - exp(-x))", 1 / special.exprel(-AT)),
        pytest.param("log(1 + erf(x))", math.log(2) + special.log_ndtr(math.sqrt(2) * AT), marks=SLOW),
        pytest.param("(1 - tanh(20*x)^2)^0.01", np.exp(-log_cosh(20 * AT) / 50), marks=SLOW),
        pytest.param("exp(-x^2/2)/erfc(x/sqrt(2))", 1 / special.erfcx(AT / math.sqrt(2)), marks=SLOW),
    ],
)
def test_values_as_a_gaussian_average_needs_them(text, expected):
    errors = abs(profile_of(parse(text), text).g(AT) - expected)
    assert (errors < 1e-12 * (abs(expected) + np.exp(AT**2 / 4))).all()


def test_the_slope_of_a_root_of_a_flat_stretch():
    slope = profile_of(parse("relu(x)^0.75"), "").derivative(np.array([-1.0, 1.0]))
    assert list(slope) == [0, 0.75]


@SLOW
@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("sigmoid(200*x)^0.01", "exp(-softplus(-200*x)/100)"),
        ("log(1 - tanh(x)^2)", "log(cosh(x))"),
        ("exp(-400)*tanh(x)", "tanh"),
    ],
)
def test_two_spellings_have_one_capacity(text, other):
    one, two = (solve.capacity(K=math.inf, criterion="gardner", activation=each) for each in (text, other))
    assert abs(one.alpha - two.alpha) <= one.uncertainty["alpha"] + two.uncertainty["alpha"] < 1e-7


@SLOW
def test_the_capacity_with_the_logarithm_of_a_tail():
    result = solve.capacity(K=math.inf, criterion="gardner", activation="log(erfc(-x/sqrt(2)))")
    assert result.alpha == pytest.approx(2.382542387, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "other", "log_ratio"),
    [
        ("exp(-1000 - x^2)", "exp(-x^2)", -1000),
        ("exp(50*x)/(1 + exp(50*x))", "sigmoid(50*x)", 0),
        pytest.param("log(1 + exp(50*x))", "softplus(x, 50)", math.log(50), marks=SLOW),
        pytest.param("-log(ndtr(x))", "log(2) - log(1 + erf(x/sqrt(2)))", 0, marks=SLOW),
        pytest.param("log(3 + erf(x))", "log(2 + erfc(-x))", 0, marks=SLOW),
    ],
)
def test_two_spellings_of_a_weight(text, other, log_ratio):
    one, two = (solve.gardner(K=1, alpha=0.5, constraint=each) for each in (text, other))
    assert one.gardner_entropy - two.gardner_entropy == pytest.approx(log_ratio / 2, abs=1e-9)


def test_a_step_beyond_the_range_of_the_gaussian():
    own, built_in = (
        solve.capacity(K=1, criterion="gardner", **each)
        for each in ({"constraint": "step(x - 40)"}, {"margin": 40})
    )
    assert own.alpha == pytest.approx(built_in.alpha, rel=1e-12)
