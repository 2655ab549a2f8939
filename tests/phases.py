"""Textbook potentials with several phases, and the senses in which each is extremised."""

import sympy as sp
from sympy import cosh, exp, log, oo, sinh, sqrt

from replicalc import Potential
from replicalc.symbolic import Average, H

m, q, r, V, q0, q1, q_hat, x, y = sp.symbols("m q r V q0 q1 q_hat x y")
T, h, D, J, alpha, rho, Delta = sp.symbols("T h D J alpha rho Delta")

_MAGNET, _C = m**2 / 2 - T * log(2 * cosh((m + h) / T)), 1 - (1 - q) / T
_LABEL = H(x * sqrt(q / (1 - q)))


def _sparse(b):
    return Average(log(1 - rho + rho * exp(b**2 / (2 + 2 * r)) / sqrt(1 + r)), x)


# The expression, the unknowns, and extremize.
MODELS = {
    "magnet": (_MAGNET, {m: (-1, 1)}, "min"),
    "half magnet": (_MAGNET, {m: (0, 1)}, "min"),
    "ln Z": (log(2 * cosh((m + h) / T)) - m**2 / (2 * T), {m: (-1, 1)}, "max"),
    "3-spin": (2 * m**3 - T * log(2 * cosh(3 * m**2 / T)), {m: (0, 1)}, "min"),
    "Blume-Capel": (m**2 / 2 - T * log(1 + 2 * exp(-D / T) * cosh(m / T)), {m: (0, 1)}, "min"),
    "Langevin": (m**2 / 2 - T * log(sinh(m / T) / (m / T)), {m: (0, 1)}, "min"),
    "spin 7/2": (m**2 / 2 - T * log(sinh(4 * m / T) / sinh(m / (2 * T))), {m: (0, 4)}, "min"),
    "glass": (
        J * m**2 / 2 - (1 - q) ** 2 / (4 * T) - T * Average(log(2 * cosh((sqrt(q) * x + J * m + h) / T)), x),
        {m: (-1, 1), q: (0, 1)},
        {m: "min", q: "max"},
    ),
    "Hopfield": (
        alpha / 2
        + m**2 / 2
        + alpha * T / 2 * (log(_C) - q / (T * _C))
        + alpha * r * (1 - q) / (2 * T)
        - T * Average(log(2 * cosh((m + sqrt(alpha * r) * x) / T)), x),
        {m: (-1, 1), q: (1 - T, 1), r: (0, oo)},
        {m: "min"},
    ),
    "sparse": (
        (1 - rho) * _sparse(sqrt(r) * x)
        + rho * _sparse(sqrt(r + r**2) * x)
        - r * (rho - V) / 2
        - alpha / 2 * log(Delta + V),
        {V: (0, rho), r: (0, oo)},
        {V: "max"},
    ),
    "binary teacher": (
        -q_hat * (1 + q) / 2
        + Average(log(2 * cosh(q_hat + sqrt(q_hat) * x)), x)
        + 2 * alpha * Average(_LABEL * log(_LABEL), x),
        {q: (0, 1), q_hat: (0, oo)},
        {q: "max"},
    ),
    "one step": (
        -(1 - 2 * q1 + m * q0**2 + (1 - m) * q1**2) / (4 * T)
        - T / m * Average(log(Average((2 * cosh((h + sqrt(q0) * x + sqrt(q1 - q0) * y) / T)) ** m, y)), x),
        {q0: (0, 1), q1: (q0, 1), m: (0, 1)},
        "max",
    ),
}
MODELS["3-spin glass"] = (
    -(1 + 2 * (1 - m) * q**3 - 3 * q**2) / (4 * T)
    - T / m * log(Average((2 * cosh(sqrt(3 * q**2 / 2) * x / T)) ** m, x)),
    {q: (0, 1), m: (0, 1)},
    "max",
)
MODELS["binary storage"] = (
    -q_hat * (1 - q) / 2 + Average(log(2 * cosh(sqrt(q_hat) * x)), x) + alpha * Average(log(_LABEL), x),
    {q: (0, 1), q_hat: (0, oo)},
    {q: "min"},
)


def potential(name, **more):
    expr, unknowns, extremize = MODELS[name]
    return Potential(expr, unknowns, extremize=extremize, **more)
