"""Whether two generated files say the same, but for the order of terms and factors.

Each version of SymPy has an order of its own, and with it come other temporary variables and line breaks.
"""

import ast
import json
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    # SymPy 1.15 writes 2**-K as (1/2)**K.
    ast.Pow: lambda base, power: (1 / base) ** -power if base.is_Rational and base.p == 1 else base**power,
}
_COMMUTATIVE = ("Add", "Mul", "Max", "Min", "And", "Or")
_SUM_IN_A_SENTENCE = re.compile(r"(?<!\S)-?[\w/*^]+(?: [-+] [\w/*^]+)+(?=[.,;]?(?:\s|$))")
_SUM_IN_TYPESET_SENTENCE = re.compile(r"(?<=\$)(?:- )?[\w{}/ ]+(?: [-+] [\w{}/ ]+)+(?=\$)")

Values = dict[str, sp.Expr]


def is_reordered(name: str, old: str, new: str) -> bool:
    """Whether the texts ``old`` and ``new`` of the file ``name`` differ in nothing else. Neither is run."""
    try:
        if name.endswith(".json"):
            return bool(_sorted(json.loads(old)) == _sorted(json.loads(new)))
        if name.endswith(".py"):
            before, after = ast.parse(old).body, ast.parse(new).body
            return len(before) == len(after) and all(map(_is_same_statement, before, after))
    except (SyntaxError, ValueError):
        return False
    return _SUM_IN_TYPESET_SENTENCE.sub(_sorted_sum, old) == _SUM_IN_TYPESET_SENTENCE.sub(_sorted_sum, new)


def _sorted(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _sorted(each) for key, each in tree.items()}
    if isinstance(tree, str):
        return _SUM_IN_A_SENTENCE.sub(_sorted_sum, tree)
    if not isinstance(tree, list) or not tree:
        return tree
    head, *parts = map(_sorted, tree)
    return [head, *(sorted(parts, key=json.dumps) if head in _COMMUTATIVE else parts)]


def _sorted_sum(found: re.Match[str]) -> str:
    return " + ".join(sorted(found[0].replace(" - ", " + -").replace("- ", "-").split(" + ")))


def _is_same_statement(old: ast.stmt, new: ast.stmt) -> bool:
    return ast.dump(old) == ast.dump(new) or _meaning(old, {}) == _meaning(new, {})


def _meaning(node: object, values: Values) -> sp.Expr:
    """A piece of syntax with its variables written out. SymPy sorts the arithmetic, and the rest stays opaque."""
    match node:
        case ast.Name(id=name):
            return values.get(name, sp.Symbol(name))
        case ast.Constant(value=int(number)) if not isinstance(number, bool):
            return sp.Integer(number)
        case ast.Call(func=ast.Attribute(value=ast.Name(id="mp"), attr="mpf"), args=[number], keywords=[]):
            return _meaning(number, values)  # it only keeps a quotient of integers from being a float
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_meaning(operand, values)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
            return _ARITHMETIC[type(op)](_meaning(left, values), _meaning(right, values))
        case ast.FunctionDef(name=name, args=arguments, body=body):
            own = {each.arg for each in ast.walk(arguments) if isinstance(each, ast.arg)}
            outer = {each: value for each, value in values.items() if each not in own}
            head = _meaning([name, arguments, node.decorator_list, node.returns], values)
            return _opaque("def", head, *_effects(body, outer))
        case ast.AST():
            return _opaque(
                type(node).__name__, *(_meaning(each, values) for _, each in ast.iter_fields(node))
            )
        case list():
            return _opaque("list", *(_meaning(each, values) for each in node))
    return sp.Symbol(f"<{node!r}>")


def _effects(body: Sequence[ast.stmt], values: Values) -> list[sp.Expr]:
    """What is left of the statements of a function once its assignments have gone into ``values``."""
    effects = []
    for statement in body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                values[name] = _meaning(value, values)
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=value):
                whole = _meaning(value, values)
                values |= {ast.unparse(each): _opaque("item", whole, at) for at, each in enumerate(targets)}
            case ast.FunctionDef(name=name):
                values[name] = _meaning(statement, values)
            case _:
                # A variable that a branch or a loop may change has no one value to write out.
                names = (each for each in ast.walk(statement) if isinstance(each, ast.Name))
                changed = sorted({each.id for each in names if isinstance(each.ctx, ast.Store)} & set(values))
                effects += [_opaque("set", sp.Symbol(each), values.pop(each)) for each in changed]
                effects.append(_meaning(statement, values))
    return effects


def _opaque(kind: str, *parts: sp.Expr | int) -> sp.Expr:
    return sp.Function(f"<{kind}>")(*parts, evaluate=False)
