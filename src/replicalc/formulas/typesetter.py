"""What LaTeX and terminal mathematics have in common: the structure, down to a table of templates."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.printer import Printer

from replicalc.formulas.arrangement import OPERATORS, factors, summands
from replicalc.formulas.notation import Name, difference, parse_name
from replicalc.formulas.symbols import BOUND_BY_TRACE
from replicalc.symbolic import nodes
from replicalc.symbolic.page import Mean

_LOGARITHMS = (sp.log, nodes.LogH, nodes.LogAddExp)
_FUNCTIONS = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "Max": "max", "Min": "min"}
_LETTERS = {"H": "H", "Hazard": "R", "Heaviside": "theta", "DiracDelta": "delta", "gamma": "Gamma"}


def _is_sum(expr: sp.Basic) -> bool:
    """Whether ``expr`` is written with a plus or a minus on the outside."""
    if expr.is_Symbol:
        return difference(expr.name) is not None
    return bool(expr.is_Add) or isinstance(expr, nodes.HazardExcess | sp.Mod)


class Typesetter(Printer):
    """Goes before one of SymPy's printers, which serves the nodes that have no method here."""

    printmethod = "_typeset"
    templates: ClassVar[Mapping[str, str]]
    relations: ClassVar[Mapping[str, str]]
    slashes: ClassVar[bool] = False  # whether a fraction is written on the line, and so has no clear end
    _unit = ""  # the subscript of tau and x inside a trace

    def name(self, name: Name) -> str:
        """A letter with its decorations."""
        raise NotImplementedError

    def fraction(self, above: Sequence[sp.Expr], below: Sequence[sp.Expr], followed: bool) -> str:
        """A quotient of two products, which other factors follow or not."""
        raise NotImplementedError

    def raised(self, base: str, exponent: sp.Expr) -> str:
        """A power of what is already written."""
        raise NotImplementedError

    def fill(self, template: str, *parts: Any) -> str:
        """The template of this name around ``parts``, which are text or expressions."""
        return self.templates[template] % tuple(
            each if isinstance(each, str) else self._print(each) for each in parts
        )

    def product(self, parts: Sequence[sp.Expr], *, alone: bool = False, followed: bool = False) -> str:
        """Factors side by side. A single one that stands ``alone``, as over a fraction bar, needs no brackets."""
        if len(parts) == 1 and alone:
            return self._print(parts[0])
        written = ""
        for index, part in enumerate(parts):
            is_open = isinstance(part, (*OPERATORS, sp.Piecewise)) and (followed or index < len(parts) - 1)
            if written:
                written += self.templates[
                    "times"
                    if part.is_Number or (part.is_Pow and part.base.is_Number and part.exp != sp.S.Half)
                    else "space"
                ]
            written += self.fill("group", part) if _is_sum(part) or is_open else self._print(part)
        return written or "1"

    def _operand(self, expr: sp.Expr) -> str:
        """What stands after an integral, a sum or a product sign."""
        written = self._print(expr)
        return self.fill("brackets", written) if _is_sum(expr) or written.startswith("-") else written

    def _print_Add(self, expr: sp.Add, order: None = None) -> str:
        first, *rest = (
            self.fill("group", term) if _is_sum(term) else self._print(term) for term in summands(expr)
        )
        return " ".join([first, *(f"- {term[1:]}" if term.startswith("-") else f"+ {term}" for term in rest)])

    def _print_Mul(self, expr: sp.Expr) -> str:
        negative, above, below, beside = factors(expr)
        if not below:
            return "-" * negative + self.product([*above, *beside])
        if (
            len(beside) == 1
            and not above
            and not all(part.is_Number or part.is_NumberSymbol for part in below)
            and not expr.has(*OPERATORS)
        ):
            above, beside = beside, []
        written = [self.fraction(above, below, bool(beside)), *([self.product(beside)] if beside else [])]
        return "-" * negative + self.templates["space"].join(written)

    def _print_Rational(self, expr: sp.Rational) -> str:
        return str(expr.p) if expr.q == 1 else self._print_Mul(expr)

    def _print_Float(self, expr: sp.Float) -> str:
        digits, _, exponent = f"{float(expr):.15g}".partition("e")
        if expr and not 1e-300 < abs(expr) < 1e300:  # a float would not hold it
            digits, _, exponent = str(sp.Float(expr, 15)).partition("e")
            digits = digits.rstrip("0").rstrip(".")
        return (
            digits + self.templates["times"] + self.raised("10", sp.Integer(int(exponent)))
            if exponent
            else digits
        )

    def _print_Pow(self, expr: sp.Pow) -> str:
        base, exponent = expr.args
        negative, above, _, _ = factors(expr)
        if negative or [each.args for each in above] != [expr.args]:
            return self._print_Mul(expr)
        if exponent == sp.S.Half:
            return self.root(base)
        is_tight = (
            (base.is_Atom and not base.is_Number)
            or (base.is_Integer and base > 0)
            or isinstance(base, sp.Indexed)
        )
        is_call = base.is_Function and not isinstance(
            base, (*_LOGARITHMS, sp.exp, sp.factorial, sp.Piecewise)
        )
        is_decorated = base.is_Symbol and (
            base.name.startswith("log_") or "star" in base.name or parse_name(base.name).primes
        )
        plain = (is_tight or is_call) and not _is_sum(base) and not is_decorated
        return self.raised(self._print(base) if plain else self.fill("group", base), exponent)

    def root(self, base: sp.Expr) -> str:
        """A square root."""
        return self.fill("root", base)

    def _print_Symbol(self, expr: sp.Symbol) -> str:
        if self._unit and expr.name in BOUND_BY_TRACE:
            return self.name(Name(expr.name, (self._unit,)))
        return self._named(expr.name)

    _print_Dummy = _print_Symbol

    def _named(self, name: str) -> str:
        if pair := difference(name):
            return " - ".join("1" if each == "one" else self._named(each) for each in pair)
        if name.startswith("log_"):
            return self.fill("ln", self._named(name[4:]))
        return self.name(parse_name(name))

    def _call(self, head: str, *arguments: sp.Expr) -> str:
        return self.fill("call", head, ", ".join(map(self._print, arguments)))

    def _print(self, expr: Any, **options: Any) -> str:
        # SymPy picks a method by the name of the class, and would take a function "beta" for its own.
        name = type(expr).__name__
        if isinstance(expr, AppliedUndef) and expr.func == Mean:
            return self.fill("mean", *expr.args)
        if isinstance(expr, AppliedUndef):
            head = self.name(Name(name, accent="mathcal")) if name in ("N", "M") else self._named(name)
            return self._call(head, *expr.args)
        if name in _LETTERS and not (name == "DiracDelta" and len(expr.args) > 1):  # but for its derivatives
            return self._call(self.name(Name(_LETTERS[name])), expr.args[0])
        if name in _FUNCTIONS:
            return self._call(self.fill("operator", _FUNCTIONS[name]), *expr.args)
        return super()._print(expr, **options)

    def _print_log(self, expr: sp.log) -> str:
        inside = expr.args[0]
        is_simple = inside.is_Symbol or inside.is_Integer or inside.is_NumberSymbol or inside.is_Function
        if (is_simple and not _is_sum(inside)) or isinstance(inside, nodes.Trace):
            return self.fill("ln", inside)
        return self._call(self.fill("operator", "ln"), inside)

    def _print_exp(self, expr: sp.exp) -> str:
        return self._call(self.fill("operator", "exp"), *expr.args)

    def _print_LogH(self, expr: nodes.LogH) -> str:
        return self.fill("ln", self._call("H", *expr.args))

    def _print_HazardExcess(self, expr: nodes.HazardExcess) -> str:
        (u,) = expr.args
        rest = self.fill("group", u) if _is_sum(u) else self._print(u)
        return f"{self._call('R', u)} {f'+ {rest[1:]}' if rest.startswith('-') else f'- {rest}'}"

    def _print_Bose(self, expr: nodes.Bose) -> str:
        return self.fill("group", expr.rewrite(nodes.Bose, sp.exp, deep=False))

    def _print_Logistic(self, expr: nodes.Logistic) -> str:
        return self._call(self.fill("operator", "logistic"), *expr.args)

    def _print_LogAddExp(self, expr: nodes.LogAddExp) -> str:
        def exponential(u: sp.Expr) -> sp.Expr:
            if isinstance(u, nodes.LogAddExp):
                return sp.Add(*map(exponential, u.args))
            return sp.exp(u.replace(nodes.LogH, lambda v: sp.log(nodes.H(v))))

        return self._call(self.fill("operator", "ln"), exponential(expr))

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        cases = (
            self.fill("otherwise", value) if condition == sp.true else self.fill("case", value, condition)
            for value, condition in expr.args
        )
        return self.fill("cases", self.templates["next_case"].join(cases))

    def _print_Relational(self, expr: sp.Rel) -> str:
        return (
            f"{self._print(expr.lhs)} {self.relations.get(expr.rel_op, expr.rel_op)} {self._print(expr.rhs)}"
        )

    def _print_And(self, expr: sp.And | sp.Or) -> str:
        parts = (
            self.fill("group", each) if isinstance(each, sp.And | sp.Or) else self._print(each)
            for each in expr.args
        )
        return self.fill("word", type(expr).__name__.lower()).join(parts)

    _print_Or = _print_And

    def _print_Pi(self, expr: sp.Expr) -> str:
        return self.name(Name("pi"))

    def _print_EulerGamma(self, expr: sp.Expr) -> str:
        return self.name(Name("gamma", ("E",)))

    def _at_unit(self, unit: str, expr: sp.Expr, *, followed: bool = False) -> str:
        outer, self._unit = self._unit, unit
        try:
            is_open = expr.has(*OPERATORS) or (self.slashes and factors(expr).below)
            return self.fill("brackets", expr) if followed and is_open else self._operand(expr)
        finally:
            self._unit = outer

    def _print_Average(self, expr: nodes.Average) -> str:
        unit = "" if expr.variable.name in BOUND_BY_TRACE else self._unit
        return self.fill("average", self._named(expr.variable.name), self._at_unit(unit, expr.integrand))

    def _print_Minimum(self, expr: nodes.Minimum) -> str:
        return self.fill("minimum", expr.variable, self._operand(expr.integrand))

    def _print_Root(self, expr: nodes.Root) -> str:
        return self.fill("zero", expr.variable, expr.integrand)

    def _print_ImaginaryUnit(self, expr: sp.Expr) -> str:
        return self.fill("operator", "i")

    def _print_LineIntegral(self, expr: nodes.LineIntegral) -> str:
        return self.fill("integral", -sp.oo, sp.oo, expr.variable, self._operand(expr.integrand))

    def _print_Integral(self, expr: sp.Integral) -> str:
        return self._over_limits("integral", expr)

    def _print_Sum(self, expr: sp.Sum) -> str:
        return self._over_limits("sum", expr)

    def _print_Product(self, expr: sp.Product) -> str:
        return self._over_limits("product", expr)

    def _over_limits(self, template: str, expr: sp.Expr) -> str:
        written = self._operand(expr.function)
        for variable, *ends in expr.limits:
            start, stop = ["", "", *ends][-2:]
            parts = (start, stop, variable) if template == "integral" else (variable, start, stop)
            written = (
                self.fill(template, *parts, written)
                if ends
                else self.fill("whole_integral", variable, written)
            )
        return written

    def _print_FieldAverage(self, expr: nodes.FieldAverage) -> str:
        return self.fill("field_average", self._operand(expr.integrand))

    def _print_Trace(self, expr: nodes.Trace) -> str:
        marked = [self._at_unit(str(unit), each, followed=True) for unit, each in enumerate(expr.args[1:], 1)]
        others = self.fill(
            "product", self.name(Name("ell")), str(len(expr.args)), "K", self._at_unit("ell", expr.args[0])
        )
        return self.fill("trace", self.templates["space"].join([*marked, others]))
