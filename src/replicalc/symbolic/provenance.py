"""Whether an operation computes from the result of an earlier step."""

import dis
import functools
import inspect
import types
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

_DEPTH = 4  # of containers and closures within each other

# Topics build on each other's results, so those of all pages count. Only their hashes are kept.
_RESULTS: set[int] = set()


def _parts(expr: sp.Basic) -> set[int]:
    """The hashes of those that say something. A number, a symbol or its square could have come from anywhere."""
    found, seen, waiting = set(), set(), [expr]
    while waiting:
        if (part := waiting.pop()).args and part not in seen:
            seen.add(part)
            waiting += part.args
            if (
                part is expr
                or sum(not each.is_Number for each in part.args) > 1
                or (part.is_Function and not part.args[0].is_Number)
            ):
                found.add(hash(part))
    return found


def remember(result: object) -> None:
    """The expressions in the result of a step."""
    _RESULTS.update(*map(_parts, _expressions(result)))


def takes_a_result(
    operation: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any], own: Set[sp.Basic]
) -> bool:
    """Whether it reads an expression that holds a part of an earlier result, or a name from a page's ``own`` steps.

    An expression that stands within one of those steps counts too.
    """
    names = [each.func if isinstance(each, AppliedUndef) else each for each in own if each.free_symbols]
    inputs = _expressions([operation, *_used(operation, arguments, options)])
    return any(
        each in own
        or _parts(each) & _RESULTS
        or each.has(*names)
        or (each.args and any(side.has(each) for side in own))
        for each in inputs
    )


def _used(operation: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any]) -> list[Any]:
    """Those of its arguments that a function's body mentions."""
    if not isinstance(operation, types.FunctionType):
        return [*arguments, *options.values()]
    mentioned = {
        name
        for each in dis.get_instructions(operation)
        if each.opname.startswith(("LOAD_", "STORE_FAST_LOAD")) and each.opname != "LOAD_CONST"
        for name in (each.argval if isinstance(each.argval, tuple) else [each.argval])
    }
    bound = inspect.signature(operation, follow_wrapped=False).bind(*arguments, **options).arguments
    return [value for name, value in bound.items() if name in mentioned]


def _expressions(source: Any, depth: int = 0) -> Iterator[sp.Basic]:
    """Those in an object, in its fields, or in what a function closes over."""
    if isinstance(source, sp.Basic):
        yield source
        return
    parts: Any = ()
    if isinstance(source, types.MethodType):
        parts = [source.__self__]
    elif isinstance(source, functools.partial):
        parts = [source.func, *source.args, *source.keywords.values()]
    elif isinstance(source, types.FunctionType):
        parts = [*inspect.getclosurevars(source).nonlocals.values(), *(source.__defaults__ or ())]
    elif isinstance(source, Mapping):
        parts = [*source, *source.values()]
    elif isinstance(source, list | tuple):
        parts = source
    elif type(source).__module__.startswith("replicalc") and type(source).__name__ != "Page":
        parts = getattr(source, "__dict__", {}).values()
    for each in parts if depth <= _DEPTH else ():
        yield from _expressions(each, depth + 1)
