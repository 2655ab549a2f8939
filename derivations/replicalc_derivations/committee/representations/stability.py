"""Stability of the replica-symmetric saddle point at any r and K: (31) to (33).

Each unit has its own overlap matrix. A replicon of the free energy has an entropic part, an energetic part
Lambda within one unit, and a part Lambda-bar between two. The fluctuation in which all units move together
is the first to turn unstable.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any

import sympy as sp

from replicalc.symbolic.algebra import require_zero, termwise, with_hazard_excess
from replicalc.symbolic.brackets import ARGUMENTS, Bracket, bracket
from replicalc.symbolic.nodes import FieldAverage
from replicalc.symbolic.overlap_matrix import OverlapMatrix
from replicalc.symbolic.page import Mean, Page
from replicalc.symbolic.records import Chapter, Routine, needed
from replicalc.symbolic.replicons import Combination, Orbit, between_blocks, within_block
from replicalc_derivations.committee.representations import free_energy, saddle, vote_shift
from replicalc_derivations.committee.representations.marked_units import MarkedUnits, as_on_paper
from replicalc_derivations.model import Model
from replicalc_derivations.replica.variation import entry_steps, in_entries, of_log_determinant
from replicalc_derivations.symbols import D_1, D_2, D_11, D_12, D, K, alpha, lam, r, stiffness, u

_Lambda, _Lambda_bar, _Lambda_hat, _L, _L_bar = sp.symbols("Lambda Lambda_bar Lambda_hat L L_bar", real=True)
_DIAGONAL = _Lambda - 1 / (K**2 * _Lambda_hat)
_COMBINE = "Combine these entries as in the eigenvalue above."


@dataclass(frozen=True)
class Mode:
    """``K^2 Delta = K^2 conjugate alpha E[same_unit + (K-1) two_units] - 1``.

    For 011 the energetic parts are written in D and its derivatives. For 122 `same_unit` is a function of u,
    whose mean under the trace is meant.
    """

    conjugate: sp.Expr
    same_unit: sp.Expr
    two_units: sp.Expr


@dataclass(frozen=True)
class Stability:
    """The two replicon modes."""

    mode_011: Mode
    mode_122: Mode
    chapter: Chapter


@cache
def derive(model: Model) -> Stability:
    """Both replicons at general r."""
    units, page = MarkedUnits(free_energy.derive(model)), Page(as_on_paper)
    outer = _eigenvalue(page, "011", "between blocks", between_blocks(r), equation=31)
    note = "The paper's last pair (a mu, b nu) is (a mu, a nu)."
    inner = _eigenvalue(page, "122", "within a block", within_block(), equation=32, note=note)
    mode_011, mode_122 = _mode_011(page, model, units, outer), _mode_122(page, model, units, inner)

    scale_122 = mode_122.same_unit.as_independent(u, as_Add=False)[0]
    result_122 = replicon(mode_122.conjugate, alpha * scale_122 * sp.Symbol("bend_response") / K)
    return Stability(mode_011, mode_122, page.chapter("Stability", _routines(model, mode_011, result_122)))


def _eigenvalue(page: Page, name: str, overlaps: str, mode: Combination, **details: Any) -> Combination:
    """(31) and (32): a replicon's eigenvalue in the entries of any Hessian with the replicas' symmetry."""
    page.quote(
        "Is the saddle point stable against overlaps that break replica symmetry? Consider a fluctuation of the "
        f"overlaps {overlaps} whose rows sum to zero, a replicon. It is an eigenvector of the Hessian.",
        by="tests/derivations/test_stability.py::test_replicons_are_eigenvectors_of_an_explicit_hessian",
    )
    eigenvalue = sp.Symbol(f"Lambda_{name}")
    combination = page.quote(
        "Apply the Hessian to it. Entries are equal if a permutation of the blocks, or within blocks, turns one into "
        "the other. Count those of each kind.",
        eigenvalue,
        in_entries("F", mode),
        by="tests/derivations/test_stability.py::test_replicons_are_eigenvectors_of_an_explicit_hessian",
    )
    title = (
        f"The replicon {name} of a Hessian. F_a1b1_a1c1 is the second derivative in the overlaps of the "
        "replicas (a1, b1) and (a1, c1); letters are blocks, and digits places in a block"
    )
    page.formula(f"eigenvalue_{name}", title, eigenvalue, combination, **details)
    return mode


def _mode_011(page: Page, model: Model, units: MarkedUnits, combination: Combination) -> Mode:
    conjugate = _entropic_part(page, model, "011", combination)
    same_unit = page.derive(
        _COMBINE, _L, _in_trace_derivatives, units, _energetic(page, units, combination, 1)
    )
    two_units = page.derive(
        _COMBINE, _L_bar, _in_trace_derivatives, units, _energetic(page, units, combination, 2)
    )
    energetic = alpha * FieldAverage(same_unit * r**2 + (K - 1) * two_units * r**2) / r**2
    _publish(page, model, units, "011", conjugate, energetic, equation=33)
    return Mode(conjugate, sp.factor(same_unit), sp.factor(two_units))


def _in_trace_derivatives(units: MarkedUnits, eigenvalue: sp.Expr) -> sp.Expr:
    return as_square(units.in_trace_derivatives(eigenvalue) * r**2) / r**2


def _mode_122(page: Page, model: Model, units: MarkedUnits, combination: Combination) -> Mode:
    conjugate = _entropic_part(page, model, "122", combination)
    same_unit = page.derive(_COMBINE, _L, _in_one_bracket, _energetic(page, units, combination, 1))
    total = _energetic(page, units, combination, 2)
    two_units = page.derive(_COMBINE, _L_bar, lambda: sp.expand(total.doit()))
    require_zero(two_units, "the mode 122 does not couple two units")
    scale, mean = same_unit.as_independent(Mean, as_Add=False)
    observable = mean.args[0].subs(ARGUMENTS[0], u)
    _publish(page, model, units, "122", conjugate, alpha * scale * FieldAverage(units.mean(observable)))
    return Mode(conjugate, scale * observable, two_units)


def _in_one_bracket(eigenvalue: sp.Expr) -> sp.Expr:
    """The eigenvalue within one unit, for a mode that touches a single block and so is linear in brackets."""
    inside = eigenvalue.replace(Bracket, lambda inside: inside)
    scale, observable = with_hazard_excess(inside, ARGUMENTS[0]).as_independent(ARGUMENTS[0], as_Add=False)
    return scale * Mean(observable)


def _check(name: str) -> str:
    return f"tests/solve/test_second_route.py::test_replicon_{name}_from_one_step_of_symmetry_breaking"


def _entropic_part(page: Page, model: Model, name: str, combination: Combination) -> sp.Expr:
    """The paper's Lambda-hat. The page is then ready for the patterns' part."""
    overlaps, entropic = free_energy.derive(model).overlaps, sp.Symbol("Lambda_S")
    total = of_log_determinant(page, model.weights_entropy, overlaps, combination, _check(name))
    eigenvalue = page.derive(_COMBINE, entropic, lambda: sp.factor(total).subs(saddle.derive(model).lam, lam))
    conjugate = page.define(
        "A unit holds the share 1/K of the weights. The paper states this part by the eigenvalue for the conjugate "
        "overlaps, which is its reciprocal.",
        _Lambda_hat,
        -1 / (K * entropic),
    )
    conjugate = page.derive("Put in its value.", _Lambda_hat, conjugate.subs, entropic, eigenvalue)
    page.quote(
        "Then the patterns' part. The derivative of a Gaussian average in a covariance is one derivative in each of "
        "its two fields. Blocks are independent, so each that is touched gives its own mean.",
        by=_check(name),
    )
    return conjugate


def _energetic(page: Page, units: MarkedUnits, mode: Combination, second_unit: int) -> sp.Expr:
    """The eigenvalue per pattern, for overlaps at unit 1 and at ``second_unit``, at fixed fields.

    A derivative in an overlap acts as one derivative in each of its two replicas' fields. The blocks are
    independent, so each block that is touched gives a bracket.
    """
    require_zero(sum(mode.values()), "the product of first derivatives drops out")

    def factor(unit: int, order: int) -> sp.Expr:
        log_chance = units.theory.log_vote_chance.subs(u, ARGUMENTS[unit - 1])
        result = sp.S.One
        for _ in range(order):
            result = units.in_field(result, unit) + result * units.in_field(log_chance, unit)
        return result

    def entry(orbit: Orbit) -> sp.Expr:
        orders = Counter(zip(orbit, (1, 1, second_unit, second_unit), strict=True))
        blocks = [
            sp.Mul(*(factor(unit, order) for (replica, unit), order in orders.items() if replica[0] == block))
            for block in sorted({block for block, _ in orbit})
        ]
        return sp.Mul(*map(bracket, blocks))

    text = (
        "These are the entries for two overlaps of the same unit, on one pattern and at fixed fields, but for a term "
        "that all share. First both belong to the same two replicas."
    )
    if second_unit != 1:
        text = "Then the entries for overlaps of two different units. First both belong to the same two replicas."
    return entry_steps(page, text, "L" if second_unit == 1 else "L_bar", mode, entry)


def _publish(
    page: Page,
    model: Model,
    units: MarkedUnits,
    name: str,
    conjugate: sp.Expr,
    energetic: sp.Expr,
    **details: int,
) -> None:
    """(33) for one mode, from its Lambda-hat and its Lambda + (K-1) Lambda-bar."""
    diagonal = page.define(
        "Let Lambda and Lambda_bar be alpha times the means of L and L_bar over the fields. If each unit's overlaps "
        "fluctuate with an amplitude of their own, the Hessian in these K amplitudes has Lambda_bar off its diagonal. "
        "On the diagonal stand the patterns' part and the weights'.",
        sp.Symbol("F_l_l"),
        _DIAGONAL,
    )
    page.derive(
        "Take its eigenvalue for equal amplitudes, and multiply by K^2 Lambda_hat. Over K^2 this is the paper's Delta.",
        K**2 * sp.Symbol("Delta"),
        _all_units_together,
        diagonal,
    )
    page.assume(
        "As in Gardner's analysis, the saddle point is stable while Delta < 0. Only the two replicons are examined, "
        "and only with equal amplitudes.",
        by=_check(name),
    )
    result = replicon(conjugate, energetic)
    page.formula(
        f"replicon_{name}",
        f"The stability of the mode {name} at any r and K, K^2 Delta. Negative is stable",
        sp.Symbol(f"replicon_{name}"),
        result,
        needed(((lam, saddle.derive(model).lam), *units.definitions), result),
        uses=(f"eigenvalue_{name}", "saddle_q", "saddle_q_star"),
        **details,
    )


@cache
def _all_units_together(diagonal: sp.Expr = _DIAGONAL) -> sp.Expr:
    """K^2 Delta. The Hessian in the units' amplitudes has the symmetry of one block of K replicas."""
    hessian = OverlapMatrix(own=diagonal - _Lambda_bar, block=_Lambda_bar, common=0, n=1, r=K)
    (eigenvalue,) = (value for value, multiplicity in hessian.spectrum() if multiplicity == 1)
    return sp.collect(sp.expand(K**2 * _Lambda_hat * eigenvalue), _Lambda_hat, sp.factor)


