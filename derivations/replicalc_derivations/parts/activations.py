"""The overlap map Q2(q) of a wide tree whose units compute any function g of their field.

The output is the sign of the sum of the g's, less its mean. For K -> infinity that sum is Gaussian, and two
replicas' sums have the correlation

    Q2(q) = Cov[g(x), g(q x + sqrt(1 - q^2) y)] / Var g(x)

for independent standard normals x and y. Nothing else about g enters the theory.
"""

from functools import cache

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average, H, density
from replicalc.symbolic.radicals import derivative, factored, grouped, split_power
from replicalc.symbolic.records import Definitions, Routine
from replicalc_derivations.symbols import Q2, Q2_curvature, Q2_slope, eps, one_minus_Q2, q, x, y

BUILT_IN = {"sign": sp.sign(x), "relu": sp.Max(0, x), "erf": sp.erf(x)}
G, variance, z = sp.Function("sigma"), sp.Symbol("V_sigma", positive=True), sp.Symbol("z", real=True)

# The work grows quickly with the number of terms and their degree. Past this, quadrature is the better way.
_LARGEST_SIZE = 14


@cache
def closed_form(g: sp.Expr) -> sp.Expr:
    """Q2 in q, for an activation in x. Raises `DerivationError` if the Gaussian averages do not close."""
    g = g.as_independent(x, as_Add=True)[1]
    if any(node.is_number for node in g.atoms(sp.exp)):  # SymPy cannot factor these in bounded time
        raise DerivationError(
            f"No closed form is attempted for {g}, which holds the exponential of a number."
        )
    if g.is_polynomial(x):
        # The k-th derivative of the covariance in q is the mean of g^(k) g^(k), which factorises at q = 0.
        polynomial, means = sp.Poly(g, x), []
        while not (polynomial := polynomial.diff()).is_zero:
            means.append(sum(c * gaussian_average(x**k, x) for (k,), c in polynomial.terms()))
        covariance = sp.Add(*(mean**2 * q**k / sp.factorial(k) for k, mean in enumerate(means, 1)))
        return covariance / covariance.subs(q, 1)

    g, spread = _in_tails(g), sp.Dummy(positive=True)
    partner = gaussian_average(g.subs(x, q * x + spread * y), y)
    both = gaussian_average(g * partner, x).subs(spread, sp.sqrt(1 - q**2))
    covariance = grouped(both - gaussian_average(g, x) ** 2, q)
    Q = covariance / factored(covariance.subs(q, 1))
    if Q.has(sp.I, sp.nan, sp.zoo):
        raise DerivationError(f"No real closed form was found for the covariance of {g}.")
    return Q


def _in_tails(g: sp.Expr) -> sp.Expr:
    """g as a sum of products that the Gaussian calculus knows, with one step at x = 0."""
    size = sp.Dummy(positive=True)
    try:
        left, right = (g.subs(x, side * size).subs(size, side * x) for side in (-1, 1))
    except (TypeError, ValueError) as error:  # SymPy's refusal to order numbers that are not real
        raise DerivationError(f"No closed form: a part of {g} is real on one side of 0 only.") from error
    if any(side.has(sp.Max, sp.Min, sp.Piecewise) for side in (left, right)):
        raise DerivationError(f"No closed form: {g} has a kink or a jump away from 0.")
    whole = (left + (right - left) * sp.Heaviside(x)).rewrite([sp.sin, sp.cos, sp.sinh, sp.cosh], sp.exp)
    whole = whole.replace(sp.erfc, lambda z: 1 - sp.erf(z)).replace(
        sp.erf, lambda z: 1 - 2 * H(sp.sqrt(2) * z)
    )
    if any(node.args[0] != x for node in whole.atoms(sp.Heaviside)):
        raise DerivationError(f"No closed form: {g} has a jump away from 0.")
    waves = [node.exp for node in whole.atoms(sp.exp) if node.has(sp.I)]
    if waves and (whole.has(sp.Heaviside, H) or any(wave.subs(x, 0) != 0 for wave in waves)):
        raise DerivationError(f"No closed form is attempted for {g}: it would pass through complex numbers.")
    if _size(whole) > _LARGEST_SIZE:
        raise DerivationError(f"No closed form is attempted for an activation as large as {g}.")
    return sp.expand(whole, power_exp=False)


def _size(expr: sp.Expr) -> int:
    """How many factors in x there are, counting the powers."""
    if expr.is_Pow and expr.exp.is_Integer:
        return abs(int(expr.exp)) * _size(expr.base)
    return sum(map(_size, expr.args)) if expr.is_Add or expr.is_Mul else int(expr.has(x))


