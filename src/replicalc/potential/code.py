"""From a potential to the routines that evaluate it, and from those to a `Landscape`."""

import functools
import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from replicalc.averages.chain.nest import Nest, with_nests
from replicalc.codegen.layers import all_layers
from replicalc.codegen.modules import compiled, reserved_names
from replicalc.errors import DerivationError, InvalidInput
from replicalc.potential.nests import FIELD, ParisiNest, without_nests
from replicalc.solve.stationary.coordinates import Generated
from replicalc.solve.stationary.landscape import Landscape
from replicalc.symbolic.calculus import Magnitude, derivative, magnitude, prepared
from replicalc.symbolic.domains import Unknown, in_distances, rates
from replicalc.symbolic.nodes import Average, H, LogH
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
class NestCode:
    """The plain arguments of a `Nest` and its routines; the symbols of its results, and the magnitude of each."""

    counts: tuple[int, int, tuple[int, ...]]
    routines: tuple[Routine, ...]
    results: dict[sp.Symbol, sp.Symbol]
    gradient: tuple[sp.Expr, ...]


@dataclass(frozen=True)
class Program:
    """The routine of an expression, which also takes the results of its ``nests``."""

    routine: Routine
    nests: tuple[NestCode, ...]

    def compiled(self) -> Generated:
        """As a function of the unknowns, the parameters and the resolution."""
        (routine,) = compiled([self.routine])
        nests = [Nest(*each.counts, *compiled(each.routines)) for each in self.nests]
        return with_nests(routine, *nests) if nests else routine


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

    @functools.cached_property
    def _variables(self) -> dict[tuple[str, int], sp.Symbol]:
        return {}

    def _ready(self, expr: sp.Expr, more: Mapping[sp.Symbol, sp.Symbol]) -> sp.Expr:
        """``expr`` in the safe symbols and ``more``, with a variable of its own for each depth of its averages."""
        variables = self._variables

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
                f"The averages are nested {nesting(expr)} deep. The limit for numbers is {MAX_NESTING}, "
                "unless they have Parisi's form."
            )
        safe = in_distances(renamed(expr, {**self._symbols, **more}, 0), self.unknowns)
        return in_distances(prepared(safe), self.unknowns)

    @functools.cached_property
    def _rates(self) -> dict[Unknown, dict[sp.Symbol, sp.Expr]]:
        """The symbols that move with each unknown, and how fast."""
        return {
            u: {symbol: rate for symbol, rate in rates(self.unknowns, u).items() if rate != 0}
            for u in self.unknowns
        }

    def _derivative(self, expr: sp.Expr, unknown: Unknown, more: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
        return slope(expr, {**self._rates[unknown], **more}, self.unknowns)

    def _with_magnitudes(self, results: Sequence[sp.Expr]) -> tuple[sp.Expr, ...]:
        exact = {self._symbols[each] for each in self.parameters}
        return tuple(part for each in results for part in (each, magnitude(each, exact)))

    def _nest_code(self, name: str, nest: ParisiNest) -> NestCode:
        """What the chain needs to evaluate a nest, and the chain rule from its results to the unknowns."""
        field, arguments, depth = self._safe("field"), self._arguments(self.unknowns), len(nest.sizes)
        ready = functools.partial(self._ready, more={FIELD: field})
        f, offset = ready(nest.innermost), ready(nest.offset)
        variances, sizes = list(map(ready, nest.variances)), list(map(ready, nest.sizes))
        rise = derivative(f, {field: 1})
        moving = {u: change for u in self.unknowns if (change := self._derivative(f, u, {})) != 0}
        columns = self._with_magnitudes([f, rise, derivative(rise, {field: 1}), *moving.values()])
        used = tuple(k for k, each in enumerate(arguments) if each in sp.Tuple(*columns).free_symbols)
        own = (field, *(arguments[k] for k in used), RESOLUTION)
        # A divisor such as 1 - Q(q) may have lost digits.
        divisors = {each.base for each in f.atoms(sp.Pow) if each.exp.is_negative and each.base.is_Add}
        condition = sp.Add(
            *(magnitude(each) / Magnitude(each) for each in divisors if each.free_symbols <= set(arguments))
        )
        layers = (part for each in all_layers(f, field) for part in (each.slope, each.offset))
        shape = (offset, *variances, *map(magnitude, variances), *sizes, condition, *layers)
        routines = (
            Routine(_MODULE, f"{name}_shape", "The levels of a nest.", (*arguments, RESOLUTION), shape),
            Routine(_MODULE, f"{name}_function", "Its innermost function.", own, f),
            Routine(_MODULE, f"{name}_derivatives", "That function and its derivatives.", own, columns),
        )

        # The variances are summed first, so that an overlap moves one border between two levels, and no more.
        borders = [ready(sp.Add(*nest.variances[: k + 1])) for k in range(depth + 1)]
        jumps = [ready(inner - outer) for outer, inner in zip((0, *nest.sizes), nest.sizes, strict=False)]
        paths = list(zip([offset, *borders, *sizes], [1, *jumps, *[1] * (depth + 1)], strict=True))
        results = [self._safe(f"{name}_{k}") for k in range(1 + len(paths) + len(moving))]
        means = dict(zip(moving, results[1 + len(paths) :], strict=True))
        gradient = (
            means.get(u, 0)
            + sp.Add(
                *(
                    result * factor * self._derivative(path, u, {})
                    for result, (path, factor) in zip(results[1:], paths, strict=False)
                    if path.has(*self._rates[u])
                )
            )
            for u in self.unknowns
        )
        magnitudes = {each: self._safe(f"{each}_size") for each in results}
        return NestCode((depth, len(moving), used), routines, magnitudes, tuple(gradient))

    def _program(self, name: str, summary: str, expr: sp.Expr, unknowns: Sequence[Unknown]) -> Program:
        """The code of ``expr`` and of its derivatives in ``unknowns``."""
        expr, found = without_nests(expr)
        nests = tuple(self._nest_code(f"{name}_nest_{k}", each) for k, each in enumerate(found.values()))
        values = [next(iter(each.results)) for each in nests]
        results = [self._ready(expr, dict(zip(found, values, strict=True)))]
        for k, unknown in enumerate(unknowns):
            changes = {value: each.gradient[k] for value, each in zip(values, nests, strict=True)}
            results.append(self._derivative(results[0], unknown, changes))
        pairs = [pair for each in nests for pair in each.results.items()]
        known = {Magnitude(result): size for result, size in pairs}
        body = tuple(each.xreplace(known) for each in self._with_magnitudes(results))
        arguments = (*self._arguments(self.unknowns), *(each for pair in pairs for each in pair), RESOLUTION)
        return Program(Routine(_MODULE, name, summary, arguments, body), nests)

    @functools.cached_property
    def program(self) -> Program:
        """The code of the potential and its gradient."""
        summary = "The potential and its derivative in each unknown, each followed by the size of its terms."
        return self._program("_evaluate", summary, self.expr, self.unknowns)

    @functools.cached_property
    def domain_routines(self) -> list[Routine]:
        """The code of each unknown's domain."""
        unknowns, code = self.unknowns, []
        for index, each in enumerate(unknowns):
            slopes = [end.diff(other.symbol) for other in unknowns[:index] for end in (each.low, each.high)]
            ends = tuple(
                prepared(in_distances(end, unknowns[:index]))
                for end in (each.low, each.high, each.high - each.low, *slopes * any(slopes))
            )
            summary = f"The ends and the width of the domain of {each.symbol}, and how the ends move."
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
            "has_averages": self.expr.has(Average),
            "has_tails": self.expr.has(*_TAILS),
            "is_nested": nesting(self.expr) > 1,
        }

    @functools.cached_property
    def landscape(self) -> Landscape:
        """The generated code, ready to be solved."""
        try:
            evaluate, domains = self.program.compiled(), compiled(self.domain_routines)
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
            return self._program(
                "_condition", "An expression, and the size of its terms.", expr, ()
            ).compiled()
        except DerivationError as error:
            raise _refusal(error) from error

    @sympy_lock()
    def diagnose(self, values: dict[str, float]) -> None:
        """Raise `InvalidInput` if a root, a logarithm or the like has no real value here."""
        at = {each: sp.Float(values[each.name]) for each in self._symbols}
        has_nests = bool(without_nests(self.expr)[1])
        for node in sp.postorder_traversal(self.expr):
            if has_nests and node.has(Average):  # SymPy's own quadrature would never end
                continue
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


_TAILS = (sp.exp, sp.cosh, sp.sinh, sp.tanh, sp.sech, sp.erf, sp.erfc, H, LogH)
_RESTRICTED = (sp.log, sp.asin, sp.acos, sp.atanh, sp.acosh, sp.erfinv)


def _refusal(error: DerivationError) -> InvalidInput:
    return InvalidInput(f"The expression cannot be evaluated. {error.__cause__ or error}")


# A worker of a sweep gets a copy of the potential with each chunk of rows, and generates its code only once.
code_of = functools.lru_cache(maxsize=64)(Code)
