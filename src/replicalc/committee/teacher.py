"""The equations for learning a rule, at r = 1 and at any r: generated integrands on numerical rules."""

import math
from dataclasses import dataclass, field, replace

from replicalc.averages.votes import coarse_trace, error_form, spectrum_averages
from replicalc.averages.votes.interface import Array
from replicalc.averages.votes.scenarios import TeacherLabels
from replicalc.committee.problem import (
    COARSE_STEPS,
    LOGARITHM_LIMIT,
    Evaluation,
    Problem,
    Rule,
    log_ratio,
    overlap_fields,
    split,
)
from replicalc.committee.units import FieldRule, gardner_unit, layer_variance, tilted_unit
from replicalc.model.weights import SPHERICAL, Weights
from replicalc_generated import parts, storage, teacher


@dataclass(frozen=True)
class _Learning(Problem):
    """What the problems with a teacher share."""

    @property
    def scenario(self) -> TeacherLabels:
        return TeacherLabels()

    @property
    def reach(self) -> float:
        return LOGARITHM_LIMIT


@dataclass(frozen=True)
class Teacher(_Learning):
    """r = 1 and p = q, for q alone, when the share ``noise`` of the labels is flipped.

    The value is S_G, which includes the noise's own entropy. If ``complete`` is set, the fields include M_D,
    and the error rates against the clean output. M_D takes ``unit_entropy``, the S_G of one unit with these weights
    and clean labels at the load alpha K.

    With discrete weights, the field ``advantage`` is `perfect_entropy` less S_G: this branch wins while it is positive.
    """

    complete: bool = False
    noise: float = 0.0
    weights: Weights = SPHERICAL
    unit_entropy: float = field(default=0.0, compare=False)

    @property
    def scenario(self) -> TeacherLabels:
        return TeacherLabels(self.noise)

    @property
    def has_perfect_branch(self) -> bool:
        return self.weights.is_discrete

    @property
    def perfect_entropy(self) -> float:
        """S_G on the branch q = 1 of discrete weights, where the labels tell which of them the teacher has."""
        return self.weights.log_total + self.scenario.own_entropy(self.alpha)

    @property
    def information_bound(self) -> float:
        """Roughly, the load at which the labels could first single out a teacher with discrete weights."""
        ignorant = gardner_unit(FieldRule.resolving(0.0, 1.0, COARSE_STEPS[0]), 1.0).law
        return (
            self.weights.log_total / -coarse_trace(self.decoder, self.scenario).averages(ignorant).log_chance
        )

    @property
    def reach(self) -> float:
        return self.weights.highest[1]

    @property
    def highest_structure(self) -> float:
        """With discrete weights the load only falls from there on, whatever K is."""
        return 0.0 if self.has_perfect_branch else super().highest_structure

    @property
    def lowest_structure(self) -> float:
        """Noise hides a rare output until the units together make it likelier, which takes q of about 1 / K."""
        rare_output = self.noise > 0 and self.decoder.family in ("and", "spelled")
        return min(super().lowest_structure, -math.log(min(self.K, 1e3)) - 1.5 if rare_output else 0.0)

    def plain(self) -> Problem:
        return replace(self, complete=False)

    def evaluate(self, point: Array, rule: Rule) -> Evaluation:
        q, eps, entropic, _, conjugate = self.weights.at(point[0], teacher=True)
        unit = gardner_unit(FieldRule.resolving(q, eps, rule.step), eps)
        averages = rule.trace.averages(unit.law)
        # The part of S_G that the labels tell about the teacher.
        information = parts.teacher_entropy(entropic, self.weights.log_total, averages.log_chance, self.alpha)
        fields = overlap_fields(q, eps, unit.law)
        fields["value"] = information + self.scenario.own_entropy(self.alpha)
        if self.has_perfect_branch:
            fields["advantage"] = self.weights.log_total - information
        form = averages.form
        if self.complete:
            form += error_form(self.decoder, unit.law)
            fields["entropy"] = teacher.entropy(information, self.unit_entropy)
            fields["gibbs_error"], fields["bayes_error"] = rule.trace.errors(unit.law)
        # q-hat = alpha K E (D_1 / D)^2. The square of the stiffness could overflow, so each side gets one factor.
        response = unit.response(self.K, averages) * unit.stiffness
        ratio = self.alpha * response / (conjugate / unit.stiffness) if q else 1.0
        return Evaluation((log_ratio(ratio),), fields, unit.law, form=form)


@dataclass(frozen=True)
class TeacherSpectrum(_Learning):
    """Any r. After those of storage, the third unknown is ``ln(p^2 / (q - p^2))``.

    The teacher only replaces q by q - p^2 in the weights' entropy, so the storage routines serve with that.
    """

    r: float = 1.0

    def evaluate(self, point: Array, rule: Rule) -> Evaluation:
        K, alpha, r = self.K, self.alpha, self.r
        q, eps = split(1.0, point[0])
        delta, gap = split(eps, point[1])
        p_squared, unexplained = split(q, point[2])
        p = math.sqrt(p_squared)

        # The teacher's layer, in terms of the students' field, may be the thinner one.
        gain, variance = teacher.field(1.0, p, q, unexplained) if q else (0.0, 1.0)
        grid = FieldRule.resolving(
            q, min(layer_variance(delta, gap, r), variance / max(gain, 1e-3) ** 2), rule.step
        )
        unit = tilted_unit(grid, delta, gap, r)
        teacher_unit = gardner_unit(replace(grid, h=gain * grid.h), variance)
        averages, cross = spectrum_averages(
            self.decoder, grid.weights, teacher_unit.law.logit, unit.law.logit
        )

        overlaps = (unexplained, delta, gap, r)
        psi = storage.free_energy(*overlaps, alpha, K, grid.weights @ unit.log_total, averages.log_chance)
        w = storage.size(*overlaps, alpha, unit.given_output(unit.means["size"], K, averages))
        s, entropy = storage.legendre(psi, w, r)
        fields = overlap_fields(q, eps, unit.law) | {"value": s, "w": w, "entropy": entropy}
        fields |= {
            "p": p,
            "one_minus_p": (eps + unexplained) / (1 + p),
            "q_star": q + gap,
            "one_minus_q_star": delta,
        }

        inner = storage.inner_ratio(*overlaps, alpha, unit.given_output(unit.means["inner"], K, averages))
        outer = aligned = 1.0
        if q:
            outer = storage.outer_ratio(*overlaps, alpha, unit.response(K, averages))
            teacher_slope = teacher_unit.stiffness * (teacher_unit.slope + teacher_unit.slope[::-1])
            cross_response = grid.weights @ teacher.cross_response(
                teacher_slope, unit.slope, unit.slope[::-1], cross
            )
            aligned = teacher.overlap_ratio(p, delta, gap, r, alpha, cross_response)
        return Evaluation((log_ratio(outer), -log_ratio(inner), log_ratio(aligned)), fields, unit.law)
