"""A potential as LaTeX, and as a module that needs only NumPy and SciPy."""

import ast
import importlib
import inspect
import textwrap
from collections.abc import Mapping, Sequence

import sympy as sp

from replicalc.averages.adaptive.circuit import Circuit
from replicalc.codegen.modules import MARK, module_source
from replicalc.codegen.targets import NUMPY
from replicalc.formulas import latex
from replicalc.potential.code import Code, Program
from replicalc_generated import parisi

# The solver, in an order in which each module needs only those before it.
_STATIONARY = (
    *("system", "newton", "linear", "quadratic", "refinement", "scan"),
    *("surface", "grid", "descent", "starts", "ray", "exchange", "walls", "limits"),
    *("search", "kinds", "choice"),
    *("point", "coordinates", "scrutiny", "landscape", "extrapolation", "observables", "answer"),
)
_SOLVER = ("errors", "inputs", "solve.accuracy", *(f"solve.stationary.{name}" for name in _STATIONARY))
# The back end of nests of Parisi's form, likewise, and the generated formulas that it calls.
_CHAIN = ("averages.chain.levels", "averages.chain.meshes", "averages.chain.nest")
# What runs a circuit, likewise.
_ADAPTIVE = tuple(
    f"averages.adaptive.{name}" for name in ("balls", "functions", "places", "panels", "circuit")
)
_LEVEL_FORMULAS = ("level_flow", "level_shift", "level_step")
_SUMMARY = """A potential, its stationarity equations, and a solver for them. It needs NumPy and SciPy only.

Use `solve`, `value` and `equations`, at the end of this file. UNKNOWNS and PARAMETERS list their arguments, and the
LaTeX file beside this one has the formulas. The generated code of the potential is `_evaluate`.
"""
_INTERFACE = '''
_LANDSCAPE = Landscape(
    evaluate={evaluate},
    circuit=lambda: _circuits()[0],
    observables={{{observables}}},
    domains=({domains}),
{description}
)
UNKNOWNS, PARAMETERS = _LANDSCAPE.unknowns, _LANDSCAPE.parameters


def solve(*, start: Mapping[str, float] | None = None, tol: float | None = None, **parameters: float) -> Point:
    """The stationary point at these parameters: ``solve(alpha=0.6)["q"]``, with its ``value`` and ``uncertainty``.

    Without ``start`` the domains are searched. If the potential was given ``extremize``, the equilibrium is returned.
    Otherwise there must be one point only: several raise `Ambiguous`.
    """
    return stationary_point(_LANDSCAPE, parameters, start, tol)


def value(**symbols: ArrayLike) -> Floats:
    """The potential, for every unknown and parameter by name. Arrays broadcast."""
    return _LANDSCAPE.at(symbols)[0]


def equations(**symbols: ArrayLike) -> tuple[Floats, ...]:
    """Its derivative in each of UNKNOWNS, likewise. They vanish at a stationary point.

    Near an end of a domain, the error of a derivative may grow as 1e-8 over the distance from that end.
    """
    return _LANDSCAPE.at(symbols)[1:]
'''


def as_latex(expr: sp.Expr, equations: dict[sp.Symbol, sp.Expr]) -> str:
    """The potential, and each unknown's equation."""
    potential = sp.Symbol("Phi")
    rows = [
        (potential, expr),
        *((sp.Derivative(potential, each), side, sp.S.Zero) for each, side in equations.items()),
    ]
    return (
        "\\begin{aligned}\n" + " \\\\\n".join(f"& {latex.display(row)}" for row in rows) + "\n\\end{aligned}"
    )


