"""Expand a SymPy expression as a power-log series.

SymPy's own `series` and `limit` hang or answer wrongly on Gaussian tails. This walks the expression tree
in series arithmetic instead, and goes deeper whenever cancellation has eaten what was asked for. It knows
powers, exp, log, abs, the inverse trigonometric functions up to their branch points, the gamma function,
H and its relatives, and Gaussian averages. Anything else raises `DerivationError`.
"""

from collections.abc import Callable, Mapping

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.boundary_layer import LAYER_VARIABLE, layer_series
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.power_log import LOG, LeadingTermLost, Series, split_logs
from replicalc.symbolic.tails import ARGUMENT, TAIL_FUNCTIONS, tail

# What to write in place of a `FinitePart`: an expression in a symbol whose sign is declared.
Names = Mapping[sp.Expr, sp.Expr]

_ATTEMPTS = 10  # each is half as deep again as the one before
_SHALLOWEST = sp.Rational(1, 3)


def expand(expr: sp.Expr, small: sp.Expr, terms: int = 1, names: Names | None = None) -> Series:
    """The first ``terms`` terms of ``expr`` as ``small`` tends to zero from above.

    Parameters
    ----------
    expr
        The expression. Its other symbols are held fixed.
    small
        A positive symbol such as ``eps``, or a reciprocal such as ``1/alpha``.
    terms
        A power counts as one term, with all its logarithms. An exact result may have fewer.
    names
        Symbols for the finite parts that boundary layers bring.

    Raises
    ------
    DerivationError
        If ``expr`` has no power-log series, or those terms cannot be reached.
    """
    return first_terms(lambda depth: substitute(expr, identity(small), depth, names), terms)


def identity(small: sp.Expr) -> dict[sp.Symbol, Series]:
    """The symbol in ``small``, as a series in ``small``."""
    symbol, exponent = small.as_base_exp()
    if not (symbol.is_Symbol and symbol.is_positive and exponent in (1, -1)):
        raise DerivationError(f"Cannot expand in {small}. Give a positive symbol, or its reciprocal.")
    return {symbol: Series.of(small, [(exponent, 1)])}


def first_terms(compute: Callable[[sp.Expr], Series], count: int) -> Series:
    """The first ``count`` terms of ``compute(depth)``, at a depth that yields them."""
    return deepen(compute, lambda series: len(series.terms) >= count, _SHALLOWEST).first(count)


def deepen(compute: Callable[[sp.Expr], Series], enough: Callable[[Series], bool], depth: sp.Expr) -> Series:
    """``compute`` at ever greater depths, from ``depth`` on, until its result is exact or ``enough``."""
    for _ in range(_ATTEMPTS):
        try:
            series = compute(depth)
        except LeadingTermLost as error:
            reached = str(error)
        else:
            if series.order == sp.oo or enough(series):
                return series
            reached = f"It is {series.as_expr()} up to order ({series.small})**({series.order})."
        depth *= sp.Rational(3, 2)
    raise DerivationError(
        f"The series has fewer terms than were asked for, as far as it was taken. {reached}"
    )


def substitute(
    expr: sp.Expr, values: Mapping[sp.Symbol, Series], depth: sp.Expr, names: Names | None = None
) -> Series:
    """``expr`` with series in place of symbols. Each infinite series on the way is cut ``depth`` deep."""
    return _Walk(values, depth, names or {})(sp.S(expr))


