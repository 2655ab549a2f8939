"""The Gibbs and Bayes errors: the means of 2 P (1-P) and of min(P, 1-P).

Both are piecewise polynomials in each unit's chance p, so they take Gauss rules in p itself, on which the Gibbs
error is exact. Quadrature converges slowly on the kink of the minimum. Where units are unsure, the exact mean
over unit 1 smooths it. Where they are mostly sure, a polynomial with nearly the same mean stands in for it.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev
from scipy.interpolate import make_interp_spline
from scipy.special import expit, ndtr

from replicalc.averages.votes.cavity import Cavities
from replicalc.averages.votes.interface import Array, UnitLaw
from replicalc.averages.votes.logits import TINY, central_spacing, mean_variance
from replicalc.averages.votes.rules.gauss import (
    MOSTLY_DECIDED,
    Symmetric,
    gauss_rule,
    lobatto_rule,
    with_decided,
)
from replicalc.model.decoders import Decoder
from replicalc_generated.prelude import gauss_legendre

IN_CHANCE = Symmetric(2)

# Below this mean variance of a vote, a committee's P spreads over the whole of (0, 1) in the typical way.
_MOSTLY_SURE = 0.7
_HIGHEST_DEGREE = 24
_SUBDIVISIONS = 32

# The mean of min(P, 1-P) over unit 1, from P by output (one and its complement), vote of unit 1, configuration.
Minimum = Callable[[Array], Array]


def _subdivided(law: UnitLaw) -> UnitLaw:
    """The same law on a much finer grid, on which a kink does little harm."""
    nodes = np.arange(len(law.logit))
    columns = np.array([np.log(law.weights + TINY), np.arcsinh(law.logit / 10)]).T  # neither grows fast
    finer = np.linspace(0, nodes[-1], _SUBDIVISIONS * nodes[-1] + 1)
    log_weights, tamed = make_interp_spline(nodes, columns, k=5)(finer).T
    return UnitLaw(np.exp(log_weights) / np.exp(log_weights).sum(), 10 * np.sinh(tamed))


def _exact_minimum(law: UnitLaw) -> Minimum:
    """P is linear in unit 1's mean vote m, so only the function E max(m - s, 0) is needed."""
    finer = _subdivided(law)
    order = np.argsort(finer.logit)
    weights, vote = finer.weights[order], np.tanh(finer.logit[order] / 2)
    overshoot = np.cumsum((weights * vote)[::-1])[::-1] - vote * np.cumsum(weights[::-1])[::-1]

    def minimum(chances: Array) -> Array:
        mean, swing = chances.mean(axis=1), np.abs(chances[0, 1] - chances[0, 0]) + TINY
        return mean.min(axis=0) - swing * np.interp(np.abs(mean[0] - mean[1]) / swing, vote, overshoot)

    return minimum


def _polynomial_fit(variance: float, degree: int) -> Array:
    """The Chebyshev series in 1 - 8 P (1-P) that, times P (1-P), comes closest to the minimum for a typical P.

    Its law is the one of a normal CDF at a wide normal argument. P has it both when one unit decides and when
    many do. The error of the mean is then the product of two small things: the misfit, and the part of the true
    law that neither the typical law nor the polynomial accounts for.
    """
    nodes, weights = gauss_legendre(96)
    z = 7 * nodes
    chance, complement = ndtr(z), ndtr(-z)
    roots = np.sqrt(weights * np.exp(-0.6 * (variance * z) ** 2 / (1 - variance)) * chance * complement)
    basis = chebyshev.chebvander(1 - 8 * chance * complement, degree // 2)
    return np.linalg.lstsq(basis * roots[:, None], roots / chance)[0]


def _fitted_minimum(rule: UnitLaw, coefficients: Array, chances: Array) -> Array:
    mean = np.zeros(chances.shape[2])
    for weight, vote in zip(rule.weights, expit(np.array([-rule.logit, rule.logit]).T), strict=True):
        doubt = np.multiply(*(vote @ chances))
        mean += weight * doubt * chebyshev.chebval(1 - 8 * doubt, coefficients)
    return mean


def chance_rule(law: UnitLaw, size: int) -> UnitLaw:
    """A rule that is exact for polynomials in p of degree 2 size - 3, however few units are undecided."""
    if mean_variance(law) < MOSTLY_DECIDED:
        return with_decided(*lobatto_rule(law, IN_CHANCE, size))
    return gauss_rule(law, IN_CHANCE, size)


def unit_errors(law: UnitLaw) -> tuple[float, float]:
    """Both errors of a single unit."""
    finer = _subdivided(law)
    return mean_variance(law) / 2, float(finer.weights @ expit(-np.abs(finer.logit)))


def _by_output(cavities: Cavities) -> Iterator[tuple[Array, Array]]:
    """From batches with the rows of `with_complements`: weights, and P as a `Minimum` takes it."""
    for weights, plus, minus in cavities:
        yield weights, np.stack([minus, plus], axis=1)[:: len(plus) // 2]


def gibbs_error(law: UnitLaw, cavities: Cavities) -> float:
    """The mean of 2 P (1-P), as a sum of terms that are not negative."""
    variance, total = mean_variance(law), 0.0
    for weights, (chance, complement) in _by_output(cavities):
        total += weights @ ((chance * complement).sum(axis=0) + variance * (chance[1] - chance[0]) ** 2 / 2)
    return float(total)


def fitted_degree(decoder: Decoder, law: UnitLaw) -> int:
    """The highest degree of a polynomial in place of the minimum that the grid can average; 0 if none is used."""
    if mean_variance(law) >= (_MOSTLY_SURE if decoder.family == "committee" else 2 * MOSTLY_DECIDED):
        return 0
    return min(2 * math.ceil(1.5 / central_spacing(law)), _HIGHEST_DEGREE)


def error_form(decoder: Decoder, law: UnitLaw) -> tuple[object, ...]:
    """The choices that go into the error rates for this law. Their own errors jump where one changes."""
    return fitted_degree(decoder, law), mean_variance(law) < MOSTLY_DECIDED


def bayes_error(decoder: Decoder, law: UnitLaw, cavities: Cavities, size: int) -> float:
    """The mean of min(P, 1-P), when the other units have a rule of ``size`` nodes."""
    variance = mean_variance(law)
    minimum: Minimum
    if degree := min(fitted_degree(decoder, law), 2 * size - 4):
        minimum = partial(
            _fitted_minimum, chance_rule(law, degree // 2 + 3), _polynomial_fit(variance, degree)
        )
    else:
        minimum = _exact_minimum(law)
    return float(sum(weights @ minimum(chances) for weights, chances in _by_output(cavities)))
