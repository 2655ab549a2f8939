"""Names for a potential's symbols that are safe in Python, and for each unknown's distances from its ends."""

import functools
import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from replicalc.codegen.modules import reserved_names
from replicalc.errors import InvalidInput
from replicalc.symbolic.domains import Unknown, in_distances
from replicalc.symbolic.nodes import Average, Implicit, nesting
from replicalc.symbolic.records import RESOLUTION

MAX_NESTING = 3


@dataclass(frozen=True)
class Named:
    """A potential in symbols that are safe in Python. Users' names reach generated code as strings only."""

    expr: sp.Expr
    domains: tuple[tuple[sp.Symbol, tuple[sp.Expr, sp.Expr]], ...]
    parameters: tuple[sp.Symbol, ...]
    slopes: tuple[tuple[str, sp.Expr], ...] = ()  # derivatives that are given, by the name of their unknown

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

    @functools.cached_property
    def _variables(self) -> dict[tuple[str, int], sp.Symbol]:
        return {}

    def _renamed(self, expr: sp.Expr, more: Mapping[sp.Symbol, sp.Symbol]) -> sp.Expr:
        """``expr`` in the safe symbols and ``more``, with a variable of its own for each depth of its averages."""
        variables = self._variables

        def renamed(node: sp.Expr, names: dict[sp.Symbol, sp.Symbol], depth: int) -> sp.Expr:
            if not node.has(Average, Implicit):
                return node.xreplace(names)
            if not isinstance(node, Average | Implicit):
                return node.func(*(renamed(each, names, depth) for each in node.args))
            key = (node.variable.name, depth)
            variable = variables[key] = variables.get(key) or self._safe(node.variable.name)
            return node.func(renamed(node.integrand, names | {node.variable: variable}, depth + 1), variable)

        if nesting(expr) > MAX_NESTING:
            raise InvalidInput(
                f"The averages are nested {nesting(expr)} deep. The limit for numbers is {MAX_NESTING}, "
                "unless they have Parisi's form."
            )
        return in_distances(renamed(expr, {**self._symbols, **more}, 0), self.unknowns)

    def _given_slope(self, index: int) -> sp.Expr | None:
        slope = dict(self.slopes).get(self.domains[index][0].name)
        return None if slope is None else self._renamed(slope, {})

    @property
    def _own_names(self) -> dict[sp.Symbol, sp.Expr]:
        """What a message calls each safe symbol."""
        names = {safe: each for each, safe in self._symbols.items()}
        names |= {safe: sp.Symbol(name) for (name, _), safe in self._variables.items()}
        for each in self.unknowns:
            distances = {each.above: each.symbol - each.low, each.below: each.high - each.symbol}
            names |= {symbol: distance.xreplace(names) for symbol, distance in distances.items()}
        return names
