"""From a potential to the routines that evaluate it, and from those to a `Landscape`."""

import functools
import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from replicalc.codegen.modules import compiled, reserved_names
from replicalc.errors import DerivationError, InvalidInput
from replicalc.solve.stationary.landscape import Generated, Landscape
from replicalc.symbolic.calculus import magnitude, prepared
from replicalc.symbolic.domains import Unknown, in_distances, rates
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.precision import sympy_lock
from replicalc.symbolic.records import RESOLUTION, Routine
from replicalc.symbolic.saturation import slope

MAX_NESTING = 3
_MODULE = "potential"


def nesting(expr: sp.Expr, around: frozenset[sp.Symbol] = frozenset()) -> int:
    """How many averages deep the arrays of ``expr`` grow. One that is free of those around it starts anew."""
    if not isinstance(expr, Average):
        return max((nesting(each, around) for each in expr.args), default=len(around))
    outer = around if around & expr.free_symbols else frozenset()
    return max(len(around), nesting(expr.integrand, outer | {expr.variable}))


@dataclass(frozen=True)
class Code:
    """A potential in symbols that are safe in Python. Users' names reach generated code as strings only."""

    expr: sp.Expr
    domains: tuple[tuple[sp.Symbol, tuple[sp.Expr, sp.Expr]], ...]
    parameters: tuple[sp.Symbol, ...]

    @functools.cached_property
    def _taken(self) -> set[str]:
        return {*reserved_names(), *keyword.kwlist, RESOLUTION.name, "start", "tol", "l", "I", "O"}

    def _safe(self, name: str, **assumptions: bool) -> sp.Symbol:
        name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:40]
        name = name if name.isidentifier() else f"v{name}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return sp.Symbol(name, real=True, **assumptions)

    @functools.cached_property
    def _symbols(self) -> dict[sp.Symbol, sp.Symbol]:
        safe = {each: self._safe(each.name) for each in self.parameters}
        for symbol, (low, _) in self.domains:
            is_positive = low.xreplace(safe).is_nonnegative
            safe[symbol] = self._safe(symbol.name, **{"positive": True} if is_positive else {})
        return safe

    @functools.cached_property
    def unknowns(self) -> list[Unknown]:
        found = []
        for symbol, ends in self.domains:
            safe = self._symbols[symbol]
            low, high = (end.xreplace(self._symbols) for end in ends)
            above = self._safe(f"{safe}_above_low", positive=True)
            below = self._safe(f"one_minus_{safe}" if high == 1 else f"{safe}_below_high", positive=True)
            found.append(Unknown(safe, low, high, above, below))
        return found

    def _arguments(self, unknowns: Sequence[Unknown]) -> tuple[sp.Symbol, ...]:
        own = (part for each in unknowns for part in (each.symbol, each.above, each.below))
        return (*own, *(self._symbols[each] for each in self.parameters))

    def _ready(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` in the safe symbols, with a variable of its own for each depth of its averages."""
        variables: dict[tuple[str, int], sp.Symbol] = {}

        def renamed(node: sp.Expr, names: dict[sp.Symbol, sp.Symbol], depth: int) -> sp.Expr:
            if not node.has(Average):
                return node.xreplace(names)
            if not isinstance(node, Average):
                return node.func(*(renamed(each, names, depth) for each in node.args))
            key = (node.variable.name, depth)
            variable = variables[key] = variables.get(key) or self._safe(node.variable.name)
            return Average(renamed(node.integrand, names | {node.variable: variable}, depth + 1), variable)

        if nesting(expr) > MAX_NESTING:
            raise InvalidInput(
                f"The averages are nested {nesting(expr)} deep. The limit for numbers is {MAX_NESTING}."
            )
        return in_distances(
            prepared(in_distances(renamed(expr, self._symbols, 0), self.unknowns)), self.unknowns
        )

    def _routine(self, name: str, summary: str, results: Sequence[sp.Expr]) -> Routine:
        exact = {self._symbols[each] for each in self.parameters}
        body = tuple(part for each in results for part in (each, magnitude(each, exact)))
        return Routine(_MODULE, name, summary, (*self._arguments(self.unknowns), RESOLUTION), body)

    @functools.cached_property
    def routines(self) -> list[Routine]:
        """That of the potential and its gradient, and then that of each unknown's domain."""
        unknowns, value = self.unknowns, self._ready(self.expr)
        gradient = [slope(value, rates(unknowns, each), unknowns) for each in unknowns]
        summary = "The potential and its derivative in each unknown, each followed by the size of its terms."
        code = [self._routine("_evaluate", summary, [value, *gradient])]
        for index, each in enumerate(unknowns):
            ends = tuple(
                prepared(in_distances(end, unknowns[:index]))
                for end in (each.low, each.high, each.high - each.low)
            )
            summary = f"The ends and the width of the domain of {each.symbol}."
            code.append(
                Routine(_MODULE, f"_domain_{index}", summary, self._arguments(unknowns[:index]), ends)
            )
        return code

    @property
    def description(self) -> dict[str, Any]:
        """The arguments of its `Landscape` that are plain data."""
        names = {each.name for each in self._symbols}
        complements = {each.name: f"one_minus_{each.name}" for each, (_, high) in self.domains if high == 1}
        return {
            "unknowns": tuple(each.name for each, _ in self.domains),
            "parameters": tuple(each.name for each in self.parameters),
            "complements": {name: each for name, each in complements.items() if each not in names},
            "is_nested": nesting(self.expr) > 1,
        }

    @functools.cached_property
    def landscape(self) -> Landscape:
        """The generated code, ready to be solved."""
        try:
            evaluate, *domains = compiled(self.routines)
        except DerivationError as error:
            if "ImaginaryUnit" in str(error):  # SymPy has seen that a root's argument is negative throughout
                self.diagnose(dict.fromkeys((each.name for each in self._symbols), 0.5))
            raise _refusal(error) from error
        return Landscape(
            evaluate=evaluate, domains=tuple(domains), diagnose=self.diagnose, **self.description
        )

    @functools.lru_cache(maxsize=64)  # noqa: B019 (as many are kept by `code_of`)
    def function_of(self, expr: sp.Expr) -> Generated:
        """The generated code of another expression in the same symbols."""
        try:
            return compiled(
                [
                    self._routine(
                        "_condition", "An expression, and the size of its terms.", [self._ready(expr)]
                    )
                ]
            )[0]
        except DerivationError as error:
            raise _refusal(error) from error

    @sympy_lock()
    def diagnose(self, values: dict[str, float]) -> None:
        """Raise `InvalidInput` if a root, a logarithm or the like has no real value here."""
        at = {each: sp.Float(values[each.name]) for each in self._symbols}
        for node in sp.postorder_traversal(self.expr):
            if (node.is_Pow and not node.exp.is_integer) or isinstance(node, _RESTRICTED):
                fields = node.free_symbols - at.keys()
                for field in np.linspace(-4, 4, 17) if fields else [0.0]:
                    number = node.xreplace(at | dict.fromkeys(fields, sp.Float(field))).evalf(8)
                    if number.is_number and number.has(sp.I):
                        place = [f"{name}={value:.6g}" for name, value in values.items()]
                        place += [f"{each}={field:g}" for each in sorted(fields, key=str)]
                        raise InvalidInput(
                            f"The expression is not real on its domain: {node} has no real value"
                            f"{' at ' * bool(place)}{', '.join(place)}. Narrow the domains, whose ends may be earlier "
                            "unknowns, or change the parameters."
                        )


_RESTRICTED = (sp.log, sp.asin, sp.acos, sp.atanh, sp.acosh, sp.erfinv)


def _refusal(error: DerivationError) -> InvalidInput:
    return InvalidInput(f"The expression cannot be evaluated. {error.__cause__ or error}")


# A worker of a sweep gets a copy of the potential with each chunk of rows, and generates its code only once.
code_of = functools.lru_cache(maxsize=64)(Code)
