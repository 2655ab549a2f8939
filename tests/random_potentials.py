"""Free energies from the literature, each with its equations as the literature writes them, solved by SciPy alone."""

import dataclasses
import functools
import math
from collections.abc import Callable

import numpy as np
import sympy as sp
from scipy import special
from sympy import cosh, log, oo, sqrt

from replicalc import Ambiguous, Potential
from replicalc.symbolic import Average, H

q, q_hat, m, r, tau, b, x = sp.symbols("q q_hat m r tau b x")
alpha, beta, h, J, p, rho, lam, noise, kappa, unit = sp.symbols("alpha beta h J p rho lam noise kappa unit")
NODES, WEIGHTS = np.polynomial.legendre.leggauss(24)


def mean(f, *layers):
    """Over a standard normal, on panels that shrink towards each layer."""
    near = np.concatenate([[0], 2.0 ** -np.arange(40), -(2.0 ** -np.arange(40))])
    edges = np.unique(
        np.clip(np.concatenate([np.arange(-38, 39), *(each + near for each in layers)]), -38, 38)
    )
    half = np.diff(edges)[:, None] / 2
    z = edges[:-1, None] + half * (1 + NODES)
    return np.sum(half * WEIGHTS * f(z) * np.exp(-z * z / 2)) / math.sqrt(2 * math.pi)


def every_point(potential, **arguments):
    try:
        return (potential.solve(**arguments),)
    except Ambiguous as error:
        return error.points


def hazard(u):
    return math.sqrt(2 / math.pi) / special.erfcx(u / math.sqrt(2))


@dataclasses.dataclass(frozen=True)
class Family:
    """``sides`` gives the two sides of each equation. ``exists`` says where a point is known to."""

    expr: sp.Expr
    unknowns: dict
    ranges: dict  # of the decimal logarithm of each parameter
    sides: Callable
    exists: Callable = lambda **parameters: True

    @functools.cached_property
    def potential(self):
        return Potential(self.expr, self.unknowns)

    def check(self, point):
        """One Newton step on the reference equations moves no unknown by more than its uncertainty."""
        names = [each.name for each in self.unknowns]
        at, parameters = np.array([point[each] for each in names]), {k: point[k] for k in self.ranges}
        sizes = np.array(
            [min(abs(point[k]) or 1e-9, point.values.get(f"one_minus_{k}", np.inf)) for k in names]
        )
        if (sizes < 1e-7 * abs(at)).any():  # the reference has no digits left
            return False

        def excess(values):
            return np.subtract(*np.transpose(self.sides(*values, **parameters)))

        with np.errstate(all="ignore"):
            shifts = np.diag(1e-4 * sizes)
            inverse = np.linalg.inv(
                np.transpose([excess(at + each) - excess(at - each) for each in shifts]) / 2e-4
            )
            rounding = 1e-13 * np.abs(self.sides(*at, **parameters)).sum(axis=1)
            steps, slack = sizes * (inverse @ excess(at)), sizes * (np.abs(inverse) @ rounding + 1e-12)
        for name, step, allowed in zip(names, steps, slack, strict=True):
            bound = point.uncertainty[name]
            assert abs(step) <= bound + allowed, (
                f"{name} = {point[name]!r} +- {bound:.1e} is off by {step:.1e}"
            )
        return True


def magnetisations(coupling, spread, shift):
    return (
        mean(lambda z, n=n: np.tanh(coupling * (spread * z + shift)) ** n, -shift / spread) for n in (1, 2)
    )


def spin_glass(m, q, beta, h, J):
    return list(zip((m, q), magnetisations(beta, math.sqrt(q), J * m + h), strict=True))


def hopfield(m, q, r, alpha, beta):
    first, second = magnetisations(beta, math.sqrt(alpha * r), m)
    return [(m, first), (q, second), (r * (1 - beta * (1 - q)) ** 2, q)]


def storage(q, alpha, kappa):
    force = mean(lambda z: hazard((kappa + math.sqrt(q) * z) / math.sqrt(1 - q)) ** 2, -kappa / math.sqrt(q))
    return [(q, alpha * (1 - q) * force)]


def learning(q, q_hat, alpha):
    overlap = mean(lambda z: np.tanh(q_hat + math.sqrt(q_hat) * z), -math.sqrt(q_hat))
    force = mean(lambda z: hazard(math.sqrt(q) * z), 0)
    return [(q, overlap), (q_hat * math.sqrt(math.pi * (1 - q) / 2), alpha * force)]


