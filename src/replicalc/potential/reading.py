"""Checks of what a user gives `Potential`. Symbols count by name, whatever their assumptions."""

import itertools
import math
import numbers
from collections.abc import Iterable, Mapping

import sympy as sp
from sympy.core.function import AppliedUndef

from replicalc.errors import InvalidInput
from replicalc.solve.stationary.point import hint
from replicalc.symbolic.arguments import check_variable, plain_symbol
from replicalc.symbolic.nodes import Average, Implicit
from replicalc.symbolic.spellings import in_averages

MAX_UNKNOWNS = 21  # those of ten steps of broken symmetry
MAX_OBSERVABLES = 50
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
    check_size(value, role)
    expr = in_averages(value)
    check_size(expr, role)
    if expr.has(sp.I, sp.nan, sp.zoo):
        culprit = min(
            expr.atoms(sp.Mul, sp.Add) | {expr},
            key=lambda e: (not e.has(sp.I, sp.nan, sp.zoo), e.count_ops()),
        )
        raise InvalidInput(f"{role} is not real: it holds {culprit}.")
    for power in expr.atoms(sp.Pow):
        if power.base.is_Number and power.base < 0 and power.exp.is_Number and not power.exp % 1 == 0:
            raise InvalidInput(f"{role} is not real: it holds {power}.")
    for function in expr.atoms(AppliedUndef):
        raise InvalidInput(f"{role} holds {function}, which has no definition. Write the function out.")
    return expr


def check_size(value: sp.Expr, role: str, most: int = MAX_NODES) -> None:
    """Refuse an expression of more than this many nodes, or one that is nested too deep."""
    level, count = [value], 0
    for depth in itertools.count():
        level = [part for node in level for part in node.args]
        count += len(level)
        if count > most or depth > MAX_DEPTH:
            raise InvalidInput(
                f"{role} is too large. The limits are {most:,} nodes, nested {MAX_DEPTH} deep."
            )
        if not level:
            break


def by_name(expr: sp.Expr, symbols: dict[str, sp.Symbol]) -> sp.Expr:
    """``expr`` with one symbol for each name: that in ``symbols``, to which new ones are added.

    An average binds every symbol that has the name of its variable. A `sympy.Dummy` is only itself: as the variable
    of an average it gets a name of its own, and outside one it needs a name that no other symbol has.
    """
    for each in sp.ordered(expr.free_symbols):  # of two namesakes, the one whose declaration has to hold
        if each.is_Symbol and not each.is_Dummy and declarations([each]):
            symbols.setdefault(each.name, each)
    named = {each.name for each in expr.atoms(sp.Symbol, sp.Indexed) if not each.is_Dummy}
    taken = named | symbols.keys() | {each.name for each in expr.free_symbols}

    def read(node: sp.Expr, bound: dict[str | sp.Dummy, sp.Symbol]) -> sp.Expr:
        if isinstance(node, sp.Symbol | sp.Indexed):
            if (key := node if node.is_Dummy else plain_symbol(node).name) in bound:
                return bound[key]
            known = symbols.setdefault(node.name, node)
            if known != node and (known.is_Dummy or node.is_Dummy):
                raise InvalidInput(
                    f"Two different symbols are called {node.name}, and one is a Dummy. Give each a name of its own."
                )
            return known
        if isinstance(node, Average | Implicit):
            x = node.variable
            if x.is_Dummy:
                used = taken | {each.name for each in bound.values()}
                names = itertools.chain([x.name], (f"{x.name}_{k}" for k in itertools.count(1)))
                own = sp.Symbol(next(name for name in names if name not in used), real=True)
                return node.func(read(node.integrand, bound | {x: own}), own)
            return node.func(read(node.integrand, bound | {x.name: x}), x)
        parts = tuple(read(each, bound) for each in node.args)
        return node if parts == node.args else node.func(*parts)

    return read(expr, {})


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
        check_variable(symbols[name], low, high)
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


def observables(given: object, symbols: dict[str, sp.Symbol], unknowns: Domains) -> dict[str, sp.Expr]:
    """Expressions by name. A symbol that only they hold is one more parameter."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or len(given) > MAX_OBSERVABLES:
        raise InvalidInput(
            f"observables={repr(given)[:60]} is not valid. Give a dictionary of up to {MAX_OBSERVABLES} expressions by "
            "name, as in {'energy': -m**2 / 2}."
        )
    found = {}
    for key, expr in given.items():
        name = getattr(key, "name", key)
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise InvalidInput(f"An observable is called {repr(key)[:60]}. Give it a word as its name.")
        if name in found:
            raise InvalidInput(f"The observable {name!r} is listed twice.")
        found[name] = by_name(expression(expr, f"The observable {name!r}"), symbols)
    complements = {f"one_minus_{each.name}" for each, (_, high) in unknowns.items() if high == 1}
    for name in found.keys() & {*symbols, *complements, *RESERVED}:
        raise InvalidInput(f"A point has an entry {name!r} already. Call that observable something else.")
    return found


def check_names(symbols: Iterable[str]) -> None:
    """Refuse a name that a solver uses for itself."""
    for name in set(symbols) & set(RESERVED):
        raise InvalidInput(
            f"The name {name!r} is taken: solve uses it for itself. Call that symbol something else."
        )


def declarations(symbols: Iterable[sp.Symbol]) -> tuple[tuple[str, str], ...]:
    """What SymPy was told of each symbol, by its name."""
    found = []
    for symbol in symbols:
        for words in (("positive", "nonnegative", "negative", "nonpositive"), ("even", "odd", "integer")):
            found += [(symbol.name, word) for word in words if getattr(symbol, f"is_{word}")][:1]
    return tuple(found)
