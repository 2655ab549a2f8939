"""Generated code keeps its digits in the cold and next to the edges, and its sizes bound its rounding errors."""

import itertools

import mpmath
import numpy as np
import pytest
import sympy as sp

from replicalc import Potential, theory
from replicalc.symbolic import Average

m, n, k, q, r, V, T, h, J, D, p, w, alpha, rho, x = sp.symbols("m n k q r V T h J D p w alpha rho x")
exp, log, cosh, sinh, sqrt = sp.exp, sp.log, sp.cosh, sp.sinh, sp.sqrt
SHARE = 4e-15
UNIT, BOTH = {m: (0, 1)}, {m: (-1, 1)}
MAGNET = m**2 / 2 - T * log(2 * cosh((m + h) / T))
BRILLOUIN = m**2 / 2 - T * log(sinh(4 * m / T) / sinh(m / (2 * T)))


def evaluated(potential, coordinates, parameters, resolution=4):
    """The value and the gradient, and their sizes."""
    landscape = potential._code.landscape
    given = [float(parameters[name]) for name in landscape.parameters]
    with np.errstate(all="ignore"):
        results = landscape.evaluate(*landscape.placed(list(map(float, coordinates)), given), resolution)
    return results[::2], results[1::2]


def placed(potential, coordinates, parameters):
    """Each unknown, from whichever has the most digits: itself, or one of its distances."""
    landscape = potential._code.landscape
    arguments = landscape.placed(list(map(float, coordinates)), [parameters[e] for e in landscape.parameters])
    point = []
    for index, domain in enumerate(landscape.domains):
        low, high, _ = map(mpmath.mpf, domain(*arguments[: 3 * index], *arguments[3 * len(coordinates) :]))
        own, above, below = (mpmath.mpf(float(each)) for each in arguments[3 * index : 3 * index + 3])
        point.append(
            min((abs(own), own), (above, low + above), (below if high < np.inf else high, high - below))[1]
        )
    return point


# A potential, its domains and parameters, and whether its gradient vanishes at the ends but for tails.
CLOSED = {
    "magnet": (MAGNET, BOTH, {"h": 0.1}, True),
    "coupling": (J * m**2 / 2 - T * log(2 * cosh((J * m + h) / T)), BOTH, {"h": 0.1, "J": 0.7}, True),
    "float coupling": (0.35 * m**2 - T * log(2 * cosh(0.7 * m / T)), BOTH, {}, True),
    "three spins": (2 * m**3 - T * log(2 * cosh(3 * m**2 / T)), UNIT, {}, True),
    "p spins": ((p - 1) * m**p - T * log(2 * cosh(p * m ** (p - 1) / T)), UNIT, {"p": 3.5}, True),
    "Blume-Capel": (m**2 / 2 - T * log(1 + 2 * exp(-D / T) * cosh(m / T)), BOTH, {"D": 0.3}, True),
    "Potts": (m**2 / 3 - T * log(exp(2 * m / (3 * T)) + 2 * exp(-m / (3 * T))), UNIT, {}, True),
    "Potts, p states": (
        (p - 1) * m**2 / (2 * p) + m / p - T * log(exp(m / T) + p - 1),
        UNIT,
        {"p": 5},
        True,
    ),
    "lattice gas": (m**2 / 2 - T * log(1 + w * exp((m + h) / T)), UNIT, {"h": -0.4, "w": 2}, True),
    "five states": (m**2 / 2 - T * log(sum(exp(j * m / T) for j in range(-2, 3))), {m: (-2, 2)}, {}, True),
    "Bose gas": (T * log(1 - exp(-(m + h) / (9 * T))), UNIT, {"h": 0.1}, True),
    "entropy": (T * (m * sp.atanh(m) + log(1 - m**2) / 2) - m**2 / 2, BOTH, {}, False),
    "erf": (m**2 / 2 - m * sp.erf(m / T) - T * exp(-((m / T) ** 2)) / sqrt(sp.pi), BOTH, {}, False),
    "Langevin": (m**2 / 2 - T * log(sinh(m / T) / (m / T)), BOTH, {}, False),
    "Brillouin": (BRILLOUIN, {m: (-4, 4)}, {}, False),
    "Brillouin to its end": (BRILLOUIN, {m: (0, sp.Rational(7, 2))}, {}, False),
    "geometric sum": (log((exp(3 * m / T) - 1) / (exp(m / T) - 1)), BOTH, {}, False),
    "no weight": (log(1 - w + w * exp(m / T)), BOTH, {"w": 0}, False),
    "all the weight": (log(1 - w + w * exp(m / T)), BOTH, {"w": 1}, False),
    "two without weight": (log(w * exp(m / T) + h * exp(-m / T) + J), BOTH, {"w": 0, "h": 0, "J": 2}, False),
    "negative weight": (log(2 * cosh(m / T) + w * exp(m / (2 * T))), BOTH, {"w": -0.9}, False),
    "moving weight": (log(cosh(h / T) + m * sinh(h / T)), BOTH, {"h": 0.9}, False),
    "weight through 0": (log(2 * cosh(m / T) + m * exp(m / (2 * T))), BOTH, {}, False),
    "weight that stays 0": (log(1 + (w * m + h) * exp(m / T)), BOTH, {"w": 0, "h": 0}, False),
    "square": (
        m + (w + exp(-(m**2) / T)) ** -2 + (w + exp(m / T)) ** 3 / cosh(m / T) ** 3,
        BOTH,
        {"w": -3},
        False,
    ),
    "powers": (log(cosh(m / T) ** 2 + w * sinh(m / T) ** 2) + (w + exp(m / T)) ** T, BOTH, {"w": 3}, False),
    "quotient": (sinh(m / T) / (1 + 2 * cosh(m / T)) + exp(-1 / T) * cosh(m / T), BOTH, {}, False),
    "Einstein": ((m / T) ** 2 * exp(m / T) / (exp(m / T) - 1) ** 2, {m: (0.125, 1)}, {}, False),
    "two magnets": (
        (m**2 + n**2) / 2 + J * m * n - T * log(cosh((m + J * n) / T)) - T * log(cosh((n + J * m) / T)),
        {m: (-1, 1), n: (-1, 1)},
        {"J": 0.3},
        True,
    ),
    "three magnets": (
        J * (m * n + n * k + k * m)
        - T * sum(log(cosh(J * (m + n + k - each) / T + h / T)) for each in (m, n, k)),
        {m: (-1, 1), n: (-1, 1), k: (-1, 1)},
        {"J": 0.7, "h": 0.1},
        True,
    ),
}


