"""SymPy's own ways to write an average, a sum or an indexed symbol, turned into ours."""

import sys
from typing import Any

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.symbolic.arguments import plain_symbol
from replicalc.symbolic.nodes import Average, H

MAX_TERMS = 2000
_FOREIGN = (sp.Integral, sp.Sum, sp.Product, sp.Derivative, sp.Subs, sp.UnevaluatedExpr)


def in_averages(expr: sp.Expr) -> sp.Expr:
    """``expr`` with an `Average` for each integral and expectation, and with sums and derivatives carried out.

    Raises `InvalidInput` for one that cannot be written so, or whose variable was declared to be what it is not.
    """
    stats = sys.modules.get("sympy.stats")  # slow to import, and nobody has a random variable without it
    budget = [MAX_TERMS]

    def read(node: Any) -> Any:
        if (
            node.is_Atom
            or isinstance(node, sp.Indexed)
            or (stats and isinstance(node, stats.rv.RandomSymbol))
        ):
            return node
        if isinstance(node, sp.Sum | sp.Product):
            return written_out(node)
        if isinstance(node, sp.Integral):
            f = read(node.function)
            for limits in node.limits:
                f = _integral(f, *map(read, limits))
            return f
        if stats and isinstance(node, stats.Expectation | stats.Probability):
            return _expectation(stats, isinstance(node, stats.Probability), *map(read, node.args))
        if stats and isinstance(node, stats.Variance | stats.Covariance | stats.Moment | stats.CentralMoment):
            return read(node.rewrite(stats.Expectation, deep=False))
        if isinstance(node, Average):
            check_variable(node.variable, -sp.oo, sp.oo)
        parts = tuple(map(read, node.args))
        node = node if parts == node.args else node.func(*parts)
        return node.doit(deep=False) if isinstance(node, _FOREIGN) else node

    def written_out(series: sp.Sum | sp.Product) -> sp.Expr:
        *inner, (index, first, last) = series.limits
        term, count = series.func(series.function, *inner) if inner else series.function, last - first + 1
        if not (count.is_number and count.is_finite and count >= 0 and float(count).is_integer()):
            raise InvalidInput(
                f"{series} does not have a fixed, finite number of terms. Give its limits as numbers, with subs, or "
                "replace it by its closed form, with doit()."
            )
        budget[0] -= int(count)
        if budget[0] < 0:
            raise InvalidInput(f"{series} is too large. The limit is {MAX_TERMS:,} terms in all.")
        for k in range(int(count)) if not isinstance(index, sp.Idx) else ():
            _check_index(index, first + k)
        terms = [read(term.subs(index, first + k)) for k in range(int(count))]
        return sp.Add(*terms) if isinstance(series, sp.Sum) else sp.Mul(*terms)

    result = read(expr)
    for each in result.atoms(stats.rv.RandomSymbol) if stats else ():
        raise InvalidInput(f"The random variable {each} stands outside any Expectation.")
    return result


def without_indices(expr: sp.Basic) -> sp.Basic:
    """``expr`` with a symbol named m[1] for the entry m[1]."""
    return expr.xreplace({each: plain_symbol(each) for each in expr.atoms(sp.Indexed)})


