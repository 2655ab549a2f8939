"""The nodes that replica calculations add to SymPy, each with its definition.

Pickles name these classes by this module, and the catalogue looks them up here. Their machinery is in `special` and
`binding`.

``H``, ``LogH``, ``Hazard`` and ``HazardExcess`` are closed under differentiation, and each has a
numerical form that keeps its relative accuracy far into the tails. SymPy's own ``erfc`` does not serve:
it rewrites ``erfc(-x)`` as ``2 - erfc(x)``, which loses the tail. ``rewrite(erfc)`` gives that form to those who
want to export a formula.
"""

from collections.abc import Callable

import sympy as sp
from sympy.printing.printer import Printer

from replicalc.errors import DerivationError
from replicalc.symbolic.arguments import check_variable, in_fractions
from replicalc.symbolic.binding import Scoped
from replicalc.symbolic.precise import precise_value
from replicalc.symbolic.special import SpecialFunction, gaussian_tail


def density(u: sp.Expr) -> sp.Expr:
    """The standard Gaussian density."""
    return sp.exp(-(u**2) / 2) / sp.sqrt(2 * sp.pi)


class H(SpecialFunction):
    """The Gaussian tail ``H(u)``: the chance that a standard normal exceeds ``u``."""

    nargs = 1
    is_positive = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: sp.S.Half, sp.oo: sp.S.Zero, -sp.oo: sp.S.One}.get(u)

    _definition = staticmethod(gaussian_tail)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -density(self.args[0])

    def _eval_rewrite_as_erfc(self, u: sp.Expr, **hints: object) -> sp.Expr:
        return sp.erfc(u / sp.sqrt(2)) / 2


class LogH(SpecialFunction):
    """``ln H(u)``."""

    nargs = 1
    is_real = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: -sp.log(2), sp.oo: -sp.oo, -sp.oo: sp.S.Zero}.get(u)

    _definition = staticmethod(
        lambda mp, u: mp.log(gaussian_tail(mp, u)) if u > 0 else mp.log1p(-gaussian_tail(mp, -u))
    )

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -Hazard(self.args[0])

    def _eval_rewrite_as_erfc(self, u: sp.Expr, **hints: object) -> sp.Expr:
        return sp.log(H(u).rewrite(sp.erfc))


class Hazard(SpecialFunction):
    """``R(u) = density(u) / H(u)``."""

    nargs = 1
    is_positive = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return {sp.oo: sp.oo, -sp.oo: sp.S.Zero}.get(u)

    _definition = staticmethod(lambda mp, u: mp.npdf(u) / gaussian_tail(mp, u))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * HazardExcess(self.args[0])

    def _eval_rewrite_as_erfc(self, u: sp.Expr, **hints: object) -> sp.Expr:
        return density(u) / H(u).rewrite(sp.erfc)


class HazardExcess(SpecialFunction):
    """``R(u) - u``, a node of its own because the difference cancels at large ``u``."""

    nargs = 1
    is_positive = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return {sp.oo: sp.S.Zero, -sp.oo: sp.oo}.get(u)

    _definition = staticmethod(lambda mp, u: mp.npdf(u) / gaussian_tail(mp, u) - u)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * Hazard(self.args[0]) - 1

    def _eval_rewrite_as_erfc(self, u: sp.Expr, **hints: object) -> sp.Expr:
        return Hazard(u).rewrite(sp.erfc) - u


class Logistic(SpecialFunction):
    """``1 / (1 + exp(-z))``: the chance that belongs to the logit ``z``."""

    nargs = 1
    is_positive = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return {sp.oo: sp.S.One, -sp.oo: sp.S.Zero}.get(u)

    _definition = staticmethod(lambda mp, z: mp.sigmoid(z))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * Logistic(-self.args[0])

    def _eval_rewrite_as_exp(self, z: sp.Expr, **hints: object) -> sp.Expr:
        return 1 / (1 + sp.exp(-z))


class LogAddExp(SpecialFunction):
    """``ln(exp(a) + exp(b))``, which stays finite where both exponentials underflow."""

    nargs = 2
    is_real = True

    _definition = staticmethod(lambda mp, a, b: max(a, b) + mp.log1p(mp.exp(-abs(a - b))))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Logistic(self.args[argindex - 1] - self.args[2 - argindex])

    def _eval_rewrite_as_exp(self, a: sp.Expr, b: sp.Expr, **hints: object) -> sp.Expr:
        return sp.log(sp.exp(a) + sp.exp(b))


class Bose(SpecialFunction):
    """``1 / (exp(u) - 1)``, which stays finite where the exponential overflows."""

    nargs = 1
    is_real = True

    _definition = staticmethod(lambda mp, u: 1 / mp.expm1(u) if u else mp.inf)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -self * (1 + self)

    def _eval_rewrite_as_exp(self, u: sp.Expr, **hints: object) -> sp.Expr:
        return 1 / (sp.exp(u) - 1)


def in_tails(expr: sp.Expr) -> sp.Expr:
    """``expr`` with erf and erfc written through H, and with no tail as a difference, such as ``1 - H(u)``."""

    def complement(total: sp.Expr) -> sp.Expr:
        for node in sp.ordered(total.atoms(H, Logistic, sp.tanh)):
            constant, term = total.as_independent(node, as_Add=True)
            factor, rest = term.as_independent(node, as_Add=False)
            if rest == node and isinstance(node, sp.tanh) and factor in (constant, -constant):
                return 2 * constant * Logistic(2 * node.args[0] * factor / constant)
            if rest == node and factor == -constant:
                return constant * node.func(-node.args[0])
        return total

    expr = expr.replace(sp.erfc, lambda z: 2 * H(sp.sqrt(2) * z))
    expr = expr.replace(sp.erf, lambda z: 1 - 2 * H(sp.sqrt(2) * z))
    return expr.replace(lambda node: node.is_Add and len(node.args) == 2, complement)