QUICK = {"magnet", "p spins", "Blume-Capel", "Potts", "Brillouin", "no weight", "negative weight", "entropy"}


@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in CLOSED]
)
def test_sizes_bound_the_rounding(name):
    expr, domains, fixed, saturates = CLOSED[name]
    potential = Potential(expr, domains)
    symbols = [*domains, T, *map(sp.Symbol, fixed)]
    exact = sp.nsimplify(expr, rational=True)
    reference = sp.lambdify(symbols, [exact, *(exact.diff(each) for each in domains)], "mpmath", cse=True)
    line = {1: (-300, -35, -3, -1e-7, 0.4, 2, 35, 300), 2: (-40, 0.3, 35), 3: (-1, 38)}[len(domains)]
    for temperature, point in itertools.product(
        (1e-3, 0.03, 2), itertools.product(line, repeat=len(domains))
    ):
        values, sizes = evaluated(potential, point, fixed | {"T": temperature})
        with mpmath.workdps(450):
            at = placed(potential, point, fixed | {"T": temperature})
            expected = reference(*at, *map(mpmath.mpf, (temperature, *fixed.values())))
        for value, size, right in zip(values, sizes, expected, strict=True):
            if abs(right) < 1e300:
                assert abs(value - right) <= SHARE * size + 1e-300 < np.inf, (temperature, point)
        if saturates and temperature == 1e-3 and min(point) > 30:
            assert all(size < 1000 * abs(value) for value, size in zip(values[1:], sizes[1:], strict=True))


@pytest.mark.parametrize("side", [1, -1])
def test_the_root_of_a_cold_magnet(side):
    magnet = Potential(MAGNET, BOTH)
    for distance, sign in ((2.5328330e-14, 1), (2.5328332e-14, -1)):
        (_, slope), (_, size) = evaluated(magnet, [side * np.log(2 / distance - 1)], {"T": 1 / 16, "h": 0})
        assert side * sign * slope > SHARE * size


@pytest.mark.parametrize(("name", "slope"), [("Langevin", 0), ("Brillouin", 0), ("weight through 0", 0.5)])
def test_the_middle_of_a_domain(name, slope):
    expr, domains, _, _ = CLOSED[name]
    values, sizes = evaluated(Potential(expr, domains), [0], {"T": 0.01})
    assert np.isfinite([*values, *sizes]).all()
    assert values[1] == pytest.approx(slope, abs=1e-12)


