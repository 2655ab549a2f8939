"""From a SymPy expression to the operations on balls that `replicalc.averages.adaptive` runs.

Balls cannot overflow, so the expression stays as it was written, but for a few sums that would cancel.
"""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from replicalc.codegen.wires import WIRED, ScaledI, ScaledK, Wire, Wiring, cases, in_mpmath
from replicalc.errors import DerivationError
from replicalc.symbolic.calculus import Magnitude, at_minimiser, derivative
from replicalc.symbolic.features import Kind, arguments, degree
from replicalc.symbolic.functions import in_known_functions, in_sympy
from replicalc.symbolic.nodes import Average, H, Implicit, LogAddExp, LogH, Logistic, Minimum, Root, nesting
from replicalc.symbolic.shorthands import LogCosh, Shorthand
from replicalc.symbolic.singular import hidden_steps
from replicalc.symbolic.steps import Cases, UnlocatedKink, with_cases
from replicalc.symbolic.tilted import as_tails

_KINDS = {Kind.KINK: "kink", Kind.POLE: "pole", Kind.WAVE: "wave", Kind.LAYER: "layer", Kind.GROWTH: "layer"}
_STEEP = (sp.exp, sp.cosh, sp.sinh, H, sp.erfc, Logistic)
_SINGULAR = (sp.tan, sp.gamma, sp.polygamma, sp.zeta, sp.bessely, sp.expint, sp.uppergamma, ScaledK)
# By a function and its power, what 1 less it is.
_FROM_ONE = {
    (sp.exp, 1): lambda u: -expm1(u),
    (sp.cosh, 1): lambda u: -2 * sp.sinh(u / 2) ** 2,
    (sp.cos, 1): lambda u: 2 * sp.sin(u / 2) ** 2,
    (sp.tanh, 2): lambda u: sp.cosh(u) ** -2,
}


