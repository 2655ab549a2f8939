"""The numerical value of each kind of node. A sum, a trace and an average over the K fields each open a scope."""

import contextlib
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import mpmath
import numpy as np
import sympy as sp

from replicalc.codegen.layers import all_layers
from replicalc.codegen.preludes.for_numpy import Floats, hazard, log_H
from replicalc.codegen.targets import NUMPY
from replicalc.errors import DerivationError, InvalidInput, NotConverged
from replicalc.formulas import rules
from replicalc.formulas.averages import constants_of, mean_and_size
from replicalc.scaled import Scaled, add, multiply
from replicalc.symbolic import budget
from replicalc.symbolic.nodes import FIELD, VOTE, Average, FieldAverage, H, Hazard, Trace, _Binder
from replicalc.symbolic.precise import precise_value

# What a node depends on if it is a function of all the units' fields, or of the required output.
FIELDS, OUTPUT = "<fields>", "<output>"
MAX_SUMMANDS = 100_000
# By level, the resolution of an `Average`. No two in a row are the same, so that their change shows its error.
_RESOLUTIONS = (1, 2, 3, 4, 5, 4, 5, 4)


@functools.lru_cache(maxsize=10_000)
def inputs_of(expr: sp.Basic) -> frozenset[str]:
    """The names that ``expr`` depends on, whatever the assumptions of its symbols."""
    if expr.is_Symbol:
        return frozenset([expr.name])
    if isinstance(expr, sp.Indexed):
        return frozenset([FIELDS]).union(*map(inputs_of, expr.indices))
    inside = frozenset().union(*map(inputs_of, expr.args))
    if isinstance(expr, Trace):
        return inside - {VOTE.name, FIELD.name} | {FIELDS, OUTPUT, "K"}
    if isinstance(expr, FieldAverage):
        return inside - {FIELDS, OUTPUT} | {"K"}
    if isinstance(expr, _Binder):
        return inside - {expr.variable.name}
    if isinstance(expr, sp.Sum | sp.Product | sp.Integral):
        return inside - {variable.name for variable in expr.variables}
    return inside


def _is_nested(average: Average) -> bool:
    return any(average.variable.name in inputs_of(each) for each in average.integrand.atoms(Average))


@functools.lru_cache(maxsize=1000)
@budget.bounded()
def _slopes(integrand: sp.Expr) -> list[sp.Expr]:
    """Those of the layers in one unit's field, which must all be smooth and lie at zero."""
    x, traces = sp.Dummy(real=True), integrand.atoms(Trace)
    outside = integrand.xreplace({each: sp.Dummy() for each in traces})
    parts = sp.Tuple(outside, *(factor for trace in sp.ordered(traces) for factor in trace.args))
    meanings = {FIELD.name: x, VOTE.name: sp.S.One}
    renamed = {each: meanings[each.name] for each in parts.atoms(sp.Symbol) if each.name in meanings}
    renamed |= {each: each for each in parts.atoms(Average) if not inputs_of(each) & {FIELDS, *meanings}}
    layers = all_layers(parts.xreplace(renamed | dict.fromkeys(parts.atoms(sp.Indexed), x)), x)
    if not all(each.is_central for each in layers):
        raise NotConverged("the average over K fields has a kink, or a layer away from zero")
    return [each.slope for each in layers]


