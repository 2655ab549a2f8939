"""The student that is its teacher. It lies in a corner of the domains, where no numerical limit is accurate."""

import sympy as sp

from replicalc.symbolic.calculus import mean_of
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.stretches import indicator
from replicalc_derivations.replica.calculation import Calculation
from replicalc_derivations.replica.costs import Cost
from replicalc_derivations.replica.notation import Q_0, Labels, V, q_hat, w, y, z
from replicalc_derivations.replica.statement import Outcome, Statement
from replicalc_derivations.symbols import alpha, q, x


def divergence(own: Calculation, value: sp.Expr) -> sp.Expr | None:
    """The coefficient of ln(1/V) in the entropy of the labels, if some of those are real numbers without noise."""
    stated = own.statement
    if stated.labels is not Labels.BAYES or all(map(stated.label.is_atom, stated.label.outcomes)):
        return None

    def coefficient(term: sp.Expr) -> sp.Expr:
        closed = term.replace(Average, lambda *_: sp.S.Zero).xreplace(
            {q_hat: 1 / V, q: stated.weights.mean_square - V}
        )
        marks = {each: sp.Dummy() for each in closed.atoms(sp.log)}
        marked = closed.xreplace(marks)
        orders = (marked.diff(mark) * sp.cancel(V * each.diff(V)) for each, mark in marks.items())
        return sp.factor_terms(-sp.Add(*orders).subs(V, 0))

    if not coefficient(own.example.term):
        return None
    lhs = sp.Symbol("c")
    own.page.assume(
        "Near a perfect student V -> 0, and q_hat grows like 1/V. The averages that are left stay bounded.",
        by="tests/stated/test_bayes.py::test_the_entropy_diverges_at_the_derived_rate",
    )
    rate = own.page.derive(
        "So the entropy diverges like c ln(1/V), by its logarithms.", lhs, coefficient, value
    )
    own.publish(
        "perfection",
        "Where the perfect student is the equilibrium",
        lhs,
        rate,
        "It is where c is negative. A replica estimate",
    )
    return rate


def value(own: Calculation, of_minimisers: bool = False) -> sp.Expr | None:
    """That of a student with a list of values, if its teacher is one of its wells.

    It is if the loss jumps up where a label without noise changes: any move then costs like the root of its length.
    """
    stated = own.statement
    if stated.labels is not Labels.TEACHER or stated.teacher is None or stated.loss is None or stated.is_cold:
        return None
    sizes = {each.mean: each.weight for each in stated.weights.components}
    is_listed = stated.weights.is_discrete and stated.teacher.is_discrete
    if not is_listed or any(each.mean not in sizes for each in stated.teacher.components):
        return None
    outcomes = stated.label.outcomes
    if stated.label.noises or not all(map(stated.label.is_atom, outcomes)) or not _is_pinned(stated):
        return None
    if of_minimisers and not all(_has_its_least_loss(own, each) for each in outcomes):
        return None

    def one_term(loss: sp.Expr) -> sp.Expr:
        assert stated.teacher is not None
        weights = (
            chance * (sp.log(sizes[mean]) - stated.penalty.xreplace({w: mean}) / stated.temperature)
            for chance, mean, _ in stated.teacher.components
        )
        losses = (
            each.chance * indicator(z, each.low, each.high) * loss.subs(y, each.value) for each in outcomes
        )
        mean = 0 if of_minimisers else mean_of(sp.Add(*losses).xreplace({z: sp.sqrt(Q_0) * x}), x)
        return sp.Add(*weights) - alpha * mean / stated.temperature

    own.page.assume(
        "The loss jumps where the label does, so the teacher itself is a well. As R and q tend to its norm, only its "
        "own term of Z is left.",
        by="tests/stated/test_students.py::test_the_perfect_student_is_the_limit_of_the_potential",
    )
    lhs = sp.Symbol("Phi_perfect")
    found = own.page.derive("Take the logarithm of that term, over N.", lhs, one_term, stated.loss)
    name = "perfect_minimiser" if of_minimisers else "perfect_student"
    own.publish(name, "The value of the student that is its teacher", lhs, found)
    return found


def _is_pinned(stated: Statement) -> bool:
    assert stated.loss is not None
    rise, step = 0.0, sp.Rational(1, 10**12)
    for each in stated.label.outcomes:
        for end, outwards in ((each.low, -step), (each.high, step)):
            if end.is_finite is not False:
                beyond, within = (
                    stated.loss.xreplace({y: each.value, z: end + s}) for s in (outwards, -outwards)
                )
                rise += stated.regime.value((each.chance * (beyond - within)).xreplace({z: end}))
    return rise > 1e-6


def _has_its_least_loss(own: Calculation, outcome: Outcome) -> bool:
    number = own.statement.regime.value
    least = Cost.of("loss", own.statement.loss.subs(y, outcome.value), z, own.statement.regime).minimisers  # type: ignore[union-attr]
    return any(
        number(each.low) <= number(outcome.low) and number(outcome.high) <= number(each.high)
        for each in least
    )
