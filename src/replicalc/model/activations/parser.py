"""From the text of an activation to a SymPy expression, through a whitelist. The text is never evaluated."""

import ast
import contextlib
import difflib
import inspect
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from replicalc.errors import InvalidInput
from replicalc.model.activations.functions import ALIASES, FUNCTIONS, KEYWORDS, Refused, check_exponent, power
from replicalc.model.activations.spelling import tree_of
from replicalc.symbolic.precision import sympy_lock
from replicalc_derivations.symbols import x

MAX_NUMBER = 10**9
_MAX_BITS = 400

_CONSTANTS = {"pi": sp.pi, "e": sp.E}
_OPERATORS: dict[type, Callable[..., sp.Expr]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_COMPARISONS = {ast.Lt: sp.Lt, ast.LtE: sp.Le, ast.Gt: sp.Gt, ast.GtE: sp.Ge}
_NO_BOUND = {("low", "none"), ("low", "-inf"), ("high", "none"), ("high", "inf")}
_LOGICAL = {"logicaland": sp.And, "logicalor": sp.Or, "logicalnot": sp.Not}
_CONNECTIVES = {ast.BitAnd: sp.And, ast.And: sp.And, ast.BitOr: sp.Or, ast.Or: sp.Or}
_COMMA_IN_NUMBER = re.compile(r"(?<![\w.])(\d+),(\d+)")


class Vocabulary(NamedTuple):
    """The names that a text may use, beside pi and e. Where it has symbols other than x, it is read as it stands."""

    symbols: Mapping[str, sp.Symbol]
    functions: Mapping[str, Callable[..., sp.Expr]] = FUNCTIONS
    aliases: Mapping[str, str] = ALIASES


def parse(text: str, argument: str = "activation", constant: bool = False) -> sp.Expr:
    """The function of x that ``text`` spells. A function's bare name means that function of x.

    Messages call the text ``argument``. With ``constant``, it need not depend on x.

    Raises
    ------
    InvalidInput
        If the text is outside the whitelist or its limits, or is a constant where none is allowed.
    """
    try:
        with sympy_lock():
            g = read(text, Vocabulary({"x": x}))
        if not (constant or g.has(x)):
            raise Refused("It is a constant. Give a function that depends on x")
    except Refused as reason:
        shown = text if len(text) <= 60 else f"{text[:57]}..."
        raise InvalidInput(f"{argument}={shown!r} is not valid. {reason}.") from None
    return g


def read(text: str, known: Vocabulary) -> sp.Expr:
    """Its expression, unless a comma between digits gives another one as a mark of decimals or thousands."""
    commas, reader, is_in_x = list(_COMMA_IN_NUMBER.finditer(text)), _Reader(known), "x" in known.symbols
    try:
        tree = tree_of(text, is_in_x)
        g = reader.value(tree)
    except Refused as reason:
        if comma := re.search(r"\d{0,20}, ?\d{1,20}", text):
            raise Refused(
                f"{reason}. The comma in {comma[0]!r} separates arguments: decimals take a point"
            ) from None
        raise
    for comma in commas:
        before, after = comma.groups()
        for number in (f"{before}.{after}", *[before + after] * (len(after) == 3)):
            with contextlib.suppress(Refused):
                other = tree_of(text[: comma.start()] + number + text[comma.end() :], is_in_x)
                if _half_clips(other) <= _half_clips(tree) and reader.value(other) != g:
                    break
        else:
            continue
        raise Refused(
            f"The comma in {comma[0]!r} is ambiguous. Write {number} for one number, or '{before}, {after}' for two"
        )
    return g


def _half_clips(tree: ast.expr) -> int:
    """How many clips have one bound only. Nobody means that by clip(x,0,6)."""
    calls = (each for each in ast.walk(tree) if isinstance(each, ast.Call) and len(each.args) == 2)
    names = (ast.unparse(each.func) for each in calls if not each.keywords)
    return sum(ALIASES.get(name, name) in ("clip", "hardtanh") for name in names)


class _Reader(NamedTuple):
    known: Vocabulary

    def value(self, node: ast.expr) -> sp.Expr:
        """The expression of a node. Each is checked before the next is built on it, so none can grow large."""
        try:
            value = self.built(node)
        except (ValueError, TypeError) as error:  # SymPy's refusal to order numbers that are not real
            raise Refused(f"The part {ast.unparse(node)} is not real") from error
        if value.has(sp.I, sp.zoo, sp.nan, sp.oo, -sp.oo) or (value.is_number and not value.evalf().is_real):
            raise Refused(f"The part {ast.unparse(node)} is not a finite real number")
        for number in value.atoms(sp.Rational) | ({value} if value.is_number else set()):
            if abs(number.evalf()) > MAX_NUMBER or (number.is_Rational and number.q.bit_length() > _MAX_BITS):
                raise Refused(
                    f"The part {ast.unparse(node)} holds a number above 1e9, or one too small. Rescale it"
                )
        for each in value.atoms(sp.Pow):
            check_exponent(each.exp)
        return value

    def built(self, node: ast.expr) -> sp.Expr:
        match node:
            case ast.Constant(value=int() | float() as number) if number < float("inf"):
                return sp.Rational(Fraction(repr(number)))
            case ast.Name(id=name):
                if name not in (symbols := {**_CONSTANTS, **self.known.symbols}):
                    raise Refused(
                        f"The symbol {name!r} is unknown. The only variable is x; give numbers for the rest"
                    )
                return symbols[name]
            case ast.UnaryOp(op=op) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self.value(node.operand))
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self.value(node.left), self.value(node.right))
            case ast.IfExp():
                return sp.Piecewise(
                    (self.value(node.body), self.condition(node.test)), (self.value(node.orelse), True)
                )
            case ast.Compare() | ast.BoolOp() | ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
                return sp.Piecewise((1, self.condition(node)), (0, True))
            case ast.Call(func=ast.Name(id="piecewise"), keywords=[]):
                return sp.Piecewise(*map(self.piece, node.args))
            case ast.Call(func=ast.Name(id="where" | "select"), args=[condition, yes, no], keywords=[]):
                return sp.Piecewise((self.value(yes), self.condition(condition)), (self.value(no), True))
            case ast.Call(func=ast.Name(id="where" | "select")):
                raise Refused("where takes three arguments. Write where(condition, a, b)")
            case ast.Call(func=ast.Name(id=name)):
                return self.call(name, node.args, node.keywords)
        raise Refused(f"The part {ast.unparse(node)} is not allowed. Use numbers, x, + - * / ^ and functions")

    def call(self, name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> sp.Expr:
        function = self.known.functions.get(self.known.aliases.get(name, name))
        if function is None:
            near = difflib.get_close_matches(
                name, [*self.known.functions, *self.known.aliases], n=1, cutoff=0.75
            )
            hint = f" Did you mean {near[0]}?" if near else ""
            raise Refused(
                f"The function {name!r} is unknown.{hint} Write a formula with {', '.join(self.known.functions)}"
            )
        signature = inspect.signature(function)
        usage = f"Write {name}({', '.join(signature.parameters)})"
        named = {}
        for each in keywords:
            key = str(each.arg) if each.arg in signature.parameters else KEYWORDS.get(str(each.arg), "")
            if key not in signature.parameters or key in named:
                raise Refused(f"{name} cannot take the argument {each.arg}. {usage}")
            named[key] = each.value
        try:
            bound = signature.bind(*arguments, **named)
        except TypeError:
            raise Refused(f"{name} cannot take {len(arguments) + len(named)} argument(s). {usage}") from None
        for key, node in bound.arguments.items():
            bound.arguments[key] = (
                tuple(map(self.value, node)) if isinstance(node, tuple) else self.argument(key, node)
            )
        return function(*bound.args, **bound.kwargs)

    def argument(self, key: str, node: ast.expr) -> sp.Expr | str | bool | None:
        text = ast.unparse(node).strip("'")
        if key == "approximate":
            return {"true": True, "false": False}.get(text, text)
        return None if (key, text) in _NO_BOUND else self.value(node)

    def piece(self, node: ast.expr) -> tuple[sp.Expr, sp.Basic]:
        if not (isinstance(node, ast.Tuple) and len(node.elts) == 2):
            raise Refused(f"The piece {ast.unparse(node)} is not a pair. Write (value, condition)")
        return self.value(node.elts[0]), self.condition(node.elts[1])

    def condition(self, node: ast.expr) -> sp.Basic:
        match node:
            case ast.Name(id="true"):
                return sp.true
            case ast.Compare(ops=ops) if all(type(op) in _COMPARISONS for op in ops):
                sides = [self.value(side) for side in (node.left, *node.comparators)]
                if any(
                    side.has(sp.Piecewise) for side in sides
                ):  # SymPy takes unbounded time to untangle these
                    raise Refused(
                        f"The condition {ast.unparse(node)} holds another. Join the two with and, or with or"
                    )
                return sp.And(*(_COMPARISONS[type(op)](*sides[k : k + 2]) for k, op in enumerate(ops)))
            case ast.BinOp(op=op) if type(op) in _CONNECTIVES:
                return _CONNECTIVES[type(op)](self.condition(node.left), self.condition(node.right))
            case ast.UnaryOp(op=ast.Not() | ast.Invert()):
                return sp.Not(self.condition(node.operand))
            case ast.Call(func=ast.Name(id=name), args=[_, *_], keywords=[]) if name in _LOGICAL:
                return _LOGICAL[name](*map(self.condition, node.args))
            case ast.BoolOp(op=op):
                return _CONNECTIVES[type(op)](*map(self.condition, node.values))
        raise Refused(f"The part {ast.unparse(node)} is not a condition. Compare with < or >")
