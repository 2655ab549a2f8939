"""A potential's generated code, as a back end of the solver."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from replicalc.errors import InvalidInput, NotConverged, ReplicalcError
from replicalc.inputs import real_number
from replicalc.solve.accuracy import Targets
from replicalc.solve.stationary.coordinates import Domains, Generated, by_own_names
from replicalc.solve.stationary.iteration import sweep
from replicalc.solve.stationary.premises import Premises
from replicalc.solve.stationary.refinement import refine
from replicalc.solve.stationary.scrutiny import (
    Checker,
    Observable,
    are_ordinary,
    as_generated,
    better,
    disagree,
    with_errors,
)
from replicalc.solve.stationary.surface import AVERAGED, CLOSED, MAXIMUM, MINIMUM, NESTED, Surface
from replicalc.solve.stationary.system import ROUNDING_SHARE, Bounded, Sample, Solution, System, Table

FINEST = 5  # the last resolution of the generated rules
_ORDINARY = 6.0  # a coordinate within which no sensible expression overflows
_COSTLY_BATCH = 16
_SHARE_OF_TERMS = 1e-9  # to which a bare evaluation is refined


@contextmanager
def quietly() -> Iterator[None]:
    """Whatever goes wrong in floating point shows in the values."""
    with np.errstate(all="ignore"), special.errstate(all="ignore"):
        yield


@dataclass(frozen=True)
class Landscape(Domains):
    """The numerical side of a potential.

    Attributes
    ----------
    evaluate
        Also takes a resolution. Gives the potential and its gradient, each followed by the size of its terms.
    circuit
        Makes what checks that code, unless the potential ``is_tame``. If it ``is_adaptive``, that is all there is.
    complements
        The names of the unknowns' distances from their upper ends, where those are reported.
    has_tails
        Whether it holds exponentials, which may put a root closer to an edge than any double.
    extremize
        Pairs of an unknown and ``"min"`` or ``"max"``, from the outermost inwards.
    observables
        Other expressions, by name.
    slacks
        For an observable that may be infinite, what is negative where it is.
    conditions
        Takes the parameters. Gives 1, and then each of the ``requirements`` of the ``premises``.
    degenerate
        The potential of the ground states, for where this one has no equilibrium because they are many.
    diagnose
        May raise an error about the values, by name, at which the potential has none.
    """

    evaluate: Generated
    circuit: Callable[[], Checker]
    complements: Mapping[str, str]
    is_tame: bool
    is_adaptive: bool
    has_steps: bool
    is_nested: bool
    has_averages: bool
    has_tails: bool
    extremize: tuple[tuple[str, str], ...] = ()
    observables: Mapping[str, Observable] = field(default_factory=dict)
    slacks: Mapping[str, Observable] = field(default_factory=dict)
    premises: Premises = Premises()  # noqa: RUF009 (it cannot be changed)
    conditions: Generated = lambda *parameters: (1.0,)
    degenerate: "Landscape | None" = None
    diagnose: Callable[[dict[str, float]], None] = lambda values: None

    def check_conditions(self, given: Sequence[Any], least: float = 0.0) -> None:
        """Refuse parameters for which the potential was not derived."""
        for text, value in zip(self.premises.requirements, self.conditions(*given)[1:], strict=True):
            if not np.all(value > least):
                raise InvalidInput(
                    f"The theory was derived for {text} > 0, which fails{self.place(given)}. If there is a model "
                    "there, give theory numbers for those parameters."
                )

    def divergence(self, given: Sequence[Any]) -> Any:
        """That of the ``premises``. It is 1 if they have none."""
        if not self.premises.divergence:
            return 1.0
        return self.observables[self.premises.divergence].evaluate(
            *self.placed([0.0] * len(self.unknowns), given), 2
        )[0]

    def infinite(self, place: Table, given: Sequence[float]) -> list[str]:
        """The observables that are infinite at these coordinates."""
        arguments = self.placed(list(place), given) if self.slacks else []
        return [name for name, each in self.slacks.items() if each.evaluate(*arguments, 2)[0] < 0]

    def numbers(self, parameters: Mapping[str, object]) -> list[float]:
        """The parameters' values in order."""
        given = by_own_names(self.parameters, self.unknowns, parameters)
        values = {name: real_number(name, given[name]) for name in self.parameters}
        self.check_declarations(values)
        return list(values.values())

    @property
    def senses(self) -> Table:
        """Of each unknown."""
        senses = {name: MINIMUM if sense == "min" else MAXIMUM for name, sense in self.extremize}
        return np.array([senses.get(name, 0) for name in self.unknowns], dtype=float)

    def surface(self, given: Sequence[float]) -> Surface:
        """The potential at these parameters."""
        coupling = np.array(self.premises.coupling)
        return Surface(
            partial(self._searched, given),
            lambda coordinates: np.array(
                np.broadcast_arrays(*self.placed(coordinates, given)[: 3 * len(coordinates) : 3])
            ),
            lambda coordinates: np.array(np.broadcast_arrays(*self.charted(coordinates, given)[1])),
            lambda coordinates: self.unknowns_at(self.placed(coordinates, given)),
            self.system(lambda points, resolution: self.sample(given, points, resolution)),
            self.senses,
            tuple(map(self.unknowns.index, dict.fromkeys([*dict(self.extremize), *self.unknowns]))),
            NESTED if self.is_nested else AVERAGED if self.has_averages else CLOSED,
            np.prod(np.sign(self.ends_at([0.0] * len(self.unknowns), given)), axis=0) < 0,
            self.stairs(given),
            np.array(self.premises.starts).reshape(-1, len(self.unknowns) or 1),
            self.premises.has_one_root,
            bool(self.premises.no_root),
            len(coupling) == 1,
            partial(sweep, self, self._gradient, coupling, given) if len(coupling) > 1 else None,
            lambda ridge: self._with_ridge(ridge).surface(given),
        )

    def _with_ridge(self, ridge: float) -> "Landscape":
        """Its equations only: the value stays."""

        def evaluate(*arguments: Any) -> Any:
            *before, slope, size, last, last_size = self.evaluate(*arguments)
            return (*before, slope + self.senses[-2] * ridge / 2, size + ridge / 2, last, last_size)

        return replace(self, evaluate=evaluate)

    def _gradient(self, arguments: Sequence[Any]) -> Table:
        return np.array(np.broadcast_arrays(*self.evaluate(*arguments, 1)[2::2]))

    def system(self, sample: Callable[[Table, int], Sample]) -> System:
        """These equations on the generated rules."""
        if self.is_nested:
            return System(sample, range(1, FINEST + 1), most_steps=15)
        return System(sample, range(2, FINEST + 1))

    def needs_check(self, given: Sequence[Any]) -> bool:
        """Whether `evaluate` is generated code that may overflow here, or miss some weight."""
        return not self.is_adaptive and not (self.is_tame and are_ordinary(given, self.has_steps))

    def adaptive(self) -> "Landscape":
        """The same, evaluated by its circuit."""
        return replace(self, evaluate=as_generated(self.circuit()), is_adaptive=True)

    def is_contradicted(self, points: Table, given: Sequence[float]) -> bool:
        """Whether the circuit shows the generated code to fail at any of these points, one in each column."""
        arguments, resolution = self.placed(list(points), given), 3 if self.is_nested else 4
        generated = with_errors(self.evaluate, arguments, resolution)
        return bool(disagree(generated, self.circuit()(*arguments, resolution)).any())

    def observing(self, points: Table, given: Sequence[float]) -> "Landscape":
        """With the circuit for each observable whose generated code it contradicts at these points; or else itself."""
        is_ordinary, resolution = are_ordinary(given, has_steps=True), 3 if self.is_nested else 4
        arguments = self.placed(list(points), given) if self.observables else []
        failed = {
            name: Observable.adaptive(each.circuit)
            for name, each in self.observables.items()
            if not (each.is_adaptive or (each.is_tame and is_ordinary))
            and disagree(
                with_errors(each.evaluate, arguments, resolution), each.circuit()(*arguments, resolution)
            ).any()
        }
        return replace(self, observables={**self.observables, **failed}) if failed else self

    def bounded(self, arguments: Sequence[Any], tol: float = _SHARE_OF_TERMS) -> tuple[Table, Table]:
        """The potential and its gradient in rows, for these arguments of the generated code; and their errors."""
        if self.is_adaptive:
            return self.circuit()(*arguments, FINEST)
        generated, is_tame = (
            self.generated(arguments, min(tol, _SHARE_OF_TERMS)),
            not self.needs_check(arguments[3 * len(self.unknowns) :]),
        )
        if is_tame and self.is_nested:
            return generated
        return better(generated, self.circuit()(*arguments, FINEST), is_tame or self.is_nested)

    def generated(self, arguments: Sequence[Any], tol: float = _SHARE_OF_TERMS) -> tuple[Table, Table]:
        """The same from `evaluate` alone, on ever finer rules."""
        tables = []

        def in_units_of_terms(resolution: int, last: Solution | None, shortfall: float) -> Solution:
            tables.append(np.array(self.evaluate(*arguments, resolution)))
            shares = (tables[-1][::2] / np.maximum(tables[0][1::2], 1e-300)).ravel().tolist()
            fields = dict(zip(map(str, range(len(shares))), shares, strict=True))
            return Solution(np.empty(0), fields, dict.fromkeys(fields, 0.0))

        found = refine(in_units_of_terms, range(1 + (not self.is_nested), FINEST + 1), Targets(tol))
        shares = np.reshape(list(found.uncertainty.values()), tables[0][1::2].shape) if found else np.inf
        return tables[-1][::2], ROUNDING_SHARE * tables[-1][1::2] + shares * tables[0][1::2] + 1e-300

    def at(self, symbols: Mapping[str, Any]) -> tuple[Any, ...]:
        """The potential and its gradient at any values of the symbols, to 1e-8 of the largest of them, or of 1.

        Near an end of its domain, that holds for a derivative times the unknown's distance from the end.
        """
        names = (*self.unknowns, *self.parameters)
        symbols = by_own_names(names, (), symbols)
        values, arguments = [np.asarray(symbols[name], dtype=float) for name in names], list[Any]()
        given = values[len(self.unknowns) :]
        self.check_declarations(dict(zip(names, values, strict=True)))
        with quietly():
            self.check_conditions(given)
            for index, (name, value) in enumerate(zip(self.unknowns, values, strict=False)):
                low, high, *_ = self.ends(index, arguments, given)
                if not np.all((low < value) & (value < high)):
                    raise InvalidInput(
                        f"{name} lies outside its open domain ({np.max(low):g}, {np.min(high):g})."
                    )
                arguments += [value, value - low, high - value]
            for tol in (_SHARE_OF_TERMS, ROUNDING_SHARE):  # the second for terms that cancel
                results, errors = self.bounded([*arguments, *given], tol)
                for row, (above, below) in enumerate(zip(arguments[1::3], arguments[2::3], strict=True), 1):
                    errors[row] *= np.minimum(np.minimum(above, below), 1.0)
                is_accurate = np.isfinite(results) & (
                    errors <= 1e-8 * np.abs(results).max(axis=0, initial=1.0)
                )
                if is_accurate.all():
                    break
            if not is_accurate.all():
                first = tuple(np.argwhere(~is_accurate)[0][1:])
                here = [np.broadcast_to(each, results.shape[1:])[first] for each in (*arguments, *given)]
                raise self.failure(here) or NotConverged(
                    f"The potential cannot be had to 1e-8{self.place(here[len(arguments) :])}: its terms cancel, or an "
                    "average converges too slowly."
                )
        return tuple(results)

    def _table(self, arguments: Sequence[Any], carried: list[list[Any]], resolution: int) -> Table:
        """`evaluate`, with each derivative taken at fixed coordinates of the later unknowns, whose domains may move."""
        table = np.array(self.evaluate(*arguments, resolution))
        for later in reversed(range(len(carried))):
            for index, slope in enumerate(carried[later]):
                table[2 * index + 2] += slope * table[2 * later + 2]
                table[2 * index + 3] += np.abs(slope) * table[2 * later + 3]
        return table

    def unknowns_at(self, arguments: Sequence[Any]) -> dict[str, Bounded]:
        """The unknowns and their complements, among these arguments of the generated code."""
        fields = {}
        for index, name in enumerate(self.unknowns):
            unknown, above, below = arguments[3 * index : 3 * index + 3]
            fields[name] = (unknown, 2e-16 * (abs(unknown) + np.minimum(above, below)))
            if name in self.complements:
                fields[self.complements[name]] = (below, 1e-15 * below)
        return fields

    def sample(
        self, given: Sequence[Any], points: Table, resolution: int, observed: Sequence[str] = ()
    ) -> Sample:
        """The gradient, the unknowns, the potential and the ``observed``, at points that lie close together.

        The expression may subtract an unknown from a number next to it, and so magnify its rounding. So the first point
        is evaluated again with each unknown a little off, and what that changes counts as rounding.
        """
        n, count = points.shape
        columns = np.append(np.arange(count), np.zeros(n, dtype=int))
        given = [each[columns] if np.ndim(each) else each for each in given]
        arguments, _, carried = self.charted(list(points[:, columns]), given)
        fields = {name: (a[:count], b[:count]) for name, (a, b) in self.unknowns_at(arguments).items()}
        for index in range(n):
            arguments[3 * index][count + index] *= 1 - 1e-15
        table = self._table(arguments, carried, resolution).reshape(2 * n + 2, -1)
        for name in observed:
            pair = self.observables[name].evaluate(*arguments, resolution)
            if name in self.slacks:
                pair = (
                    np.where(self.slacks[name].evaluate(*arguments, resolution)[0] < 0, np.nan, pair[0]),
                    pair[1],
                )
            table = np.vstack([table, *(np.broadcast_to(each, table.shape[1]) for each in pair)])
        values = table[::2, :count]
        errors = (
            ROUNDING_SHARE * table[1::2, :count]
            + np.abs(table[::2, count:] - values[:, :1]).sum(axis=1)[:, None]
        )
        value, *rows = zip(values, errors, strict=True)
        return Sample(rows[:n], fields | {"value": value} | dict(zip(observed, rows[n:], strict=True)))

    def _searched(self, given: Sequence[float], coordinates: Sequence[Any], resolution: int) -> Table:
        shape = np.broadcast_shapes(*map(np.shape, coordinates))
        if self.is_nested and math.prod(shape) > _COSTLY_BATCH:
            # The rule of a batch is that of its hardest point, so like goes with like.
            flat = np.array([np.broadcast_to(each, shape).ravel() for each in coordinates])
            order, table = (
                np.argsort(np.abs(flat).max(axis=0), kind="stable"),
                np.empty((2 * len(flat) + 2, *shape)),
            )
            for batch in np.array_split(order, math.ceil(len(order) / _COSTLY_BATCH)):
                table.reshape(len(table), -1)[:, batch] = self._searched(
                    given, list(flat[:, batch]), resolution
                )
            return table
        arguments, _, carried = self.charted(coordinates, given)
        table = self._table(arguments, carried, resolution)
        if (undefined := np.isnan(table[0])).any():
            points = np.array([np.broadcast_to(each, shape)[undefined] for each in coordinates])
            nearest = points[:, np.abs(points).max(axis=0).argmin()]
            if np.abs(nearest).max() < _ORDINARY:
                self.explain(nearest, given)
            table = np.where(undefined, np.nan, table)
        return table

    def explain(self, point: Table, given: Sequence[float]) -> None:
        """Raise an error that names the part of the potential which is not real at this point, if there is one."""
        self._diagnose(self.placed(list(point), given))

    def _diagnose(self, arguments: Sequence[Any]) -> None:
        n = len(self.unknowns)
        values = map(float, (*arguments[: 3 * n : 3], *arguments[3 * n :]))
        self.diagnose(dict(zip((*self.unknowns, *self.parameters), values, strict=True)))

    def failure(self, arguments: Sequence[Any]) -> ReplicalcError | None:
        """The error that says why the potential or its gradient has no value at one point. None if they have."""
        cause, is_complex = self.circuit().trouble(*arguments, FINEST)
        if cause:
            self._diagnose(arguments)
        n = len(self.unknowns)
        pairs = zip(
            (*self.unknowns, *self.parameters), (*arguments[: 3 * n : 3], *arguments[3 * n :]), strict=True
        )
        place = ", ".join(f"{name}={value:.10g}" for name, value in pairs)
        message = f"The potential has no finite real value{' at ' * bool(place)}{place}: {cause}."
        return (InvalidInput if is_complex else NotConverged)(message) if cause else None
