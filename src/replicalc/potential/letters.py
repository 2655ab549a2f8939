"""A user's symbols among those of a derivation, so that no letter means two things.

A model is derived with a stand-in for each of the user's symbols, which can therefore have any name.
"""

import itertools
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from replicalc.formulas.notation import Name, in_notation, parse_name
from replicalc.symbolic.records import Chapter, Formula, Status, Step

StandIns = Mapping[sp.Symbol, sp.Symbol]  # each with the user's symbol

_PRINTED = ("H", "R", "theta", "pi", "D")  # letters that the typesetter adds


def stand_in(index: int) -> sp.Symbol:
    """What the derivation sees of a user's symbol."""
    return sp.Symbol(f"parameter_{index}", real=True)


def _unescaped(name: str) -> str:
    """A name in LaTeX, such as \\hat{q}_{0}, as we would spell it."""
    name = re.sub(r"\\(hat|bar|tilde) ?\{?\\?(\w+)\}?", r"\2_\1", name)
    return re.sub(r"[\\{}]", "", name)


def _look(name: str) -> Name:
    """What a reader sees: ``lam`` and ``lambda``, or ``q0`` and ``q_0``, are one letter."""
    return parse_name(_unescaped(name))


def _unused(name: str, suffix: str, taken: Collection[Name]) -> str:
    names = (f"{_unescaped(name)}_{suffix}{k or ''}" for k in itertools.count())
    return next(each for each in names if _look(each) not in taken)


def in_users_symbols(expr: sp.Expr, stand_ins: StandIns) -> sp.Expr:
    """``expr`` in plain symbols and the user's. The variable of an average gives way to one that looks like it."""
    theirs, ours = {_look(each.name) for each in stand_ins.values()}, expr.atoms(sp.Symbol) - set(stand_ins)
    taken = theirs | {_look(each.name) for each in ours}
    names = {
        each: _unused(each.name, "1", taken) if _look(each.name) in theirs else each.name
        for each in ours - expr.free_symbols
    }
    return expr.xreplace({each: sp.Symbol(names.get(each, each.name)) for each in ours} | dict(stand_ins))


def _letters(formula: Formula) -> Iterator[str]:
    """The names in a formula and its steps, those in their sentences included."""
    sides = (side for step in formula.steps for side in (step.lhs, step.rhs) if side is not None)
    shown = in_notation(sp.Tuple(formula.lhs, formula.expr, *itertools.chain(*formula.where), *sides))
    yield from (each.name for each in shown.atoms(sp.Symbol, AppliedUndef))
    for sentence in (formula.title, formula.condition, *(step.text for step in formula.steps)):
        yield from re.findall(r"(?<![\w'])(?![Aa] [a-z])[A-Za-z]\w*", sentence)


def with_users_symbols(chapter: Chapter, stand_ins: StandIns) -> Chapter:
    """``chapter`` in the user's symbols. One that looks like a letter of the derivation gets a subscript."""
    if not stand_ins:
        return chapter
    taken = {_look(name) for name in itertools.chain(_PRINTED, *map(_letters, chapter.formulas))}
    # The margin may be called kappa, as it is the derivation's kappa.
    same = {
        value: name
        for formula in chapter.formulas
        for name, value in formula.where
        if value in stand_ins and _look(stand_ins[value].name) == _look(name.name)
    }
    shown, notices = {}, []
    for each, symbol in stand_ins.items():
        name = symbol.name
        if _look(name) in taken and each not in same:
            name = _unused(name, "given", taken | {_look(other.name) for other in stand_ins.values()})
            text = f"The model's parameter is written {name} here, as its own letter has another meaning."
            notices.append(Step(Status.DEFINED, text))
        taken.add(_look(name))
        shown[each] = sp.Symbol(name, real=True)

    def named(expr: sp.Expr | None) -> sp.Expr:
        return None if expr is None else expr.xreplace(shown)

    first, *rest = (
        replace(
            formula,
            expr=named(formula.expr),
            where=tuple(
                (name, named(value)) for name, value in formula.where if str(name) != str(named(value))
            ),
            steps=tuple(replace(step, lhs=named(step.lhs), rhs=named(step.rhs)) for step in formula.steps),
        )
        for formula in chapter.formulas
    )
    return replace(chapter, formulas=(replace(first, steps=(*notices, *first.steps)), *rest))
