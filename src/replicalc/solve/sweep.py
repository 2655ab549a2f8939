"""Calls a solver at every point of a product of arguments."""

import contextlib
import dataclasses
import functools
import inspect
import itertools
import math
import numbers
import sys
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from typing import Any, SupportsFloat, TypeGuard

import numpy as np

from replicalc.errors import Ambiguous, InvalidInput, NoSolution, NotConverged
from replicalc.inputs import unit_count, where_covered
from replicalc.parallel import WorkerDied, run_chunks
from replicalc.solve.stationary.point import own_name
from replicalc.solve.votes.warm_start import Paths
from replicalc.tables.fields import CONTINUOUS, check_own_names
from replicalc.tables.grid import Grid, curve_axis, curve_indices
from replicalc.tables.rows import MAX_SWEEP_ROWS, Row, Status
from replicalc.tables.table import Table

# Each chunk starts cold. Longer ones would save little more, and leave workers idle on a short sweep.
_CHUNK_ROWS = 16
_MACHINE = ("decoder", "activation")
_STATUS: dict[type[Exception], Status] = {
    NoSolution: "no_solution",
    NotConverged: "not_converged",
    Ambiguous: "ambiguous",
    InvalidInput: "invalid_input",
}


def sweep(
    function: Callable[..., Any], /, *, jobs: int | None = None, progress: bool = True, **arguments: object
) -> Table:
    """Call a solver at every point of the product of its array arguments.

    Parameters
    ----------
    function
        A solver, such as `dominant` or the ``solve`` of a `Potential`.
    jobs
        The number of processes, or -1 for every core. By default there is one, unless
        ``joblib.parallel_config`` names a backend such as Dask. The rows do not depend on it.
    progress
        Whether to show progress on standard error.
    **arguments
        The solver's arguments, each a single value or a list of them. The last varies fastest in the table.
        A dictionary, such as ``start``, is a single value. There may be 100,000 rows.

    Returns
    -------
    Table
        Columns as arrays. A point that fails has a ``status`` other than ``"ok"``, and a ``message``. After
        Ctrl-C the table holds the finished rows, and the others have the status ``"interrupted"``; if a
        worker process dies or a task cannot be pickled, they have the status ``"error"``.

    Raises
    ------
    InvalidInput
        If the arguments do not fit the solver, there are too many rows, or no row is valid.

    Examples
    --------
    >>> from replicalc import solve
    >>> table = solve.sweep(solve.dominant, K=[1, 3], alpha=[0.5, 1.0, 1.5])
    >>> table["entropy"].reshape(2, 3).round(3)
    array([[0.   , 0.   , 0.   ],
           [0.489, 0.662, 0.645]])
    """
    signature = _checked_signature(function, arguments)
    # A potential's parameter has one column, under its own name, however the keyword had to be spelt.
    own = getattr(getattr(function, "__self__", None), "parameters", ())
    values = {own_name(name, own): _values(name, value) for name, value in arguments.items()}
    if len(values) < len(arguments):
        raise InvalidInput("A parameter is given twice, under two spellings.")
    shape = {name: len(listed) for name, listed in values.items()}
    _check_length(math.prod(shape.values()))
    # A failed row has no result to name its machine, so it takes the defaults along.
    machine = {name: signature.parameters[name].default for name in _MACHINE if name in signature.parameters}
    points = [
        machine | dict(zip(values, point, strict=True)) for point in itertools.product(*values.values())
    ]

    finished: Mapping[int, Row]
    unfinished = Row({}, "interrupted")
    try:
        finished = run_chunks(
            functools.partial(_solve_in_turn, function),
            points,
            _chunks(shape, [name for name in shape if name not in signature.parameters]),
            jobs=jobs,
            description=getattr(function, "__name__", "sweep"),
            progress=progress and len(points) > 1,
        )
    except WorkerDied as death:
        finished, unfinished = death.finished, Row({}, "error", message=str(death))
    if not finished and unfinished.status == "interrupted":
        raise KeyboardInterrupt  # there is nothing to keep
    rows = [
        finished.get(index) or dataclasses.replace(unfinished, arguments=point)
        for index, point in enumerate(points)
    ]
    if len(finished) < len(rows):
        print(
            f"The sweep was stopped with {len(finished)} of its {len(rows)} rows finished.", file=sys.stderr
        )
    if all(row.status == "invalid_input" for row in rows):
        raise InvalidInput(rows[0].message)
    types = (type(row.result) for row in rows if row.result is not None)
    grid = Grid(rows, shape, next(types, signature.return_annotation))
    if grid.own_names:
        grid = dataclasses.replace(grid, rows=[_with_floats(row, grid.own_names) for row in rows])
    return Table(grid)


