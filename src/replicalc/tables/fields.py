"""Which fields of a result become columns, and in what order.

A result is a dataclass. Each field is a column, unless it is declared with one of these:

- ``repr=False``: never a column.
- ``metadata={"optional": True}``: a column only if it is an argument, or some row holds other than its default.
- ``metadata={"columns": True}``: a mapping from the user's own names to numbers, each of which is a column.
"""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from replicalc.errors import InvalidInput

ARGUMENTS = (
    "K",
    "N",
    "decoder",
    "activation",
    "weights",
    "constraint",
    "criterion",
    "inputs",
    "seed",
    "instances",
    "sweeps",
    "tol",
    "margin",
    "noise",
    "alpha",
    "r",
)
CONTINUOUS = ("r", "alpha", "margin", "noise")
PROVENANCE = ("ansatz", "branch", "method", "residual")

# What a table adds to the fields, or reads a meaning into.
_RESERVED = (*PROVENANCE, "interrupted", "message", "notes", "stable", "status", "uncertainty")
_OF_A_STAIRCASE = ("overlaps", "parisi")
_RESERVED_ENDINGS = ("_stderr", "_uncertainty")


def _declared(kind: object) -> tuple[dataclasses.Field[Any], ...]:
    return dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()


def own_entries(result: object) -> Mapping[str, Any]:
    """What a result holds under the user's own names, such as the parameters and unknowns of a potential."""
    mappings = (getattr(result, field.name) for field in _declared(result) if field.metadata.get("columns"))
    return {name: value for mapping in mappings for name, value in mapping.items()}


def check_own_names(result: object) -> None:
    """Refuse a name of the user's that would be mistaken for one of the table's."""
    declared = (
        each for each in _declared(result) if each.name not in _OF_A_STAIRCASE or _is_set(each, result)
    )
    taken = {*_RESERVED, *(field.name for field in declared)}
    for name in own_entries(result):
        if name in taken or name.endswith(_RESERVED_ENDINGS):
            raise InvalidInput(
                f"The name {name!r} has a meaning of its own in the table of a sweep. Rename that symbol."
            )


def _is_set(field: dataclasses.Field[Any], result: object) -> bool:
    default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    return bool(getattr(result, field.name, default) != default)


def _columns(kind: object, results: Sequence[object]) -> Iterator[str]:
    for field in _declared(kind):
        if field.metadata.get("columns"):
            yield from (name for result in results for name in getattr(result, field.name, ()))
        elif field.repr and (
            not field.metadata.get("optional") or any(_is_set(field, result) for result in results)
        ):
            yield field.name


def field_names(result_type: type | None, results: Sequence[object], arguments: Collection[str]) -> list[str]:
    """The columns of these results in the order they are shown: what was asked, what came out, and how."""
    kinds = dict.fromkeys([result_type, *map(type, results)])
    names = dict.fromkeys([*arguments, *(name for kind in kinds for name in _columns(kind, results))])
    has_own_names = bool(results and own_entries(results[0]))
    first = [name for name in ARGUMENTS if name in names and not has_own_names]
    last = [name for name in PROVENANCE if name in names and name not in arguments]
    return [*first, *(name for name in names if name not in (*first, *last, "uncertainty", "notes")), *last]
