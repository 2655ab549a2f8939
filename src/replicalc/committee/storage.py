"""The storage problem's equations at r = 1, at any r, and as r -> 0: generated integrands on numerical rules."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar

from replicalc.averages.votes import orthant_distance
from replicalc.averages.votes.interface import Array, TraceAverages
from replicalc.committee.problem import (
    LOGARITHM_LIMIT,
    Evaluation,
    Problem,
    Rule,
    log_ratio,
    overlap_fields,
    split,
)
from replicalc.committee.units import (
    FieldRule,
    Unit,
    count_unit,
    gardner_unit,
    layer_variance,
    tilted_unit,
)
from replicalc.errors import NoSolution
from replicalc.inputs import positive_number
from replicalc.model.decoders import Decoder
from replicalc.model.weights import SPHERICAL, Weights
from replicalc_generated import parts, stability, storage

_REACH = 24.0  # in ln(q / (1-q)), from where a single unit is undecided


@dataclass(frozen=True)
class Storage(Problem):
    """A storage problem, whose fields include the replicons if ``replicons`` is set."""

    replicons: bool = False

    @property
    def reach(self) -> float:
        return 2 * math.log(self.K) + _REACH

    @property
    def highest_structure(self) -> float:
        return 0.0 if self.decoder.family == "and" else super().highest_structure

    def cancelling_terms(self, point: Array) -> float:
        return math.exp(point[0])

    def plain(self) -> Problem:
        return replace(self, replicons=False)

    def at_one_replica(self) -> Problem:
        return Gardner(self.decoder, self.alpha)

    def grid(self, q: float, variance: float, rule: Rule) -> FieldRule:
        # With more than about a dozen units, the sum over the others smooths the ridges out.
        return FieldRule.resolving(q, variance, rule.step, ridges=self.K <= 12)

    def by_parts(self, q: float) -> bool:
        """Whether ridges rule the error: with very few units or a product law, near q = 1."""
        return q > 0.8 and (self.K <= 4 or self.decoder.family in ("parity", "and"))

    def averages(self, unit: Unit, rule: Rule) -> TraceAverages:
        return rule.averages(unit.law, 4 if self.replicons else 2)

    def response(
        self, unit: Unit, grid: FieldRule, q: float, averages: TraceAverages
    ) -> tuple[float, tuple[object, ...]]:
        """K E (D_1 / D)^2 in units of the stiffness, and the form of the averages that it took."""
        by_parts = self.by_parts(q) and unit.stiffness > 1
        response = (
            unit.response_by_parts(grid.h, q, self.K, averages)
            if by_parts
            else unit.response(self.K, averages)
        )
        return response, (by_parts, *unit.form, *averages.form)

    def replicon_011(
        self, unit: Unit, averages: TraceAverages, rule: Rule, weights_factor: float = 1.0
    ) -> float:
        same_unit = stability.same_unit(
            unit.law.logit, *unit.derivatives(), unit.stiffness, self.K, *averages.shift
        )
        factor = stability.pair_factor(unit.slope, unit.slope[::-1], unit.stiffness)
        two_units = rule.trace.pair_covariance(unit.law, factor)
        return stability.replicon_011(self.alpha * weights_factor, unit.law.weights @ same_unit, two_units)


@dataclass(frozen=True)
class Gardner(Storage):
    """r = 1, for q alone. The load must lie below the ``capacity_share`` of the Gardner capacity."""

    weights: Weights = SPHERICAL

    @property
    def reach(self) -> float:
        return super().reach if self.weights is SPHERICAL else min(super().reach, self.weights.highest[0])

    def at_one_replica(self) -> Problem:
        return self.plain()

    def _weights_side(self, t: float) -> tuple[float, float, float, float, float]:
        """q, 1 - q, the entropic term, and in units of the stiffness q-hat and the weights' factor in the replicon."""
        if self.weights is SPHERICAL:  # q-hat itself would overflow in the largest parity machines
            q, eps = split(1.0, t)
            return q, eps, storage.gardner_entropy(q, eps, 0.0, 0.0), q, 1.0
        q, eps, entropic, _, conjugate = self.weights.at(t, teacher=False)
        factor = self.weights.replicon_factor(t) / eps**2 if self.replicons else 1.0
        return q, eps, entropic, conjugate * eps**2, factor

    def evaluate(self, point: Array, rule: Rule) -> Evaluation:
        q, eps, entropic, conjugate, factor = self._weights_side(point[0])
        grid = self.grid(q, eps, rule)
        unit = gardner_unit(grid, eps)
        averages = self.averages(unit, rule)
        entropy = parts.storage_entropy(entropic, self.weights.log_total, averages.log_chance, self.alpha)
        fields = overlap_fields(q, eps, unit.law) | {"value": entropy}
        if self.replicons:
            fields["replicon_011"] = self.replicon_011(unit, averages, rule, factor)
        response, form = self.response(unit, grid, q, averages)
        ratio = storage.outer_ratio(conjugate, eps, 0.0, 1.0, self.alpha, response) if q else 1.0
        return Evaluation((log_ratio(ratio),), fields, unit.law, unit.stiffness, form)


