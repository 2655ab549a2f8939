"""A committee's vote averages from their generated expansion in 1/K.

The series is asymptotic. With v = 1 - Q2, its terms fall like powers of 1 / (K v^2) in storage, and of
1 / (K v) with a teacher. Its cost does not depend on K. In storage below v = 1e-6 the second and third
terms start to lose digits, which shows as a larger difference between them.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from replicalc.averages.votes.interface import Array, TraceAverages, UnitLaw
from replicalc.averages.votes.scenarios import Scenario, TeacherLabels
from replicalc.errors import NotConverged
from replicalc_generated import _edgeworth as generated
from replicalc_generated.prelude import panel_rule

MAX_TERMS = 3

_REACH = 12.0  # of a Gaussian variable that is multiplied by a polynomial of high degree
_FARTHEST = {"storage": math.inf, "teacher": 1.5 * _REACH}  # in u: a teacher's integrands die away
_EDGES = np.array([0.0, 1.5, 3.0, 4.5, 6.0, 8.5, _REACH])


@dataclass(frozen=True)
class _MeanVotes:
    """A unit's mean vote ``m`` at the nodes of its law, and the moments through which that law enters."""

    m: Array
    one_minus_m2: Array
    Q2: float
    one_minus_Q2: float
    Y: tuple[float, ...]

    @classmethod
    def of(cls, law: UnitLaw) -> "_MeanVotes":
        m, undecided = np.tanh(law.logit / 2), 4 * expit(law.logit) * expit(-law.logit)
        Q2, v = law.weights @ m**2, law.weights @ undecided
        # 1 - m^2 / Q2, without cancellation at either end. At Q2 = 0 its moments have no effect.
        centred = undecided - v * m**2 / Q2 if Q2 > 0 else 0 * m
        return cls(m, undecided, Q2, v, tuple(law.weights @ centred**k / v for k in range(2, MAX_TERMS + 2)))


def _field_rule(centre: float, width: float, reach: float) -> tuple[Array, Array]:
    """Nodes and weights for a standard normal x, on panels that also resolve u = centre - width x.

    One edge is at u = 0, and the panels end where ``abs(u)`` passes ``reach``.
    """
    doublings = max(math.ceil(math.log2(width)), 0) if width > 0 else 0
    marks = np.concatenate([_EDGES, _REACH * 2.0 ** np.arange(1, doublings + 1)])
    distances = centre - np.concatenate([marks, -marks])
    edges = np.unique(np.concatenate([_EDGES, -_EDGES, distances[abs(distances) < _REACH * width] / width]))
    if width > 1:
        edges = edges[abs(centre - width * edges) <= reach]
    x, weights = panel_rule(edges, 14)
    return x, weights * _density(x)


def _density(x: Array) -> Array:
    return np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi)


@dataclass(frozen=True)
class _Quadrature:
    """Averages a generated series. Row i of ``weights`` holds the mean of the i-th product at each node."""

    terms: int
    u: Array
    tails: tuple[Array, ...]
    weights: Array

    def mean(self, name: str, *arguments: float, leading: Array | None = None) -> float:
        """The mean of the series of this name. ``leading`` stands in for its term of order 0."""
        routines = (getattr(generated, f"{name}_{k}") for k in range(leading is not None, self.terms + 1))
        coefficients = [row for routine in routines for row in routine(*self.tails, *arguments)]
        return float(np.vdot(coefficients if leading is None else [leading, *coefficients], self.weights))


