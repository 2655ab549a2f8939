"""One level of Parisi's hierarchy and its derivatives, as routines from which a solver builds any number of steps.

A level reaches from one overlap to the next. ``size`` is its m, or its c at the capacity, and f(h) the logarithm
of a pattern's weight given the shared field h, which is measured from the margin.
"""

import sympy as sp

from replicalc.symbolic.algebra import solve_linear, with_logs_of_tails
from replicalc.symbolic.nodes import Average, Hazard, HazardExcess, LogAddExp, LogH, Logistic, density
from replicalc.symbolic.records import Routine
from replicalc_derivations.broken import capacity
from replicalc_derivations.broken.capacity import v
from replicalc_derivations.parts.constraints import Margin
from replicalc_derivations.replica.calculation import Calculation
from replicalc_derivations.replica.notation import V
from replicalc_derivations.symbols import h, lam, q, u

size, rise, width, jump = sp.symbols("size rise width jump", positive=True)
slope, curvature = sp.symbols("slope curvature", real=True)


def routines() -> tuple[Routine, ...]:
    """All that the solver evaluates."""
    own, _ = capacity.storage(1, Margin(sp.S.Zero))
    return (*_entropic(own), *_innermost(own), _step(own), *_shifts())


def _routine(name: str, summary: str, arguments: tuple[sp.Symbol, ...], *body: sp.Expr) -> Routine:
    return Routine("parisi", name, summary, arguments, body if len(body) > 1 else body[0])


def _with_derivatives(expr: sp.Expr, *symbols: sp.Symbol) -> tuple[sp.Expr, ...]:
    """The value, the gradient, and the upper triangle of the Hessian by rows."""
    pairs = [(a, b) for index, a in enumerate(symbols) for b in symbols[index:]]
    return (expr, *(sp.factor(expr.diff(*each)) for each in (*((a,) for a in symbols), *pairs)))


def _entropic(one_step: Calculation) -> tuple[Routine, ...]:
    """The three kinds of term in the entropy of the weights, read off the result for one step."""
    (m,), (outer,) = one_step.blocks.sizes, one_step.blocks.eigenvalues
    ends, level = one_step.weights.term.as_independent(m, as_Add=True)
    own, common = ends.as_independent(outer, as_Add=True)
    level = level.subs({m: size, outer: lam * (1 + rise / lam), V: lam})
    order = "its gradient, and the upper triangle of its Hessian by rows"
    return (
        _routine(
            "level_entropy",
            f"One level's part of the entropy of the weights, {order}. The eigenvalue of the overlap matrix is "
            "lam inside the level, and lam + rise outside it.",
            (size, rise, lam),
            *_with_derivatives(level, size, rise, lam),
        ),
        _routine(
            "common_entropy",
            f"The part that belongs to the least overlap q and the outermost eigenvalue lam, {order}.",
            (q, lam),
            *_with_derivatives(common.subs(outer, lam), q, lam),
        ),
        _routine(
            "own_entropy",
            "The part that belongs to the innermost eigenvalue, lam = 1 - q_max, and its first two derivatives.",
            (lam,),
            *_with_derivatives(own.subs(V, lam), lam),
        ),
        _routine(
            "level_spread",
            "Minus twice the derivative of one level's entropy in lam: the integral of 1/lam^2 over its width in q.",
            (size, width, lam),
            sp.factor(-2 * level.diff(lam).subs(rise, size * width)),
        ),
    )