def lasso(tau, b, alpha, rho, lam, noise):
    """State evolution, for a signal of entries 0 and 1."""
    theta = lam * tau / b

    def both(f):
        return sum(
            share * mean(lambda z, s=s: f(s, s + tau * z), (theta - s) / tau, (-theta - s) / tau)
            for s, share in ((0, 1 - rho), (1, rho))
        )

    error = both(lambda s, u: (np.sign(u) * np.maximum(abs(u) - theta, 0) - s) ** 2)
    return [(alpha * tau**2, alpha * noise + error), (alpha, b / tau + both(lambda s, u: abs(u) > theta))]


def envelope(signal):
    """The Moreau envelope of lam |w|, which is Huber's function."""
    u, theta = signal + tau * x, lam * tau / b
    return sp.Piecewise((b * u**2 / (2 * tau), abs(u) < theta), (lam * abs(u) - lam * theta / 2, True))


LABEL = H(x * sqrt(q / (1 - q)))
FAMILIES = {
    "magnet": Family(
        (m / unit) ** 2 / 2 - log(2 * cosh(beta * (m / unit + h))) / beta,
        {m: (-oo, oo)},
        {"beta": (-2, 2), "h": (-9, 1), "unit": (-9, 9)},
        lambda m, beta, h, unit: [(m / unit, math.tanh(beta * (m / unit + h)))],
    ),
    "spin glass": Family(
        J * m**2 / 2
        - beta * (1 - q) ** 2 / 4
        - Average(log(2 * cosh(beta * (sqrt(q) * x + J * m + h))), x) / beta,
        {m: (-1, 1), q: (0, 1)},
        {"beta": (-1, 1.5), "h": (-4, 0), "J": (-1, 0.4)},
        spin_glass,
    ),
    "spherical p-spin": Family(
        beta**2 * (1 - q**p) / 4 + beta**2 * h**2 * (1 - q) / 2 + log(1 - q) / 2 + q / (2 * (1 - q)),
        {q: (0, 1)},
        {"beta": (-1, 3), "h": (-6, 1), "p": (0.3, 1.3)},
        lambda q, beta, h, p: [(q / (1 - q) ** 2, beta**2 * (p * q ** (p - 1) / 2 + h**2))],
    ),
    "Hopfield": Family(
        m**2 / 2
        + alpha / (2 * beta) * (log(1 - beta * (1 - q)) - beta * q / (1 - beta * (1 - q)))
        + alpha * beta * r * (1 - q) / 2
        - Average(log(2 * cosh(beta * (sqrt(alpha * r) * x + m))), x) / beta,
        {m: (0, 1), q: (1 - 1 / beta, 1), r: (0, oo)},
        {"alpha": (-2.5, -0.8), "beta": (0.1, 1.5)},
        hopfield,
        lambda alpha, beta: alpha < 0.12 * (1 - 1 / beta) ** 2,
    ),
    "margin": Family(
        log(1 - q) / 2
        + q / (2 * (1 - q))
        + alpha * Average(log(sp.erfc((kappa + sqrt(q) * x) / sqrt(2 * (1 - q))) / 2), x),
        {q: (0, 1)},
        {"alpha": (-6, 0.4), "kappa": (-4, 0.5)},
        storage,
        lambda alpha, kappa: alpha * mean(lambda z: np.maximum(z + kappa, 0) ** 2, -kappa) < 0.999,
    ),
    "binary teacher": Family(
        -q_hat * (1 + q) / 2
        + Average(log(2 * cosh(q_hat + sqrt(q_hat) * x)), x)
        + 2 * alpha * Average(LABEL * log(LABEL), x),
        {q: (0, 1), q_hat: (0, oo)},
        {"alpha": (-3, 0.2)},
        learning,
        lambda alpha: alpha < 1.49,
    ),
    "lasso": Family(
        alpha * b * (noise / tau - tau) / 2
        - b**2 / 2
        + b * tau * (alpha - 1 / sp.S(2))
        + Average((1 - rho) * envelope(0) + rho * envelope(1), x),
        {tau: (0, oo), b: (0, oo)},
        {"alpha": (-0.7, 0.5), "rho": (-2, -0.3), "lam": (-3, 0), "noise": (-6, 0)},
        lasso,
    ),
}