def replicon(conjugate: sp.Expr, energetic: sp.Expr) -> sp.Expr:
    """K^2 Delta, (33), where ``energetic`` is Lambda + (K-1) Lambda-bar."""
    within_one_unit = _all_units_together().subs(_Lambda_bar, 0)
    require_zero(
        _all_units_together() - within_one_unit.subs(_Lambda, _Lambda + (K - 1) * _Lambda_bar),
        "only Lambda + (K-1) Lambda-bar matters",
    )
    return within_one_unit.xreplace({_Lambda_hat: conjugate, _Lambda: energetic})


def as_square(expr: sp.Expr) -> sp.Expr:
    """A perfect square of a rational function, as the square of a sum."""
    root = sp.Mul(*(base ** (power / 2) for base, power in sp.factor(expr).as_powers_dict().items()))
    return termwise(root) ** 2


def _routines(model: Model, mode: Mode, result_122: sp.Expr) -> tuple[Routine, ...]:
    """The replicon 011 through the shift of one unit's vote, and the covariance of two units' votes."""
    votes = vote_shift.derive(model)
    first, second, other, covariance, other_slope = sp.symbols("first second other covariance other_slope")
    mixed = covariance * stiffness**2 * vote_shift.logit_slope * other_slope
    in_logs = {D: 1, D_1: first, D_2: other, D_11: stiffness * second + first**2, D_12: mixed + first * other}

    def per_unit(energetic: sp.Expr) -> sp.Expr:
        return sp.factor((K * mode.conjugate * energetic.subs(in_logs)).subs(lam, r / stiffness))

    pair = per_unit(mode.two_units) / covariance**2
    pair_factor = sp.sqrt(pair.subs(other_slope, vote_shift.logit_slope))
    require_zero(
        pair - pair_factor * pair_factor.subs(vote_shift.logit_slope, other_slope), "the pair term factors"
    )

    slopes = (vote_shift.slope, vote_shift.mirror_slope)
    curvatures = (vote_shift.curvature, vote_shift.mirror_curvature, vote_shift.total_curvature)
    where = (*vote_shift.CHANCES, (vote_shift.logit_slope, votes.logit_slope))
    same_unit, two_units = sp.symbols("same_unit two_units", real=True)
    return (
        Routine(
            "stability",
            "same_unit",
            "The integrand, over h, of the replicon 011 within one unit.",
            (vote_shift.logit, *slopes, *curvatures, stiffness, K, *vote_shift.SHIFTS),
            vote_shift.summed_over_units(per_unit(mode.same_unit).subs(second, votes.second)),
            where,
        ),
        Routine(
            "stability",
            "pair_factor",
            "Each unit's factor on the squared covariance of two votes, in the replicon 011.",
            (*slopes, stiffness),
            pair_factor,
            where,
        ),
        Routine(
            "stability",
            "replicon_011",
            "K^2 Delta for the mode 011, (33), from its parts within one unit and between two.",
            (alpha, same_unit, two_units),
            replicon(1 / K, alpha * (same_unit + two_units) / K),
        ),
        Routine(
            "stability",
            "replicon_122",
            "K^2 Delta for the mode 122, (33), from K <W^2>.",
            (alpha, sp.Symbol("bend_response")),
            result_122,
        ),
    )