def _innermost(one_step: Calculation) -> tuple[Routine, ...]:
    """The closed forms that the recursion starts from."""
    log_chance = one_step.example.kernels[0].value.xreplace({V: v})
    above, below = map(
        with_logs_of_tails,
        capacity.sides(capacity.shortfall_cost(log_chance, sp.S.One), size),
    )
    below = sp.expand_log(below, force=True)

    # The moments of a cut Gaussian cancel where its weight is negligible, so the tail's hazard is an argument.
    (tail,) = below.atoms(LogH)
    (argument,), R = tail.args, sp.Symbol("R", positive=True)
    field = solve_linear(argument - u, h)
    named = {Hazard(argument): R, HazardExcess(argument): R - u}
    moments = [
        sp.factor(below.diff(*each).xreplace(named).subs(h, field)) for each in ((size,), (size, size))
    ]

    # The two sides add up. The derivatives of ln(A + B) follow from those of ln B, since A has no size in it.
    A, B, first, second = sp.symbols("log_above log_below first_slope second_slope", real=True)
    moved = sp.Function("B")(size)
    total = LogAddExp(A, moved)
    derivatives = [
        total.diff(size, order)
        .subs({moved.diff(size, 2): second})
        .subs(moved.diff(size), first)
        .subs(moved, B)
        for order in (0, 1, 2)
    ]
    # In the derivative in h both sides hold the same Gaussian density, so one can be written through the other.
    ratio = sp.exp(above - below) * above.diff(h) / Hazard(argument)
    ratio = ratio.replace(Hazard, lambda each: density(each) / sp.exp(LogH(each)))
    ratio = sp.powsimp(sp.expand_power_exp(ratio)).replace(sp.exp, lambda each: sp.exp(sp.factor(each)))
    rate = (ratio * Hazard(argument) + below.diff(h)).xreplace(named).subs(h, field) / size
    rate = sp.factor(rate.subs(R, u + HazardExcess(u)))
    return (
        _routine(
            "innermost",
            "f = ln P for a field h above the margin and an own part of variance v, and its derivative in h.",
            (h, v),
            log_chance,
            log_chance.diff(h),
        ),
        _routine(
            "sides_at_capacity",
            "The logarithms of the innermost level's weights from above and below the margin, at the capacity, "
            "and the argument u of the tail in the second.",
            (h, v, size),
            above,
            below,
            argument,
        ),
        _routine(
            "below_at_capacity",
            "The first two derivatives in the size of the log weight from below the margin. R is the hazard at u.",
            (u, R, v, size),
            *moments,
        ),
        _routine(
            "sum_of_sides",
            "The logarithm of the sum of both weights and its first two derivatives in the size, from those of "
            "log_below.",
            (A, B, first, second),
            *derivatives,
        ),
        _routine(
            "slope_at_capacity",
            "The derivative in h of the innermost f at the capacity.",
            (A, B, u, v, size),
            rate * Logistic(B - A),
        ),
    )


def _step(one_step: Calculation) -> Routine:
    """f of the next level outwards. The derivatives of the logarithm of the average are the tilted cumulants."""
    step = one_step.sides[1].nest.xreplace({one_step.blocks.sizes[0]: size})
    (average,), cumulants = step.atoms(Average), sp.Function("K")(size)
    step = step.subs(sp.log(average), cumulants)
    names = sp.symbols("mean_log_weight tilted_value tilted_variance", real=True)
    named = [(cumulants.diff(size, order), names[order]) for order in (2, 1, 0)]
    return _routine(
        "level_step",
        "The outer f and its first two derivatives in the size. The arguments are ln E exp(size f), and the mean "
        "and variance of the inner f under the weight exp(size f).",
        (size, *names),
        *(sp.factor(step.diff(size, order).subs(named)) for order in (0, 1, 2)),
    )


def _shifts() -> tuple[Routine, Routine]:
    """What moving the border between two levels does. The size grows inwards across it by ``jump``."""
    f, rate = sp.Function("f")(h), sp.Dummy()

    def flow(exponent: sp.Expr) -> sp.Expr:
        """The derivative of f in the variance: a Gaussian mean, here of exp(size f), obeys the heat equation."""
        weight = sp.exp(exponent * f)
        return sp.expand(solve_linear(exponent * weight * rate - weight.diff(h, 2) / 2, rate))

    def change(expr: sp.Expr, direction: sp.Expr) -> sp.Expr:
        """The first-order change of ``expr`` when ``direction`` is added to f."""
        return expr.subs(f, f + rate * direction).doit().diff(rate).subs(rate, 0)

    # The inner level gains the variance that the outer one loses.
    source = sp.factor(flow(size + jump) - flow(size))
    # In the mean of the source, f flows with the inner level, and the mean itself backwards with the outer one.
    second = change(source, flow(size + jump)) - change(flow(size), source) - change(source, source)
    named = [(f.diff(h, 2), curvature), (f.diff(h), slope)]
    source, second = source.subs(named), sp.factor(sp.expand(second)).subs(named)
    growth = _routine(
        "level_flow",
        "The change of f that stands for a greater variance of the level outside it, which has this size.",
        (size, slope, curvature),
        flow(size).subs(named),
    )
    return growth, _routine(
        "level_shift",
        "The change of f that stands for a greater variance v inside a border, its derivatives in the slope of f "
        "and in the jump of the size there, and the part of second order in v that no change of f stands for.",
        (jump, slope, curvature),
        source,
        source.diff(slope),
        source.diff(jump),
        second,
    )
