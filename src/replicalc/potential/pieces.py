"""From the pieces of a potential with broken symmetry to their generated code."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy as sp

from replicalc.averages.chain.kernels import Kernel
from replicalc.codegen.layers import all_layers
from replicalc.codegen.modules import compiled
from replicalc.errors import DerivationError, InvalidInput
from replicalc.parisi.jets import Piece
from replicalc.parisi.pieces import Pieces
from replicalc.potential.naming import Named
from replicalc.symbolic.calculus import derivative, prepared
from replicalc.symbolic.functions import in_known_functions
from replicalc.symbolic.records import RESOLUTION, Routine
from replicalc_derivations.broken import pieces as derived
from replicalc_derivations.replica.notation import M, R, R_hat, V_hat, norm, q_hat
from replicalc_derivations.symbols import alpha, h, lam, q, x

_FAR = sp.Integer(100)  # stands for an infinite end of a standard normal
_OF_LEVELS = (derived.size, q, derived.width, lam, q_hat, derived.width_hat)
_OF_ENDS = (derived.top, derived.top_hat, derived.own, R, R_hat, M, V_hat, norm)


class PiecesCode:
    """That of one regime. ``parameters`` are the derivation's symbols for those of the theory, in their order."""

    def __init__(
        self, name: str, pieces: derived.Pieces, parameters: Sequence[sp.Symbol], is_at_zero: bool
    ) -> None:
        self._name, self._parameters, self.routines = name, (*parameters, derived.strength), list[Routine]()
        self._pieces, self._is_at_zero = pieces, is_at_zero

    def _routine(
        self, summary: str, arguments: Sequence[sp.Symbol], body: Callable[..., Any], *parts: sp.Expr
    ) -> Any:
        """``body`` takes the arguments and the strength, and then the parts, all in safe symbols.

        The `Routine` that is returned stands in a `plan` for its function.
        """
        named = Named(sp.S.Zero, (), (*arguments, *self._parameters))
        safe = list(named._symbols.values())
        # The derivation's signs keep roots and absolute values simple.
        signed = {new: sp.Symbol(new.name, **old.assumptions0) for old, new in named._symbols.items()}
        ready = (
            prepared(named._renamed(in_known_functions(sp.S(each)), {}).xreplace(signed)) for each in parts
        )
        own = [signed[each] for each in safe]
        results = body(*own[: len(arguments)], own[-1], *ready)
        self.routines.append(
            Routine("potential", f"_{self._name}_{len(self.routines)}", summary, (*own, RESOLUTION), results)
        )
        return self.routines[-1]

    def _piece(self, summary: str, expr: sp.Expr, arguments: Sequence[sp.Symbol] = ()) -> Piece:
        used = arguments or [each for each in (*_OF_LEVELS, *_OF_ENDS) if expr.has(each)]

        def with_derivatives(*given: sp.Expr) -> tuple[sp.Expr, ...]:
            *symbols, _, f = given
            slopes = [derivative(f, {each: 1}) for each in symbols]
            pairs = itertools.combinations_with_replacement(range(len(symbols)), 2)
            return (f, *slopes, *(derivative(slopes[a], {symbols[b]: 1}) for a, b in pairs))

        return Piece(
            self._routine(f"{summary}, and its derivatives.", used, with_derivatives, expr),
            tuple(each.name for each in used),
        )

    def _kernel(self, nest: derived.Nest) -> Kernel:
        kinks, is_cold = list[bool](), self._pieces.is_cold

        def columns(
            field: sp.Symbol, own: sp.Symbol, strength: sp.Symbol, f: sp.Expr, *known: sp.Expr
        ) -> tuple[sp.Expr, ...]:
            by_more = derivative(f, {own if is_cold else strength: 1})
            return (f, derivative(f, {field: 1}), *known, by_more, derivative(by_more, {strength: 1}))

        def shape(
            field: sp.Symbol, own: sp.Symbol, strength: sp.Symbol, f: sp.Expr, *known: sp.Expr
        ) -> tuple[sp.Expr, ...]:
            layers = all_layers(f, field)
            kinks.extend(each.kink and is_cold for each in layers)
            return (*known, *(part for each in layers for part in each[:2]))

        both, sources = (
            (h, derived.own),
            [part.xreplace({sp.oo: _FAR, -sp.oo: -_FAR}) for each in nest.sources for part in each],
        )
        routines = (
            self._routine("A kernel.", both, lambda *given: given[-1], nest.kernel),
            self._routine(
                "That kernel, its derivatives and its cost.",
                both,
                columns,
                nest.kernel,
                nest.curvature,
                nest.cost,
            ),
            self._routine("Where it bends.", both, shape, nest.kernel, nest.blur, nest.slack),
            self._routine("The centre of its field.", (x,), lambda *given: given[2:], *sources),
        )
        plain = tuple(not sp.Tuple(*each).has(x) and each[3:] == (-sp.oo, sp.oo) for each in nest.sources)
        return Kernel(*routines, tuple(kinks), plain)

    @functools.cached_property
    def plan(self) -> Pieces:
        """With each `Routine` in the place of its function."""
        own = self._pieces
        scales = (
            alpha if own.examples else 0,
            (own.most if own.examples else sp.oo) if own.norm is None else own.norm,
            own.teacher_norm,
            own.temperature,
        )
        # The mean of several students has no normal field.
        is_single = own.is_cold or (self._is_at_zero and self._name == "frozen")
        observables = {
            name: each for name, each in own.observables.items() if is_single or name != "test_error"
        }

        def by_name(expr: sp.Expr) -> sp.Expr:
            return expr.xreplace(
                {
                    each: known
                    for each in expr.free_symbols
                    for known in (q, R, M, norm)
                    if known.name == each.name
                }
            )

        try:
            return Pieces(
                own.is_cold,
                self._is_at_zero,
                own.is_a_count,
                self._piece("The term of a level", own.level),
                self._piece("That of the least overlap", own.common),
                self._piece("That of the greatest", own.innermost),
                tuple(map(self._kernel, own.weights)),
                tuple(map(self._kernel, own.examples)),
                None
                if own.covariance == q
                else self._piece("The overlap of the output", own.covariance, [q]),
                None if own.conjugate is None else self._piece("The conjugate", own.conjugate, [q]),
                self._piece("V_hat", own.V_hat) if own.V_hat else None,
                self._routine("The scales.", (), lambda *given: given[1:], *scales),
                own.unknowns | ({"strength": "min"} if self._name == "frozen" else {}),
                {
                    name: self._routine(
                        "An observable.", (q, lam, R, M, norm), lambda *given: given[-1], by_name(each)
                    )
                    for name, each in observables.items()
                },
                any(each.cost != 0 for each in own.examples),
            )
        except DerivationError as error:
            raise InvalidInput(
                f"Broken symmetry is not covered for this model: {error} Use ansatz='RS', whose replicon says "
                "whether that holds."
            ) from error

    def filled(self, function: Callable[[Routine], Any]) -> Pieces:
        """The plan, with what ``function`` makes of each routine."""

        def fill(part: Any) -> Any:
            if isinstance(part, Routine):
                return function(part)
            if isinstance(part, Pieces | Kernel):
                return type(part)(*map(fill, vars(part).values()))
            if isinstance(part, Mapping):
                return {name: fill(each) for name, each in part.items()}
            if isinstance(part, Piece):
                return part._replace(routine=fill(part.routine))
            return tuple(map(fill, part)) if isinstance(part, tuple) else part

        return fill(self.plan)

    @functools.cached_property
    def compiled(self) -> Pieces:
        return self.filled(lambda routine: compiled([routine])[0])


@functools.lru_cache(maxsize=32)
def codes_of(regimes: "Regimes", parameters: tuple[sp.Symbol, ...]) -> dict[str, PiecesCode]:
    """Kept, since a worker of a sweep gets a copy of the theory with each chunk of rows."""
    is_at_zero = any(each.is_cold for _, each in regimes)
    return {name: PiecesCode(name, each, parameters, is_at_zero) for name, each in regimes}


Regimes = tuple[tuple[str, derived.Pieces], ...]
