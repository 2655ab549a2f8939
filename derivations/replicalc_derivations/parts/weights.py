"""Weights: the entropic term of the replica-symmetric potential, and the weights' factor in its replicon.

The term is the slope in n of the log-volume of n replicas with the overlap q. Storage takes it at n = 0. A teacher
is one more replica, so there it is taken at n = 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

import sympy as sp

from replicalc.symbolic.algebra import require_zero
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.overlap_matrix import OverlapMatrix
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Definitions
from replicalc_derivations.model import spherical_weights
from replicalc_derivations.parts import replicon
from replicalc_derivations.parts.scenarios import Scenario
from replicalc_derivations.symbols import eps, h, n, q

q_hat = sp.Symbol("q_hat", positive=True)
z = sp.Symbol("z", real=True)
S, S_n, weights_factor = sp.symbols("S S_n Lambda_hat")
_FIRST_ORDER = {
    0: "Take the first order in n.",
    1: "One replica is the teacher. Take the first order in n - 1.",
}


@dataclass(frozen=True)
class Entropic:
    """The term, in q, eps and its own ``unknowns``, each with its domain.

    ``overlap`` gives q and eps where the term is stationary in those. ``log_total`` is the log-volume of all weights.
    """

    term: sp.Expr
    log_total: sp.Expr
    unknowns: dict[sp.Symbol, tuple[sp.Expr, sp.Expr]] = field(default_factory=dict)
    overlap: Definitions = ()


class Weights(ABC):
    """A member gives its entropic term, and what that term says about stability and about q -> 1."""

    @abstractmethod
    def entropic(self, page: Page, scenario: Scenario) -> Entropic:
        """The log-volume, per weight, of the weights that have the overlap q."""

    @abstractmethod
    def replicon_factor(self, page: Page) -> sp.Expr:
        """In storage, minus the inverse of the entropic term's replicon eigenvalue."""

    @abstractmethod
    def divergence(self, page: Page, storage: Entropic) -> sp.Expr:
        """The limit of (1 - q) times the entropic term of storage, as q -> 1."""


@dataclass(frozen=True)
class Spherical(Weights):
    """Real weights of unit norm, whose ``log_volume`` follows from their matrix of overlaps."""

    log_volume: Callable[[OverlapMatrix], sp.Expr] = spherical_weights

    def entropic(self, page: Page, scenario: Scenario) -> Entropic:
        volume = page.quote(
            "The weights are real, with unit norm. Vectors with given overlaps fill a volume whose logarithm, per "
            "weight, is half the ln det of the overlap matrix.",
            S_n,
            self.log_volume(_SYMMETRIC),
            by="tests/derivations/test_free_energy.py::test_determinant_of_explicit_matrices",
        )
        return Entropic(
            page.derive(_FIRST_ORDER[scenario.replicas], S, _slope, volume, scenario.replicas), sp.S.Zero
        )

    def replicon_factor(self, page: Page) -> sp.Expr:
        total = replicon.of_log_determinant(page, self.log_volume, _SYMMETRIC, replicon.MODE, replicon.CHECK)
        eigenvalue = page.derive(
            "Apply the Hessian to the replicon: a change of the overlaps whose rows sum to zero.",
            replicon.in_entries("S", replicon.MODE),
            sp.factor,
            total,
        )
        return page.derive(
            "Take minus the inverse of that eigenvalue.", weights_factor, lambda: -1 / eigenvalue
        )

    def divergence(self, page: Page, storage: Entropic) -> sp.Expr:
        def residue(term: sp.Expr) -> sp.Expr:
            return sp.expand(eps * term).subs(sp.log(eps), 0).subs({eps: 0, q: 1})

        return page.derive(
            "As q -> 1 the entropic term diverges. Multiply it by 1 - q, and take the limit.",
            eps * S,
            residue,
            storage.term,
        )


_SYMMETRIC = OverlapMatrix(own=eps, block=sp.S.Zero, common=q, n=n, r=sp.S.One)


def _slope(volume: sp.Expr, replicas: int) -> sp.Expr:
    # Each replica has unit norm: q + eps = 1.
    return volume.diff(n).subs(n, replicas).subs(q + eps, 1)


