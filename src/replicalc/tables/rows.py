"""One row of a table: the arguments of a call, and what came of it."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

from replicalc.tables.fields import own_entries

Status = Literal[
    "ok", "no_solution", "not_converged", "ambiguous", "invalid_input", "error", "interrupted", "terminated"
]

MAX_SWEEP_ROWS = 100_000


@dataclasses.dataclass(frozen=True)
class Row:
    """A call with ``arguments``. It has a ``result`` if its status is ``"ok"``, and else a ``message``.

    ``edits`` are the cells that the user has added to the table, or changed in it.
    """

    arguments: Mapping[str, object]
    status: Status = "ok"
    result: Any = None
    message: str = ""
    edits: Mapping[str, Any] | None = None

    @cached_property
    def _own_entries(self) -> Mapping[str, Any]:
        return own_entries(self.result)

    def value(self, name: str) -> Any:
        """A field as a Python scalar, a tuple of numbers, or None.

        An argument is in the result's clean form, if it has one.
        """
        if self.edits and name in self.edits:
            return self.edits[name]
        if name in self._own_entries:
            return plain_value(self._own_entries[name])
        return plain_value(getattr(self.result, name, self.arguments.get(name)))

    @property
    def uncertainty(self) -> dict[str, float]:
        return {name: float(bound) for name, bound in getattr(self.result, "uncertainty", {}).items()}

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(getattr(self.result, "notes", ()))


def plain_value(value: Any) -> Any:
    """``value`` in one of the few types that every view of a table can write."""
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, tuple | list) and all(isinstance(item, numbers.Real | str) for item in value):
        return tuple(map(plain_value, value))
    return bool(value) if getattr(value, "dtype", None) == "bool" else str(value)


def is_finite_number(value: object) -> bool:
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
