"""How the two sides of a derived potential answer to an overlap that is not in use.

The energy, or the examples, give each overlap a conjugate. The weights give each conjugate an overlap. Where the two
agree the overlap is stationary, and the product of their slopes, less 1, is its replicon.
"""

from collections.abc import Mapping

import numpy as np

from replicalc.averages.chain.derived import Chain
from replicalc.averages.chain.kernels import Kernel
from replicalc.averages.chain.levels import Array
from replicalc.parisi.pieces import Pieces
from replicalc.parisi.terms import Side, Terms
from replicalc.parisi.trials import Cost, Trial
from replicalc_generated.parisi import level_spread


class Responses:
    """At the ``probes``, which are the Parisi function of some ``terms`` on more levels.

    Attributes
    ----------
    conjugates, stiffness
        What the energy gives each overlap, and its slope.
    answers
        The overlaps that weights with a nest give those conjugates.
    mismatch, softness
        By how much each overlap exceeds what the weights give that conjugate, and the slope of what they give. For
        normal weights the mismatch is that of the conjugates, up to a constant.
    """

    def __init__(
        self, pieces: Pieces, terms: Terms, probes: Trial, known: Mapping[tuple[Kernel, Side], Chain]
    ) -> None:
        self._pieces, self._terms, self._probes, self._known = pieces, terms, probes, known
        span, is_cold, count = terms.values["span"], pieces.is_cold, len(probes)
        self._rests, widths = span * probes.complements, span * probes.widths
        overlaps = terms.values["norm"] - span + span * probes.overlaps
        own = terms.eigenvalues[-1] if is_cold else self._rests[-1]
        self._tops: list[float] = []  # the two slopes at the norm, at T = 0

        if pieces.conjugate:
            places = np.append(overlaps, terms.values["norm"])
            values, slopes, _ = np.broadcast_arrays(*pieces.conjugate.routine(places, *terms.given), places)[
                :3
            ]
            self.conjugates, self.stiffness, self._tops = values[:-1], slopes[:-1], [slopes[-1]]
        else:
            variances, slope, bend = (
                np.append(span * probes.overlaps[0], widths[: count - 1 + is_cold]),
                1.0,
                0.0,
            )
            if pieces.covariance:
                shared, slope, bend = pieces.covariance.routine(overlaps, *terms.given)
                variances, own = np.diff(shared, prepend=0.0), 1 - shared[-1]
            first, second = terms.scales.alpha * self._means(
                pieces.examples, terms.of_examples, variances, own, terms.scales.alpha
            )
            self.conjugates, self.stiffness = slope * first, slope**2 * second + bend * first

        if pieces.weights:
            side, top = terms.of_weights, terms.conjugates[-1]
            rises = np.maximum(np.diff([0.0, *self.conjugates, *[top] * is_cold]), 0.0)
            own = side.own if is_cold else side.own + top - rises.sum()
            self.answers, self.softness = self._means(pieces.weights, side, rises, own, 1.0)
            self.mismatch = overlaps - self.answers
        else:
            inner = terms.eigenvalues[-1] * is_cold
            eigenvalues = inner + np.cumsum((probes.sizes * widths)[::-1])[::-1]
            spreads = level_spread(probes.sizes[:-1], widths[:-1], eigenvalues[1:])
            # The constant is the least conjugate, less the part of it that lies below the least overlap in use.
            at = dict(terms.values, q=overlaps[0], lam=eigenvalues[0])
            by_lam = pieces.common.routine(*(at[each] for each in pieces.common.arguments), *terms.given)
            start = -2 * by_lam[1 + pieces.common.arguments.index("lam")]
            self.mismatch, self.softness = (
                np.cumsum(np.append(start, spreads)) - self.conjugates,
                eigenvalues**2,
            )
            self._tops.append(inner**2)

    def _means(
        self, kernels: tuple[Kernel, ...], side: Side, variances: Array, own: float, load: float
    ) -> Array:
        """Of the squares of the slope and of the curvature of each level."""
        if not self._known:
            side = side._replace(variances=tuple(variances), sizes=tuple(self._probes.sizes), own=own)
        chains = [self._known.get((each, side)) or side.chain(each) for each in kernels]
        self._tops.append(load * sum(each.means()[2] for each in chains))
        return np.asarray(sum(np.array(each.border_means()) for each in chains) * np.array([[2.0], [-2.0]]))

    def replicons(self) -> Array:
        """At T = 0 the last is that of the norm."""
        return np.append(self.softness * self.stiffness, [np.prod(self._tops)] * self._pieces.is_cold) - 1

    def mismatches(self) -> tuple[Array, Array]:
        """The mismatch, and its derivative in the depth."""
        rate = self._rests * (1 - self.softness * self.stiffness)
        return self.mismatch, rate if self._pieces.weights else rate / self.softness

    def cost(self, in_use: list[int] | None, unit: float, noise: float) -> Cost:
        """In this ``unit``. Its terms have this relative ``noise``."""
        depths, rests, (mismatch, rate) = self._probes.depths, self._rests, self.mismatches()
        if in_use is not None:  # there it vanishes, but for an error that the neighbours share
            mismatch = mismatch - np.interp(depths, depths[in_use], mismatch[in_use])
        # Over the overlap; or else over the conjugate, since a Legendre transform encloses the same area.
        measure, rates, terms = -rests, rests, self.conjugates
        if self._pieces.weights:
            measure, rates, terms = (
                self.conjugates,
                rests * self.stiffness,
                np.array(self._terms.values["norm"]),
            )
        return Cost(
            mismatch / (2 * unit), rate / (2 * unit), measure, rates, noise * rates * terms / (2 * unit)
        )