@dataclass(frozen=True)
class Spectrum(Storage):
    """Any r, with ``ln((1-q*) / (q*-q))`` as the second unknown. r = 0 serves while q* stays below 1."""

    r: float = 1.0
    inner_limits: ClassVar = (-LOGARITHM_LIMIT, 40.0)

    @property
    def coordinates(self) -> tuple[float, ...]:
        return (*super().coordinates, math.log(self.r or 1.0))

    @property
    def kind(self) -> Problem:
        return replace(self, alpha=1.0, r=1.0 if self.r else 0.0)

    @property
    def q_stands_alone(self) -> bool:
        return self.r == 1

    def evaluate(self, point: Array, rule: Rule) -> Evaluation:
        K, alpha, r = self.K, self.alpha, self.r
        q, eps = split(1.0, point[0])
        delta, gap = split(eps, point[1])
        grid = self.grid(q, eps if r == 1 else layer_variance(delta, gap, r), rule)
        unit = tilted_unit(grid, delta, gap, r, curved=r != 1 and self.by_parts(q), replicons=self.replicons)
        if r == 1:
            unit = replace(gardner_unit(grid, eps), means=unit.means)
        averages = self.averages(unit, rule)
        summed = {name: unit.given_output(values, K, averages) for name, values in unit.means.items()}

        overlaps = (q, delta, gap, r)
        phi = storage.free_energy(*overlaps, alpha, K, grid.weights @ unit.log_total, averages.log_chance)
        fields = overlap_fields(q, eps, unit.law) | {"value": phi}
        if r:
            w = storage.size(*overlaps, alpha, summed["size"])
            g, entropy = storage.legendre(phi, w, r)
            fields |= {"q_star": q + gap, "one_minus_q_star": delta, "g": g, "w": w, "entropy": entropy}
        else:
            fields["entropy"] = phi
        if self.replicons:
            fields["replicon_011"] = self.replicon_011(unit, averages, rule)
            fields["replicon_122"] = stability.replicon_122(alpha, summed["bend_squared"])
        response, form = self.response(unit, grid, q, averages)
        outer = storage.outer_ratio(*overlaps, alpha, response) if q else 1.0
        inner = storage.inner_ratio(*overlaps, alpha, summed["inner"])
        return Evaluation((log_ratio(outer), -log_ratio(inner)), fields, unit.law, unit.stiffness, form)


@dataclass(frozen=True)
class Count(Storage):
    """r -> 0 with q* -> 1. The second unknown is ln(1 + mu), in which the equations are regular at mu = 0."""

    inner_limits: ClassVar = (0.0, LOGARITHM_LIMIT)

    def evaluate(self, point: Array, rule: Rule) -> Evaluation:
        K, alpha = self.K, self.alpha
        (q, eps), mu = split(1.0, point[0]), math.expm1(point[1])
        grid = self.grid(q, eps, rule)
        unit = count_unit(grid, eps, mu)
        averages = self.averages(unit, rule)
        opposed = unit.given_output(unit.means["opposed"], K, averages)

        G = storage.count_free_energy(
            q, eps, mu, alpha, K, grid.weights @ unit.log_total, averages.log_chance
        )
        fields = overlap_fields(q, eps, unit.law) | {"value": G, "mu": mu, "entropy": G}
        if self.replicons:
            fields["replicon_011"] = self.replicon_011(unit, averages, rule)
            fields["replicon_122"] = stability.replicon_122(alpha, opposed)
        response, form = self.response(unit, grid, q, averages)
        outer = storage.count_outer_ratio(q, eps, mu, alpha, response) if q else 1.0
        inner = storage.count_inner_ratio(alpha, opposed)
        return Evaluation((log_ratio(outer), log_ratio(inner)), fields, unit.law, form=form)


def counting_problem(plain: Storage) -> Storage:
    """The equations that hold as r -> 0.

    At mu = 0 a field opposes its vote half of the time. If that is not enough for the equation for mu, then
    mu stays 0: q* stays below 1, and every internal representation can be realised.
    """
    if isinstance(plain, Gardner) and plain.weights is not SPHERICAL:
        raise ValueError("The count of internal representations is derived for spherical weights only.")
    if storage.count_inner_ratio(plain.alpha, plain.K / 2) >= 1:
        return Count(plain.decoder, plain.alpha, plain.replicons)
    return Spectrum(plain.decoder, plain.alpha, plain.replicons, r=0.0)


@lru_cache(maxsize=256)
def gardner_capacity(decoder: Decoder, weights: Weights = SPHERICAL) -> tuple[float, float]:
    """The load at which q reaches 1, and a bound on its error."""
    distance, error = orthant_distance(decoder)
    capacity, most = (
        weights.capacity_share * float(storage.gardner_capacity(distance - each)) for each in (0, error)
    )
    return capacity, most - capacity


def storable_load(alpha: object, decoder: Decoder, weights: Weights = SPHERICAL) -> float:
    """A load below the Gardner capacity. Above it a quadrature rule could show a false saddle point."""
    load = positive_number("alpha", alpha)
    capacity, error = gardner_capacity(decoder, weights)
    if load >= capacity - error:
        raise NoSolution(
            f"No saddle point exists for alpha={load:g}: for K={decoder.K:.6g} the overlap q reaches 1 at the "
            f"Gardner capacity {capacity:.7g}. Give a load between 0 and that."
        )
    return load
