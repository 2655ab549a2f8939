"""Potentials on which a search, a quadrature rule or Newton's method is easily misled."""

import math
import tracemalloc

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, special
from sympy import exp, log, oo

from random_potentials import FAMILIES, every_point, hazard, mean
from replicalc import InvalidInput, NotConverged, Potential, solve
from replicalc.symbolic import Average, H

m, x = sp.symbols("m x")


def assert_within(point, name, expected, slack=0.0):
    assert abs(point[name] - expected) <= point.uncertainty[name] + slack


@pytest.mark.parametrize(
    ("expr", "root"), [(m**4, 0), ((m - 0.3) ** 4, 0.3), (m**2 / 2 - log(sp.cosh(m)), 0)], ids=str
)
def test_the_uncertainty_holds_at_a_multiple_root(expr, root):
    point = Potential(expr, {m: (-1, 1)}).solve()
    assert_within(point, "m", root)
    assert point.uncertainty["m"] < 1e-8 or "multiple root" in point.notes[0]
    assert not point.others


def test_roots_that_share_a_cell_of_the_search():
    points = every_point(Potential((m - 1000) ** 2 * (m - 1001) ** 2, {m: (-oo, oo)}))
    assert sorted(each["m"] for each in points) == pytest.approx([1000, 1000.5, 1001], abs=1e-9)


@pytest.mark.parametrize(
    ("family", "parameters", "count"),
    [
        ("magnet", {"beta": 8.629, "h": 2.204e-07, "unit": 7.105e-05}, 3),
        ("magnet", {"beta": 1.067, "h": 1.557e-07, "unit": 4.681e-08}, 3),
        ("Hopfield", {"alpha": 0.0224, "beta": 6.3}, 2),  # the retrieval state has 1 - m = 1e-4
        ("Hopfield", {"alpha": 0.04052, "beta": 16}, 2),
        ("spin glass", {"beta": 0.3826, "h": 0.0008384, "J": 0.2024}, 1),  # q = 1e-7
        ("binary teacher", {"alpha": 0.001016}, 2),
        ("lasso", {"alpha": 0.3652, "rho": 0.06044, "lam": 0.007402, "noise": 1.346e-06}, 1),
    ],
)
def test_every_point_is_found(family, parameters, count):
    points = every_point(FAMILIES[family].potential, **parameters)
    assert len(points) == count
    for each in points:
        FAMILIES[family].check(each)


def test_a_search_over_many_kinks_needs_little_memory():
    potential = FAMILIES["lasso"].potential
    potential.solve(alpha=1, rho=0.1, lam=0.1, noise=0.1)
    tracemalloc.start()
    try:
        potential.solve(alpha=0.3027, rho=0.07693, lam=0.007469, noise=8.35e-05)
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()


def peak(place, slope):
    """The mean of exp(-(slope (x - place))^2), for a steep slope."""
    return math.exp(-(place**2) / 2) / (math.sqrt(2) * slope)


@pytest.mark.parametrize(
    ("integrand", "expected"),
    [
        (exp(-(10**12) * (x**2 - 2) ** 2), 2 * peak(2**0.5, 1e6 * 8**0.5)),
        (exp(-(10**12) * (sp.tanh(x) - 0.5) ** 2), peak(math.atanh(0.5), 0.75e6)),
        (exp(-(10**12) * (abs(x) - 0.7) ** 2), 2 * peak(0.7, 1e6)),
        (exp(-(10**12) * (x**2 + x - 2) ** 2), peak(1, 3e6) + peak(-2, 3e6)),
        (exp(-(10**12) * sp.tanh(x - 1) ** 2), peak(1, 1e6)),
        (1 + 10**6 * exp(-(10**6) * abs(x - 0.7)), 1 + 2 * math.exp(-0.245) / math.sqrt(2 * math.pi)),
        (sp.tanh(10**7 * (x**2 - 2)), 2 * math.erfc(1) - 1),
    ],
    ids=str,
)
def test_a_narrow_feature_of_a_curved_argument(integrand, expected):
    point = Potential(Average(integrand, x)).solve()
    assert_within(point, "value", expected, 1e-9 * abs(expected))
    assert point.uncertainty["value"] < 0.01 * abs(expected)


def log_window(z):
    near, far = special.log_ndtr(1 - 30 * abs(z)), special.log_ndtr(-1 - 30 * abs(z))
    return near + special.log1p(-(math.e ** (far - near)))