class _Binder(Scoped):
    """An integral over the real line, which ``evalf`` computes."""

    def _eval_evalf(self, prec: int) -> sp.Float | None:
        """The value, or None (which leaves the integral as it is) unless the quadrature converges."""
        if self.free_symbols:
            return None
        try:
            return sp.Float(precise_value(self, {}, prec * 3 // 10 + 1), precision=prec)
        except DerivationError:
            return None

    def to_evaluate(self) -> sp.Expr:
        """What `precise_value` computes for this node: a real variable, and tails that keep their digits."""
        x = sp.Dummy(self.variable.name, real=True)
        integrand = in_tails(in_fractions(self.integrand).xreplace({self.variable: x}))
        return self.func(integrand, x).rewrite(sp.Integral, deep=False)

    def _eval_rewrite_as_Integral(self, f: sp.Expr, x: sp.Symbol, **hints: object) -> sp.Expr:
        return sp.Integral(f, (x, -sp.oo, sp.oo))


class Average(_Binder):
    """``Average(f, x)``: the mean of ``f`` over a standard normal ``x``; the paper's ``Int Dx f``."""

    @classmethod
    def _is_own_integral(cls, integrand: sp.Expr) -> bool:
        return integrand.is_number

    def to_evaluate(self) -> sp.Expr:
        check_variable(self.variable, -sp.oo, sp.oo)
        return super().to_evaluate()

    def _eval_rewrite_as_Integral(self, f: sp.Expr, x: sp.Symbol, **hints: object) -> sp.Expr:
        return sp.Integral(density(x) * f, (x, -sp.oo, sp.oo))


def nesting(expr: sp.Expr, around: frozenset[sp.Symbol] = frozenset()) -> int:
    """How many averages deep the arrays of ``expr`` grow. One that is free of those around it starts anew."""
    if not isinstance(expr, Average):
        return max((nesting(each, around) for each in expr.args), default=len(around))
    outer = around if around & expr.free_symbols else frozenset()
    return max(len(around), nesting(expr.integrand, outer | {expr.variable}))


class LineIntegral(_Binder):
    """``LineIntegral(f, u)``: the integral of a decaying ``f`` over the whole real line."""


class Implicit(Scoped):
    """A number that an equation in the ``variable`` defines."""

    is_real = True

    @classmethod
    def _is_own_integral(cls, integrand: sp.Expr) -> bool:
        return False

    def change(self, rate: sp.Expr, slope: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        """Its derivative, if the function changes at this ``rate``. ``slope`` differentiates in the variable."""
        raise NotImplementedError

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        rate = self.integrand.diff(symbol) if symbol != self.variable else sp.S.Zero
        return self.change(rate, lambda f: f.diff(self.variable))


class Root(Implicit):
    """``Root(f, g)``: the g at which a rising ``f`` vanishes."""

    def change(self, rate: sp.Expr, slope: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        return (-rate / slope(self.integrand)).xreplace({self.variable: self})


class Minimum(Implicit):
    """``Minimum(f, g)``: the least value of ``f`` over g. It gets a number only where ``f`` is convex in g."""

    def change(self, rate: sp.Expr, slope: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        # The minimiser moves too, but the function is flat there.
        return rate.xreplace({self.variable: Root(slope(self.integrand), self.variable)})


# The bound symbols of a trace: one unit's vote and its Gaussian field.
VOTE = sp.Symbol("tau", real=True, nonzero=True)
FIELD = sp.Symbol("x", real=True)
UNITS = sp.Symbol("K", positive=True)


class Trace(sp.Expr):
    """``Trace(f, f1, f2, ...)``: the sum, over the votes that give the right output, of a product over units.

    Each argument is an expression in `VOTE` and `FIELD`. Unit 1 contributes ``f1(tau_1, x_1)``, unit 2
    ``f2(tau_2, x_2)``, and each unit that is not marked in this way ``f(tau_l, x_l)``. The result is a
    function of all the fields ``x_1 ... x_K``.
    """

    is_commutative = True

    def __new__(cls, factor: sp.Expr, *marked: sp.Expr) -> sp.Expr:
        factors = [sp.S(each) for each in (factor, *marked)]
        if sp.S.Zero in factors:
            return sp.S.Zero
        while len(factors) > 1 and factors[-1] == factors[0]:
            factors.pop()
        return super().__new__(cls, *factors)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return {UNITS}.union(*(factor.free_symbols for factor in self.args)) - {VOTE, FIELD}

    def factor_of(self, unit: int) -> sp.Expr:
        """The factor that ``unit`` contributes. Units count from 1."""
        return self.args[unit] if unit < len(self.args) else self.args[0]

    def _latex(self, printer: Printer) -> object:
        """SymPy's printers go by the class's name, and would take this for the trace of a matrix."""
        return printer._print(sp.Function("Tr")(*self.args))

    _pretty = _latex


class FieldAverage(sp.Expr):
    """``FieldAverage(F)``: the mean of a function of traces over all K fields and over the two outputs."""

    is_commutative = True

    def __new__(cls, integrand: sp.Expr) -> sp.Expr:
        return sp.S.Zero if integrand == 0 else super().__new__(cls, sp.S(integrand))

    @property
    def integrand(self) -> sp.Expr:
        return self.args[0]
