"""The rows of a sweep with their arrangement, from which every view of it is made."""

import dataclasses
import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from replicalc.errors import ReplicalcError
from replicalc.tables.fields import ARGUMENTS, CONTINUOUS, field_names, own_entries
from replicalc.tables.rows import Row


def curve_axis(shape: Mapping[str, int], own_names: Collection[str] = ()) -> str | None:
    """The argument that curves run along: the longest continuous one, else a size, else the last swept.

    ``own_names`` are the parameters of a user's model. All of them are continuous, whatever they are called.
    """
    swept = [name for name, length in shape.items() if length > 1]
    own = [name for name in reversed(swept) if name in own_names]
    for candidates in (own, CONTINUOUS, ("K", "N"), swept[-1:]):
        if present := [name for name in candidates if name in swept]:
            return max(present, key=shape.__getitem__)
    return None


def curve_indices(shape: Mapping[str, int], axis: str | None) -> list[list[int]]:
    """The rows of each curve along ``axis``, as indices into the product of the arguments."""
    if axis is None:
        return [[0]]
    indices = np.arange(math.prod(shape.values())).reshape(tuple(shape.values()))
    return np.moveaxis(indices, list(shape).index(axis), -1).reshape(-1, shape[axis]).tolist()


@dataclasses.dataclass(frozen=True)
class Grid:
    """One row for each point of a product of arguments, the last varying fastest.

    ``shape`` is the number of values of each argument. ``result_type`` names the fields if no row does.
    With ``stability`` off, no view computes or shows whether the rows are stable. ``added`` and ``removed``
    name the columns that the user has put into the table, or taken out.
    """

    rows: Sequence[Row]
    shape: Mapping[str, int]
    result_type: type | None
    stability: bool = True
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()

    @classmethod
    def of_result(cls, result: Any) -> "Grid":
        """The grid of a single result."""
        own = own_entries(result)
        names = [name for name in field_names(None, [result], ()) if name in (own or ARGUMENTS)]
        given = [name for name in names if name not in getattr(result, "uncertainty", {})]
        return cls([Row({}, result=result)], dict.fromkeys(given, 1), type(result))

    @property
    def results(self) -> list[Any]:
        """The results of the rows that have one."""
        return [row.result for row in self.rows if row.result is not None]

    @cached_property
    def own_names(self) -> list[str]:
        """The parameters and unknowns of a user's model; none for a built-in solver."""
        return list(dict.fromkeys(name for result in self.results for name in own_entries(result)))

    @property
    def axis(self) -> str | None:
        return curve_axis(self.shape, self.own_names)

    @property
    def swept(self) -> list[str]:
        return [name for name, length in self.shape.items() if length > 1]

    @cached_property
    def fields(self) -> list[str]:
        return [*field_names(self.result_type, self.results, self.shape), *self.added]

    @cached_property
    def given(self) -> list[str]:
        """The arguments, with those left at their defaults. In a capacity, alpha is not one."""
        defaults = set(self.own_names or set(ARGUMENTS) - {"alpha"}) - set(self.uncertain_fields)
        return [name for name in self.fields if name in self.shape or name in defaults]

    @cached_property
    def uncertain_fields(self) -> list[str]:
        bounded = {name for row in self.rows for name in row.uncertainty}
        return [name for name in self.fields if name in bounded]

    @property
    def has_stability(self) -> bool:
        return self.stability and any(hasattr(kind, "stable") for kind in self._result_types)

    @cached_property
    def _result_types(self) -> set[type | None]:
        return {self.result_type, *map(type, self.results)}

    @cached_property
    def stable(self) -> list[bool | None]:
        """Whether each row is stable, or None where that is not known."""
        if not self.has_stability:
            return [None] * len(self.rows)
        return [_stability(row.result) for row in self.rows]


def _stability(result: object) -> bool | None:
    try:
        stable = getattr(result, "stable", None)
    except ReplicalcError:
        return None
    return None if stable is None else bool(stable)
