"""Checks of what a user gives `Potential`. Symbols count by name, whatever their assumptions."""

import itertools
import math
import numbers
from collections.abc import Iterable, Mapping

import sympy as sp
from sympy.core.function import AppliedUndef

from replicalc.errors import InvalidInput
from replicalc.solve.stationary.point import hint
from replicalc.symbolic.nodes import Average

MAX_UNKNOWNS = 21  # those of ten steps of broken symmetry
MAX_NODES = 20_000
MAX_DEPTH = 120
RESERVED = ("start", "tol", "value", "residual")  # arguments of solve, and fields of its result
_SENSES = {sense + ending: sense for sense in ("min", "max") for ending in ("", "imum", "imize", "imise")} | {
    "inf": "min",
    "sup": "max",
}

Domains = dict[sp.Symbol, tuple[sp.Expr, sp.Expr]]


def expression(value: object, role: str) -> sp.Expr:
    """``value`` as a SymPy expression within the limits of size. Text is refused, since it would have to be run."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool | sp.Basic):
        value = sp.Integer(int(value)) if isinstance(value, numbers.Integral) else sp.Float(float(value))
    if not isinstance(value, sp.Expr) or value.is_Matrix:
        raise InvalidInput(f"{role} is a {type(value).__name__}. Give a SymPy expression, or a number.")
    level, count = [value], 0
    for depth in itertools.count():
        level = [part for node in level for part in node.args]
        count += len(level)
        if count > MAX_NODES or depth > MAX_DEPTH:
            raise InvalidInput(
                f"{role} is too large. The limits are {MAX_NODES:,} nodes, nested {MAX_DEPTH} deep."
            )
        if not level:
            break
    if value.has(sp.I, sp.nan, sp.zoo):
        culprit = min(
            value.atoms(sp.Mul, sp.Add) | {value},
            key=lambda e: (not e.has(sp.I, sp.nan, sp.zoo), e.count_ops()),
        )
        raise InvalidInput(f"{role} is not real: it holds {culprit}.")
    for function in value.atoms(AppliedUndef):
        raise InvalidInput(f"{role} holds {function}, which has no definition. Write the function out.")
    return value


def by_name(expr: sp.Expr, symbols: dict[str, sp.Symbol]) -> sp.Expr:
    """``expr`` with one symbol for each name: that in ``symbols``, to which new ones are added.

    An average binds every symbol that has the name of its variable.
    """
    if expr.is_Symbol:
        return symbols.setdefault(expr.name, expr)
    if isinstance(expr, Average):
        inside = symbols | {expr.variable.name: expr.variable}
        integrand = by_name(expr.integrand, inside)
        symbols |= {name: each for name, each in inside.items() if name != expr.variable.name}
        return Average(integrand, expr.variable)
    parts = tuple(by_name(each, symbols) for each in expr.args)
    return expr if parts == expr.args else expr.func(*parts)


def domains(unknowns: object, symbols: dict[str, sp.Symbol]) -> Domains:
    """The unknowns as symbols of the expression, each with the two ends of its domain."""
    if unknowns is None:
        return {}
    if not isinstance(unknowns, Mapping):
        listed = (
            list(unknowns) if isinstance(unknowns, Iterable) and not isinstance(unknowns, str) else [unknowns]
        )
        unknowns = dict.fromkeys(map(str, listed))
    if len(unknowns) > MAX_UNKNOWNS:
        raise InvalidInput(f"There are {len(unknowns)} unknowns. The limit is {MAX_UNKNOWNS}.")
    names, present = [str(getattr(key, "name", key)) for key in unknowns], set(symbols)
    found: Domains = {}
    for index, (name, domain) in enumerate(zip(names, unknowns.values(), strict=True)):
        if name not in present:
            raise InvalidInput(
                f"The unknown {name!r} is not in the expression.{hint(name, present)} Its symbols are: "
                f"{', '.join(sorted(present)) or 'none'}."
            )
        if name in names[:index]:
            raise InvalidInput(f"The unknown {name} is listed twice.")
        low, high = (by_name(end, symbols) for end in _ends(name, domain))
        if later := {each.name for each in (low.free_symbols | high.free_symbols)} & set(names[index:]):
            raise InvalidInput(f"The domain of {name} holds {min(later)}. List that unknown before it.")
        found[symbols[name]] = (low, high)
    return found


def _ends(name: str, domain: object) -> tuple[sp.Expr, sp.Expr]:
    if isinstance(domain, sp.Interval):
        domain = (domain.start, domain.end)
    if not (isinstance(domain, tuple | list | sp.Tuple) and len(domain) == 2) or any(
        end is None for end in domain
    ):
        raise InvalidInput(
            f"The unknown {name} has no domain. Give its two ends, as in unknowns={{{name}: (0, 1)}} or (0, sympy.oo)."
        )
    ends = (expression(end, f"An end of the domain of {name}") for end in domain)
    low, high = (
        sp.Integer(end) if end.is_Float and math.isfinite(end) and float(end).is_integer() else end
        for end in ends
    )
    if low == high or (high - low).is_extended_nonpositive:
        raise InvalidInput(f"The domain ({low}, {high}) of {name} is empty. Give the lower end first.")
    return low, high


def senses(extremize: object, unknowns: Domains) -> dict[sp.Symbol, str]:
    """``"min"`` or ``"max"`` for each unknown that is no conjugate, from the outermost inwards."""
    if extremize is None:
        return {}
    by_name = {each.name: each for each in unknowns}
    if isinstance(extremize, str):
        _sense(extremize, "extremize")
        extremize = dict.fromkeys(unknowns, extremize)
    elif not isinstance(extremize, Mapping) or not extremize:
        raise InvalidInput(
            f"extremize={repr(extremize)[:60]} is not valid. Give 'min' or 'max', or a dictionary with one of those "
            "for each unknown that is no conjugate, outermost first."
        )
    found = {}
    for key, sense in extremize.items():
        name = str(getattr(key, "name", key))
        if name not in by_name:
            raise InvalidInput(
                f"extremize names {name!r}, which is not an unknown.{hint(name, by_name)} The unknowns are: "
                f"{', '.join(by_name) or 'none'}."
            )
        if by_name[name] in found:
            raise InvalidInput(f"extremize lists {name} twice.")
        found[by_name[name]] = _sense(sense, f"extremize[{name!r}]")
    return found


def _sense(word: object, role: str) -> str:
    sense = _SENSES.get(word.strip().lower()) if isinstance(word, str) else None
    if sense is None:
        raise InvalidInput(f"{role}={repr(word)[:60]} is unknown. Use 'min' or 'max'.")
    return sense


def check_names(symbols: Iterable[str]) -> None:
    """Refuse a name that a solver uses for itself."""
    for name in set(symbols) & set(RESERVED):
        raise InvalidInput(
            f"The name {name!r} is taken: solve uses it for itself. Call that symbol something else."
        )