@pytest.mark.parametrize(
    ("integrand", "reference"),
    [
        (log((1 + sp.erf(30 * x / sp.sqrt(2))) / 2), lambda z: special.log_ndtr(30 * z)),
        (log(0.5 - 0.5 * sp.erf(30 * x / sp.sqrt(2))), lambda z: special.log_ndtr(30 * z)),
        (log((1 + sp.tanh(30 * x)) / 2), lambda z: special.log_expit(60 * z)),
        (log(H(30 * x - 1) - H(30 * x + 1)), log_window),
        (log(sp.erf((30 * x + 1) / sp.sqrt(2)) / 2 + sp.erf((1 - 30 * x) / sp.sqrt(2)) / 2), log_window),
        (exp(-900 * x**2) / H(30 * x) ** 2, lambda z: 2 * math.pi * hazard(30 * z) ** 2),
        (
            log(1 + 2 * exp(-300) * sp.cosh(300 * x)),
            lambda z: np.logaddexp(0, np.logaddexp(300 * z, -300 * z) - 300),
        ),
        (exp(300 * x) / (1 + exp(300 * x)), lambda z: special.expit(300 * z)),
        (sp.sech(3 * x) ** 2.0, lambda z: 4 * special.expit(6 * z) * special.expit(-6 * z)),
    ],
    ids=lambda each: "" if callable(each) else str(each)[:24],
)
def test_spellings_that_overflow_or_cancel_on_the_way(integrand, reference):
    assert Potential(Average(integrand, x)).solve().value == pytest.approx(
        mean(reference, 0, -1, 1), rel=1e-9
    )


def test_rounding_in_the_logarithm_of_a_number_near_one():
    assert_within(Potential(Average(log(sp.cosh(x / 10**9)), x)).solve(), "value", 5e-19)


def test_a_small_average_may_diverge_too():
    with pytest.raises(NotConverged):
        Potential(Average(1e-30 * exp(0.6 * x**2), x)).solve()


def test_a_whole_power_typed_as_a_float():
    assert Potential((m - 1) ** 2.0, {m: (-oo, oo)}).solve()["m"] == pytest.approx(1)


@pytest.mark.parametrize("beta", [30, 200])
def test_storage_at_a_low_temperature(beta):
    def entropy(q):
        slope = math.sqrt(q / (1 - q))
        energy = mean(
            lambda z: np.logaddexp(-beta, math.log1p(-math.exp(-beta)) + special.log_ndtr(-slope * z)),
            0,
            -special.ndtri_exp(-beta) / slope,
        )
        return math.log(1 - q) / 2 + q / (2 * (1 - q)) + 3 * energy

    b = sp.Symbol("b")
    chance = exp(-b) + (1 - exp(-b)) * H(x * sp.sqrt(m / (1 - m)))
    potential = Potential(log(1 - m) / 2 + m / (2 * (1 - m)) + 3 * Average(log(chance), x), {m: (0, 1)})
    point, built_in = (
        potential.solve(b=beta),
        solve.gardner(K=1, alpha=3, constraint=f"exp(-{beta}*step(-x))"),
    )
    assert point.notes == built_in.notes == ()
    assert_within(point, "value", entropy(point["m"]), 1e-12)
    assert_within(point, "m", built_in.q, built_in.uncertainty["q"])


def test_a_range_that_is_not_two_numbers():
    with pytest.raises(InvalidInput, match="h="):
        FAMILIES["magnet"].potential.crossing(m, beta=1, unit=1, h=[[0], [1, 2]])


@pytest.mark.parametrize(
    ("integrand", "expected"),
    [
        (x**40 * sp.Heaviside(x), math.prod(range(1, 40, 2)) / 2),
        (abs(x) * exp(2 * x**2 / 5), 5 * math.sqrt(2 / math.pi)),
    ],
    ids=["power", "exponential"],
)
def test_a_kinked_integrand_with_weight_far_in_the_tail(integrand, expected):
    point = Potential(Average(integrand, x)).solve()
    assert_within(point, "value", expected)
    assert point.uncertainty["value"] < 1e-9 * expected


@pytest.mark.parametrize(
    ("shape", "area", "floor"),
    [
        (lambda u: exp(-(u**2)), math.sqrt(math.pi), 0),
        (lambda u: 1 + exp(-(u**2)), math.sqrt(math.pi), 1),
        (lambda u: 1 / (1 + u**4), math.pi / math.sqrt(2), 0),
        (lambda u: 1 + sp.sech(u), math.pi, 1),
    ],
)
def test_a_narrow_peak_whose_place_cannot_be_solved_for(shape, area, floor):
    place = optimize.brentq(lambda z: z + math.tanh(z) - 1, 0, 1, xtol=1e-15)
    expected = area * math.exp(-(place**2) / 2) / math.sqrt(2 * math.pi) / (1 + math.cosh(place) ** -2) / 1e6
    point = Potential(Average(shape(10**6 * (x + sp.tanh(x) - 1)), x)).solve()
    assert_within(point, "value", floor + expected, 1e-10 * expected)
    assert point.uncertainty["value"] < 1e-6 * expected
