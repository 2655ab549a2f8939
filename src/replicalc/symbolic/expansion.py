"""Expand a SymPy expression as a power-log series.

SymPy's own `series` and `limit` hang or answer wrongly on Gaussian tails. This walks the expression tree
in series arithmetic instead, and goes deeper whenever cancellation has eaten what was asked for. It knows
powers, exp, log, abs, steps, the trigonometric and hyperbolic functions, the inverse trigonometric ones up to
their branch points, the gamma function, H and its relatives, and Gaussian averages. Anything else raises
`DerivationError`.
"""

from collections.abc import Callable, Iterator, Mapping

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.inputs import whole_number
from replicalc.symbolic import budget
from replicalc.symbolic.arguments import Limit, declared
from replicalc.symbolic.boundary_layer import LAYER_VARIABLE, even_tail, layer_series
from replicalc.symbolic.gaussian import gaussian_average
from replicalc.symbolic.nodes import Average, LogAddExp, Logistic
from replicalc.symbolic.power_log import LOG, LeadingTermLost, Series, log_coefficients
from replicalc.symbolic.shifted_layer import ShiftedLayer
from replicalc.symbolic.spellings import engine_input
from replicalc.symbolic.tails import TAIL_FUNCTIONS
from replicalc.symbolic.walk import Walk, deepen, limit_of, prepared

# What to write in place of a `FinitePart`: an expression in a symbol whose sign is declared.
Names = Mapping[sp.Expr, sp.Expr]

_SHALLOWEST = sp.Rational(1, 3)
_LAYERS = (*TAIL_FUNCTIONS, Logistic, LogAddExp, sp.tanh, sp.cosh, sp.atan)


@budget.bounded()
def expand(expr: sp.Expr, small: sp.Expr, terms: int = 1, names: Names | None = None) -> Series:
    """The first ``terms`` terms of ``expr`` as ``small`` tends to zero from above.

    Parameters
    ----------
    expr
        The expression. Its other symbols are held fixed, and decimal numbers are taken as fractions.
    small
        A symbol such as ``eps``, or a reciprocal such as ``1/alpha``.
    terms
        A power counts as one term, with all its logarithms. An exact result may have fewer.
    names
        Symbols for the finite parts that boundary layers bring.

    Raises
    ------
    DerivationError
        If ``expr`` has no power-log series, or those terms cannot be reached.
    """
    limit = Limit(small)
    expr, values = limit.inward(engine_input("expr", expr)), identity(limit.small)
    series = first_terms(lambda depth: substitute(expr, values, depth, names), terms)
    return Series(small, series.terms, series.order)


def identity(small: sp.Expr) -> dict[sp.Symbol, Series]:
    """The symbol in ``small``, as a series in ``small``."""
    symbol, exponent = small.as_base_exp()
    if not (symbol.is_Symbol and symbol.is_positive and exponent in (1, -1)):
        raise DerivationError(f"Cannot expand in {small}. Give a positive symbol, or its reciprocal.")
    return {symbol: Series.of(small, [(exponent, 1)])}


def first_terms(compute: Callable[[sp.Expr], Series], count: int) -> Series:
    """The first ``count`` terms of ``compute(depth)``, at a depth that yields them."""
    count = whole_number("terms", count)
    return deepen(compute, lambda series: len(series.terms) >= count, _SHALLOWEST).first(count)


@budget.bounded()
def substitute(
    expr: sp.Expr, values: Mapping[sp.Symbol, Series], depth: sp.Expr, names: Names | None = None
) -> Series:
    """``expr`` with series in place of symbols. Each infinite series on the way is cut ``depth`` deep."""
    return _Averaging(values, depth, names or {})(prepared(sp.S(expr)))


