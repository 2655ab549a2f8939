"""From a potential to the routines that evaluate it, and from those to a `Landscape`."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from replicalc.averages.adaptive.circuit import Circuit
from replicalc.averages.chain.nest import Nest, with_nests
from replicalc.codegen.circuits import Circuitry, with_log_sums
from replicalc.codegen.layers import all_layers
from replicalc.codegen.modules import compiled
from replicalc.errors import DerivationError, InvalidInput
from replicalc.potential.diagnosis import check_real
from replicalc.potential.naming import Named
from replicalc.potential.nests import FIELD, ParisiNest, without_nests
from replicalc.potential.reading import declarations
from replicalc.solve.stationary.coordinates import Generated
from replicalc.solve.stationary.landscape import Landscape
from replicalc.solve.stationary.premises import Premises
from replicalc.solve.stationary.scrutiny import Observable, as_generated
from replicalc.solve.stationary.system import ROUNDING_SHARE
from replicalc.symbolic.arguments import plain_symbol
from replicalc.symbolic.calculus import Magnitude, derivative, magnitude, prepared
from replicalc.symbolic.domains import Unknown, in_distances, rates
from replicalc.symbolic.functions import in_known_functions
from replicalc.symbolic.nodes import Average, H, LogH, nesting
from replicalc.symbolic.precision import sympy_lock
from replicalc.symbolic.records import RESOLUTION, Routine
from replicalc.symbolic.saturation import slope
from replicalc.symbolic.singular import comoving_derivative
from replicalc.symbolic.spellings import without_indices
from replicalc.symbolic.steps import with_cases
from replicalc.symbolic.tameness import is_tame

_MODULE = "potential"
_LONGEST_CLOSED = 300  # operations with no average, from which generating takes many seconds


@dataclass(frozen=True)
class NestCode:
    """The plain arguments of a `Nest` and its routines; the symbols of its results, and the magnitude of each.

    ``guards`` holds its innermost function at one field, if that has averages which may not exist.
    """

    counts: tuple[int, int, tuple[int, ...]]
    routines: tuple[Routine, ...]
    results: dict[sp.Symbol, sp.Symbol]
    gradient: tuple[sp.Expr, ...]
    guards: tuple[sp.Expr, ...]


class Program:
    """The ``routine`` of an expression, which also takes the results of its ``nests``.

    Attributes
    ----------
    outer
        The expression around the nests, as it was written.
    compiled
        The whole as a function of the unknowns, the parameters and the resolution.
    """

    def __init__(self, routine: Routine, nests: tuple[NestCode, ...], outer: sp.Expr, is_tame: bool) -> None:
        self.routine, self.nests, self.outer, self.is_tame = routine, nests, outer, is_tame
        self.chains = tuple(Nest(*each.counts, *compiled(each.routines)) for each in nests)
        (function,) = compiled([routine])
        self.compiled: Generated = with_nests(function, *self.chains) if nests else function


class Code(Named):
    """The generated code and the circuit of a potential."""

    def _prepared(self, safe: sp.Expr) -> sp.Expr:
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

        def ready(expr: sp.Expr) -> sp.Expr:
            return self._prepared(self._renamed(expr, {FIELD: field}))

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
        guards = [] if is_tame(f) or not f.has(Average) else [nest.innermost.xreplace({FIELD: nest.offset})]
        guards = [with_cases(self._renamed(each, {}), moving=set()) for each in guards]
        return NestCode((depth, len(moving), used), routines, magnitudes, tuple(gradient), tuple(guards))

    def _program(self, name: str, summary: str, expr: sp.Expr, unknowns: Sequence[Unknown]) -> Program | None:
        """The code of ``expr`` and of its derivatives in ``unknowns``. None if only a circuit can evaluate it."""
        try:
            expr, found = without_nests(in_known_functions(expr))
            nests = tuple(self._nest_code(f"{name}_nest_{k}", each) for k, each in enumerate(found.values()))
            values = [next(iter(each.results)) for each in nests]
            outer = self._renamed(expr, dict(zip(found, values, strict=True)))
            results = [self._prepared(outer)]
            for k, unknown in enumerate(unknowns):
                changes = {value: each.gradient[k] for value, each in zip(values, nests, strict=True)}
                given = self._given_slope(k)
                results.append(
                    self._derivative(results[0], unknown, changes) if given is None else self._prepared(given)
                )
            pairs = [pair for each in nests for pair in each.results.items()]
            known = {Magnitude(result): size for result, size in pairs}
            body = tuple(each.xreplace(known) for each in self._with_magnitudes(results))
            arguments = (
                *self._arguments(self.unknowns),
                *(each for pair in pairs for each in pair),
                RESOLUTION,
            )
            needs_no_check = is_tame(results[0]) and not any(each.guards for each in nests)
            return Program(Routine(_MODULE, name, summary, arguments, body), nests, outer, needs_no_check)
        except DerivationError:
            return None

    @functools.cached_property
    def program(self) -> Program | None:
        """The code of the potential and its gradient."""
        if not self.domains and nesting(self.expr) < 2:
            return None  # one evaluation is quicker than generating it
        if not self.expr.has(Average) and self.expr.count_ops() > _LONGEST_CLOSED:
            return None
        summary = "The potential and its derivative in each unknown, each followed by the size of its terms."
        return self._program("_evaluate", summary, self.expr, self.unknowns)

    def _circuit(self, expr: sp.Expr, program: Program | None, unknowns: Sequence[Unknown]) -> Circuit:
        """The circuit of ``expr`` and of its derivatives in ``unknowns``. It shares the nests of its ``program``."""
        nests = program.nests if program else ()
        outer = program.outer if program else self._renamed(in_known_functions(expr), {})
        given, values = self._arguments(self.unknowns), [next(iter(each.results)) for each in nests]
        moving = {*given[: 3 * len(unknowns)], *values}
        results = [in_distances(with_log_sums(with_cases(outer, moving=moving)), self.unknowns)]
        for k, unknown in enumerate(unknowns):
            changes = {value: each.gradient[k] for value, each in zip(values, nests, strict=True)}
            if (known := self._given_slope(k)) is None:
                rise = comoving_derivative(results[0], self._rates[unknown] | changes)
            else:
                rise = with_cases(known, moving=set())
            results.append(in_distances(rise, self.unknowns))
        inputs = {each: (k, 2.0**-52 * (k < 3 * len(self.unknowns)), k) for k, each in enumerate(given)}
        for k, result in enumerate(result for each in nests for result in each.results):
            inputs[result] = (len(given) + 2 * k, ROUNDING_SHARE, len(given) + 2 * k + 1)
        # The tables of a nest see its innermost function, but not whether the averages in that exist.
        guards = [guard for each in nests for guard in each.guards]
        operations = Circuitry(inputs, self._own_names).circuit(results, moving, guards)
        return Circuit(*operations, max(map(nesting, (outer, *guards))), program.chains if program else ())

    @functools.lru_cache(maxsize=64)  # noqa: B019
    @sympy_lock()
    def circuit(self) -> Circuit:
        """The circuit of the potential and its gradient. A tame potential seldom needs it."""
        try:
            return self._circuit(self.expr, self.program, self.unknowns)
        except DerivationError as error:
            if "ImaginaryUnit" in str(error):  # SymPy has seen that a root's argument is negative throughout
                self.diagnose(dict.fromkeys((each.name for each in self._symbols), 0.5))
            raise _refusal(error) from error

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
            "is_tame": bool(self.program and self.program.is_tame),
            "has_steps": self.expr.has(sp.Heaviside, sp.sign, sp.Piecewise),
            "is_adaptive": not self.program,
            "declarations": declarations(self._symbols),
        }

    @functools.cached_property
    def landscape(self) -> Landscape:
        """The generated code, ready to be solved."""
        try:
            domains = compiled(self.domain_routines)
        except DerivationError as error:
            raise _refusal(error) from error
        return Landscape(
            evaluate=self.program.compiled if self.program else as_generated(self.circuit()),
            circuit=self.circuit,
            domains=tuple(domains),
            diagnose=self.diagnose,
            **self.description,
        )

    @functools.lru_cache(maxsize=64)  # noqa: B019 (as many are kept by `code_of`)
    def observable_program(self, expr: sp.Expr) -> Program | None:
        """The code of another expression in the same symbols."""
        return self._program("_observable", "An expression, and the size of its terms.", expr, ())

    def is_trusted(self, observable: Program, premises: Premises) -> bool:
        """Whether it needs no check. Those of a derivation are derivatives of its own kernels, and as tame as it is."""
        return observable.is_tame or (premises.is_derived and self.landscape.is_tame)

    @functools.lru_cache(maxsize=64)  # noqa: B019
    def observable(self, expr: sp.Expr, premises: Premises = Premises()) -> Observable:  # noqa: B008
        """That code, with its circuit."""
        program = self.observable_program(expr)
        circuit = functools.cache(functools.partial(self.circuit_of, expr, program))
        return (
            Observable(program.compiled, circuit, self.is_trusted(program, premises))
            if program
            else Observable.adaptive(circuit)
        )

    @sympy_lock()
    def circuit_of(self, expr: sp.Expr, program: Program | None = None) -> Circuit:
        """Its circuit, which shares the nests of a ``program``."""
        try:
            return self._circuit(expr, program, ())
        except DerivationError as error:
            raise _refusal(error) from error

    def conditions_routine(self, conditions: tuple[sp.Expr, ...]) -> Routine:
        """The code of expressions in the parameters alone."""
        body = tuple(prepared(each.xreplace(self._symbols)) for each in (sp.S.One, *conditions))
        return Routine(_MODULE, "_conditions", "1, and what has to be positive.", self._arguments(()), body)

    @functools.lru_cache(maxsize=64)  # noqa: B019
    def conditions(self, conditions: tuple[sp.Expr, ...]) -> Generated:
        return compiled([self.conditions_routine(conditions)])[0] if conditions else Landscape.conditions

    def diagnose(self, values: dict[str, float]) -> None:
        """Raise `InvalidInput` if a root, a logarithm or the like has no real value here."""
        check_real(self.expr, {each: values[each.name] for each in self._symbols})


def without_infinities(observables: Mapping[str, sp.Expr]) -> tuple[dict[str, sp.Expr], dict[str, sp.Expr]]:
    """Their finite parts; and for each that is infinite on one side of an inequality, what is negative there."""
    finite, slacks = dict(observables), {}
    for name, expr in observables.items():
        if expr == sp.oo:
            finite[name], slacks[name] = sp.S.One, sp.S.NegativeOne
        elif (
            isinstance(expr, sp.Piecewise)
            and expr.args[0].expr == sp.oo
            and isinstance(where := expr.args[0].cond, sp.Lt | sp.Gt)
        ):
            finite[name], slacks[name] = sp.Piecewise(*expr.args[1:]), where.lts - where.gts
    return finite, slacks


_TAILS = (sp.exp, sp.cosh, sp.sinh, sp.tanh, sp.sech, sp.erf, sp.erfc, H, LogH)


def _refusal(error: DerivationError) -> InvalidInput:
    return InvalidInput(f"The expression cannot be evaluated. {error.__cause__ or error}")


@functools.lru_cache(maxsize=64)
def code_of(
    expr: sp.Expr,
    domains: tuple[tuple[sp.Symbol, tuple[sp.Expr, sp.Expr]], ...],
    parameters: tuple[sp.Symbol, ...],
    slopes: tuple[tuple[str, sp.Expr], ...] = (),
) -> Code:
    """Kept, since a worker of a sweep gets a copy of the potential with each chunk of rows."""
    plain = tuple(
        (plain_symbol(each), (without_indices(low), without_indices(high))) for each, (low, high) in domains
    )
    return Code(without_indices(expr), plain, tuple(map(plain_symbol, parameters)), slopes)
