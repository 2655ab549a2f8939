"""What a saddle point says of the student: its errors, its loss and its stability."""

from dataclasses import replace

import sympy as sp

from replicalc.symbolic.calculus import mean_of
from replicalc.symbolic.nodes import Average
from replicalc_derivations.replica import variation
from replicalc_derivations.replica.calculation import Calculation
from replicalc_derivations.replica.examples import Examples
from replicalc_derivations.replica.general import Side, general
from replicalc_derivations.replica.glass import Glass
from replicalc_derivations.replica.kernels import Kernel
from replicalc_derivations.replica.limits import slope_of_xi
from replicalc_derivations.replica.notation import Q_0, Labels, R, V, Z_out, Z_w, q_hat, shared
from replicalc_derivations.replica.statement import Statement
from replicalc_derivations.replica.stationarity import DERIVATIVES
from replicalc_derivations.symbols import Q2, Q2_curvature, Q2_slope, alpha, q, x

_EIGENVALUES = sp.symbols("Lambda_w Lambda_out")


def observables(own: Calculation, replicon_name: str, has_a_loss: bool = True) -> dict[str, sp.Expr]:
    """Each is published too, but for the overlaps."""
    stated, page = own.statement, own.page
    is_bayes = stated.labels is Labels.BAYES
    has_teacher = stated.teacher is not None and not isinstance(own, Glass)
    found = {"R": q if is_bayes else R} if has_teacher else {}
    found |= {"q": q, "norm": q if stated.is_cold else q + V}

    def publish(name: str, title: str, value: sp.Expr) -> None:
        own.publish(name, title, sp.Symbol(name), value)
        found[name] = value

    if isinstance(own, Glass):
        value = page.derive(
            "Average the mean of a spin in its field.",
            sp.Symbol("magnetization"),
            lambda: own.weights.mean(lambda kernel: kernel.minimiser if stated.is_cold else kernel.slope),
        )
        publish("magnetization", "The mean of the spins", value.xreplace(own.conjugates))
    if has_teacher:
        distance = page.define(
            "The squared distance of the mean student from the teacher, over N.",
            sp.Symbol("mse"),
            Q_0 - 2 * R + q,
        )
        if is_bayes:
            distance = page.derive(
                "The teacher is one of the replicas, so R = q.", sp.Symbol("mse"), distance.subs, R, q
            )
        publish("mse", "The error of the weights", distance)
        if not is_bayes:  # as two squares, it keeps its digits when it is small
            found["mse"] = shared + sp.factor(distance.subs(q, shared + R**2 / Q_0) - shared)
    if stated.loss is not None and has_a_loss:
        text = (
            "The loss of an example at its proximal point."
            if stated.is_cold
            else "The mean loss is a derivative of ln Z_out in a factor of the loss."
        )
        value = page.derive(
            f"{text} Average that.", sp.Symbol("training_loss"), own.example.mean, lambda each: each.cost
        )
        publish("training_loss", "The mean loss of an example", value)
    if own.is_wide and own.explicit(Q2).has(Average):
        return found
    if has_teacher and stated.label.is_binary:
        value = page.derive(
            "The mean student gives a fresh example the field h that all replicas share. Add the chances of the "
            "labels that the sign of h misses.",
            sp.Symbol("test_error"),
            lambda side: own.through_the_tree(_test_error(stated, side)),
            general(Labels.TEACHER).example,
        )
        publish("test_error", "The error on a fresh label", value)
    found["replicon"] = _replicon(own, replicon_name)
    return found


def _test_error(stated: Statement, side: Side) -> sp.Expr:
    examples, total = Examples(stated, side), sp.S.Zero
    for label in (1, -1):
        _, chance = examples.chance([each for each in stated.label.outcomes if each.value == label])
        total += mean_of(chance.xreplace({x: -label * x}) * sp.Heaviside(x), x)
    return total.xreplace({R: q, shared: q * V / Q_0}) if stated.labels is Labels.BAYES else total


def _replicon(own: Calculation, name: str) -> sp.Expr:
    page, lhs = own.page, sp.Symbol(name)
    eigenvalue = variation.of_independent_replicas(page, "L", "Z")

    def of_side(function: sp.FunctionClass) -> sp.Expr:
        return eigenvalue.xreplace(
            dict(zip((variation.score, variation.bend), DERIVATIVES[function], strict=True))
        )

    def mean(function: sp.FunctionClass, term: sp.Expr) -> sp.Expr:
        side = weights if function == Z_w else own.example
        return side.mean(lambda kernel: term.xreplace({DERIVATIVES[function][1]: kernel.curvature}))

    weights, kernels = own.weights, tuple[Kernel, ...]()
    if own.may_be_perfect:
        # A perfect student lies on an edge, where only the examples' equation holds.
        conjugate = alpha * own.through_the_tree(own.example.mean(lambda kernel: kernel.slope**2))
        weights = replace(weights, solved={q_hat: conjugate * (Q2_slope if own.is_wide else 1)})

    of_weights = page.derive(
        "That holds for Z_w, where the overlaps are the conjugate ones. Put in its second derivative, and average.",
        _EIGENVALUES[0],
        lambda: mean(Z_w, of_side(Z_w)),
    )
    if isinstance(own, Glass):
        text = (
            "The energy's term is a sum over the overlaps, so its eigenvalue is the slope of the conjugate."
        )
        of_example = page.derive(text, _EIGENVALUES[1], slope_of_xi, own.conjugate, q)
        of_weights, load, kernels = of_weights.xreplace(own.conjugates), sp.S.One, (own.weights.kernel,)
    else:
        of_example = page.derive(
            "Likewise for Z_out.", _EIGENVALUES[1], lambda: own.through_the_tree(mean(Z_out, of_side(Z_out)))
        )
        load, kernels = alpha, (own.weights.kernel, *own.example.kernels)
    if own.is_wide:
        of_example = page.derive(
            "The example sees each overlap through Q2. By the chain rule, its derivative in one overlap adds to that.",
            _EIGENVALUES[1],
            lambda: (
                Q2_slope**2 * of_example
                + Q2_curvature * own.through_the_tree(own.example.mean(lambda kernel: kernel.slope**2))
            ),
        )
    determinant = page.derive(
        "The term that joins an overlap to its conjugate couples the two. Take the determinant of the Hessian in such "
        "a pair.",
        lhs,
        variation.coupled,
        own.general.opening,
        _EIGENVALUES[0],
        load * _EIGENVALUES[1],
    )
    page.assume(
        "As in Gardner's analysis, the replicon is the change of the overlaps that breaks replica symmetry first. The "
        "saddle point is stable against it while this has the sign that it has without disorder.",
        by=variation.CHECK,
    )
    value = determinant.xreplace(dict(zip(_EIGENVALUES, (of_weights, of_example), strict=True)))
    slacks = [each.slack for each in kernels]
    if any(each != 1 for each in slacks):
        slack = sp.Min(*slacks).xreplace(own.weights.solved)
        value = page.assume(
            "Where a minimiser jumps, its derivative holds a delta function, whose square has no mean.",
            lhs,
            sp.Piecewise((sp.oo, slack < 0), (value, True)),
            by="tests/stated/test_minimisers.py::test_the_replicon_diverges_where_the_minimiser_jumps",
        )
    own.publish(name, "The replicon. Negative is stable", lhs, value)
    return value