class Circuitry:
    """Builds the operations of one circuit.

    Parameters
    ----------
    inputs
        For each symbol: the position of its argument, its error as a share of an argument, and the position of that.
    names
        What messages call a symbol.
    """

    def __init__(
        self, inputs: Mapping[sp.Symbol, tuple[int, float, int]], names: Mapping[sp.Symbol, sp.Expr]
    ) -> None:
        self._inputs, self._names, self._wiring = inputs, names, Wiring()
        self._wires: dict[sp.Expr, Wire] = {}

    def circuit(
        self, results: Sequence[sp.Expr], moving: Set[sp.Symbol], guards: Sequence[sp.Expr]
    ) -> tuple[tuple[Any, ...], tuple[int, ...]]:
        """The operations, and the positions among them of a value and its derivatives in the ``moving`` symbols.

        The value exists only where the ``guards`` do.
        """
        value, *slopes = (self._wire(_with_scales(each)) for each in results)
        for guard in guards:
            value += 0 * self._wire(_with_scales(guard))
        for node, guard in hidden_steps(results[0], moving):
            value += 0 * self._average(guard, f"the derivative of {self._text(node)}, which jumps,")
        return tuple(self._wiring.operations), tuple(each.position for each in (value, *slopes))

    def _wire(self, expr: sp.Expr) -> Wire:
        if expr not in self._wires:
            self._wires[expr] = self._new_wire(expr)
        return self._wires[expr]

    def _new_wire(self, expr: sp.Expr) -> Wire:
        wiring = self._wiring
        if expr.is_Symbol:
            is_input = expr in self._inputs
            return (
                wiring.add("argument", data=self._inputs[expr])
                if is_input
                else wiring.add("variable", data=expr.name)
            )
        if expr is sp.I:
            raise DerivationError("It holds the ImaginaryUnit.")
        if expr.is_Atom:
            return wiring.number(expr)
        if isinstance(expr, Average):
            return self._average(expr)
        if isinstance(expr, Minimum):
            return self._wire(at_minimiser(expr))
        if isinstance(expr, Root):
            f, g = expr.args
            return wiring.add(
                "root", self._wire(f), self._wire(derivative(f, {g: 1})), data=(self._wire(g).position,)
            )
        if (steadier := _steadier(expr)) is not None:
            return self._wire(steadier)
        if isinstance(expr, Shorthand) and expr.func not in WIRED:  # in the derivative of a nest
            return self._wire(with_cases(expr.spelled_out(*expr.args)))
        if isinstance(expr, sp.hyper):
            return in_mpmath(f"hyper {len(expr.ap)}")(*map(self._wire, (*expr.ap, *expr.bq, expr.argument)))
        if isinstance(expr, Cases):
            return cases(*map(self._wire, expr.args))
        if expr.is_Add or expr.is_Mul or isinstance(expr, _Difference):
            return wiring.add("multiply" if expr.is_Mul else "add", *map(self._wire, sp.ordered(expr.args)))
        if expr.is_Pow:
            is_plain = expr.exp.is_Rational and expr.exp.q <= 2 and abs(expr.exp.p) < 900
            if not is_plain:
                return wiring.add("power", *map(self._wire, expr.args))
            base = self._wire(expr.base)
            return (wiring.add("square_root", base) if expr.exp.q == 2 else base) ** expr.exp.p
        if expr.func not in WIRED:
            if (known := in_known_functions(expr)) != expr:
                return self._wire(known)
            raise DerivationError(f"There is no code for {type(expr).__name__}, in {self._text(expr)}.")
        return WIRED[expr.func](*map(self._wire, expr.args))

    def _text(self, expr: sp.Expr) -> str:
        plain = expr.replace(lambda node: isinstance(node, Cases), lambda node: _as_written(*node.args))
        plain = plain.replace(ScaledI, lambda n, u: sp.besseli(n, u) * sp.exp(-Magnitude(u)))
        plain = plain.replace(ScaledK, lambda n, u: sp.besselk(n, u) * sp.exp(u))
        long = {each: each.evalf(3) for each in plain.atoms(sp.Rational) if max(abs(each.p), each.q) > 10**20}
        plain = plain.replace(LogCosh, lambda u: sp.log(sp.cosh(u)))
        plain = plain.replace(LogAddExp, lambda a, b: sp.log(sp.exp(a) + sp.exp(b)))
        plain = in_sympy(plain.xreplace(long))
        text = str(plain.xreplace(self._names))
        return text if len(text) < 100 else f"{text[:90]}..."

    def _average(self, average: Average, label: str = "") -> Wire:
        f, x = average.args
        terms = sp.Add.make_args(f)
        if len(terms) > 1 and len(singular := [each for each in terms if _may_have_a_pole(each, x)]) == 1:
            # No other term can cancel its pole, but they may hide it below their rounding.
            return self._average(Average(singular[0], x)) + self._wire(Average(f - singular[0], x))
        integrand, found = self._wire(f), {}
        f = f.replace(lambda node: isinstance(node, Minimum), at_minimiser)
        inner = dict.fromkeys(
            {each.variable for each in f.atoms(Average, Implicit)} - f.free_symbols, sp.S.Zero
        )
        for kind, u in _features(f, x):
            u = u.xreplace(
                {y: zero for y, zero in inner.items() if y in u.free_symbols and not u.has(Average, Implicit)}
            )
            u = -u if u.could_extract_minus_sign() else u
            if x in u.free_symbols and not u.free_symbols & inner.keys() and not u.has(sp.nan, sp.zoo, sp.I):
                is_line = kind != "wave" and not u.has(Average) and degree(u, x) == 1
                zero = (
                    self._wire(-u.xreplace({x: sp.S.Zero}) / derivative(u, {x: 1})).position
                    if is_line
                    else None
                )
                found[kind, u] = (kind, self._wire(u).position, zero)
        data = (
            self._wire(x).position,
            label or self._text(f),
            self._text(x),
            nesting(average) - 1,
            tuple(found.values()),
        )
        return self._wiring.add("average", integrand, data=data)


def with_log_sums(expr: sp.Expr) -> sp.Expr:
    """Logarithms of sums of exponentials as nodes of their own, whose derivatives are no quotients of huge numbers."""

    def logarithm(u: sp.Expr) -> sp.Expr:
        factor, rest = u.as_coeff_Mul()
        if isinstance(rest, sp.cosh) and factor > 0:
            return sp.log(factor) + LogCosh(*rest.args)
        terms = [each.as_coeff_Mul() for each in sp.ordered(sp.Add.make_args(u))]
        if 1 < len(terms) < 9 and all(c > 0 and (each == 1 or isinstance(each, sp.exp)) for c, each in terms):
            return functools.reduce(
                LogAddExp, (sp.log(c) + (0 if each == 1 else each.exp) for c, each in terms)
            )
        return sp.log(u)

    return expr.replace(sp.log, logarithm)


def _with_scales(expr: sp.Expr) -> sp.Expr:
    """Bessel functions as their scaled forms times exponentials, which cancel exactly in a quotient."""
    expr = expr.replace(sp.besseli, lambda n, u: ScaledI(n, u) * sp.exp(Magnitude(u)))
    return expr.replace(sp.besselk, lambda n, u: ScaledK(n, u) * sp.exp(-u))


def _as_written(u: sp.Expr, above: sp.Expr, below: sp.Expr) -> sp.Expr:
    return (
        sp.Function("Abs")(u) if (above, below) == (u, -u) else sp.Function("where_positive")(u, above, below)
    )


