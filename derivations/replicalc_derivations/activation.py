"""The overlap map Q2(q) of a wide tree whose units compute any function g of their field.

The output is the sign of the sum of the g's, less its mean. For K -> infinity that sum is Gaussian, and two
replicas' sums have the correlation

    Q2(q) = Cov[g(x), g(q x + sqrt(1 - q^2) y)] / Var g(x)

for independent standard normals x and y. Nothing else about g enters, so the topic `wide` does the rest.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import chain, product

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.gaussian import gaussian_average, tidy
from replicalc.symbolic.nodes import Average, H
from replicalc.symbolic.records import Chapter, Constant, Definitions, Routine
from replicalc_derivations import count_stability, replicon_laws
from replicalc_derivations.model import Model
from replicalc_derivations.symbols import Q2, eps, one_minus_Q2, q, x, y
from replicalc_derivations.wide import Q2_curvature, Q2_slope

BUILT_IN = {"sign": sp.sign(x), "relu": sp.Max(0, x), "erf": sp.erf(x)}

# The work grows quickly with the number of terms and their degree. Past this, quadrature is the better way.
_LARGEST_SIZE = 14


@dataclass(frozen=True)
class Activations:
    """The overlap maps of the built-in activations, as routines."""

    chapter: Chapter


@cache
def closed_form(g: sp.Expr) -> sp.Expr:
    """Q2 in q, for an activation in x. Raises `DerivationError` if the Gaussian averages do not close."""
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
    covariance = _grouped(both - gaussian_average(g, x) ** 2)
    Q = covariance / _factored(covariance.subs(q, 1))
    if Q.has(sp.I, sp.nan, sp.zoo):
        raise DerivationError(f"No real closed form was found for the covariance of {g}.")
    return Q


def _in_tails(g: sp.Expr) -> sp.Expr:
    """g as a sum of products that the Gaussian calculus knows, with one step at x = 0."""
    size = sp.Dummy(positive=True)
    left, right = (g.subs(x, side * size).subs(size, side * x) for side in (-1, 1))
    whole = (left + (right - left) * sp.Heaviside(x)).rewrite([sp.sin, sp.cos, sp.sinh, sp.cosh], sp.exp)
    whole = whole.replace(sp.erfc, lambda z: 1 - sp.erf(z)).replace(
        sp.erf, lambda z: 1 - 2 * H(sp.sqrt(2) * z)
    )
    if any(node.args[0] != x for node in whole.atoms(sp.Heaviside)) or whole.has(sp.Piecewise):
        raise DerivationError(f"No closed form: {g} has a kink or a jump away from 0.")
    if _size(whole) > _LARGEST_SIZE:
        raise DerivationError(f"No closed form is attempted for an activation as large as {g}.")
    return sp.expand(whole, power_exp=False)


def _size(expr: sp.Expr) -> int:
    """How many factors in x there are, counting the powers."""
    if expr.is_Pow and expr.exp.is_Integer:
        return abs(int(expr.exp)) * _size(expr.base)
    return sum(map(_size, expr.args)) if expr.is_Add or expr.is_Mul else int(expr.has(x))


def _grouped(expr: sp.Expr) -> sp.Expr:
    """``expr`` as a sum over products of roots, arcsines and exponentials, each times a factored fraction."""
    expr = expr.replace(lambda node: node.is_Pow and not node.exp.is_integer, lambda root: _split(*root.args))
    expr = expr.replace(sp.asin, lambda sine: sp.asin(tidy(sine)))
    groups: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in _summands(expr):
        fraction, kind = sp.S.One, sp.S.One
        for factor in sp.Mul.make_args(term):
            if isinstance(factor, sp.exp):
                kind *= sp.exp(sp.expand(sp.factor(factor.exp)))
            elif factor.is_rational_function(q):
                fraction *= factor
            else:
                base, power = factor.as_base_exp()
                whole = sp.floor(power) if base.is_polynomial(q) else 0
                fraction, kind = fraction * base**whole, kind * base ** (power - whole)
        groups[sp.powsimp(kind, combine="exp")] += fraction
    return sp.Add(*(_split(fraction, 1) * kind for kind, fraction in groups.items()))


def _factored(number: sp.Expr) -> sp.Expr:
    """SymPy would factor exp(-1000) as a polynomial of degree 1000."""
    return sp.factor_terms(number) if number.has(sp.exp) else sp.factor(number)


def _derivative(expr: sp.Expr) -> sp.Expr:
    scale, varying = expr.as_independent(q, as_Add=False)
    return scale * _grouped(varying.diff(q))


def _summands(expr: sp.Expr) -> list[sp.Expr]:
    """``expr`` multiplied out, except for its rational parts."""
    if (expr.is_rational_function(q) and not expr.has(sp.exp)) or not (expr.is_Add or expr.is_Mul):
        return [expr]
    parts = map(_summands, expr.args)
    return list(chain(*parts)) if expr.is_Add else [sp.Mul(*choice) for choice in product(*parts)]


def _split(base: sp.Expr, power: sp.Expr) -> sp.Expr:
    """``base**power`` by the factors of ``base``, each with the sign that it has at q = 0."""
    constant, varying = sp.factor(base).as_independent(q, as_Add=False)
    result = sp.S.One
    for factor, count in varying.as_powers_dict().items():
        sign = -1 if factor.subs(q, 0).is_negative else 1
        constant, result = constant * sign**count, result * (sign * factor) ** (count * power)
    return constant**power * result


def overlap_definitions(Q: sp.Expr) -> Definitions:
    """Q2, 1 - Q2 and two derivatives, in q and eps, in forms that keep their accuracy at both ends.

    A closed form cancels near q = 0 or near q = 1. The integrals of its slope, which is positive, do not.
    They are taken in the angle t = acos(q), in which kinks and jumps leave no singularity, with H(y) as a
    uniform variable. The two add up to 1, and dividing by their sum helps where the slope is steep.
    """

    def by_tangent(sine: sp.Expr) -> sp.Expr:
        return (
            sp.atan2(sine, _split(1 - sine**2, sp.S.Half), evaluate=False) if sine.has(q) else sp.asin(sine)
        )

    slope = _derivative(Q)
    slope, curvature = (
        each.replace(sp.asin, by_tangent).xreplace({1 - q: eps}) for each in (slope, _derivative(slope))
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
    slope = _derivative(Q).subs(q, 1)
    return sp.oo if slope.has(sp.zoo, sp.nan) else _factored(slope)


def overlap_routine(name: str, summary: str, where: Definitions) -> Routine:
    """The generated function that returns Q2, 1 - Q2, and the first two derivatives of Q2 in q."""
    summary = f"Q2, 1 - Q2, and the first two derivatives of Q2 in q, for {summary}."
    return Routine("activations", name, summary, (q, eps), (Q2, one_minus_Q2, Q2_slope, Q2_curvature), where)


@cache
def derive(model: Model) -> Activations:
    """The code that lets the built-in activations be solved without SymPy."""
    code: list[Routine | Constant] = []

    def constant(name: str, summary: str, value: sp.Expr) -> None:
        code.append(Constant("activations", name, summary, sp.Symbol(name), value))

    for name, g in BUILT_IN.items():
        Q = closed_form(g)
        code.append(overlap_routine(name, f"g = {g}", overlap_definitions(Q)))
        constant(f"{name.upper()}_INVERSE_SLOPE", f"1 / Q2'(1) for g = {g}.", 1 / slope_at_one(Q))

    # Only sign units have internal representations, and with them a mode 122.
    at_one, at_zero = replicon_laws.derive(model).replicon_122, count_stability.derive(model).replicon_122
    constant("SIGN_REPLICON_122", "K^2 Delta of the mode 122 for sign units, at r = 1.", at_one)
    constant("SIGN_COUNT_REPLICON_122", "The same as r -> 0.", at_zero)
    return Activations(Chapter("The overlap maps of the built-in activations", code=tuple(code)))
