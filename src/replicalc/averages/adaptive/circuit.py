"""Expressions as lists of operations on balls, which is how `replicalc.codegen.circuits` writes them."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from replicalc.averages.adaptive.balls import (
    UNIT_ROUNDOFF,
    UNKNOWN,
    Ball,
    absolute,
    add,
    ball,
    cases,
    exponential,
    in_doubles,
    log_bounds,
    logarithm,
    multiply,
    power,
    select,
    square_root,
    whole_power,
)
from replicalc.averages.adaptive.functions import WAVES, call
from replicalc.averages.adaptive.panels import gaussian_mean
from replicalc.averages.adaptive.places import EFFORTS, REACHES, Effort, Intricate, Survey
from replicalc.errors import NotConverged
from replicalc_generated.prelude import rising_root

# A name, the positions of the operands among the earlier operations, and plain data.
Operation = tuple[str, tuple[int, ...], Any]

_OPERATIONS: dict[str, Any] = {
    "add": lambda *terms: functools.reduce(add, terms),
    "either": lambda u, above, below: select(u.mid > 0, above, below),  # of two forms of one function
    "multiply": lambda *factors: functools.reduce(multiply, factors),
    **{each.__name__: each for each in (absolute, cases, exponential, logarithm, power, square_root)},
}
_BLOCK = 2**13  # points at a time
_ROWS = 400  # averages at a time
_MOST_POINTS = 40_000_000


@dataclass(frozen=True)
class Circuit:
    """``results`` are positions among the ``operations``, in which averages are nested ``depth`` deep.

    It takes the arguments of generated code. The results of ``nests`` of Parisi's form follow those.
    """

    operations: tuple[Operation, ...]
    results: tuple[int, ...]
    depth: int
    nests: tuple[Any, ...] = ()

    @functools.cached_property
    def variables(self) -> list[frozenset[int]]:
        """For each operation, the variables of averages that it depends on."""
        found: list[frozenset[int]] = []
        for index, (name, operands, data) in enumerate(self.operations):
            own = frozenset([index] if name == "variable" else []).union(*(found[each] for each in operands))
            found.append(own - {data[0]} if name in ("average", "root") else own)
        return found

    @functools.cached_property
    def waves(self) -> set[int]:
        """The operations that depend on a function which oscillates."""
        found: set[int] = set()
        for index, (name, operands, data) in enumerate(self.operations):
            if (name == "call" and data in WAVES) or found.intersection(operands):
                found.add(index)
        return found

    def __call__(self, *arguments: Any) -> tuple[Any, Any]:
        """The results in rows, and their errors. One that does not exist is NaN, and an unknown one has no bound."""
        _, shape, balls = self._run(arguments)
        table = np.empty((2, len(balls), math.prod(shape)))
        for row, each in enumerate(balls):
            table[0, row], table[1, row] = in_doubles(each)
        values, errors = table.reshape(2, len(balls), *shape)
        return values, errors

    def trouble(self, *arguments: Any) -> tuple[str, bool]:
        """Why some result has no finite value at this one point, if any lacks one; and whether it is not real."""
        run, _, balls = self._run(arguments)
        for index, each in enumerate(balls):
            what, (value, error) = "its derivative" if index else "it", in_doubles(each)
            if not np.isfinite(error + 0 * each.mid).all() and run.causes:
                return f"{'in its derivative, ' * bool(index)}{run.causes[0]}", "no real value" in run.causes[
                    0
                ]
            if np.isnan(value).any() and self.nests:
                return (
                    "a nest of averages diverges, or its innermost function overflows or is not real",
                    False,
                )
            if np.isnan(value).any():
                return f"{what} divides by 0, or is not real there", False
            if not np.isfinite(error).all():
                return (
                    f"{what} is singular there, or has terms that cancel beyond double precision",
                    False,
                )
            if np.isinf(value).any():
                decades = np.max(log_bounds(each)[0]) / math.log(10)
                return f"{what} is about 10^{decades:.4g} in size, beyond the largest double", False
        return "", False

    def _run(self, arguments: Sequence[Any]) -> tuple["_Run", tuple[int, ...], list[Ball]]:
        *own, resolution = arguments
        own += [row for nest in self.nests for row in nest(own, resolution)]
        shape = np.broadcast_shapes(*map(np.shape, own))
        given = [np.broadcast_to(each, shape).ravel() if np.ndim(each) else np.float64(each) for each in own]
        run = _Run(self, given, EFFORTS[max(self.depth, 1)])
        scope = _Scope(run, math.prod(shape))
        return run, shape, [scope.value(each) for each in self.results]


@dataclass
class _Run:
    """One call of a circuit: the work so far, and why averages failed."""

    circuit: Circuit
    arguments: list[Any]
    effort: Effort
    points: int = 0
    causes: list[str] = field(default_factory=list)


class _Scope:
    """The values of operations at ``count`` points. In an average, each belongs to a row of the ``outer`` one."""

    def __init__(
        self,
        run: _Run,
        count: int,
        outer: "_Scope | None" = None,
        rows: Any = None,
        variable: int = -1,
        x: Any = None,
    ) -> None:
        self._run, self._count, self._outer, self._rows, self._variable = run, count, outer, rows, variable
        self._known: dict[int, Ball] = {} if x is None else {variable: ball(x, UNIT_ROUNDOFF * np.abs(x))}

    def value(self, index: int) -> Ball:
        if index not in self._known:
            if self._outer and self._variable not in self._run.circuit.variables[index]:
                self._known[index] = self._outer.value(index).at(self._rows)
            else:
                self._known[index] = self._computed(*self._run.circuit.operations[index])
        return self._known[index]

    def _computed(self, name: str, operands: tuple[int, ...], data: Any) -> Ball:
        if name == "number":
            return ball(*map(np.float64, data))
        if name == "argument":
            position, share, sized_by = data
            given = self._run.arguments
            return ball(given[position], share * np.abs(given[sized_by]))
        if name == "average":
            batches = np.array_split(np.arange(self._count), math.ceil(self._count / _ROWS))
            return _joined([(self._average(rows, operands[0], *data), len(rows)) for rows in batches])
        if name == "root":
            return self._root(operands, *data)
        values = [self.value(each) for each in operands]
        if name == "whole_power":
            return whole_power(values[0], data)
        if name in ("power", "square_root") and not self._outer and operands[0] in self._run.circuit.waves:
            # A radicand that may be 0 counts as 0. That suits terms that cancel, but not a wave whose phase is lost.
            is_unsigned = (values[0].mid == 0) & (values[0].radius > 0)
            return select(is_unsigned, UNKNOWN, _OPERATIONS[name](*values))
        return call(data, values) if name == "call" else _OPERATIONS[name](*values)

    def _root(self, equation: tuple[int, ...], variable: int) -> Ball:
        """Of a function with its slope. What is left of the function bounds its error."""
        rows = np.arange(self._count)

        def at(x: Any) -> list[tuple[Any, Any]]:
            inner = _Scope(self._run, self._count, self, rows, variable, np.broadcast_to(x, self._count))
            return [in_doubles(inner.value(each)) for each in equation]

        root = rising_root(lambda x: tuple(value for value, _ in at(x)))
        (value, error), (slope, _) = at(root)
        return ball(root, 2 * (np.abs(value) + error) / slope)

    def _sampled(self, batch: Any, variable: int, index: int, rows: Any, x: Any) -> Ball:
        """An operation inside an average, at places ``x`` that belong to these ``rows`` of the ``batch``."""
        self._run.points += x.size
        if self._run.points > _MOST_POINTS:
            raise NotConverged(
                "The nested averages may overflow, or hide weight in a tail or a narrow peak, and the quadrature that "
                f"follows those would need more than {_MOST_POINTS:,} points. Do one of the averages by hand."
            )
        owners, flat, blocks = batch[rows].ravel(), x.ravel(), []
        for start in range(0, x.size, _BLOCK):
            part = flat[start : start + _BLOCK]
            inner = _Scope(self._run, len(part), self, owners[start : start + _BLOCK], variable, part)
            blocks.append((inner.value(index), len(part)))
        return Ball(*(None if each is None else each.reshape(x.shape) for each in _joined(blocks)))

    def _average(
        self, batch: Any, integrand: int, variable: int, label: str, name: str, inside: int, arguments: Any
    ) -> Ball:
        def complain(has_failed: Any, places: Any, cause: str) -> None:
            for place in places[has_failed][:1]:
                self._run.causes.append(f"the average of {label} " + cause.format(f"{name}={place:.6g}"))

        effort = self._run.effort
        effort = effort._replace(samples=effort.samples[effort.samples <= REACHES[inside]])
        sampled, survey = functools.partial(self._sampled, batch, variable), Survey(len(batch), effort)
        try:
            for kind, index, zero in arguments:
                if zero is None:
                    survey.examine(functools.partial(sampled, index), kind)
                else:
                    value, error = in_doubles(self.value(zero).at(batch))
                    place = np.broadcast_to(np.where(error < np.inf, value, 0.0), len(batch))
                    survey.examine_line(functools.partial(sampled, index), kind, place)
            return gaussian_mean(functools.partial(sampled, integrand), survey, effort, complain)
        except Intricate as cause:
            self._run.causes.append(f"the average of {label} cannot be resolved: {cause}")
            return UNKNOWN


def _joined(blocks: Sequence[tuple[Ball, int]]) -> Ball:
    """Balls of these lengths in one."""

    def column(k: int) -> Any:
        return np.concatenate(
            [np.broadcast_to(0.0 if each[k] is None else each[k], size) for each, size in blocks]
        )

    has_drift = any(each.drift is not None for each, _ in blocks)
    return Ball(column(0), column(1), column(2), column(3) if has_drift else None)