@dataclass(frozen=True)
class Binary(Weights):
    """Weights of +1 or -1."""

    values = (1, -1)

    def entropic(self, page: Page, scenario: Scenario) -> Entropic:
        total = sp.Symbol("M", real=True)
        pairs = n * (n - 1) / 2
        page.assume(
            "Each weight J is +1 or -1. A conjugate overlap q_hat fixes the overlap of every pair of replicas, and "
            "the sum over the weights then factorises. Each gives a sum of this W over the values of its n "
            "replicas, where M is their total.",
            sp.Symbol("W"),
            sp.exp(q_hat * (total**2 - n) / 2 - pairs * q_hat * q),
            by="tests/models/test_parts.py::test_binary_entropy_counts_pairs_of_vectors",
        )
        linear = sp.exp(sp.sqrt(q_hat) * z * total)
        square = page.derive(
            "A Gaussian field makes the exponent linear in M.",
            Average(linear, z),
            gaussian_average,
            linear,
            z,
        )
        require_zero(square - sp.exp(q_hat * total**2 / 2), "the field gives back the square of M")
        one_weight = page.derive(
            "Given that field h = sqrt(q_hat) z, the replicas are independent. Sum one over its two values.",
            sp.Function("Z")(h),
            self._one_weight,
        )
        free = -q_hat * n / 2 - pairs * q_hat * q
        page.derive(
            "Collect the n replicas.",
            S_n,
            sp.Add,
            free,
            sp.log(Average(one_weight.subs(h, sp.sqrt(q_hat) * z) ** n, z)),
        )

        def mean(observable: sp.Expr) -> sp.Expr:
            return self._mean(observable, scenario.replicas)

        term = page.derive(
            _FIRST_ORDER[scenario.replicas],
            S,
            lambda: (
                sp.factor(free.diff(n).subs(n, scenario.replicas)).subs(q - 1, -eps)
                + mean(sp.log(one_weight))
            ),
        )
        magnetisation, variance = self._cumulants()
        overlap = page.derive(
            "The derivative in q_hat brings down two replicas of a weight. So q is the mean square of its mean.",
            q,
            mean,
            magnetisation**2,
        )
        return Entropic(
            term, sp.log(len(self.values)), {q_hat: (sp.S.Zero, sp.oo)}, ((q, overlap), (eps, mean(variance)))
        )

    def _one_weight(self) -> sp.Expr:
        return sp.Add(*(sp.exp(h * value) for value in self.values)).rewrite(
            sp.cos
        )  # an even sum of exponentials is a cosh

    def _cumulants(self) -> tuple[sp.Expr, sp.Expr]:
        """The mean and the variance of a weight in the field h, in forms that do not cancel."""
        first, second = (sp.log(self._one_weight()).diff(h, order) for order in (1, 2))
        return sp.trigsimp(first), sp.factor(second.subs(sp.sinh(h) ** 2, sp.cosh(h) ** 2 - 1))

    def _mean(self, observable: sp.Expr, replicas: int) -> sp.Expr:
        """The mean of an even function of h, with the weight Z^replicas.

        Each term exp(J h) of that weight shifts the Gaussian. The two shifts are mirror images, and give one mean.
        """
        require_zero(observable - observable.subs(h, -h), "the two values of a weight are alike")
        tilt = sp.exp(replicas * self.values[0] * sp.sqrt(q_hat) * z)
        shift = sp.factor(gaussian_average(z * tilt, z) / gaussian_average(tilt, z))
        return Average(observable.subs(h, sp.expand(sp.sqrt(q_hat) * (z + shift))), z)

    def replicon_factor(self, page: Page) -> sp.Expr:
        derivatives = dict(zip((replicon.score, replicon.bend), self._cumulants(), strict=True))
        eigenvalue = replicon.of_independent_replicas(page, "W", "Z")
        return page.derive(
            "Here those overlaps are the conjugate ones. Put in Z, and average over h.",
            weights_factor,
            lambda: self._mean(eigenvalue.subs(derivatives), 0),
        )

    def divergence(self, page: Page, storage: Entropic) -> sp.Expr:
        log_weight = page.assume(
            "As q -> 1, q_hat grows, and each weight follows the sign of its field. The larger of the two exponentials "
            "is all that is left of Z.",
            sp.log(sp.Function("Z")(h)),
            sp.Max(*(J * h for J in self.values)),
            by="tests/models/test_parts.py::test_binary_weights_follow_their_fields_near_one",
        )
        frozen = page.derive(
            "Average that over h.",
            Average(sp.log(sp.Function("Z")(sp.sqrt(q_hat) * z)), z),
            gaussian_average,
            log_weight.subs(h, sp.sqrt(q_hat) * z),
            z,
        )
        term = page.derive(
            "Put it into the entropic term.", S, storage.term.replace, Average, lambda *_: frozen
        )
        slope = page.derive("The derivative in q_hat must vanish.", sp.S.Zero, term.diff, q_hat)
        stationary = page.derive("Solve for q_hat.", q_hat, lambda: sp.solve(slope, q_hat)[0])
        return page.derive(
            "Put it back. The entropic term diverges.",
            eps * S,
            lambda: sp.factor(eps * term.subs(q_hat, stationary)),
        )