def check_variable(x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> None:
    """Refuse a variable that runs where it was declared not to."""
    words = [word for word in ("integer", "rational", "imaginary", "zero") if getattr(x, f"is_{word}")]
    words += [
        word for word in ("positive", "nonnegative") if getattr(x, f"is_{word}") and low.is_extended_negative
    ]
    words += [
        word for word in ("negative", "nonpositive") if getattr(x, f"is_{word}") and high.is_extended_positive
    ]
    if words:
        raise _misdeclared(x, words[0], f"it runs from {low} to {high}")


def _check_index(index: sp.Symbol, value: sp.Expr) -> None:
    if index.is_nonnegative and value.is_negative:
        raise _misdeclared(
            index, "positive" if index.is_positive else "nonnegative", f"it takes the value {value}"
        )


def _misdeclared(x: sp.Symbol, word: str, truth: str) -> InvalidInput:
    return InvalidInput(
        f"{x.name} was declared {word}, but {truth}. SymPy may have simplified the expression by that already, as it "
        f"does Max({x.name}, 0). Declare it as Symbol({x.name!r}, real=True), and write the expression again."
    )


def _fresh(like: sp.Basic) -> sp.Dummy:
    return sp.Dummy(like.name, real=True)


def _integral(f: sp.Expr, x: sp.Symbol, *ends: sp.Expr) -> sp.Expr:
    if len(ends) != 2:
        raise InvalidInput(f"The integral of {f} over {x} has no limits. Give both, as in ({x}, -oo, oo).")
    low, high = ends
    if (high - low).is_extended_negative or high == -sp.oo or low == sp.oo:
        return -_integral(f, x, high, low)
    check_variable(x, low, high)
    z = _fresh(x)
    f = f.subs({each: z for each in f.free_symbols if each == x or (not x.is_Dummy and str(each) == str(x))})
    if not (low.is_infinite or high.is_infinite):  # H of a Gaussian is uniform
        return (high - low) * Average(f.subs(z, low * H(z) + high * H(-z)), z)
    if (
        mean := _over_density(f, z, sp.And(*[z > low] * (low != -sp.oo), *[z < high] * (high != sp.oo)))
    ) is None:
        raise InvalidInput(
            f"The integral of {f.subs(z, x)} has an infinite range, and no Gaussian factor exp(-a*{x}**2). "
            "Change its variable, so that it has one or a finite range, or evaluate it first, with doit()."
        )
    return mean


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
    if not falling:
        total = next((each for each in factors if each.is_Add and each.has(sp.exp) and each.has(x)), None)
        means = [None] if total is None else [_over_density(f / total * t, x, inside) for t in total.args]
        return None if None in means else sp.Add(*means)
    # A density is preferred to a factor such as exp(-a x^2), whose parameter may have either sign.
    square = min(falling, key=lambda each: (not sp.LC(each, x).is_negative, sp.default_sort_key(each)))
    a, b, c = sp.Poly(square, x).all_coeffs()
    centre, spread = sp.cancel(-b / (2 * a)), sp.sqrt(-1 / (2 * a))
    height, place = sp.exp(sp.cancel(c - b**2 / (4 * a))), centre + spread * x
    rest = sp.Mul(*factors, sp.exp(sp.Add(*exponents) - square))
    constant, varying = rest.as_independent(x, as_Add=False)
    integrand = sp.Piecewise((varying, inside), (0, True)).subs(x, place)
    return constant * sp.sqrt(2 * sp.pi) * spread * height * Average(integrand, x)


def _expectation(stats: Any, is_event: bool, f: sp.Basic, condition: sp.Basic | None = None) -> sp.Expr:
    if is_event:
        f = sp.Piecewise((1, f), (0, True))
    if condition is not None:
        return _expectation(stats, False, sp.Piecewise((f, condition), (0, True))) / _expectation(
            stats, True, condition
        )
    # One whose law holds another random variable is averaged first.
    variables = sorted(
        _random_in(stats, f), key=lambda each: (-len(each.atoms(stats.rv.RandomSymbol)), str(each))
    )
    if not variables:
        return f
    law, z = getattr(variables[0].pspace, "distribution", None), _fresh(variables[0])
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
        raise InvalidInput(
            f"The law of {variables[0]} is not covered. Use normal, log-normal, uniform and finite random variables, "
            "each with a law of its own."
        )
    return _expectation(stats, False, mean)


def _random_in(stats: Any, expr: sp.Basic) -> set[sp.Expr]:
    """The random variables that ``expr`` holds itself, and not through their laws."""
    if isinstance(expr, stats.rv.RandomSymbol):
        return {expr}
    return set().union(*(_random_in(stats, each) for each in expr.args))