def test_a_quotient_of_exponentials_that_overflow():
    point = Potential(h**2 * exp(h) / (exp(h) - 1) ** 2, unknowns={}).solve(h=400)
    assert point.value == pytest.approx(160000 * np.exp(-400), rel=1e-12, abs=0)


def test_a_symbol_as_the_weight_of_a_steep_exponential():
    mean = Potential(Average(log(1 - r + r * exp(10 * x**2)), x), unknowns={})
    assert mean.solve(r=0.2).value == pytest.approx(8.824633233, abs=1e-9)


def mean(f, *places):
    edges = sorted({-45, -8, -3, 0, 3, 8, 45, *places})
    return mpmath.quad(lambda z: mpmath.npdf(z) * f(z), edges, method="gauss-legendre")


def test_a_moving_step_as_a_weight():
    potential = Potential(Average(log(1 + w * sp.Heaviside(x - m) * exp(1 / T)), x), BOTH)
    values, sizes = evaluated(potential, [1], {"w": 2, "T": 1e-3})
    place, height = mpmath.tanh(0.5), 1000 + mpmath.log(2)
    check(values[0], sizes[0], height * mpmath.ncdf(-place))
    check(values[1], sizes[1], -height * mpmath.npdf(place))


def tail(u):
    """1 - tanh(u)."""
    return 2 * mpmath.sigmoid(-2 * u)


def check(value, size, expected, share=1e-11):
    assert abs(value - expected) <= SHARE * size <= share * abs(expected)


@pytest.mark.slow
def test_hopfield_in_the_cold():
    C = 1 - (1 - q) / T
    free_energy = (
        alpha / 2
        + m**2 / 2
        + alpha * T / 2 * (log(C) - q / (T * C))
        + alpha * r * (1 - q) / (2 * T)
        - T * Average(log(2 * cosh((m + sqrt(alpha * r) * x) / T)), x)
    )
    domains = {m: (0, 1), q: (0, 1), r: (0, sp.oo)}
    point = (38, 37, 0)
    hopfield, parameters = Potential(free_energy, domains), {"alpha": 0.01, "T": 0.05}
    values, sizes = evaluated(hopfield, point, parameters)
    with mpmath.workdps(40):
        overlap, order, _ = placed(hopfield, point, parameters)
        load, cold = map(mpmath.mpf, parameters.values())
        rests = [
            mean(lambda z, j=j: z**j * tail((overlap + mpmath.sqrt(load) * z) / cold), -10, -14)
            for j in (0, 1)
        ]
        check(values[1], sizes[1], overlap - 1 + rests[0])
        check(values[3], sizes[3], load * (1 - order) / (2 * cold) + mpmath.sqrt(load) * rests[1] / 2)


def test_a_binary_student_next_to_its_teacher():
    point = (50, np.log(90))
    values, sizes = evaluated(theory(weights="binary", scenario="teacher"), point, {"alpha": 1.3})
    with mpmath.workdps(40):
        field = mpmath.exp(point[1])
        root = mpmath.sqrt(field)
        rest = mean(
            lambda z: (1 + z / (2 * root)) * tail(field + root * z), *(j / 2 - root for j in range(-6, 7))
        )
        check(values[2], sizes[2], rest - mpmath.sigmoid(-50) / 2)


@pytest.mark.slow
def test_sparse_regression_without_noise():
    def L(b):
        return log(1 - rho + rho * exp(b**2 / (2 + 2 * r)) / sqrt(1 + r))

    prior = (1 - rho) * Average(L(sqrt(r) * x), x) + rho * Average(L(sqrt(r + r**2) * x), x)
    potential = Potential(prior - r * (rho - V) / 2 - alpha / 2 * log(D + V), {V: (0, rho), r: (0, sp.oo)})
    point = (-26, np.log(1e12))
    values, sizes = evaluated(potential, point, {"rho": 0.2, "alpha": 0.5, "D": 1e-12})
    integrand = sp.lambdify(
        (r, rho, x), ((1 - rho) * L(sqrt(r) * x) + rho * L(sqrt(r + r**2) * x)).diff(r), "mpmath"
    )
    with mpmath.workdps(40):
        density, conjugate = mpmath.mpf(0.2), mpmath.exp(point[1])
        places = [
            side * each for side in (1, -1) for each in (4e-6, 5e-6, 6e-6, 8e-6, 2e-5, 5, 5.5, 6, 7, 12)
        ]
        slope = mean(lambda z: integrand(conjugate, density, z), *places) - density * mpmath.sigmoid(26) / 2
        check(values[2], sizes[2], slope)
