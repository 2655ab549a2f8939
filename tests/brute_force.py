"""Free energies with several wells, whose equilibrium a dense grid finds and mpmath polishes."""

import dataclasses
import functools
import types
from collections.abc import Callable

import mpmath as mp
import numpy as np
import sympy as sp
from scipy import ndimage, optimize, special

from replicalc import Potential

# ln 2cosh(u), and ln(1 + 2 exp(-d) cosh(u)): as one types them, and as NumPy can take them in the cold.
TYPED = types.SimpleNamespace(
    half=lambda u: sp.log(2 * sp.cosh(u)), one=lambda u, d: sp.log(1 + 2 * sp.exp(-d) * sp.cosh(u))
)
SAFE = types.SimpleNamespace(
    half=lambda u: np.logaddexp(u, -u), one=lambda u, d: np.logaddexp(0, np.logaddexp(u, -u) - d)
)


@dataclasses.dataclass(frozen=True)
class Wells:
    """``free_energy`` is least in the unknowns of the ``box``, once ``inner`` has given the last one, if any.

    With the ``sign`` -1 the potential is its negative, and every sense is turned.
    """

    free_energy: Callable
    box: dict
    ranges: dict
    inner: Callable | None = None
    last: tuple = ()  # the inner unknown's name, its domain, and whether it is maximised rather than a conjugate

    @property
    def domains(self):
        return self.box | dict([self.last[:2]] if self.last else [])

    @functools.cached_property
    def expr(self):
        return self.free_energy(TYPED, *sp.symbols([*self.domains, "T", *self.ranges]))

    @functools.cache  # noqa: B019
    def potential(self, sign):
        outer, opposite = ("min", "max")[::sign]
        senses = dict.fromkeys(self.box, outer) | (
            {self.last[0]: opposite} if self.last[2:] == (True,) else {}
        )
        return Potential(sign * self.expr, self.domains, extremize=senses)

    def __hash__(self):
        return id(self)

    def draw(self, rng):
        return {"T": 10 ** rng.uniform(-3, 0.3)} | {k: rng.uniform(*ends) for k, ends in self.ranges.items()}

    @functools.cached_property
    def _precise(self):
        unknowns = sp.symbols(list(self.domains))
        gradient = sp.Matrix([self.expr]).jacobian(unknowns)
        arguments = [*unknowns, *sp.symbols(["T", *self.ranges])]
        return [
            sp.lambdify(arguments, each, "mpmath")
            for each in (self.expr, gradient.T, gradient.jacobian(unknowns))
        ]

    def minima(self, parameters):
        """The value and the unknowns of the few lowest wells, to 30 digits, from the lowest up."""
        given, bounds = list(parameters.values()), list(self.box.values())

        def completed(outer):
            return [*outer, self.inner(*outer, *given)] if self.inner else list(outer)

        def profile(outer):
            return self.free_energy(SAFE, *completed(outer), *given)

        count = (4001, 301, 61)[len(bounds) - 1]
        grid = np.array(np.meshgrid(*(np.linspace(*each, count) for each in bounds), indexing="ij"))
        values = profile(grid)
        is_well = (values == ndimage.minimum_filter(values, 3, mode="nearest")) & (
            values < values.min() + 0.02
        )
        ends = (
            optimize.minimize(
                profile, each, method="Nelder-Mead", bounds=bounds, options=self._options(each, count)
            ).x
            for each in grid[:, is_well].T[np.argsort(values[is_well])[:12]]
        )
        return sorted(self._polished(completed(each), given) for each in ends)

    def _options(self, start, count):
        steps = np.diag(
            [(sum(ends) / 2 > at or -1) / count for at, ends in zip(start, self.box.values(), strict=True)]
        )
        return {"initial_simplex": start + np.vstack([0 * start, steps]), "xatol": 1e-9, "fatol": 1e-15}

    @mp.workdps(50)
    def _polished(self, start, given):
        value, gradient, hessian = (lambda at, f=f: f(*at, *map(mp.mpf, given)) for f in self._precise)
        at, bounds = mp.matrix([float(each) for each in start]), list(self.box.values())
        for _ in range(60):
            slopes, curvatures = gradient(at), hessian(at)
            for k, (low, high) in enumerate(bounds):
                if (at[k] <= low and slopes[k] > 1e-40) or (
                    at[k] >= high and slopes[k] < -1e-40
                ):  # held by an edge
                    curvatures[k, :], curvatures[:, k], slopes[k] = 0, 0, 0
                    curvatures[k, k] = 1
            if mp.norm(slopes) < 1e-40:
                return value(at), list(at)
            step = mp.lu_solve(curvatures, slopes)
            at -= step
            for k, (low, high) in enumerate(bounds):
                at[k] = min(max(at[k], low), high)
        raise AssertionError(f"The reference does not converge from {start} at {given}.")

    def check(self, point, sign, parameters):
        """The point is the lowest well, or one that ties with it, to within its uncertainty."""
        minima, bound = self.minima(parameters), point.uncertainty
        assert point.kind == "equilibrium"
        with mp.workdps(50):
            assert abs(sign * point.value - minima[0][0]) <= bound["value"], (point, minima)
            assert any(
                all(
                    abs(point[name] - each) <= bound[name] + 1e-30
                    for name, each in zip(self.domains, at, strict=True)
                )
                for value, at in minima
                if value - minima[0][0] <= 2 * bound["value"]
            ), (point, minima)


