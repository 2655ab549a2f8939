"""One row of a table: the arguments of a call, and what came of it."""

import dataclasses
import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any, Literal

Status = Literal["ok", "no_solution", "not_converged", "invalid_input", "error", "interrupted"]

MAX_SWEEP_ROWS = 100_000
ARGUMENTS = (
    "K",
    "N",
    "decoder",
    "activation",
    "criterion",
    "inputs",
    "seed",
    "instances",
    "sweeps",
    "tol",
    "alpha",
    "r",
)
PROVENANCE = ("ansatz", "branch", "method", "residual")


@dataclasses.dataclass(frozen=True)
class Row:
    """A call with ``arguments``. It has a ``result`` if its status is ``"ok"``, and else a ``message``."""

    arguments: Mapping[str, object]
    status: Status = "ok"
    result: Any = None
    message: str = ""

    def value(self, name: str) -> Any:
        """A field as a Python scalar, or None. An argument is in the result's clean form, if it has one."""
        value = getattr(self.result, name, self.arguments.get(name))
        if value is None or isinstance(value, bool | str):
            return value
        if isinstance(value, numbers.Integral):
            return int(value)
        if isinstance(value, numbers.Real):
            return float(value)
        return bool(value) if getattr(value, "dtype", None) == "bool" else str(value)

    @property
    def uncertainty(self) -> dict[str, float]:
        return {name: float(bound) for name, bound in getattr(self.result, "uncertainty", {}).items()}

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(getattr(self.result, "notes", ()))


def field_names(result_type: type | None, arguments: Iterable[str]) -> list[str]:
    """The scalar fields of a row in the order they are shown: what was asked, what came out, and how."""
    fields = dataclasses.fields(result_type) if dataclasses.is_dataclass(result_type) else ()
    names = dict.fromkeys([*arguments, *(field.name for field in fields if field.repr)])
    first = [name for name in ARGUMENTS if name in names]
    last = [name for name in PROVENANCE if name in names]
    return [*first, *(name for name in names if name not in (*first, *last, "uncertainty", "notes")), *last]


def is_finite_number(value: object) -> bool:
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
