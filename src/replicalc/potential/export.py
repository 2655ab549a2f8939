"""A potential as LaTeX, and as a module that needs only NumPy and SciPy."""

import ast
import importlib
import inspect
import itertools
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from replicalc.averages.adaptive.circuit import Circuit
from replicalc.codegen.functions import function_source
from replicalc.codegen.modules import MARK, module_source, reserved_names
from replicalc.codegen.targets import NUMPY
from replicalc.formulas import latex
from replicalc.potential.code import Code, Program, without_infinities
from replicalc.potential.pieces import PiecesCode
from replicalc.solve.stationary.premises import Premises
from replicalc.symbolic.records import Routine
from replicalc_generated import parisi

# The solver, in an order in which each module needs only those before it.
_STATIONARY = (
    *("system", "newton", "linear", "quadratic", "refinement", "scan"),
    *("surface", "grid", "descent", "starts", "ray", "exchange", "walls", "extrapolation", "limits"),
    *("search", "kinds", "convex", "choice"),
    *("point", "coordinates", "scrutiny", "premises", "iteration", "landscape"),
    *("observables", "answer", "regimes"),
)
_SOLVER = ("errors", "inputs", "solve.accuracy", *(f"solve.stationary.{name}" for name in _STATIONARY))
# The back end of nests of Parisi's form, likewise, and the generated formulas that it calls.
_CHAIN = (
    "averages.chain.levels",
    "averages.chain.meshes",
    "averages.chain.tabulation",
    "averages.chain.nest",
)
# The solver for broken symmetry, likewise.
_BREAKING = (
    *(
        f"averages.chain.{name}"
        for name in ("levels", "meshes", "tabulation", "hierarchy", "kernels", "derived")
    ),
    *(f"parisi.{name}" for name in ("trials", "jets", "pieces", "terms", "stability", "derived")),
    *(f"solve.broken.{name}" for name in ("descent", "ascent", "estimates", "openings", "steps", "full")),
    *(f"solve.broken.{name}" for name in ("equilibrium", "points")),
)
_WITHOUT_PROGRESS = """@contextmanager
def progress_bar(*arguments: Any, **options: Any) -> Any:
    yield lambda count: None"""
