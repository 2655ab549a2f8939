"""From text as people write it for other libraries to a plain syntax tree: no prefixes, methods or layers."""

import ast
import re

from replicalc.model.activations.functions import Refused

MAX_LENGTH = 200
MAX_DEPTH = 20

_MODULES = frozenset(
    [
        "np",
        "numpy",
        "jnp",
        "jax",
        "lax",
        "nn",
        "nnx",
        "flax",
        "linen",
        "torch",
        "f",
        "functional",
        "tf",
        "tensorflow",
        "keras",
        "k",
        "backend",
        "ops",
        "activations",
        "layers",
        "math",
        "scipy",
        "special",
        "sp",
        "sympy",
        "stats",
        "norm",
    ]
)
_CHARACTERS = str.maketrans(
    {
        "\N{MINUS SIGN}": "-",
        "\N{EN DASH}": "-",
        "\N{MULTIPLICATION SIGN}": "*",
        "\N{MIDDLE DOT}": "*",
        "\N{SUPERSCRIPT TWO}": "**2",
        "\N{SUPERSCRIPT THREE}": "**3",
        "\N{GREEK SMALL LETTER PI}": "pi",
        "\N{GREEK SMALL LETTER THETA}": "theta",
        "\N{GREEK CAPITAL LETTER THETA}": "theta",
        "\N{LESS-THAN OR EQUAL TO}": "<=",
        "\N{GREATER-THAN OR EQUAL TO}": ">=",
        "^": "**",
    }
)
_HEADER = re.compile(
    r"(?:def \w+ ?\( ?(\w+) ?\) ?: ?return\b|(?:\w+ ?= ?)?lambda (\w+) ?:|\w+\( ?(\w+) ?\) ?=(?!=)) ?"
)
_WORD = re.compile(r"""(['"])\w+\1""")
# A number that multiplies what follows with no sign, as in 2x, and any / or ** that it stands behind.
_COEFFICIENT = re.compile(
    r"(?P<behind>(?:/|\*\*)[ +-]*)?(?<![\w.])(?P<number>(?>\d+\.?\d*|\.\d+)(?>(?:e[+-]?\d+)?)) ?"
    r"(?!(?:if|else|and|or)\b)(?=[a-z(])"
)
_CASTS = ("astype", "to", "type", "int", "long", "bool")
_KEEPS_FRACTIONS = re.compile(
    r"\w+( (\w+=)?'?(\w+\.)*(b?float\w*|double\w*|half|single|f[248]?|dtype|device|cpu|cuda)'?)+"
)


def tree_of(text: str, is_in_x: bool = True) -> ast.expr:
    """The tree of ``text``. Every call in it is of a plain name, with no underscores.

    If it ``is_in_x``, it may also be a function's bare name, or the definition of a function of another letter.
    """
    if is_in_x and len(text) > MAX_LENGTH:
        raise Refused(f"It has {len(text)} characters. Keep it within {MAX_LENGTH}")
    text, variable = " ".join(text.translate(_CHARACTERS).lower().split()), "x"
    if header := is_in_x and _HEADER.match(text):
        text, variable = text[header.end() :], next(filter(None, header.groups()))
    text = re.sub(r"\|([^|<>]+)\|", r"abs(\1)", text)  # bars around a comparison mean "or"
    if stray := re.search(r"[^a-z0-9_ .,()+\-*/<>=&|~]", _WORD.sub("", text)):
        raise Refused(f"It holds the character {stray[0]!r}. Use numbers, x, + - * / ^ and functions")
    text = _COEFFICIENT.sub(_as_factor, text)
    if glued := re.search(r"(?<![\w.])(?>\d+\.?\d*|\.\d+)(?>(e[+-]?\d+)?)[a-z_]", text):
        raise Refused(f"A sign or a space is missing in {glued[0]!r}. Write each product with *, as in 2*x")
    for tiny in re.finditer(r"(?<![\w.])(\d+\.?\d*|\.\d+)e-\d+", text):
        if float(tiny[1]) and not float(tiny[0]):  # Python would read it as 0
            raise Refused(f"The number {tiny[0]} is too small. Rescale it")
    try:
        tree = ast.parse(text, mode="eval").body
    except (SyntaxError, MemoryError, RecursionError):
        raise Refused(
            "It cannot be read. Give a name such as relu, or a formula such as max(x, x/5)"
        ) from None
    if _depth(tree) > MAX_DEPTH:
        raise Refused(f"Its operations are nested more than {MAX_DEPTH} deep. Write it more simply")
    return _Plain(variable).visit(_applied(tree) if is_in_x and not header else tree)


def _as_factor(coefficient: re.Match[str]) -> str:
    if coefficient["behind"]:
        raise Refused(
            "A product with no sign after / or ^ can be read in two ways, as 1/2x can. Write it with * and brackets"
        )
    return f"{coefficient['number']}*"