def _may_have_a_pole(term: sp.Expr, x: sp.Symbol) -> bool:
    divisors = (each.base for each in term.atoms(sp.Pow) if not each.exp.is_nonnegative)
    return any(
        x in each.free_symbols and not each.is_positive for each in (*divisors, *term.atoms(*_SINGULAR))
    )


def _features(f: sp.Expr, x: sp.Symbol) -> Iterator[tuple[str, sp.Expr]]:
    """Each argument whose zeros and turning points the quadrature has to find, the innermost first."""
    for node, kind, is_inside, first, second in arguments(f, x):
        u = first - second
        if kind is Kind.STAIRS:
            raise DerivationError(f"The jumps of {node} cannot be located.")
        if isinstance(node, sp.exp) and isinstance(
            u.as_coeff_Mul()[1], Magnitude
        ):  # a scale, with its function
            u = u.as_coeff_Mul()[1].args[0]
        if isinstance(node, sp.tan):
            yield from (("wave", u), ("pole", sp.cos(u)))
        elif kind is Kind.WAVE and not is_inside:
            continue
        elif not (kind is Kind.POLE and u.func in _STEEP and u.func is not sp.sinh):
            yield from _crossovers(u, x) if kind is Kind.POLE else ()
            yield from [("wave", u)] * (is_inside and isinstance(node, sp.besselj | sp.bessely))
            yield _KINDS[kind], u
        if kind is Kind.GROWTH and degree(u, x) == 1:  # exp(a x) moves the Gaussian to x = a
            yield from (
                ("kink", x - side * derivative(u, {x: 1}))
                for side in ((1,) if node == sp.exp(u) else (1, -1))
            )


def _crossovers(total: sp.Expr, x: sp.Symbol) -> Iterator[tuple[str, sp.Expr]]:
    """Where one term of a sum of exponentials overtakes another."""
    steep = [
        each
        for each in sp.ordered(sp.Add.make_args(total))
        if any(x in f.free_symbols for f in each.atoms(*_STEEP))
    ]
    terms = [each for each in (*steep, total - sp.Add(*steep)) if each != 0]
    if not total.has(Average):
        for a, b in itertools.combinations(terms, 2) if len(terms) < 6 else itertools.pairwise(terms):
            yield "layer", _log_size(a) - _log_size(b)


def _log_size(term: sp.Expr) -> sp.Expr:
    return sp.Add(
        *(
            each.args[0] if isinstance(each, sp.exp) else sp.log(sp.Abs(each, evaluate=False), evaluate=False)
            for each in sp.Mul.make_args(term)
        )
    )


def _steadier(expr: sp.Expr) -> sp.Expr | None:
    """The same in a form that keeps its digits, or its value beside a step. None if it has no other."""
    if expr.is_Mul:
        step = next((each for each in expr.args if isinstance(each, Cases) and _has_zero_side(each)), None)
        return None if step is None else _times(step, expr / step)
    if isinstance(expr, sp.log):
        u = expr.args[0]
        if (
            scale := next((each for each in sp.Mul.make_args(u) if isinstance(each, sp.exp)), None)
        ) is not None:
            return scale.args[0] + sp.log(sp.Mul(*(each for each in sp.Mul.make_args(u) if each != scale)))
        if isinstance(u, H):
            return LogH(*u.args)
        return log1p(u - 1) if u.is_Add and 1 in u.args and _steadier(u) is None else None
    if not expr.is_Add:
        return None
    if (tails := as_tails(expr)) is not None and tails != 0:
        if not tails.is_Add:
            return tails
        mirrored = (
            -factor * tail.func(-tail.args[0])
            for factor, tail in (each.as_coeff_Mul() for each in tails.args)
        )
        first, second = (each.as_coeff_Mul()[1] for each in tails.args)
        side = (first.args[0] + second.args[0]) * (1 if isinstance(first, H) else -1)
        return UnlocatedKink(side, _Difference(*tails.args), _Difference(*mirrored))
    constant, rest = expr.as_coeff_Add()
    for term in sp.ordered(sp.Add.make_args(rest)) if constant else ():
        factor, function = term.as_coeff_Mul()
        base, power = function.args if function.is_Pow else (function, 1)
        if (factor + constant).is_zero and (base.func, power) in _FROM_ONE:
            return constant * _FROM_ONE[base.func, power](base.args[0]) + (rest - term)
    return None


class _Difference(sp.Function):
    """Two tails that are to be added as they stand."""


def _has_zero_side(step: Cases) -> bool:
    return any(side == 0 or (isinstance(side, Cases) and _has_zero_side(side)) for side in step.args[1:])


def _times(step: sp.Expr, factor: sp.Expr) -> sp.Expr:
    """Heaviside(u) sqrt(u) is 0 for a negative u, though the root is not real."""
    if not isinstance(step, Cases):
        return step * factor
    return UnlocatedKink(step.args[0], *(_times(side, factor) for side in step.args[1:]))