def overlap_definitions(Q: sp.Expr) -> Definitions:
    """Q2, 1 - Q2 and two derivatives, in q and eps, in forms that keep their accuracy at both ends.

    A closed form cancels near q = 0 or near q = 1. The integrals of its slope, which is positive, do not.
    They are taken in the angle t = acos(q), in which kinks and jumps leave no singularity, with H(y) as a
    uniform variable. The two add up to 1, and dividing by their sum helps where the slope is steep.
    """

    def by_tangent(sine: sp.Expr) -> sp.Expr:
        return (
            sp.atan2(sine, split_power(1 - sine**2, sp.S.Half, q), evaluate=False)
            if sine.has(q)
            else sp.asin(sine)
        )

    slope = derivative(Q, q)
    slope, curvature = (
        each.replace(sp.asin, by_tangent).xreplace({1 - q: eps}) for each in (slope, derivative(slope, q))
    )
    rate = sp.Function("slope_at")
    angle, co_angle, rise = sp.symbols("angle co_angle rise", positive=True)
    sine = sp.sqrt(eps * (1 + q))

    def integral(name: sp.Symbol, start: sp.Expr, length: sp.Expr, rest: sp.Expr) -> Definitions:
        """Over the angles from ``start`` on, which end ``rest`` short of a right angle."""
        t, gap = start + length * H(y), sp.Symbol(f"gap_in_{name}", positive=True)
        integrand = rate(sp.sin(rest + length * H(-y)), gap) * sp.sin(t)
        return (gap, sp.sin(t) * sp.tan(t / 2)), (name, length * Average(integrand, y))

    return (
        (rate(q, eps), slope),
        (angle, sp.atan2(sine, q, evaluate=False)),
        (co_angle, sp.atan2(q, sine, evaluate=False)),
        *integral(one_minus_Q2, sp.S.Zero, angle, co_angle),
        *integral(rise, angle, co_angle, sp.S.Zero),
        (Q2, rise / (rise + one_minus_Q2)),
        (Q2_slope, rate(q, eps)),
        (Q2_curvature, curvature),
    )


def slope_at_one(Q: sp.Expr) -> sp.Expr:
    """Q2'(1), which is infinite if the activation jumps."""
    slope = derivative(Q, q).subs(q, 1)
    return sp.oo if slope.has(sp.zoo, sp.nan) else factored(slope)


def first_term_at_jump(Q: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The power of 1 - q with which 1 - Q2 starts, and its coefficient, where the slope diverges at q = 1."""
    scale, slope = derivative(Q, q).xreplace({1 - q: eps}).as_independent(q, eps, as_Add=False)
    coefficient, power = min(
        (term.subs(q, 1).as_coeff_exponent(eps) for term in sp.Add.make_args(slope)), key=lambda pair: pair[1]
    )
    return power + 1, factored(scale * coefficient / (power + 1))


def shown_map(g: sp.Expr, Q: sp.Expr | None) -> Definitions:
    """Q2 and its two derivatives as formulas show them: in closed form, or else as integrals.

    The two fields share a part of variance q. Its k-th derivative moves onto the density of the other part.
    """
    if Q is not None:
        slope = derivative(Q, q)
        meanings = {Q2: Q, Q2_slope: slope, Q2_curvature: derivative(slope, q)}
        return tuple((name, sp.factor_terms(meaning, clear=True)) for name, meaning in meanings.items())
    field = sp.sqrt(q) * x + sp.sqrt(1 - q) * z

    def mean_square(k: int) -> sp.Expr:
        weight = sp.expand((-1) ** k * density(z).diff(z, k) / density(z))
        return Average(Average(weight * G(field), z) ** 2, x) / (1 - q) ** k

    return (
        (G(x), g),
        (variance, Average(G(x) ** 2, x) - Average(G(x), x) ** 2),
        (Q2, (mean_square(0) - Average(G(x), x) ** 2) / variance),
        (Q2_slope, mean_square(1) / variance),
        (Q2_curvature, mean_square(2) / variance),
    )


def overlap_routine(name: str, summary: str, where: Definitions) -> Routine:
    """The generated function that returns Q2, 1 - Q2, and the first two derivatives of Q2 in q."""
    summary = f"Q2, 1 - Q2, and the first two derivatives of Q2 in q, for {summary}."
    return Routine("activations", name, summary, (q, eps), (Q2, one_minus_Q2, Q2_slope, Q2_curvature), where)
