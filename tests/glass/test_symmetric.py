"""Spin glasses with replica symmetry, against formulas typed by hand; and what `spin_glass` refuses."""

import math

import numpy as np
import pytest
import sympy as sp
from sympy import stats

from replicalc import InvalidInput, spin_glass

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(150)
WEIGHTS = WEIGHTS / WEIGHTS.sum()


def test_the_ferromagnet_solves_sherrington_and_kirkpatricks_equations():
    point = spin_glass("q^2/2", ferromagnetic=1.5).solve(T=0.5)
    M, q = point["magnetization"], point["q"]
    field = (1.5 * M + math.sqrt(q) * NODES) / 0.5
    assert (M, q) == pytest.approx((WEIGHTS @ np.tanh(field), WEIGHTS @ np.tanh(field) ** 2), abs=1e-8)
    assert (M, q) == pytest.approx((0.7325073277, 0.7832206960), abs=1e-9)
    expected = 1.5 * M**2 / 2 - (1 - q) ** 2 / 2 - 0.5 * WEIGHTS @ np.log(2 * np.cosh(field))
    assert point.value == pytest.approx(expected, abs=1e-9)
    assert (point.overlaps, point.parisi) == ((q,), (1.0,))


@pytest.mark.parametrize("spins", ["binary", "spherical", pytest.param([0, 1, 2], marks=pytest.mark.slow)])
def test_the_magnetization_is_the_slope_in_the_field(spins):
    glass = spin_glass("q^2/2 + q^3/8", spins, field="h", ferromagnetic=0.3)
    below, here, above = (glass.solve(T=1.2, h=0.4 + each) for each in (-1e-4, 0, 1e-4))
    assert here["magnetization"] == pytest.approx((below.value - above.value) / 2e-4, abs=1e-7)
    assert here["magnetization"] == pytest.approx(here["M"], abs=1e-9)


def test_a_random_field_adds_to_the_variance():
    q, s = sp.symbols("q s")
    point = spin_glass(q**2 / 2, field=s * stats.Normal("g", 0, 1)).solve(T=0.8, s=0.7)
    assert point["q"] == pytest.approx(
        WEIGHTS @ np.tanh(math.sqrt(point["q"] + 0.49) * NODES / 0.8) ** 2, abs=1e-9
    )


def test_the_symmetric_ground_state():
    assert spin_glass("SK").solve(T=0).value == pytest.approx(-math.sqrt(2 / math.pi), abs=1e-12)


@pytest.mark.parametrize(
    ("covariance", "more", "cause"),
    [
        ("q^2 - q^3", {}, "coefficient of q.3 is negative"),
        ("q", {}, "couples no spins"),
        ("x^2", {}, "overlap q"),
        ("exp(q)", {}, "polynomial"),
        (sp.Symbol("q") ** sp.Symbol("p"), {}, "whole numbers"),
        ("q^2/T", {}, "temperature"),
        ("q^2", {"field": "q"}, "overlap"),
        ("q^2", {"spins": "normal"}, "list of values"),
        ("q^2", {"spins": [1, 1]}, "twice"),
        ("q^2", {"ferromagnetic": "normal(0, 1)"}, "ferromagnetic"),
        ("q^2", {"ansatz": "half"}, "unknown"),
        ("m*q^2", {"ansatz": "1RSB"}, "field of this theory"),
    ],
)
def test_what_is_no_spin_glass_is_refused_with_its_cause(covariance, more, cause):
    with pytest.raises(InvalidInput, match=cause):
        spin_glass(covariance, **more)


def test_a_negative_temperature_is_refused():
    with pytest.raises(InvalidInput, match="T is negative"):
        spin_glass("q^2/2").solve(T=-1)