def _uniform_part(s, T, h, K):
    """The magnetisation of an antiferromagnet at a staggered one: by bisection, since its equation is monotonic."""
    low, high = -1.0, 1.0
    for _ in range(55):
        m = (low + high) / 2
        is_above = 2 * m > np.tanh((h - K * m + s) / T) + np.tanh((h - K * m - s) / T)
        low, high = np.where(is_above, low, m), np.where(is_above, m, high)
    return m


def _three_patterns(f, a, b, c, T, J, K, h):
    sites = sum(f.half((a + h + i * J * b + j * K * c) / T) for i in (1, -1) for j in (1, -1))
    return (a**2 + J * b**2 + K * c**2) / 2 - T * sites / 4


SPIN = (-1, 1)
FAMILIES = {
    "crystal field": Wells(
        lambda f, m, T, D, h: m**2 / 2 - T * f.one((m + h) / T, D / T),
        {"m": SPIN},
        {"D": (0, 0.8), "h": (-0.2, 0.2)},
    ),
    "random field": Wells(
        lambda f, m, T, d, h, p: (
            m**2 / 2 - T * (p * f.half((m + h + d) / T) + (1 - p) * f.half((m + h - d) / T))
        ),
        {"m": SPIN},
        {"d": (0, 1), "h": (-0.1, 0.1), "p": (0.2, 0.8)},
    ),
    "two and three spins": Wells(
        lambda f, m, T, J: J * m**2 / 2 + 2 * m**3 / 3 - T * f.half((J * m + m**2) / T),
        {"m": (0, 1)},
        {"J": (0, 1)},
    ),
    "Landau": Wells(
        lambda f, m, T, a, b, h: (T - a) * m**2 - b * m**4 + m**6 - h * m,
        {"m": (-0.5, 1)},
        {"a": (-0.5, 0.5), "b": (0, 2), "h": (-0.2, 0.2)},
    ),
    "two patterns": Wells(
        lambda f, a, b, T, J, g, h: (
            (a**2 + J * b**2) / 2 - T * (f.half((a + J * b + g) / T) + f.half((a - J * b + h) / T)) / 2
        ),
        {"a": SPIN, "b": SPIN},
        {"J": (0.5, 1.5), "g": (-0.2, 0.2), "h": (-0.2, 0.2)},
    ),
    "quadrupoles": Wells(
        lambda f, m, q, T, K, D, h: m**2 / 2 + K * q**2 / 2 - T * f.one((m + h) / T, (D - K * q) / T),
        {"m": SPIN, "q": (0, 1)},
        {"K": (0.1, 2), "D": (0, 1.5), "h": (-0.1, 0.1)},
    ),
    "antiferromagnet": Wells(
        lambda f, s, m, T, h, K: (
            s**2 / 2 - K * m**2 / 2 - T * (f.half((h - K * m + s) / T) + f.half((h - K * m - s) / T)) / 2
        ),
        {"s": (0, 1)},
        {"h": (0, 2), "K": (0.1, 1.5)},
        _uniform_part,
        ("m", SPIN, True),
    ),
    "conjugate field": Wells(
        lambda f, m, u, T, J, h: m * u - J * m**2 / 2 - m**4 / 4 - h * m - T * f.half(u / T),
        {"m": SPIN},
        {"J": (-0.5, 1), "h": (-0.3, 0.3)},
        lambda m, T, J, h: np.where(abs(m) < 1 - 1e-6, T * special.logit((1 + m) / 2) / 2, J * m + m**3 + h),
        ("u", (-sp.oo, sp.oo), False),
    ),
    "three patterns": Wells(
        _three_patterns,
        {"a": SPIN, "b": SPIN, "c": SPIN},
        {"J": (0.7, 1.3), "K": (0.7, 1.3), "h": (-0.2, 0.2)},
    ),
}
