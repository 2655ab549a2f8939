"""Reading the arguments of `theory` that state a model: SymPy, text or names, and then stand-ins for the parameters."""

import numbers
from collections.abc import Mapping

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.model.statements import text
from replicalc.model.statements.arguments import REALS, SPHERE, listed
from replicalc.model.statements.draws import in_draws
from replicalc.potential import letters, reading
from replicalc.symbolic.arguments import check_variable, in_fractions
from replicalc.symbolic.functions import in_known_functions
from replicalc.symbolic.nodes import Average
from replicalc.symbolic.spellings import without_indices
from replicalc_derivations.replica.notation import w, y, z

MAX_NODES = 400
MAX_PARAMETERS = 12
_VARIABLES = {"w": w, "y": y, "z": z}
_MEANINGS = {"w": "a weight", "y": "the label", "z": "a field"}
_WEIGHTS = {
    **dict.fromkeys(("spherical", "sphere"), SPHERE),
    **dict.fromkeys(("real", "reals", "allreals"), REALS),
    **dict.fromkeys(("binary", "ising"), sp.Tuple(1, -1)),
    "ternary": sp.Tuple(1, 0, -1),
}


def expression(value: object, role: str) -> sp.Expr:
    """One of the arguments, in the user's symbols and the derivation's w, y and z."""
    if isinstance(value, str):
        value = text.expression_of(value, role)
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        value = sp.Rational(value.numerator, value.denominator)
    if isinstance(value, sp.Expr):
        reading.check_size(value, role, MAX_NODES)
        value = in_draws(value, role)
    expr = without_indices(reading.expression(value, role))
    if expr.has(Average, sp.oo, -sp.oo):
        raise InvalidInput(
            f"{role} is not covered: it holds an average or an infinity. Write it in closed form, with finite values."
        )
    if role not in text.RANDOM and expr.has(text.NormalDraw):
        raise InvalidInput(f"{role} holds a random variable. Only teacher, weights, label and field may.")
    own = {each: _VARIABLES[each.name] for each in expr.free_symbols if each.name in _VARIABLES}
    for each in sp.ordered(own):
        if each.name not in text.VARIABLES[role]:
            has = " and ".join(text.VARIABLES[role]) or "its parameters"
            raise InvalidInput(
                f"{role} holds {each.name}, which stands for {_MEANINGS[each.name]}. It is an expression in {has}."
            )
        check_variable(each, -sp.oo, sp.oo, is_continuous=each.name != "y")
    expr = in_known_functions(in_fractions(expr).xreplace(own))
    for variable in {"loss": [z], "penalty": [w] * (expr != 0)}.get(role, []):
        if not expr.has(variable):
            raise InvalidInput(
                f"{role} does not depend on {variable}, so it prefers no student to another. Write it in "
                f"{' and '.join(text.VARIABLES[role])}."
            )
    return expr


def weights(value: object, role: str = "weights") -> sp.Basic:
    """A law, a tuple of values, or one of the two names that stand for neither."""
    if isinstance(value, str) and text.squeezed(value) in _WEIGHTS:
        return _WEIGHTS[text.squeezed(value)]
    if (values := listed(value, role)) is not None:
        return sp.Tuple(*(expression(each, role) for each in values))
    if not isinstance(value, str | sp.Expr):
        raise InvalidInput(
            f"{role}={repr(value)[:60]} is unknown. Use 'spherical', 'binary', a list of values"
            + (" or a law." if role == "weights" else ".")
        )
    return expression(value, role)


def with_stand_ins(
    expr: sp.Basic, symbols: dict[sp.Symbol, sp.Symbol], own: Mapping[str, sp.Symbol] = _VARIABLES
) -> sp.Basic:
    """``expr`` with a stand-in for each of the user's symbols but those that are its ``own``. They join ``symbols``."""
    stand_ins = {each.name: stand_in for stand_in, each in symbols.items()}
    for each in sorted((each for each in expr.free_symbols if each.name not in own), key=str):
        stand_in = stand_ins.setdefault(each.name, letters.stand_in(len(symbols)))
        if stand_in not in symbols or reading.declarations([each]):
            symbols[stand_in] = each
    if len(symbols) > MAX_PARAMETERS:
        raise InvalidInput(f"The model has {len(symbols)} parameters. The limit is {MAX_PARAMETERS}.")
    return expr.xreplace({each: own.get(each.name) or stand_ins[each.name] for each in expr.free_symbols})


def long_numbers(expr: sp.Basic) -> dict[sp.Symbol, sp.Expr]:
    """A symbol for each number with many digits, but for exponents."""
    exponents = {each.exp for each in expr.atoms(sp.Pow)}
    sizes = {abs(each) for each in expr.atoms(sp.Rational) - exponents if min(abs(each.p), each.q) > 1000}
    return {sp.Symbol(f"constant_{k}", positive=True): each for k, each in enumerate(sorted(sizes))}