@dataclass(frozen=True)
class Edgeworth:
    """The central limit theorem for a committee of ``K`` units, with ``terms`` corrections in 1/K."""

    K: int
    scenario: Scenario
    terms: int

    def __post_init__(self) -> None:
        if self.K < 3 or self.terms not in range(MAX_TERMS + 1):
            raise ValueError(f"{self} is not valid. K must be at least 3, and terms from 0 to {MAX_TERMS}.")

    @property
    def method(self) -> str:
        """The name under which results report the method."""
        return "Edgeworth"

    def averages(self, law: UnitLaw, moments: int = 2) -> TraceAverages:
        """E ln P, and the first ``moments`` moments of the shift: up to 4 in storage, 2 with a teacher."""
        scenario = self.scenario.name
        with self._finite():
            votes = _MeanVotes.of(law)
            everyone = self._sum_over(votes, marked=0)
            log_chance = everyone.mean(
                f"{scenario}_log", leading=self.scenario.leading_term(everyone.u, everyone.tails)
            )
            others, scale = self._sum_over(votes, marked=1), self.K / (self.K - 1) / votes.one_minus_Q2
            B = [
                scale * others.mean(f"{scenario}_B{2 * k + 2}") if k <= self.terms else 0.0
                for k in range(MAX_TERMS + 1)
            ]
            shift = getattr(generated, f"{scenario}_shift")(votes.m, votes.one_minus_m2, *B)
        return TraceAverages(log_chance, np.array(shift)[:moments])

    def pair_covariance(self, law: UnitLaw, factor: Array) -> float:
        """K (K-1) E[factor_1 factor_2 c^2] in storage, for an even, non-negative factor at the nodes."""
        with self._finite():
            votes = _MeanVotes.of(law)
            weights = law.weights * factor * generated.pair_weight(votes.one_minus_m2) / votes.one_minus_Q2
            W = [weights @ votes.m ** (2 * k) for k in range(MAX_TERMS + 1)]
            return (
                self.K
                * (self.K - 1)
                / (self.K - 2) ** 2
                * self._sum_over(votes, marked=2).mean("storage_pair", *W)
            )

    def errors(self, law: UnitLaw) -> tuple[float, float]:
        """With a teacher, the means over the logits of 2 P (1-P) and of min(P, 1-P)."""
        clean = replace(self, scenario=TeacherLabels())
        with self._finite():
            votes = _MeanVotes.of(law)
            x, u, weights = self._nodes(votes, self.K)
            gibbs = clean._quadrature(votes, self.K, x, u, weights).mean("gibbs")
            bayes = clean._quadrature(votes, self.K, x, u, weights * np.heaviside(u, 0.5)).mean("bayes")

            centre, width = self._scales(votes, self.K)
            if centre < _REACH * width:  # the kink, at u = 0, is the same for both outputs
                x = np.array([centre / width])
                bayes += clean._quadrature(votes, self.K, x, 0 * x, _density(x) / width).mean("bayes_kink")
        return gibbs, bayes

    def _scales(self, votes: _MeanVotes, units: int) -> tuple[float, float]:
        """u = +-centre - width x. In an even committee the ties move the threshold off zero."""
        centre = 0.0 if self.K % 2 else 1 / math.sqrt(float(units) * votes.one_minus_Q2)
        return centre, math.sqrt(votes.Q2 / votes.one_minus_Q2)

    def _nodes(self, votes: _MeanVotes, units: int) -> tuple[Array, Array, Array]:
        """x, u and the weights of a rule for the mean over x and over the two outputs."""
        centre, width = self._scales(votes, units)
        x, weights = _field_rule(centre, width, _FARTHEST[self.scenario.name])
        u = centre - width * x
        if centre == 0:
            return x, u, weights
        return np.concatenate([x, -x]), np.concatenate([u, -u]), np.concatenate([weights, weights]) / 2

    def _sum_over(self, votes: _MeanVotes, marked: int) -> _Quadrature:
        return self._quadrature(votes, self.K - marked, *self._nodes(votes, self.K - marked))

    def _quadrature(self, votes: _MeanVotes, units: int, x: Array, u: Array, weights: Array) -> _Quadrature:
        small = 1 / (float(units) * votes.one_minus_Q2)
        means = np.zeros((0, x.size))
        for k in range(self.terms + 1):
            order = getattr(generated, f"means_{k}")(x, votes.Q2, votes.one_minus_Q2, *votes.Y)
            lower, means = means, small**k * np.array(order)
            means[: len(lower)] += lower
        return _Quadrature(self.terms, u, self.scenario.tails(u), means * weights)

    @contextmanager
    def _finite(self) -> Iterator[None]:
        try:
            with np.errstate(all="raise", under="ignore"):
                yield
        except (FloatingPointError, OverflowError, ZeroDivisionError) as error:
            raise NotConverged(
                f"The Edgeworth series overflows at K={self.K:.6g}: too few of the units are undecided. "
                "It needs K (1 - Q2) well above 1. Use a smaller alpha or a larger K."
            ) from error
