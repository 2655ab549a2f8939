"""A free energy and its unknowns. All else is computed from those."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

import sympy as sp

from replicalc.codegen import output
from replicalc.errors import DerivationError, InvalidInput
from replicalc.formulas import Step
from replicalc.phases import Branches, PhaseDiagram, Transitions, calls
from replicalc.phases.crossing import crossing
from replicalc.potential import export, reading
from replicalc.potential.code import Code, code_of, without_infinities
from replicalc.solve.broken.equilibrium import Breaking
from replicalc.solve.stationary.landscape import Landscape
from replicalc.solve.stationary.point import Point, hint, own_name
from replicalc.solve.stationary.premises import Premises
from replicalc.solve.stationary.regimes import ground_state
from replicalc.symbolic.arguments import plain_symbol
from replicalc.symbolic.functions import in_known_functions, in_sympy
from replicalc.symbolic.precision import sympy_lock
from replicalc.symbolic.singular import comoving_derivative
from replicalc.symbolic.spellings import without_indices
from replicalc.symbolic.steps import as_piecewise, with_cases


class Potential:
    """An expression that is to be made stationary in some of its symbols. The others are its parameters.

    Parameters
    ----------
    expr : sympy.Expr
        It may hold `replicalc.symbolic.Average`, nested too, with kinks and steps inside. Symbols count by name,
        whatever their assumptions.
    unknowns : dict, optional
        Each unknown with the two ends of its domain. An end may be infinite, or hold parameters and earlier
        unknowns, as in ``{q0: (0, 1), q1: (q0, 1)}``.
    extremize : str or dict, optional
        Which stationary point is the physical one: ``"min"`` for a free energy, ``"max"`` for ln Z, or one of those for
        each unknown, outermost first, as in ``{m: "min", q: "max"}``. An unknown that is left out is a conjugate,
        and is fixed by its own equation. With it, the edges of the domains count.
    observables : dict, optional
        Other expressions by name, such as ``{"energy": -m**2 / 2}``. Every point has them, with error bounds.

    Attributes
    ----------
    expr, unknowns, observables
        As given.
    extremize : dict or None
        The sense of each unknown that has one.
    parameters : tuple of str
        The names that `solve` needs.
    steps
        How it was derived, if `replicalc.theory` or `replicalc.spin_glass` made it.

    Examples
    --------
    >>> import sympy as sp
    >>> m, beta = sp.symbols("m beta")
    >>> magnet = Potential(m**2 / 2 - sp.log(2 * sp.cosh(beta * m)) / beta, {m: (0, 1)}, extremize="min")
    >>> round(magnet.solve(beta=2)["m"], 8)
    0.95750402
    """

    steps: tuple[Step, ...] = ()
    extremize: dict[sp.Symbol, str] | None = None
    observables: Mapping[str, sp.Expr] = MappingProxyType({})
    # What a derivation knows: of its edges and starts, of its parameters, and of ground states that are degenerate.
    _premises = Premises()
    _conditions: tuple[sp.Expr, ...] = ()
    _slopes: tuple[tuple[str, sp.Expr], ...] = ()  # derivatives, in a form that keeps more digits
    _degenerate: "Potential | None" = None

    @sympy_lock()
    def __init__(
        self,
        expr: sp.Expr,
        unknowns: Mapping[Any, Any] | None = None,
        *,
        extremize: str | Mapping[Any, str] | None = None,
        observables: Mapping[Any, sp.Expr] | None = None,
    ) -> None:
        symbols: dict[str, sp.Symbol] = {}
        self.expr = reading.by_name(reading.expression(expr, "The potential"), symbols)
        self.unknowns = reading.domains(unknowns, symbols)
        self.extremize = reading.senses(extremize, self.unknowns) or None
        self.observables = reading.observables(observables, symbols, self.unknowns)
        reading.check_names(symbols)
        self._symbols = symbols
        self.parameters = tuple(sorted(name for name, each in symbols.items() if each not in self.unknowns))

    @property
    def _code(self) -> Code:
        parameters = tuple(map(self._symbols.get, self.parameters))
        return code_of(self.expr, tuple(self.unknowns.items()), parameters, self._slopes)

    @property
    def _senses(self) -> tuple[tuple[str, str], ...]:
        return tuple((each.name, sense) for each, sense in (self.extremize or {}).items())

    @property
    def _plain_observables(self) -> dict[str, sp.Expr]:
        return {name: without_indices(each) for name, each in self.observables.items()}

    @sympy_lock()
    def _landscape(self, code: Code | None = None) -> Landscape:
        code = code or self._code
        finite, slacks = without_infinities(self._plain_observables)
        return replace(
            code.landscape,
            extremize=self._senses,
            observables={name: code.observable(each, self._premises) for name, each in finite.items()},
            slacks={name: code.observable(each) for name, each in slacks.items()},
            premises=self._premises,
            conditions=code.conditions(self._plain_conditions),
            degenerate=self._degenerate._landscape() if self._degenerate else None,
        )

    @property
    def _plain_conditions(self) -> tuple[sp.Expr, ...]:
        return tuple(without_indices(reading.by_name(each, dict(self._symbols))) for each in self._conditions)

    @property
    def _fields(self) -> list[str]:
        """The names that its points have, beside the parameters."""
        return [*(each.name for each in self.unknowns), *self.observables]

    def _breaking(self) -> Breaking | None:
        """What solves it level by level, if it is a theory with broken symmetry."""
        return None

    def _at(self, parameters: Mapping[str, Any]) -> "Potential":
        """The potential that holds at these parameters."""
        return self

    @property
    def equations(self) -> tuple[sp.Expr, ...]:
        """The derivative in each unknown, in their order. Each vanishes at a stationary point."""
        with sympy_lock():  # outside the cache, which has a lock of its own
            return self._equations

    @functools.cached_property
    def _equations(self) -> tuple[sp.Expr, ...]:
        try:
            plain = {each: plain_symbol(each) for each in self._symbols.values()}
            expr, back = self.expr.xreplace(plain), {new: old for old, new in plain.items()}
            stepwise = with_cases(in_known_functions(expr), moving={plain[each] for each in self.unknowns})
            slopes = (as_piecewise(comoving_derivative(stepwise, {plain[each]: 1})) for each in self.unknowns)
            return tuple(in_sympy(each).xreplace(back) for each in slopes)
        except DerivationError as error:
            raise InvalidInput(f"The expression cannot be differentiated. {error}") from error

    def solve(
        self, /, *, start: Mapping[Any, float] | None = None, tol: float | None = None, **parameters: float
    ) -> Point:
        """The equilibrium at these parameters, with the metastable and unstable points in its ``others``.

        Without ``extremize`` it is the one stationary point inside the domains. If there are several, `Ambiguous`
        lists them.

        Parameters
        ----------
        start : dict, optional
            Values of unknowns, by name, to get the stationary point nearby, whatever its kind.
        tol : float, optional
            The accuracy to aim for, 1e-8 by default.

        Raises
        ------
        InvalidInput, NoSolution, NotConverged, Ambiguous
        """
        return ground_state(self._at(parameters)._landscape(), parameters, start, tol)

    @sympy_lock()
    def crossing(
        self,
        expr: sp.Expr | str,
        /,
        *,
        start: Mapping[Any, float] | None = None,
        tol: float | None = None,
        **parameters: Any,
    ) -> Point:
        """The stationary point at which ``expr`` vanishes, with one parameter given as the two ends of a range.

        ``crossing(s.expr, alpha=(0.5, 1.0))["alpha"]`` is the load at which the potential itself is 0. The other
        arguments are those of `solve`. An observable may stand in ``expr`` by its name.
        """
        if (own := self._at(parameters)) is not self:
            return own.crossing(own.expr if expr == self.expr else expr, start=start, tol=tol, **parameters)
        if isinstance(expr, sp.Eq):
            expr = expr.lhs - expr.rhs
        expr = reading.expression(
            self.observables.get(expr, expr) if isinstance(expr, str) else expr, "The expression"
        )
        named = {
            each: self.observables[each.name] for each in expr.free_symbols if each.name in self.observables
        }
        symbols = dict(self._symbols)
        condition = reading.by_name(expr.xreplace(named), symbols)
        typed, parameters = (
            parameters,
            {own_name(name, list(symbols)): value for name, value in parameters.items()},
        )
        if len(parameters) < len(typed):
            raise InvalidInput("A parameter is given twice, under two spellings.")
        values = {
            symbols[name]: parameters.pop(name)
            for name in symbols.keys() - self._symbols.keys() & parameters.keys()
        }
        for name in sorted(symbols.keys() - self._symbols.keys() - {each.name for each in values}):
            raise InvalidInput(f"The expression holds {name}, which has no value.{hint(name, self._symbols)}")
        code = self._code
        if values:  # parameters of the expression alone
            code = code_of(code.expr, code.domains, (*code.parameters, *sorted(values, key=str)), code.slopes)
            parameters |= {each.name: value for each, value in values.items()}
        return crossing(
            self._landscape(code), code.observable(without_indices(condition)), parameters, start, tol
        )

    def transitions(
        self,
        /,
        *,
        zeros: Sequence[str] = (),
        tol: float | None = None,
        progress: bool = True,
        **parameters: Any,
    ) -> Transitions:
        """The transitions along one parameter, which is given as the two ends of a range.

        Each is a point with the ``kind`` ``"first order"``, ``"continuous"`` or ``"spinodal"``. Mirror images
        count once. A theory with broken symmetry has ``"dynamic"`` ones, and no spinodals.

        Parameters
        ----------
        zeros : list of str, optional
            Observables. The places where one vanishes at the equilibrium are added, with its name as their kind.
        tol : float, optional
            The accuracy to aim for, 1e-8 by default.
        progress : bool
            Whether long work shows its progress on standard error.

        Warns
        -----
        replicalc.phases.LostWarning
            If a branch could not be followed to its end. The result's ``lost`` says where.

        Examples
        --------
        >>> import sympy as sp
        >>> m, T, h = sp.symbols("m T h")
        >>> magnet = Potential(m**2 / 2 - T * sp.log(2 * sp.cosh((m + h) / T)), {m: (-1, 1)}, extremize="min")
        >>> [(each.kind, round(each["h"], 6)) for each in magnet.transitions(h=(-1, 1), T=0.5)]
        [('spinodal', -0.26642), ('first order', 0.0), ('spinodal', 0.26642)]
        """
        return calls.transitions(self._at(parameters)._landscape(), parameters, zeros, tol, progress)

    def branches(self, /, *, tol: float | None = None, progress: bool = True, **parameters: Any) -> Branches:
        """Every branch of stationary points along the range of one parameter, through its folds and along the edges.

        The result is a table like a sweep's, with the columns ``branch`` and ``kind``. The arguments are those of
        `transitions`.
        """
        return calls.branches(self._at(parameters)._landscape(), parameters, tol, progress)

    def phase_diagram(
        self,
        /,
        *,
        zeros: Sequence[str] = (),
        tol: float | None = None,
        progress: bool = True,
        **parameters: Any,
    ) -> PhaseDiagram:
        """The lines of transitions over the ranges of two parameters, and the points at which they end or meet.

        The first range is the horizontal axis. The other arguments are those of `transitions`.
        """
        own = self._at(parameters)
        return calls.phase_diagram(own._landscape(), parameters, zeros, tol, progress, own)

    @sympy_lock()
    def latex(self) -> str:
        """The potential and its equations, for LaTeX's math mode with ``amsmath`` and ``amssymb``."""
        return export.as_latex(self.expr, dict(zip(self.unknowns, self.equations, strict=True)))

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write ``potential.py``, which runs with NumPy and SciPy alone, and ``potential.tex`` into ``folder``.

        The module has ``solve``, as here, and ``value`` and ``equations``, which take every symbol by name and
        broadcast. Returns its path. A file that replicalc did not generate is never overwritten.
        """
        if not isinstance(folder, str | os.PathLike):
            raise InvalidInput(f"write needs the name of a folder, and not a {type(folder).__name__}.")
        output.update(Path(folder), self.files(), prune=False)
        return Path(folder) / "potential.py"

    @sympy_lock()
    def files(self) -> dict[str, str]:
        """What `write` writes: the text of each file, by its name."""
        return {"potential.py": export.module_text(self._written), "potential.tex": self._document()}

    @property
    def _written(self) -> export.Written:
        many = self._degenerate._written if self._degenerate else None
        return export.Written(
            self._code, self._senses, self._plain_observables, self._premises, self._plain_conditions, many
        )

    def _document(self) -> str:
        return export.document(self.latex())

    def __repr__(self) -> str:
        senses = f", extremize={self.extremize}" if self.extremize else ""
        observables = f", observables={self.observables}" if self.observables else ""
        return f"Potential({self.expr}, unknowns={self.unknowns}{senses}{observables})"

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {Potential.latex(self)}$"
