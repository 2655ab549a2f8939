"""A model written with conjugates has the equilibrium of the same model with them eliminated by hand."""

import functools
import math
from typing import NamedTuple

import numpy as np
import pytest
import sympy as sp
from sympy import cosh, exp, log, oo, sqrt

from replicalc import NoSolution, NotConverged, Potential
from replicalc.symbolic import Average

m, q, a, u, x, T, h, J, snr, alpha, Delta, rho = sp.symbols("m q a u x T h J snr alpha Delta rho")
OVERLAP, POSITIVE = (0, 1), (0, oo)


class Model(NamedTuple):
    """The ``conjugates`` have a domain and a value each. The parameters are drawn evenly in their logarithms."""

    expr: sp.Expr
    senses: dict
    conjugates: dict
    ranges: dict


def _binary_prior(a):
    return Average(log(cosh(a + sqrt(a) * x)), x) - a / 2


def _sparse_prior(a):
    off, on = (Average(log(1 - rho + rho * exp(-a / 2) * cosh(w * a + sqrt(a) * x)), x) for w in (0, 1))
    return (1 - rho) * off + rho * on


def _glass(field):
    return -(1 - q**2) / (4 * T) + T * a * (1 - q) / 2 - T * Average(log(2 * cosh(sqrt(a) * x + field)), x)


MODELS = {
    "spiked matrix": Model(
        snr * q**2 / 4 - a * q / 2 + _binary_prior(a),
        {q: "max"},
        {a: (POSITIVE, snr * q)},
        {"snr": (0.3, 1e5)},
    ),
    "spiked tensor": Model(
        snr * q**3 / 6 - a * q / 2 + _binary_prior(a),
        {q: "max"},
        {a: (POSITIVE, snr * q**2)},
        {"snr": (1, 1e3)},
    ),
    "sparse spike": Model(
        snr * q**2 / (4 * rho**2) - a * q / 2 + _sparse_prior(a),
        {q: "max"},
        {a: (POSITIVE, snr * q / rho**2)},
        {"snr": (0.3, 3), "rho": (0.02, 0.5)},
    ),
    "spiked covariance": Model(
        alpha * (snr * q - log(1 + snr * q) - snr * a * q) / 2 + _binary_prior(alpha * snr * a),
        {q: "max"},
        {a: (OVERLAP, snr * q / (1 + snr * q))},
        {"snr": (0.1, 1e3), "alpha": (0.01, 30)},
    ),
    "multiple access": Model(
        _binary_prior(a) - a * q / 2 - log(1 + alpha * (1 - q) / Delta) / (2 * alpha),
        {q: "max"},
        {a: (POSITIVE, 1 / (Delta + alpha * (1 - q)))},
        {"alpha": (0.1, 10), "Delta": (1e-6, 10)},
    ),
    "glass in a field": Model(
        _glass(h / T), {q: "max"}, {a: (POSITIVE, q / T**2)}, {"T": (1e-3, 2), "h": (1e-3, 3)}
    ),
    "glass": Model(_glass(0), {q: "max"}, {a: (POSITIVE, q / T**2)}, {"T": (1e-3, 2)}),
    "glass with a coupling": Model(
        J * m**2 / 2 + _glass(J * m / T),
        {m: "min", q: "max"},
        {a: (POSITIVE, q / T**2)},
        {"T": (0.01, 2), "J": (0.5, 3)},
    ),
    "glass with two conjugates": Model(
        T * m * u - J * m**2 / 2 + _glass(u),
        {m: "min", q: "max"},
        {u: ((-oo, oo), J * m / T), a: (POSITIVE, q / T**2)},
        {"T": (0.01, 2), "J": (0.5, 3)},
    ),
    "random field": Model(
        m * u - m**2 / 2 - T * Average(log(2 * cosh((u + h * x) / T)), x),
        {m: "min"},
        {u: ((-oo, oo), m)},
        {"T": (1e-3, 2), "h": (1e-3, 1)},
    ),
}


@functools.cache
def potentials(name):
    """With the conjugates, and without."""
    expr, senses, conjugates, _ = MODELS[name]
    unknowns = dict.fromkeys(senses, OVERLAP)
    domains, values = ({each: pair[k] for each, pair in conjugates.items()} for k in (0, 1))
    return Potential(expr, unknowns | domains, extremize=senses), Potential(
        expr.subs(values), unknowns, extremize=senses
    )


