"""The whole theory of a statement, as an appendix has it: the potential, its equations, and what follows from them."""

from dataclasses import dataclass, field, replace

import sympy as sp

from replicalc.symbolic.calculus import derivative
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.page import Page
from replicalc.symbolic.records import Chapter, Formula
from replicalc_derivations.replica import equations, perfect, results, stationarity
from replicalc_derivations.replica.calculation import Calculation, Domains, Phi
from replicalc_derivations.replica.notation import E, Labels, V, Z_out
from replicalc_derivations.replica.statement import ALL_REALS
from replicalc_derivations.symbols import q

_MANY = "many_minimisers"


@dataclass(frozen=True)
class Theory:
    """The potential, its unknowns with their domains, and the formulas. That with this ``name`` is the potential.

    Attributes
    ----------
    senses
        For each unknown that is no conjugate, whether the physical point is least or greatest in it.
    slopes
        Derivatives of the potential in a form in which nothing cancels, where differentiating it gives none.
    conditions
        Expressions in the parameters that the derivation has taken to be positive.
    is_convex
        Whether the student's problem is, so that there is one saddle point at most.
    is_confined
        Whether a penalty or a law keeps the weights from growing without bound.
    is_a_count
        Whether the value is the logarithm of a number of students.
    walls
        The unknowns with an edge that is no phase, but the end of what is covered.
    perfection
        The coefficient of ln(1/V) in the value, if that may be negative. The perfect student is then the equilibrium.
    perfect_value
        That of the student that is its teacher, if that is a well with a finite value.
    many
        At T = 0, the theory for where the minimisers are many.
    """

    expr: sp.Expr
    unknowns: Domains
    senses: dict[sp.Symbol, str]
    name: str
    chapter: Chapter
    observables: dict[str, sp.Expr] = field(default_factory=dict)
    slopes: dict[sp.Symbol, sp.Expr] = field(default_factory=dict)
    conditions: tuple[sp.Expr, ...] = ()
    is_convex: bool = False
    is_confined: bool = False
    is_a_count: bool = False
    walls: tuple[sp.Symbol, ...] = ()
    perfection: sp.Expr | None = None
    perfect_value: sp.Expr | None = None
    many: "Theory | None" = None


def theory_of(own: Calculation, name: str, lhs: sp.Expr, replicon_name: str = "replicon") -> Theory:
    """Its potential is published with this name and this left side."""
    value = own.potential(name, lhs)
    equations.steps(own)
    observables, perfection = results.observables(own, replicon_name), perfect.divergence(own, value)
    theory = replace(_theory(own, name, value, observables, perfect.value(own)), many=_many(own))
    return replace(
        theory,
        chapter=own.page.chapter("The replica-symmetric theory of this model"),
        slopes=_slopes(own),
        walls=own.walls,
        perfection=None if perfection is None else own.explicit(perfection),
        conditions=own.conditions,
    )


def _theory(
    own: Calculation, name: str, value: sp.Expr, observables: dict[str, sp.Expr], corner: sp.Expr | None
) -> Theory:
    unknowns, senses = own.unknowns(value)
    names = {each.name for each in unknowns}
    return Theory(
        own.explicit(value),
        {each: (own.explicit(low), own.explicit(high)) for each, (low, high) in unknowns.items()},
        senses,
        name,
        Chapter(""),
        {key: own.explicit(each) for key, each in observables.items() if key not in names},
        is_convex=own.is_convex,
        is_confined=own.is_confined,
        is_a_count=own.is_a_count,
        perfect_value=None if corner is None else own.explicit(corner),
    )


def _slopes(own: Calculation) -> dict[sp.Symbol, sp.Expr]:
    """The terms of the plain derivative in q cancel as q -> 0: for a label that is even in z, or a strong penalty."""
    stated = own.statement
    is_bayes = stated.labels is Labels.BAYES
    if (
        not (is_bayes or (stated.is_cold and own.is_convex))
        or own.is_wide
        or not own.example.term.has(Average)
    ):
        return {}
    side, (force, bend) = own.general.example, stationarity.DERIVATIVES[Z_out]

    def mean(f: sp.Expr) -> sp.Expr:
        if f.has(bend):
            return own.example.mean(lambda kernel: f.xreplace({bend: kernel.curvature}))
        return own.example.mean(lambda kernel: f.xreplace({force: kernel.slope}))

    slope = stationarity.change(side.term, side.meaning, {q: 1, V: -1} if is_bayes else {q: 1}).replace(
        E, mean
    )
    return {q: own.total(sp.factor(derivative(own.explicit(own.weights.term), {q: 1})), own.explicit(slope))}


def _many(cold: Calculation) -> Theory | None:
    """That of the measure which is uniform on the minimisers, if every example can have its least loss."""
    stated = cold.statement
    if not stated.is_cold or stated.loss is None or stated.penalty != 0:
        return None
    least = {each: cold.examples.cost(each).minimisers for each in cold.examples.cases}
    has_points = any(each.low == each.high for own in least.values() for each in own)
    if not all(least.values()) or (
        has_points and (stated.weights.is_discrete or stated.weights == ALL_REALS)
    ):
        return None
    if stated.weights == ALL_REALS and any(
        sp.oo in (-each.low, each.high) for own in least.values() for each in own
    ):
        return None  # their set is unbounded
    warm, value = of_minimisers(cold, cold.page.formulas)
    corner = perfect.value(warm, of_minimisers=True)
    warm.page = Page()  # the observables' steps are those above, with other kernels
    observables = results.observables(warm, "replicon", has_a_loss=False)
    observables["training_loss"] = warm.examples.mean({each: own[0].formula for each, own in least.items()})
    is_counted = all(each.weight == 1 and each.variance == 0 for each in stated.weights.components)
    return replace(_theory(warm, _MANY, value, observables, corner), is_a_count=is_counted)


def of_minimisers(cold: Calculation, formulas: list[Formula]) -> tuple[Calculation, sp.Expr]:
    """The calculation for that measure, and its potential. Its page goes on with these ``formulas``."""
    warm = Calculation(replace(cold.statement, temperature=sp.S.One), steps=cold.blocks.steps)
    warm.page.formulas, warm.sides = formulas, (warm.general.weights, warm.general.example)
    warm.page.assume(
        "If chi has no finite saddle point, many students reach the least loss on every example. Then V stays finite "
        "as T -> 0, and omega tends to 1 where the loss is least and to 0 elsewhere. Go back to the free entropy.",
        by="tests/stated/test_minimisers.py::test_many_minimisers_are_the_limit_of_low_temperatures",
    )
    title = "The entropy of the minimisers, where they are many"
    return warm, warm.terms(*warm.sides, _MANY, title, Phi, of_minimisers=True)