# What runs a circuit, likewise.
_ADAPTIVE = tuple(
    f"averages.adaptive.{name}" for name in ("balls", "functions", "places", "panels", "circuit")
)
_LEVEL_FORMULAS = ("level_flow", "level_shift", "level_spread", "level_step")
_SUMMARY = """A potential, its stationarity equations, and a solver for them. It needs NumPy and SciPy only.

Use `solve`, `value` and `equations`, at the end of this file. UNKNOWNS and PARAMETERS list their arguments, and the
LaTeX file beside this one has the formulas. The generated code of the potential is `_evaluate`.
"""
_LANDSCAPE = """Landscape(
    evaluate={evaluate},
    circuit=lambda: _circuits()[0],
    observables={{{observables}}},
    slacks={{{slacks}}},
    conditions=_conditions,
    domains=({domains}),
{description}
)"""
_INTERFACE = '''
UNKNOWNS, PARAMETERS = _LANDSCAPE.unknowns, _LANDSCAPE.parameters


def solve(*, start: Mapping[str, float] | None = None, tol: float | None = None, **parameters: float) -> Point:
    """The stationary point at these parameters: ``solve(alpha=0.6)["q"]``, with its ``value`` and ``uncertainty``.

    Without ``start`` the domains are searched. If the potential was given ``extremize``, the equilibrium is returned.
    Otherwise there must be one point only: several raise `Ambiguous`.
    """
    {broken}return ground_state(_LANDSCAPE, parameters, start, tol)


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
    """``formulas`` as a file for pdflatex."""
    return declared(
        f"% {MARK}.\n\\documentclass{{article}}\n\\usepackage{{amsmath,amssymb}}\n"
        f"\\usepackage[margin=2cm]{{geometry}}\n\\begin{{document}}\n\\[\n{formulas}\n\\]\n\\end{{document}}\n"
    )


def declared(source: str) -> str:
    """pdflatex stops at a character that it has no glyph for, so in this document those get their codes."""
    codes = sorted({f"{ord(each):04X}" for each in source if not each.isascii() and not _is_accented(each)})
    lines = "".join(
        f"\\ifdefined\\DeclareUnicodeCharacter\\DeclareUnicodeCharacter{{{code}}}{{[U+{code}]}}\\fi\n"
        for code in codes
    )
    return source.replace("\\begin{document}", f"{lines}\\begin{{document}}", 1)


def _is_accented(character: str) -> bool:
    return "\xc0" <= character <= "\xff" and character not in "ÐÞðþ"


class Written(NamedTuple):
    """All that a module holds of one potential."""

    code: Code
    extremize: tuple[tuple[str, str], ...]
    observables: Mapping[str, sp.Expr]
    premises: Premises
    conditions: tuple[sp.Expr, ...]
    degenerate: "Written | None" = None

    @property
    def routines(self) -> list[Routine]:
        self.code.landscape  # noqa: B018 (which refuses what cannot be generated)
        program = self.code.program
        own = (
            [program.routine, *(each for nest in program.nests for each in nest.routines)] if program else []
        )
        return [*own, *self.code.domain_routines, self.code.conditions_routine(self.conditions)]

    def as_function(self, name: str, summary: str) -> str:
        """One that returns its `Landscape`."""
        *statements, landscape = self.parts()
        functions = (function_source(each, NUMPY, {}, reserved_names()) for each in self.routines)
        return _function(
            f"{name}() -> Any", f'"""{summary}"""', *functions, *statements, f"return {landscape}"
        )

    def parts(self) -> tuple[str, str, str]:
        """The statements for its observables and nests, those for its circuits, and its `Landscape`."""
        code, program = self.code, self.code.program
        finite, slacks = without_infinities(self.observables)
        statements, places = [], itertools.count(1)

        def observable(expr: sp.Expr) -> str:
            circuit, own = f"lambda: _circuits()[{(place := next(places))}]", code.observable_program(expr)
            if own is None or own.nests:
                return f"Observable.adaptive({circuit})"
            routine = replace(own.routine, name=f"_observable_{place}")
            statements.append(function_source(routine, NUMPY, {}, reserved_names()))
            return f"Observable({routine.name}, {circuit}, {code.is_trusted(own, self.premises)})"

        observables, negative = (
            "".join(f"\n        {name!a}: {observable(expr)}," for name, expr in each.items())
            + "\n    " * bool(each)
            for each in (finite, slacks)
        )
        data = code.description | {"extremize": self.extremize, "premises": self.premises}
        description = {name: ascii(value) for name, value in data.items()}
        description |= {"degenerate": "_degenerate()"} if self.degenerate else {}
        landscape = _LANDSCAPE.format(
            evaluate="_evaluate" if program else "as_generated(_circuits()[0])",
            observables=observables,
            slacks=negative,
            domains="".join(f"_domain_{index}, " for index in range(len(code.domains))).strip(),
            description="\n".join(f"    {name}={value}," for name, value in description.items()),
        )
        circuits = _with_circuits(
            [code.circuit(), *map(code.circuit_of, (*finite.values(), *slacks.values()))]
        )
        nests = _with_chain(program) if program and program.nests else "_NESTS = ()"
        if self.degenerate:
            summary = "The potential of the ground states, for where they are many."
            circuits += "\n\n\n" + self.degenerate.as_function("_degenerate", summary)
        return "\n\n\n".join([*statements, nests]), circuits, landscape


class Broken(NamedTuple):
    """What a module holds of a theory with broken symmetry, beside its potential."""

    symmetric: Written
    regimes: Mapping[str, PiecesCode]
    steps: int


def module_text(own: Written, broken: Broken | None = None) -> str:
    """The generated routines with their prelude, the solver's own source, and the functions to call."""
    plans = (
        {name: each.filled(lambda routine: _Name(routine.name)) for name, each in broken.regimes.items()}
        if broken
        else {}
    )
    pieces = [routine for each in broken.regimes.values() for routine in each.routines] if broken else []
    routines = module_source(
        [*own.routines, *pieces], NUMPY, {}, summary=_SUMMARY, source="a Potential", standalone=True
    )
    nests, circuits, landscape = own.parts()
    parts, first = [routines, nests, *map(_source, _SOLVER), _runner(), circuits], ""
    if broken:
        parts.append(
            broken.symmetric.as_function("_symmetric", "The symmetric theory, from which breaking starts.")
        )
        parts.append(
            "@functools.cache\n"
            + _function(
                "_broken() -> Any",
                '"""What solves the theory level by level."""',
                _WITHOUT_PROGRESS,
                *(inspect.getsource(getattr(parisi, each)) for each in _LEVEL_FORMULAS),
                *_scoped(_BREAKING, {"Breaking", "Kernel", "Piece", "Pieces", "broken_point"}),
                f"return functools.partial(broken_point, Breaking(_symmetric(), {plans!a}, {broken.steps}))",
            )
        )
        first = "if start is None:\n        return _broken()(parameters, tol)\n    "
    parts.append(f"_LANDSCAPE = {landscape}{_INTERFACE.replace('{broken}', first)}")
    return "\n\n\n".join(part.strip() for part in parts) + "\n"


class _Name(str):
    """That of a function, which a `repr` leaves unquoted."""

    __repr__ = str.__str__


def _scoped(modules: Sequence[str], wanted: set[str]) -> Iterator[str]:
    """Each module as a function, which hands out only the names that are ``wanted`` or that another imports."""
    trees = {
        name: ast.parse(inspect.getsource(importlib.import_module(f"replicalc.{name}"))) for name in modules
    }
    imports = [node for tree in trees.values() for node in tree.body if isinstance(node, ast.ImportFrom)]
    for name in modules:
        own = vars(importlib.import_module(f"replicalc.{name}"))
        names = {each.name for node in imports if node.module == f"replicalc.{name}" for each in node.names}
        names |= {each for each in wanted if getattr(own.get(each), "__module__", "") == f"replicalc.{name}"}
        function, listed = "_" + name.replace(".", "_"), ", ".join(sorted(names))
        yield _function(f"{function}() -> Any", _source(name), f"return {listed}")
        yield f"{listed} = {function}()"


def _function(signature: str, *body: str) -> str:
    """A function, inside which the names of the modules in its ``body`` stay."""
    return f"def {signature}:\n" + textwrap.indent("\n\n".join(part.strip() for part in body), "    ")


def _runner() -> str:
    summary = '"""What runs a list of operations."""'
    return "@functools.cache\n" + _function(
        "_runner() -> Any", summary, *map(_source, _ADAPTIVE), "return Circuit"
    )


def _with_circuits(circuits: Sequence[Circuit]) -> str:
    def listed(circuit: Circuit) -> str:
        operations = "".join(f"        {each!a},\n" for each in circuit.operations)
        nests = ", _NESTS" * bool(circuit.nests)
        return f"    Circuit((\n{operations}    ), {circuit.results}, {circuit.depth}{nests}),\n"

    return "@functools.cache\n" + _function(
        "_circuits() -> Any",
        '"""The potential and each observable as a list of operations."""',
        f"Circuit, inf, nan = _runner(), math.inf, math.nan\nreturn (\n{''.join(map(listed, circuits))})",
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
    """A module's text without its imports of the others, and without the methods that need the package."""
    text = inspect.getsource(importlib.import_module(f"replicalc.{name}"))
    lines, body = text.splitlines(), ast.parse(text).body

    def is_ours(node: ast.AST) -> bool:
        return isinstance(node, ast.ImportFrom) and (node.module or "").startswith("replicalc")

    methods = (each for node in body if isinstance(node, ast.ClassDef) for each in node.body)
    dropped = [*filter(is_ours, body), *(each for each in methods if any(map(is_ours, ast.walk(each))))]
    for node in sorted(dropped, key=lambda each: -each.lineno):
        del lines[node.lineno - 1 : node.end_lineno]
    return "\n".join(lines)