def _with_floats(row: Row, names: Collection[str]) -> Row:
    """A user's parameters are floats in a result. So they are in a failed row, or their column would be mixed."""
    floats = {
        name: float(value) for name, value in row.arguments.items() if name in names and _is_real(value)
    }
    return dataclasses.replace(row, arguments={**row.arguments, **floats})


def _is_real(value: object) -> TypeGuard[SupportsFloat]:
    """Whether ``value`` is a number that a float can hold."""
    if (
        isinstance(value, numbers.Rational)
        and abs(int(value.numerator) // int(value.denominator)) > sys.float_info.max
    ):
        return False
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _checked_signature(function: Callable[..., Any], arguments: Mapping[str, object]) -> inspect.Signature:
    if not callable(function):
        raise InvalidInput(
            f"Cannot sweep {repr(function)[:60]}. Give the solver itself: sweep(solve.dominant, ...)."
        )
    signature = inspect.signature(function)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        name = getattr(function, "__name__", "The solver")
        nearest = where_covered(each for each in arguments if each not in signature.parameters)
        raise InvalidInput(
            f"{name}: {error}. It takes: {', '.join(signature.parameters)}.{nearest}"
        ) from None
    return signature


def _check_length(rows: int) -> None:
    if rows > MAX_SWEEP_ROWS:
        raise InvalidInput(
            f"The sweep has {rows:,} rows or more; the limit is {MAX_SWEEP_ROWS:,}. Use fewer values."
        )


def _values(name: str, value: object) -> list[object]:
    """The values of one argument, as Python objects."""
    if isinstance(value, np.ndarray) and value.ndim != 1:
        if value.ndim > 1:
            raise InvalidInput(
                f"{name} has the shape {value.shape}. Give a flat list: the sweep forms the product itself."
            )
        value = value.item()
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        value = [value]
    listed = [_plain(name, item) for item in itertools.islice(value, MAX_SWEEP_ROWS + 1)]
    if not listed:
        raise InvalidInput(f"{name} is empty. Give at least one value.")
    return listed


def _plain(name: str, value: object) -> object:
    """``value`` in the type that a result would hold, so that a failed row leaves its column's type alone."""
    value = value.item() if isinstance(value, np.generic) else value
    if name == "K":
        with contextlib.suppress(InvalidInput):  # the solver says what is wrong with it
            return unit_count(value)
    return float(value) if name in (*CONTINUOUS, "tol") and _is_real(value) else value


def _chunks(shape: Mapping[str, int], own_names: Collection[str]) -> list[list[int]]:
    """Runs of rows that share work: a warm start along alpha or r, or the compiled code of a user's model."""
    axis = curve_axis(shape, own_names)
    longest = _CHUNK_ROWS if axis in ("alpha", "r", *own_names) else 1
    return [
        chunk.tolist()
        for curve in curve_indices(shape, axis)
        for chunk in np.array_split(curve, math.ceil(len(curve) / longest))
    ]


def _solve_in_turn(
    function: Callable[..., Any], points: Sequence[dict[str, object]]
) -> Generator[Row, None, None]:
    # The rows of a chunk are neighbours, so each can start from those before it.
    if "warm_start" in inspect.signature(function).parameters:
        function = functools.partial(function, warm_start=Paths())
    for point in points:
        row = _solve(function, point)
        yield row
        if getattr(row.result, "interrupted", False):
            raise KeyboardInterrupt  # a simulation took the Ctrl-C, to keep its finished instances


def _solve(function: Callable[..., Any], point: dict[str, object]) -> Row:
    try:
        result = function(**point)
    except Exception as error:  # even a fault of ours at one point must not lose the others
        status: Status = next(
            (status for kind, status in _STATUS.items() if isinstance(error, kind)), "error"
        )
        return Row(
            point, status, message=f"{type(error).__name__}: {error}" if status == "error" else str(error)
        )
    if not dataclasses.is_dataclass(result):
        raise InvalidInput(
            f"The function returned a {type(result).__name__}. Sweep one that returns a dataclass."
        )
    check_own_names(result)
    return Row(point, result=result)