def document(formulas: str) -> str:
    """``formulas`` as a file for pdflatex. That stops at a character it has no glyph for, so those get their codes."""
    codes = sorted({f"{ord(each):04X}" for each in formulas if not each.isascii() and not _is_accented(each)})
    declared = "".join(
        f"\\ifdefined\\DeclareUnicodeCharacter\\DeclareUnicodeCharacter{{{code}}}{{[U+{code}]}}\\fi\n"
        for code in codes
    )
    return (
        f"% {MARK}.\n\\documentclass{{article}}\n\\usepackage{{amsmath,amssymb}}\n"
        f"\\usepackage[margin=2cm]{{geometry}}\n{declared}\\begin{{document}}\n\\[\n{formulas}\n\\]\n\\end{{document}}\n"
    )


def _is_accented(character: str) -> bool:
    return "\xc0" <= character <= "\xff" and character not in "ÐÞðþ"


def module_text(
    code: Code, extremize: tuple[tuple[str, str], ...], observables: Mapping[str, sp.Expr]
) -> str:
    """The generated routines with their prelude, the solver's own source, and the functions to call."""
    count = len(code.landscape.domains)  # which also refuses what cannot be generated
    program = code.program
    nests = program.nests if program else ()
    routines = [*([program.routine] if program else []), *(each for nest in nests for each in nest.routines)]
    routines += code.domain_routines
    parts = [module_source(routines, NUMPY, {}, summary=_SUMMARY, source="a Potential", standalone=True)]
    parts += [_with_chain(program)] if program and nests else ["_NESTS = ()"]
    interface = _INTERFACE.format(
        evaluate="_evaluate" if program else "as_generated(_circuits()[0])",
        observables=", ".join(
            f"{name!a}: Observable.adaptive(lambda: _circuits()[{k}])"
            for k, name in enumerate(observables, 1)
        ),
        domains="".join(f"_domain_{index}, " for index in range(count)).strip(),
        description="\n".join(
            f"    {name}={value!a}," for name, value in (code.description | {"extremize": extremize}).items()
        ),
    )
    parts += [
        *map(_source, _SOLVER),
        _with_circuits([code.circuit(), *map(code.circuit_of, observables.values())]),
        interface,
    ]
    return "\n\n\n".join(part.strip() for part in parts) + "\n"


def _function(signature: str, *body: str) -> str:
    """A function, inside which the names of the modules in its ``body`` stay."""
    return f"def {signature}:\n" + textwrap.indent("\n\n".join(part.strip() for part in body), "    ")


def _with_circuits(circuits: Sequence[Circuit]) -> str:
    def listed(circuit: Circuit) -> str:
        operations = "".join(f"        {each!a},\n" for each in circuit.operations)
        nests = ", _NESTS" * bool(circuit.nests)
        return f"    Circuit((\n{operations}    ), {circuit.results}, {circuit.depth}{nests}),\n"

    return "@functools.cache\n" + _function(
        "_circuits() -> Any",
        '"""The potential and each observable as a list of operations, and what runs those lists."""',
        *map(_source, _ADAPTIVE),
        f"inf, nan = math.inf, math.nan\nreturn (\n{''.join(map(listed, circuits))})",
    )


def _with_chain(program: Program) -> str:
    """The statements that give a routine the results of its nests."""
    name = program.routine.name
    nests = (
        ", ".join([*map(repr, nest.counts), *(each.name for each in nest.routines)]) for nest in program.nests
    )
    function = _function(
        "_chained(routine: Any) -> Any",
        '"""``routine`` with its nested averages, which a chain of tables evaluates; and those nests."""',
        *(inspect.getsource(getattr(parisi, each)) for each in _LEVEL_FORMULAS),
        *map(_source, _CHAIN),
        "nests = (\n" + "".join(f"    Nest({each}),\n" for each in nests) + ")",
        "return with_nests(routine, *nests), nests",
    )
    return f"{function}\n\n\n{name}, _NESTS = _chained({name})"


def _source(name: str) -> str:
    """A module's text without its imports of the others."""
    text = inspect.getsource(importlib.import_module(f"replicalc.{name}"))
    lines = text.splitlines()
    for node in reversed(ast.parse(text).body):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("replicalc"):
            del lines[node.lineno - 1 : node.end_lineno]
    return "\n".join(lines)