def assert_the_same(name, **parameters):
    point, expected = (each.solve(**parameters) for each in potentials(name))
    assert abs(point.value - expected.value) <= point.uncertainty["value"] + expected.uncertainty["value"], (
        point
    )
    for each in map(str, MODELS[name].senses):
        assert abs(point[each] - expected[each]) <= point.uncertainty[each] + expected.uncertainty[each], (
            point
        )
    for each, (_, value) in MODELS[name].conjugates.items():
        # A point may miss the accuracy only if it says so, and then has to keep its bound.
        error = point.uncertainty[each.name] if any("not reached" in note for note in point.notes) else 0.0
        by_hand = float(value.subs(expected.values))
        assert point[each.name] == pytest.approx(by_hand, rel=1e-7, abs=max(1e-7, error)), point


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("spiked matrix", {"snr": 4}),
        ("spiked matrix", {"snr": 1e5}),
        ("spiked covariance", {"alpha": 20, "snr": 500}),
        ("multiple access", {"alpha": 1, "Delta": 0.003}),
        ("multiple access", {"alpha": 1.8, "Delta": 0.1}),
        ("glass in a field", {"T": 0.05, "h": 0.5}),
        ("glass in a field", {"T": 0.001, "h": 0.5}),
        ("glass in a field", {"T": 1.5, "h": 3}),
        ("glass in a field", {"T": 0.001, "h": 0}),
        ("glass in a field", {"T": 0.001, "h": 3}),
        ("glass with a coupling", {"T": 0.28, "J": 2.63}),
        ("glass with a coupling", {"T": 1.37, "J": 0.563}),
        ("glass with a coupling", {"T": 1.04, "J": 0.555}),
        ("glass with two conjugates", {"T": 1.41, "J": 0.7}),
    ],
    ids=str,
)
@pytest.mark.slow
def test_a_hard_point(name, parameters):
    assert_the_same(name, **parameters)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("spiked covariance", {"alpha": 20, "snr": 30}),
        ("spiked covariance", {"alpha": 1, "snr": 1000}),
        ("multiple access", {"alpha": 1.8, "Delta": 0.001}),
        ("multiple access", {"alpha": 0.1, "Delta": 0.001}),
    ],
    ids=str,
)
def test_a_corner_that_is_flat_to_rounding_does_not_tie_with_the_root(name, parameters):
    expr, _, conjugates, _ = MODELS[name]
    domain, value = conjugates[a]
    point = Potential(expr, {a: domain, q: OVERLAP}, extremize={a: "max", q: "min"}).solve(**parameters)
    assert point["a"] == pytest.approx(float(value.subs({**parameters, q: 1})), rel=1e-9)
    assert point.notes == ()


def _bipartite_glass(domain):
    layers = sum(Average(log(2 * cosh((h + sqrt(each / 2) * x) / T)), x) for each in (q, a))
    expr = layers / 2 + (1 - q) * (1 - a) / (8 * T**2)
    return Potential(expr, {q: OVERLAP, a: domain}, extremize={q: "min"})


def test_where_the_root_of_a_conjugate_leaves_its_domain_is_no_corner():
    narrow, wide = _bipartite_glass(OVERLAP), _bipartite_glass(POSITIVE)
    for potential, temperature, field in ((narrow, 0.03, 0.3), (wide, 0.1, 1), (wide, 0.02, 1.2)):
        point = potential.solve(T=temperature, h=field)
        same_layers = potentials("glass in a field")[1].solve(T=temperature * 2**0.5, h=field * 2**0.5)
        assert (point["q"], point["a"]) == pytest.approx((same_layers["q"],) * 2, rel=1e-8)
    for temperature, field in ((0.1, 1), (0.02, 1.2)):
        with pytest.raises(NotConverged, match="root of a conjugate leaves its domain"):
            narrow.solve(T=temperature, h=field)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_at_random_parameters(name):
    rng, count, refused = np.random.default_rng(0), 50, 0
    for _ in range(count):
        drawn = {each: math.exp(rng.uniform(*np.log(ends))) for each, ends in MODELS[name].ranges.items()}
        try:
            assert_the_same(name, **drawn)
        except (NoSolution, NotConverged):
            refused += 1
    assert refused <= 0.02 * count