@dataclass(frozen=True)
class Scope:
    """Values by name. ``own`` are the names that this scope binds; all else is computed once, in a parent.

    The value of `FIELDS` is a scope that holds a table of x, and for each unit its places in that table.
    ``level`` is that of the quadrature rules, or None outside every average, where it is raised until two agree.
    """

    values: dict[str, Floats]
    outputs: tuple[bool, ...]
    tol: float
    level: int | None = None
    parent: "Scope | None" = None
    own: frozenset[str] = frozenset()
    seen: dict[object, Floats] = field(default_factory=dict)

    def child(self, values: dict[str, Floats], level: int | None) -> "Scope":
        """A scope inside this one."""
        return replace(
            self, values=self.values | values, level=level, parent=self, own=frozenset(values), seen={}
        )

    def with_fields(self, table: Floats, level: int | None) -> tuple["Scope", "Scope"]:
        """The scopes of a unit that votes -1 and of one that votes +1, at each field in ``table``."""
        unit = self.child({FIELD.name: table}, level)
        return unit.child({VOTE.name: -1.0}, level), unit.child({VOTE.name: 1.0}, level)

    def number(self, expr: sp.Expr) -> Floats:
        """The value of ``expr`` in plain floating point."""
        return self.scaled(expr).value

    def scaled(self, expr: sp.Expr) -> Scaled:
        """The value of ``expr``."""
        if self.parent and not self.own & inputs_of(expr):
            return self.parent.scaled(expr)
        if expr not in self.seen:
            self.seen[expr] = self._compute(expr)
        return self.seen[expr]

    def _compute(self, expr: sp.Expr) -> Scaled:
        if isinstance(expr, sp.Atom):
            return Scaled(self.values[expr.name] if expr.is_Symbol else np.float64(float(expr)))
        if expr.is_Add or expr.is_Mul:
            return (add if expr.is_Add else multiply)([self.scaled(each) for each in expr.args])
        if expr.is_Pow:
            return self.scaled(expr.base).power(self.number(expr.exp))
        if isinstance(expr, Average):
            return self._average(expr)
        if isinstance(expr, FieldAverage):
            return self._converged(functools.partial(self._field_average, expr), len(_RESOLUTIONS))
        if isinstance(expr, Trace):
            return self._trace(expr)
        if isinstance(expr, sp.Indexed):
            (unit, _), places = self.values[FIELDS]
            index = self.number(expr.indices[0])
            if not 1 <= index <= len(places):
                raise InvalidInput(
                    f"The formula needs the field {expr}, but K={len(places)}. Give a larger K."
                )
            return Scaled(unit.values[FIELD.name][places[int(index) - 1]])
        if isinstance(expr, sp.Sum | sp.Product):
            return self._series(expr)
        if isinstance(expr, _Binder | sp.Integral | sp.Piecewise):
            return self._precisely(expr)
        return self._function(expr)

    def _is_in_a_trace(self, expr: sp.Expr) -> bool:
        return FIELDS in inputs_of(expr) or self.level is not None

    def _precisely(self, expr: sp.Expr) -> Scaled:
        """Point by point in mpmath, whose quadrature searches the integrand for narrow features."""
        names = sorted(inputs_of(expr))
        if self._is_in_a_trace(expr):
            raise NotConverged(f"{expr} cannot be taken at each of the units' fields")

        def at(*point: float) -> tuple[float, float]:
            value = precise_value(expr, dict(zip(names, point, strict=True)), 17)
            _, _, exponent, bits = value._mpf_
            shift = 0 if abs(exponent + bits) < 1000 else exponent + bits
            return float(mpmath.ldexp(value, -shift)), shift * math.log(2)

        point = [self.values[name] for name in names]
        return Scaled(*(np.vectorize(at, otypes=[float, float])(*point) if names else map(np.float64, at())))

    def _function(self, expr: sp.Expr) -> Scaled:
        first = expr.args[0]
        if isinstance(expr, sp.log):
            if not (first.is_Add and 1 in first.args):
                return Scaled(self.scaled(first).log())
            return Scaled(np.log1p(add([self.scaled(each) for each in first.args if each != 1]).value))
        u = self.number(first)
        if isinstance(expr, sp.exp | H):
            return Scaled(np.float64(1), log_H(u) if isinstance(expr, H) else u)
        if isinstance(expr, Hazard):
            left = np.minimum(u, 0)  # where R underflows
            return Scaled(
                np.where(u < 0, np.exp(-log_H(left)) / math.sqrt(2 * math.pi), hazard(u)), -left * left / 2
            )
        if isinstance(expr, sp.Heaviside):
            return Scaled(np.heaviside(u, 0.5))
        function, arguments = NUMPY.function(type(expr).__name__), map(self.number, expr.args)
        return Scaled(
            functools.reduce(function, arguments)
            if isinstance(expr, sp.Max | sp.Min)
            else function(*arguments)
        )

    def _series(self, expr: sp.Sum | sp.Product) -> Scaled:
        *inner, (index, start, stop) = expr.limits
        term = expr.func(expr.function, *inner) if inner else expr.function
        first, last = float(self.number(start)), float(self.number(stop))
        if not (first.is_integer() and last.is_integer() and last - first < MAX_SUMMANDS):
            raise InvalidInput(
                f"{index} runs from {first:g} to {last:g}. Give whole limits within {MAX_SUMMANDS:,}."
            )
        scopes = (self.child({index.name: each}, self.level) for each in np.arange(first, last + 1))
        return (add if isinstance(expr, sp.Sum) else multiply)([scope.scaled(term) for scope in scopes])

    def _converged(self, integrate: Callable[[int], tuple[Scaled, Scaled]], levels: int) -> Scaled:
        """The mean that two successive rules agree on, relative to the mean of the absolute value."""
        previous, error = None, math.inf
        try:
            for level in range(levels):
                mean, size = integrate(level)
                if not np.all(size.log() < np.inf) or np.all(size.mantissa == 0):
                    return mean
                if previous is not None:
                    change = add([mean, Scaled(-previous.mantissa, previous.scale)])
                    earlier, error = error, np.nanmax(np.exp(change.log_size() - size.log()))
                    # Two poor rules can agree by chance, so the one before them must have been close too.
                    if error <= self.tol and earlier <= 300 * self.tol:
                        return mean
                previous = mean
            raise NotConverged("the finest quadrature rules disagree")
        except NotConverged as failure:
            reached = f"; the relative error so far is {error:.1e}" if error < 1 else ""
            raise NotConverged(f"{failure}{reached}") from None

    def _average(self, expr: Average) -> Scaled:
        """By generated code, and in mpmath where that cannot be trusted or leaves the range of doubles."""

        def by_rule(level: int) -> tuple[Scaled, Scaled]:
            return mean_and_size(expr, _RESOLUTIONS[level], self.number)

        if self.level is not None:
            return by_rule(self.level)[0]
        try:
            mean = self._converged(by_rule, max(_RESOLUTIONS))
        except NotConverged:
            if self._is_in_a_trace(expr) or _is_nested(expr):
                raise
            return self._precisely(expr)
        is_in_range = np.all((abs(mean.mantissa) > 1e-290) & np.isfinite(mean.log_size()))
        if not (is_in_range or any(np.isnan(self.number(each)).any() for each in constants_of(expr))):
            with contextlib.suppress(DerivationError, NotConverged):
                return self._precisely(expr)
        return mean

    def _field_average(self, expr: FieldAverage, level: int) -> tuple[Scaled, Scaled]:
        if self.level is not None:
            raise NotConverged("the average over K fields is inside another")
        K = len(self.outputs) - 1
        table, weights = rules.unit_rule([self.number(each) for each in _slopes(expr.integrand)], level)
        units = self.with_fields(table, level)
        marked = max([0, *(len(trace.args) - 1 for trace in expr.atoms(Trace))])
        if expr.has(sp.Indexed):  # any unit may be singled out
            marked = K
        mean = size = np.float64(0)
        for places, weight in rules.field_grid(weights, K, marked, self.tol * 1e-9):
            point = self.child({FIELDS: (units, places)}, level)
            for output in (True, False):
                terms = weight * point.child({OUTPUT: output}, level).number(expr.integrand) / 2
                mean, size = mean + terms.sum(), size + np.abs(terms).sum()
        return Scaled(mean), Scaled(size)

    def _trace(self, expr: Trace) -> Scaled:
        units, places = self.values[FIELDS]
        if len(expr.args) - 1 > len(places):  # as in (K - 1) times a term in two units, at K = 1
            return Scaled(np.float64(0))
        owner = self
        while FIELDS not in owner.own and owner.parent:
            if owner.own & inputs_of(expr) - {OUTPUT}:
                raise NotConverged("a trace depends on the variable of another average")
            owner = owner.parent
        key = ("by vote count", expr)  # serves both outputs
        if key not in owner.seen:
            size = len(units[0].values[FIELD.name])
            counts = [Scaled(np.float64(1))]
            for unit, place in enumerate(places, 1):
                no, yes = (scope.scaled(expr.factor_of(unit)).take(place, size) for scope in units)
                same, more = ([multiply([count, vote]) for count in counts] for vote in (no, yes))
                counts = [same[0], *map(add, zip(same[1:], more, strict=False)), more[-1]]
            owner.seen[key] = counts
        wanted = self.values[OUTPUT]
        return add(
            [count for count, output in zip(owner.seen[key], self.outputs, strict=True) if output == wanted]
        )
