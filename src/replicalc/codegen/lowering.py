"""From a SymPy expression to the graph of operations that evaluates it stably."""

import functools
from collections.abc import Mapping, Sequence

import sympy as sp
from sympy.codegen.cfunctions import expm1
from sympy.core.function import AppliedUndef

from replicalc.codegen.layers import all_layers, unread
from replicalc.codegen.targets import Target
from replicalc.codegen.terms import AVERAGES, Kind, Term
from replicalc.errors import DerivationError
from replicalc.symbolic.calculus import at_minimiser, derivative
from replicalc.symbolic.nodes import Average, Bose, H, Hazard, HazardExcess, LogH, Minimum, Root
from replicalc.symbolic.records import RESOLUTION, Definitions, unabbreviated
from replicalc.symbolic.shorthands import Shorthand
from replicalc.symbolic.steps import Cases
from replicalc.symbolic.tilted import LogAverage, Tilt

Bound = tuple[sp.Symbol, ...]  # the variables of the averages around an expression, the innermost last


def _is_double(number: sp.Number) -> bool:
    return max(abs(number.p), number.q) < 10**308 if number.is_Rational else 1e-308 < abs(number) < 1e308


class Lowering:
    """Builds the terms of one function. ``labels`` holds the names that the derivation gave to some."""

    def __init__(
        self,
        target: Target,
        arguments: Sequence[sp.Symbol],
        where: Definitions,
        constants: Mapping[sp.Symbol, str],
    ) -> None:
        self.labels: dict[Term, str] = {}
        self._target, self._arguments, self._constants = target, arguments, constants
        self._where = tuple((name, sp.S(meaning)) for name, meaning in where if name not in arguments)
        self._symbols = {name: meaning for name, meaning in self._where if name.is_Symbol}
        self._functions = {name.func: (name.args, meaning) for name, meaning in self._where if name.args}
        # Arguments of either sign are fields, which come in arrays; the others tend to be scalars.
        self._fields = {symbol.name for symbol in arguments if not symbol.is_nonnegative}
        self._terms: dict[tuple[object, ...], Term] = {}
        self.resolution = RESOLUTION.name if RESOLUTION in arguments else None
        self._lowered: dict[tuple[sp.Expr, Bound], Term] = {}

    def lower(self, expr: sp.Expr, bound: Bound = ()) -> Term:
        """The term for ``expr``, inside averages over ``bound``."""
        if (expr, bound) not in self._lowered:
            self._lowered[expr, bound] = self._lower(expr, bound)
        return self._lowered[expr, bound]

    def _lower(self, expr: sp.Expr, bound: Bound) -> Term:
        name = type(expr).__name__
        if expr.is_Symbol:
            return self._symbol(expr, bound)
        if expr.is_Number and expr.is_finite and expr and self._target.arrays and not _is_double(expr):
            raise DerivationError("A number lies beyond the range of doubles.")
        if expr.is_Rational:
            return self._rational(expr)
        if expr.is_Float:
            text = repr(float(abs(expr))) if self._target.arrays else f'mp.mpf("{abs(expr)}")'
            return self._negative(self._make(Kind.ATOM, text)) if expr < 0 else self._make(Kind.ATOM, text)
        if name in self._target.numbers:
            return self._make(Kind.ATOM, self._target.numbers[name])
        if expr.is_Add:
            return self._sum(expr, bound)
        if expr.is_Mul or expr.is_Pow:
            return self._product(expr, bound)
        if expr in (sp.oo, -sp.oo, sp.nan) and self._target.arrays:
            return (
                self._make(Kind.ATOM, f"np.{float(expr)}")
                if expr != -sp.oo
                else self._negative(self.lower(sp.oo))
            )
        if isinstance(expr, Average | Tilt):
            return self._average(expr, bound)
        if isinstance(expr, Bose):
            return self.lower(1 / expm1(*expr.args), bound)
        if isinstance(expr, Minimum):
            return self.lower(at_minimiser(expr), bound)
        if isinstance(expr, Root) and self._target.arrays:
            f, g = expr.args
            return self._make(
                Kind.ROOT, g.name, *(self.lower(each, (*bound, g)) for each in (f, derivative(f, {g: 1})))
            )
        if isinstance(expr, Shorthand):
            return self.lower(expr.spelled_out(*expr.args), bound)
        if isinstance(expr, Cases):
            return self._make(Kind.CALL, "cases", *(self.lower(each, bound) for each in expr.args))
        if isinstance(expr, AppliedUndef) and expr.func in self._functions:
            parameters, meaning = self._functions[expr.func]
            term = self.lower(meaning.xreplace(dict(zip(parameters, expr.args, strict=True))), bound)
            self.labels.setdefault(term, f"{name}_minus" if expr.args[0].could_extract_minus_sign() else name)
            return term
        if name in self._target.functions and not isinstance(expr, AppliedUndef):
            return self._function(expr, bound)
        raise DerivationError(f"No {self._target.library} code is known for the node {name}, in {expr}.")

    def _make(self, kind: Kind, text: str = "", *parts: Term, inputs: str = "", bound: str = "") -> Term:
        key = (kind, text, parts, bound)
        if key not in self._terms:
            used = frozenset([inputs] if inputs else []).union(*(part.inputs for part in parts))
            variables = frozenset([bound] if bound else []).union(*(part.bound for part in parts))
            if kind is Kind.ROOT:
                variables -= {text}
            if kind in AVERAGES:
                variables -= {text}
                used |= {self.resolution} if self.resolution and self._target.arrays else set()
            self._terms[key] = Term(kind, text, parts, used, variables)
        return self._terms[key]

    def _call(self, function: str, *parts: Term) -> Term:
        return self._make(Kind.CALL, self._target.functions[function], *parts)

    def _negative(self, term: Term) -> Term:
        return term.parts[0] if term.kind is Kind.NEGATIVE else self._make(Kind.NEGATIVE, "", term)

    def _symbol(self, symbol: sp.Symbol, bound: Bound) -> Term:
        if symbol in bound:
            return self._make(Kind.ATOM, symbol.name, bound=symbol.name)
        if symbol in self._arguments:
            return self._make(Kind.ATOM, symbol.name, inputs=symbol.name)
        if symbol in self._symbols:
            term = self.lower(self._symbols[symbol], bound)
            self.labels.setdefault(term, symbol.name)
            return term
        if symbol in self._constants:
            return self._make(Kind.ATOM, self._constants[symbol])
        raise DerivationError(
            f"The symbol {symbol} is not an argument, an abbreviation, a constant or the variable of an "
            "average. If it has the name of one, their assumptions differ."
        )

    def _rational(self, number: sp.Rational) -> Term:
        if number < 0:
            return self._negative(self._rational(-number))
        if number.q == 1:  # NumPy takes a long integer for an object
            return self._make(
                Kind.ATOM, repr(float(number) if self._target.arrays and number > 2**53 else number.p)
            )
        top = self._rational(sp.Integer(number.p))
        if not self._target.arrays:
            top = self._make(Kind.ATOM, f"mp.mpf({number.p})")
        return self._quotient([top], [self._rational(sp.Integer(number.q))])

    def _sum(self, expr: sp.Add, bound: Bound) -> Term:
        summands = expr.as_ordered_terms()
        constant = next((each for each in summands if each.is_Rational), sp.S.Zero)
        parts = []
        for summand in summands:
            factor, rest = summand.as_coeff_Mul()
            exponential = self._symbols.get(rest, rest)
            if factor == -constant and isinstance(exponential, sp.exp):
                parts.append(self.lower(factor * expm1(exponential.args[0]), bound))
                summands = [each for each in summands if each not in (summand, constant)]
                break
        parts += [self.lower(summand, bound) for summand in summands]
        return self._added(parts)

    def _added(self, parts: list[Term]) -> Term:
        if len(parts) > 1 and parts[0].kind is Kind.NEGATIVE:  # the first two commute exactly
            parts = [parts[1], parts[0], *parts[2:]] if parts[1].kind is not Kind.NEGATIVE else parts
        return parts[0] if len(parts) == 1 else self._make(Kind.SUM, "", *parts)

    def _product(self, expr: sp.Expr, bound: Bound) -> Term:
        coefficient, rest = expr.as_coeff_Mul(rational=True)
        above = [self.lower(sp.Integer(abs(coefficient.p)))] if abs(coefficient.p) != 1 else []
        below = [self.lower(sp.Integer(coefficient.q))] if coefficient.q != 1 else []
        for factor in sp.ordered(sp.Mul.make_args(rest)):
            if not factor.is_Pow:
                above.append(self.lower(factor, bound))
            elif (
                factor.base.is_Symbol
                and factor.base.name == "K"
                and factor.exp.is_Rational
                and factor.exp < -2
            ):
                above.append(self._power(factor.base, factor.exp, bound))  # as a divisor it would overflow
            elif factor.exp.is_Rational and factor.exp < 0:
                below.append(self._power(factor.base, -factor.exp, bound))
            else:
                above.append(self._power(factor.base, factor.exp, bound))
        # The scalar factors are combined first, so that an array is multiplied once.
        varying_above, varying_below = (
            [part for part in side if self._varies(part)] for side in (above, below)
        )
        fixed_above = [part for part in above if part not in varying_above]
        fixed_below = [part for part in below if part not in varying_below]
        if (varying_above or varying_below) and any(part.inputs for part in fixed_above + fixed_below):
            if fixed_above:
                above, below = [self._quotient(fixed_above, fixed_below), *varying_above], varying_below
        elif varying_above:
            above = fixed_above + varying_above
        product = self._quotient(above, below)
        return self._negative(product) if coefficient < 0 else product

    def _varies(self, term: Term) -> bool:
        return bool(term.bound or term.inputs & self._fields)

    def _quotient(self, above: list[Term], below: list[Term]) -> Term:
        parts = above or [self.lower(sp.S.One)]
        if below:
            parts = [*parts, self._make(Kind.INVERSE, "", self._quotient(below, []))]
        return parts[0] if len(parts) == 1 else self._make(Kind.PRODUCT, "", *parts)

    def _power(self, base: sp.Expr, exponent: sp.Expr, bound: Bound) -> Term:
        if isinstance(base, H) and not exponent.is_Integer:  # H may underflow where its power does not
            return self._call("exp", self.lower(exponent * LogH(base.args[0]), bound))
        term = self.lower(base, bound)
        if exponent == 1:
            return term
        if exponent == sp.S.Half:
            return self._call("sqrt", term)
        if exponent.is_Integer and exponent > 2 and self._varies(term):  # only the square is quick on arrays
            if exponent % 2:
                return self._quotient([self._power(base, exponent - 1, bound), term], [])
            term, exponent = self._power(base, exponent / 2, bound), sp.Integer(2)
        return self._make(Kind.POWER, "", term, self.lower(exponent, bound))

    def _function(self, expr: sp.Expr, bound: Bound) -> Term:
        name = type(expr).__name__
        parts = [self.lower(argument, bound) for argument in expr.args]
        if name == "log":
            return self._logarithm(*parts)
        if name in ("asin", "acos"):
            return self._angle(name, *parts)
        if name in ("Max", "Min"):
            return functools.reduce(functools.partial(self._call, name), parts)
        if isinstance(expr, HazardExcess) and self._target.arrays:
            parts.append(self.lower(Hazard(*expr.args), bound))
        return self._call(name, *parts)

    def _angle(self, name: str, argument: Term) -> Term:
        """asin or acos. Those of 1 - z are steep at small z, so they are taken from z itself."""
        one, rest = argument.parts if argument.kind is Kind.SUM and len(argument.parts) == 2 else (None, None)
        if one is not self.lower(sp.S.One) or rest is None or rest.kind is not Kind.NEGATIVE:
            return self._call(name, argument)
        other = self._call(
            "sqrt", self._quotient([rest.parts[0], self._added([self.lower(sp.S(2)), rest])], [])
        )
        return (
            self._call("atan2", argument, other) if name == "asin" else self._call("atan2", other, argument)
        )

    def _logarithm(self, argument: Term) -> Term:
        one = self.lower(sp.S.One)
        if argument.kind is Kind.SUM and one in argument.parts:
            others = list(argument.parts)
            others.remove(one)
            return self._call("log1p", self._added(others))
        if argument.kind is Kind.CALL and argument.text == self._target.functions["H"]:
            return self._call("LogH", *argument.parts)
        return self._call("log", argument)

    def _average(self, expr: Average | Tilt, bound: Bound) -> Term:
        x, inside = expr.variable, expr.args[:-1]
        if x in bound:
            raise DerivationError(f"Two nested averages both run over {x}, in {expr}. Rename one.")
        moving = tuple(
            (name, meaning)
            for name, meaning in self._where
            if name.args or x in unabbreviated(meaning, self._where).free_symbols
        )
        whole = sp.Tuple(*(unabbreviated(each, moving) for each in inside))
        is_nested = any(x in each.free_symbols for each in whole.atoms(Average, Tilt))
        if self.resolution is None and (is_nested or isinstance(expr, Tilt)):
            raise DerivationError(
                f"Nested averages need the argument {RESOLUTION}, to check their error: {expr}."
            )
        for each in unread(whole, x) if self.resolution is None else ():
            # A function of tails alone has their layers. For any other, only a finer rule can show the error.
            if each.node.xreplace({tail: sp.Dummy() for tail in each.first.atoms(H)}).has(x):
                raise DerivationError(
                    f"Cannot locate the layer of {each.node}: its argument is not linear in {x}."
                )
        layers = all_layers(whole, x)
        if all(layer.is_central for layer in layers) and isinstance(expr, Average):
            located = [self.lower(layer.slope, bound) for layer in layers]
        else:
            located = [
                self._make(Kind.CALL, "", self.lower(each.slope, bound), self.lower(each.offset, bound))
                for each in layers
            ]
        parts = [self.lower(each, (*bound, x)) for each in inside]
        if isinstance(expr, Average):
            if x.name not in parts[0].bound:
                return parts[0]
            return self._make(Kind.AVERAGE, x.name, parts[0], self.lower(sp.S.Zero), *located)
        kind = Kind.LOG_AVERAGE if isinstance(expr, LogAverage) else Kind.TILTED
        return self._make(kind, x.name, parts[0], parts[-1], *located)