def _is_condition(node: ast.expr) -> bool:
    """Whether its only values are 0 and 1, which no cast changes."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd | ast.BitOr):
        return True
    return isinstance(node, ast.Compare | ast.BoolOp)


def _depth(node: ast.AST) -> int:
    return max((1 + _depth(child) for child in ast.iter_child_nodes(node)), default=0)


def _path(node: ast.expr) -> list[str] | None:
    """The parts of a name such as ``jax.nn.relu``, if all but the last are known modules."""
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.Attribute) and (path := _path(node.value)) and path[-1] in _MODULES:
        return [*path, node.attr]
    return None


def _applied(tree: ast.expr) -> ast.expr:
    """A function's bare name, or a layer such as ``nn.ELU(0.5)``, as a call on x."""
    if (path := _path(tree)) and path[-1] not in ("x", "pi", "e"):
        return ast.Call(tree, [ast.Name("x")], [])
    if isinstance(tree, ast.Call) and (path := _path(tree.func)):
        has_field = any(isinstance(each, ast.Name) and each.id == "x" for each in ast.walk(tree))
        if not has_field and ({"nn", "layers"} & set(path) or not tree.args or "leaky" in path[-1]):
            return ast.Call(tree, [ast.Name("x")], [])
    return tree


class _Plain(ast.NodeTransformer):
    def __init__(self, variable: str) -> None:
        self._variable = variable

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id == "x" != self._variable:
            raise Refused(f"It is a function of {self._variable}, but also holds x")
        return ast.Name("x") if node.id == self._variable else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        return ast.Name(path[-1]) if (path := _path(node)) else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        function, arguments, keywords, is_layer = node.func, node.args, node.keywords, False
        if isinstance(function, ast.Call):
            is_layer = True
            arguments, keywords, function = (
                [*arguments, *function.args],
                [*keywords, *function.keywords],
                function.func,
            )
        path = _path(function)
        if isinstance(function, ast.Attribute) and (path is None or path[0] == self._variable):  # a method
            if function.attr in _CASTS:
                target = " ".join([function.attr, *map(ast.unparse, (*arguments, *keywords))])
                if not (_is_condition(function.value) or _KEEPS_FRACTIONS.fullmatch(target)):
                    raise Refused(
                        f"The part {ast.unparse(node)} may round to whole numbers. Cast to float, or not at all"
                    )
                return self.visit(function.value)
            if function.attr == "where":
                raise Refused("Libraries differ on the method where. Write where(condition, a, b)")
            path, arguments = ["torch", function.attr], [function.value, *arguments]
        if path is None:
            return node
        name = "ndtr" if path[-2:] == ["norm", "cdf"] else path[-1].replace("_", "")
        # Whether PyTorch overwrites its input changes no value.
        keywords = [each for each in keywords if each.arg != "inplace"]
        if (
            name != "gelu"
            and arguments
            and ast.unparse(arguments[-1]) in ("true", "false")
            and name != "piecewise"
        ):
            arguments = arguments[:-1]
        if is_layer and name == "relu" and len(arguments) > 1:
            raise Refused("Name the arguments of a ReLU layer, as in ReLU(max_value=6)")
        if len(arguments) == 1 and not keywords:
            keywords = _defaults(name, set(path[:-1]), is_layer)
        return ast.Call(
            ast.Name(name),
            [self.visit(each) for each in arguments],
            [ast.keyword(each.arg, self.visit(each.value)) for each in keywords],
        )


def _defaults(name: str, modules: set[str], is_layer: bool) -> list[ast.keyword]:
    """The arguments whose default differs between libraries."""
    is_jax = bool(modules & {"jax", "flax", "linen", "nnx"})
    is_keras = bool(modules & {"tf", "tensorflow", "keras", "k", "backend", "ops", "activations", "layers"})
    if name == "leakyrelu":
        if not modules:
            raise Refused(
                "The slope of leaky_relu is 0.01 in PyTorch and JAX, and 0.2 or 0.3 in Keras. Give it, as in "
                "leaky_relu(x, 0.01)"
            )
        slope = 0.01 if not is_keras else 0.3 if "layers" in modules else 0.2
        return [ast.keyword("slope", ast.Constant(slope))]
    if name == "prelu" and (is_keras or is_jax or not modules):
        raise Refused("The slope of a PReLU is learned. Give it, as in prelu(x, 0.25)")
    if name == "gelu" and modules == {"nn"} and not is_layer:
        raise Refused(
            "nn.gelu is exact in some libraries and not in others. Write gelu(x, approximate=False)"
        )
    return [ast.keyword("approximate", ast.Name("true"))] if name == "gelu" and is_jax else []
