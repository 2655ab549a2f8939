"""SymPy's integrals and expectations as Gaussian averages."""

from typing import Any

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.symbolic.arguments import check_variable
from replicalc.symbolic.features import degree
from replicalc.symbolic.nodes import Average, H

MAX_TERMS = 2000


class NotCovered(InvalidInput):
    """An integral, a sum or an expectation that has a meaning, but not as averages."""


def _fresh(like: sp.Basic) -> sp.Dummy:
    return sp.Dummy(like.name, real=True)


def integral(f: sp.Expr, x: sp.Symbol, *ends: sp.Expr, is_gaussian: bool = False) -> sp.Expr:
    """The integral of ``f`` as an average. Unless it has to be Gaussian, any other gets a Gaussian variable."""
    if len(ends) != 2:
        raise NotCovered(f"The integral of {f} over {x} has no limits. Give both, as in ({x}, -oo, oo).")
    low, high = ends
    if (high - low).is_extended_negative or high == -sp.oo or low == sp.oo:
        return -integral(f, x, high, low, is_gaussian=is_gaussian)
    check_variable(x, low, high)
    z, has_low, has_high = _fresh(x), low != -sp.oo, high != sp.oo
    f = f.subs({each: z for each in f.free_symbols if each == x or (not x.is_Dummy and str(each) == str(x))})
    if not (has_low and has_high):
        mean = _over_density(f, z, sp.And(z > low if has_low else True, z < high if has_high else True))
        if mean is not None:
            return mean
    if is_gaussian:
        raise NotCovered(f"The integral of {f} has no Gaussian density.")
    if has_low and has_high:  # H of a Gaussian is uniform
        return (high - low) * Average(f.subs(z, low * H(z) + high * H(-z)), z)
    # In these variables a tail that falls like a power falls exponentially.
    place = low + sp.exp(z) if has_low else high - sp.exp(z) if has_high else sp.sinh(z)
    stretch = sp.exp(z) if has_low or has_high else sp.cosh(z)
    return sp.sqrt(2 * sp.pi) * Average(f.subs(z, place) * stretch * sp.exp(z**2 / 2), z)


def _over_density(f: sp.Expr, x: sp.Symbol, inside: sp.Basic) -> sp.Expr | None:
    """The integral over the x that are ``inside``, as an average. None unless each term has a Gaussian factor."""
    if f == 0 or inside == sp.false:
        return sp.S.Zero
    if isinstance(f, sp.Piecewise):  # into which SymPy has moved the density
        means = []
        for value, condition in f.args:
            means.append(_over_density(value, x, inside & condition))
            inside &= ~condition
        return None if None in means else sp.Add(*means)
    factors, exponents = [], []
    for factor in sp.Mul.make_args(f):
        base, power = factor.as_base_exp()
        if base is sp.E:
            exponents += sp.Add.make_args(power)
        else:
            factors.append(factor)
    squares = [each for each in exponents if each.is_polynomial(x) and sp.degree(each, x) == 2]
    falling = [
        each for each in squares if sp.LC(each, x).could_extract_minus_sign() or sp.LC(each, x).is_negative
    ]
    if any(2 < degree(each, x) < sp.oo for each in exponents):  # then the square need not fall
        return None
    if not falling:
        total = next((each for each in factors if each.is_Add and each.has(sp.exp) and each.has(x)), None)
        means = [None] if total is None else [_over_density(f / total * t, x, inside) for t in total.args]
        return None if None in means else sp.Add(*means)
    # A density is preferred to a factor such as exp(-a x^2), whose parameter may have either sign.
    square = min(falling, key=lambda each: (not sp.LC(each, x).is_negative, sp.default_sort_key(each)))
    a, b, c = sp.Poly(square, x).all_coeffs()
    centre, spread = sp.cancel(-b / (2 * a)), sp.sqrt(-1 / (2 * a))
    height, place = sp.exp(sp.cancel(c - b**2 / (4 * a))), centre + spread * x
    rest = sp.Mul(*factors, *map(sp.exp, (sp.Add(*exponents) - square).as_independent(x, as_Add=True)))
    constant, varying = rest.as_independent(x, as_Add=False)
    integrand = sp.Piecewise((varying, inside), (0, True)).subs(x, place)
    return constant * sp.sqrt(2 * sp.pi) * spread * height * Average(integrand, x)


def expectation(stats: Any, is_event: bool, f: sp.Basic, condition: sp.Basic | None = None) -> sp.Expr:
    """The mean of ``f``, or its chance if it ``is_event``, over the random variables of the module ``stats``."""
    if is_event:
        f = sp.Piecewise((1, f), (0, True))
    if condition is not None:
        return expectation(stats, False, sp.Piecewise((f, condition), (0, True))) / expectation(
            stats, True, condition
        )
    # One whose law holds another random variable is averaged first.
    variables = sorted(
        _random_in(stats, f), key=lambda each: (-len(each.atoms(stats.rv.RandomSymbol)), str(each))
    )
    if not variables:
        return f
    law: Any = getattr(variables[0].pspace, "distribution", None)
    z = _fresh(variables[0])
    law = law.args[0] if type(law).__name__ == "CompoundDistribution" else law
    name = type(law).__name__

    def at(value: sp.Expr) -> sp.Expr:
        return f.xreplace({variables[0]: sp.S(value)})

    if name in ("NormalDistribution", "LogNormalDistribution"):
        field = law.mean + law.std * z
        mean = Average(at(field if name == "NormalDistribution" else sp.exp(field)), z)
    elif name == "UniformDistribution":
        mean = Average(at(law.left * H(z) + law.right * H(-z)), z)
    elif (
        isinstance(law, stats.frv.SingleFiniteDistribution)
        and not law.is_symbolic
        and len(law.dict) <= MAX_TERMS
    ):
        mean = sp.Add(*(chance * at(value) for value, chance in law.dict.items()))
    else:
        raise NotCovered(
            f"The law of {variables[0]} is not covered. Use normal, log-normal, uniform and finite random variables, "
            "each with a law of its own."
        )
    return expectation(stats, False, mean)


def _random_in(stats: Any, expr: sp.Basic) -> set[sp.Expr]:
    """The random variables that ``expr`` holds itself, and not through their laws."""
    if isinstance(expr, stats.rv.RandomSymbol):
        return {expr}
    return set().union(*(_random_in(stats, each) for each in expr.args))