class _Walk:
    """One pass over an expression tree, at one depth."""

    def __init__(self, values: Mapping[sp.Symbol, Series], depth: sp.Expr, names: Names) -> None:
        self.symbols, self.depth, self.names = set(values), depth, names
        self.known: dict[sp.Expr, Series] = dict(values)
        self.constant = next(iter(values.values())).monomial

    def __call__(self, expr: sp.Expr) -> Series:
        if expr not in self.known:
            self.known[expr] = self._visit(expr)
        return self.known[expr]

    def _visit(self, expr: sp.Expr) -> Series:
        if not expr.free_symbols & self.symbols:
            return self.constant(split_logs(expr))
        if expr.is_Add or expr.is_Mul:
            total, *others = map(self, expr.args)
            for other in others:
                total = total + other if expr.is_Add else total * other
            return total
        if expr.is_Pow:
            if expr.exp.is_Rational:
                return self(expr.base).power(expr.exp, self.depth)
            return (self(expr.base).log(self.depth) * self(expr.exp)).exp(self.depth)
        if isinstance(expr, Average):
            return self._average(expr.integrand, expr.variable)
        if isinstance(expr, sp.Function) and len(expr.args) == 1:
            return self._function(expr.func, self(expr.args[0]))
        raise DerivationError(f"No rule expands {expr}.")

    def _function(self, function: sp.FunctionClass, argument: Series) -> Series:
        if function is sp.exp:
            return argument.exp(self.depth)
        if function is sp.log:
            return argument.log(self.depth)
        if function is sp.Abs:
            return argument if argument.vanishes else argument * argument.sign()
        if function in (sp.asin, sp.acos, sp.atan):
            return self._from_derivative(function, argument)
        if function is sp.loggamma and _limit(argument) == sp.oo:
            return self._at_infinity(_stirling, argument)
        if function in TAIL_FUNCTIONS:
            limit = _limit(argument)
            if limit.is_infinite:
                return self._at_infinity(lambda depth: tail(function, argument.sign(), depth), argument)
            z = sp.Dummy("z", real=True)
            return (argument - limit).taylor(
                lambda k: function(z).diff(z, k).subs(z, limit) / sp.factorial(k), self.depth
            )
        raise DerivationError(f"No rule expands {function.__name__} at {argument.as_expr()}.")

    def _at_infinity(self, asymptotic: Callable[[int], Series], argument: Series) -> Series:
        inverse = (argument * argument.sign()).power(-1, self.depth)
        return asymptotic(int(sp.ceiling(self.depth / inverse.valuation))).at(inverse, self.depth)

    def _from_derivative(self, function: sp.FunctionClass, argument: Series) -> Series:
        """Integrate the derivative, which is algebraic, and so has a series even at a branch point."""
        z = sp.Dummy("z")
        start = function(_limit(argument))
        if argument.log_derivative().vanishes:
            return self.constant(start)
        slope = substitute(function(z).diff(z), {z: argument}, self.depth)
        return (slope * argument.log_derivative()).log_integral() + start

    def _average(self, integrand: sp.Expr, x: sp.Symbol) -> Series:
        """A boundary layer where the slope inside H grows, and otherwise an average of each term."""
        slopes = {f.args[0].diff(x) for f in integrand.atoms(*TAIL_FUNCTIONS) if f.has(x)}
        steep = [slope for slope in sorted(slopes, key=sp.default_sort_key) if self(slope).valuation < 0]
        if not steep:
            regular = self(integrand)
            averages = ((exponent, gaussian_average(c, x)) for exponent, c in regular.terms.items())
            return Series.of(regular.small, averages, regular.order)

        slope = steep[0] * self(steep[0]).sign()
        inverse = self(slope).power(-1, self.depth)
        total = self.constant(0)
        for f, factor in _separate(integrand.xreplace({x: LAYER_VARIABLE / slope}), self.symbols).items():
            layer = self._layer(f, self.depth / inverse.valuation)
            total += self(factor) * layer.at(inverse, self.depth)
        return total

    def _layer(self, f: sp.Expr, depth: sp.Expr) -> Series:
        series = layer_series(f, even_tail(f, depth), depth)
        named = ((exponent, c.xreplace(self.names)) for exponent, c in series.terms.items())
        return Series.of(series.small, named, series.order)


def even_tail(f: sp.Expr, depth: sp.Expr) -> Series:
    """``f(u) + f(-u)`` in powers of 1/u, at least ``depth`` deep, for ``f`` in `LAYER_VARIABLE`."""
    even = f.xreplace({LAYER_VARIABLE: ARGUMENT}) + f.xreplace({LAYER_VARIABLE: -ARGUMENT})
    return deepen(lambda d: substitute(even, identity(1 / ARGUMENT), d), lambda s: s.depth >= depth, depth)


def _limit(series: Series) -> sp.Expr:
    if series.valuation < 0:
        return series.sign() * sp.oo
    if series.order <= 0:
        raise LeadingTermLost(f"All terms cancel up to order ({series.small})**({series.order}).")
    limit = series.terms.get(0, sp.S.Zero)
    if limit.has(LOG):
        raise DerivationError(f"A function of {series.summands()[0]} has no power-log series.")
    return limit


def _separate(integrand: sp.Expr, symbols: set[sp.Symbol]) -> dict[sp.Expr, sp.Expr]:
    """``integrand`` as a sum of functions of `LAYER_VARIABLE`, each with a factor that is free of it."""
    integrand = integrand.replace(
        lambda e: isinstance(e, (*TAIL_FUNCTIONS, sp.exp)), lambda e: e.func(sp.factor(e.args[0]))
    )
    factors: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(integrand):
        factor, rest = term.as_independent(LAYER_VARIABLE, as_Add=False)
        for part in sp.Add.make_args(sp.expand(rest, deep=False)) if rest.has(*symbols) else (rest,):
            inner, f = part.as_independent(LAYER_VARIABLE, as_Add=False)
            if f.has(*symbols):
                raise DerivationError(f"The integrand {f} has more than one scale, or a layer away from 0.")
            factors[f] = factors.get(f, 0) + factor * inner
    return factors


def _stirling(depth: int) -> Series:
    """``ln gamma(u)`` in powers of 1/u."""
    terms = [(-1, -LOG - 1), (0, (LOG + split_logs(sp.log(2 * sp.pi))) / 2)]
    terms += [(2 * k - 1, sp.bernoulli(2 * k) / (2 * k * (2 * k - 1))) for k in range(1, depth + 1)]
    return Series.of(1 / ARGUMENT, terms, 2 * depth + 1)