class _Averaging(Walk):
    """A walk that also takes Gaussian averages."""

    def __init__(self, values: Mapping[sp.Symbol, Series], depth: sp.Expr, names: Names) -> None:
        super().__init__(values, depth)
        self.names = names

    def _visit(self, expr: sp.Expr) -> Series:
        if not (isinstance(expr, Average) and expr.free_symbols & self.symbols):
            return super()._visit(expr)
        x = declared(expr.variable, real=True)
        integrand = expr.integrand.xreplace({expr.variable: x})
        steep = list(self._steep(integrand, x))
        if steep and any(each.name == LAYER_VARIABLE.name for each in expr.free_symbols - self.symbols):
            raise DerivationError(
                f"The name u is taken by the variable of the layer in {expr}. Choose another."
            )
        ways = [self._central, self._closed, self._shifted] if steep else [self._by_terms, self._closed]
        failures = []
        for way in ways:
            try:
                return way(integrand, x)
            except (LeadingTermLost, budget.TooMuchWork):
                raise
            except DerivationError as failure:
                failures.append(failure)
        raise failures[-1 if steep else 0]

    def _steep(self, expr: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
        """The linear arguments in ``expr`` whose slope grows. Each makes a layer."""
        nodes = [each for each in expr.atoms(*_LAYERS) if x in each.free_symbols]
        arguments = {each.args[0] - sum(each.args[1:]) for each in nodes}
        for argument in sorted(arguments, key=lambda each: sp.default_sort_key((each.diff(x), each))):
            if x not in (slope := argument.diff(x)).free_symbols and self(slope).valuation < 0:
                yield argument

    def _slope(self, argument: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, Series]:
        """The size of the slope, and the series of its reciprocal."""
        slope = argument.diff(x) * self(argument.diff(x)).sign()
        return slope, self(slope).power(-1, self.depth)

    def _closed(self, integrand: sp.Expr, x: sp.Symbol) -> Series:
        return self(gaussian_average(integrand, x))

    def _by_terms(self, integrand: sp.Expr, x: sp.Symbol) -> Series:
        regular = self(integrand)
        averages = (
            (exponent, LOG**k * _mean(factor, x))
            for exponent, coefficient in regular.terms.items()
            for k, factor in log_coefficients(coefficient).items()
        )
        return Series.of(regular.small, averages, regular.order)

    def _central(self, integrand: sp.Expr, x: sp.Symbol) -> Series:
        """A layer at x = 0 with no other scale, whose moments are all in closed form."""
        slope, inverse = self._slope(next(self._steep(integrand, x)), x)
        total, depth = self.constant(0), self.depth / inverse.valuation
        for f, factor in _separate(integrand.xreplace({x: LAYER_VARIABLE / slope}), self.symbols).items():
            layer = layer_series(f, even_tail(f, depth), depth).replaced(self.names)
            total += self(factor) * layer.at(inverse, self.depth)
        return total

    def _shifted(self, integrand: sp.Expr, x: sp.Symbol) -> Series:
        """Each term with a layer of its own, anywhere, and with factors that change slowly."""
        total = self.constant(0)
        for term in sp.Add.make_args(integrand):
            if (argument := next(self._steep(term, x), None)) is None:
                total += self(Average(term, x))
                continue
            slope, inverse = self._slope(argument, x)
            shift = budget.factor(argument.subs(x, 0) / argument.diff(x))
            if (centre := limit_of(self(shift))).is_infinite:
                raise DerivationError(f"The layer of {term} moves to infinity.")
            fast, slow = sp.sift(sp.Mul.make_args(term), lambda each: self._is_fast(each, x), binary=True)
            f = sp.Mul(*fast).xreplace({x: LAYER_VARIABLE / slope - shift})
            f = f.replace(lambda e: e.is_Add and e.has(*self.symbols), budget.factor)
            if f.has(*self.symbols) or not _is_tame(sp.Mul(*slow), x):
                raise DerivationError(f"The integrand {term} has more than one layer or kink in one product.")
            layer = ShiftedLayer(f, x, centre, self.depth / inverse.valuation)
            # The layer is held at its limit. The weight and the Gaussian move instead.
            moved = shift - centre
            weights = self(sp.Mul(*slow).xreplace({x: x - moved}) * sp.exp(x * moved - moved**2 / 2))
            total += Series(weights.small, {}, weights.order + layer.lowest * inverse.valuation)
            for exponent, coefficient in weights.terms.items():
                for k, weight in log_coefficients(coefficient).items():
                    mean = layer.average(weight).replaced(self.names).at(inverse, self.depth)
                    total += mean * self.constant(LOG**k, exponent)
        return total

    def _is_fast(self, factor: sp.Expr, x: sp.Symbol) -> bool:
        nodes = (each for each in factor.atoms(sp.Function) if x in each.free_symbols)
        return any(
            self(each.diff(x)).valuation < 0 for node in nodes for each in node.args if each.is_polynomial(x)
        )


def _mean(coefficient: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """In closed form, or else unevaluated where it surely converges."""
    try:
        return gaussian_average(coefficient, x)
    except budget.TooMuchWork:
        raise
    except DerivationError:
        if len(terms := sp.Add.make_args(coefficient)) > 1:
            return sp.Add(*(_mean(term, x) for term in terms))
        if not _is_tame(coefficient, x):
            raise
    factor, rest = coefficient.as_independent(x, as_Add=False)
    return sp.S.Zero if rest.xreplace({x: -x}) == -rest else factor * Average(rest, x)


def _is_tame(expr: sp.Expr, x: sp.Symbol) -> bool:
    """Whether ``expr`` is smooth in x, and grows no faster than an exponential."""
    if x not in expr.free_symbols or expr == x:
        return True
    if isinstance(expr, sp.exp | sp.cosh | sp.sinh):
        curvature = expr.args[0].diff(x, 2)
        return bool(curvature.is_nonpositive if isinstance(expr, sp.exp) else curvature == 0)
    is_power = expr.is_Pow and expr.exp.is_Integer and expr.exp > 0
    is_smooth = expr.is_Add or expr.is_Mul or is_power or isinstance(expr, (*_LAYERS, sp.sin, sp.cos))
    return is_smooth and all(_is_tame(each, x) for each in expr.args)


def _separate(integrand: sp.Expr, symbols: set[sp.Symbol]) -> dict[sp.Expr, sp.Expr]:
    """``integrand`` as a sum of functions of `LAYER_VARIABLE`, each with a factor that is free of it."""
    integrand = integrand.replace(
        lambda e: isinstance(e, (*_LAYERS, sp.exp)), lambda e: e.func(*map(budget.factor, e.args))
    )
    factors: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(integrand):
        factor, rest = term.as_independent(LAYER_VARIABLE, as_Add=False)
        budget.spend(budget.size(rest))
        for part in sp.Add.make_args(sp.expand(rest, deep=False)) if rest.has(*symbols) else (rest,):
            inner, f = part.as_independent(LAYER_VARIABLE, as_Add=False)
            if f.has(*symbols):
                raise DerivationError(f"The integrand {f} has more than one scale, or a layer away from 0.")
            factors[f] = factors.get(f, 0) + factor * inner
    return factors
