"""The special functions and averages of replica calculations, as SymPy nodes.

``H``, ``LogH``, ``Hazard`` and ``HazardExcess`` are closed under differentiation, and each has a
numerical form that keeps its relative accuracy far into the tails. SymPy's own ``erfc`` does not serve:
it rewrites ``erfc(-x)`` as ``2 - erfc(x)``, which loses the tail. ``rewrite(erfc)`` gives that form to those who
want to export a formula.
"""

import itertools
from collections.abc import Callable

import sympy as sp
from mpmath import mp
from sympy.core.function import AppliedUndef
from sympy.printing.printer import Printer


def density(u: sp.Expr) -> sp.Expr:
    """The standard Gaussian density."""
    return sp.exp(-(u**2) / 2) / sp.sqrt(2 * sp.pi)


class _Special(sp.Function):
    """A function that ``evalf`` computes from its definition."""

    _in_mpmath: Callable[..., mp.mpf]

    def _eval_evalf(self, prec: int) -> sp.Float | None:
        arguments = [argument.evalf(prec // 3 + 10) for argument in self.args]
        if not all(argument.is_Float or argument.is_zero for argument in arguments):
            return None
        with mp.workprec(prec + 30):
            numbers = [mp.mpf(sp.Float(argument)) for argument in arguments]
            # A tail depends on u^2, and R(u) - u cancels by as much again.
            with mp.extraprec(4 * max(0, *map(mp.mag, numbers))):
                return sp.Float(self._in_mpmath(*numbers), precision=prec)


class H(_Special):
    """The Gaussian tail ``H(u)``: the chance that a standard normal exceeds ``u``."""

    nargs = 1
    is_positive = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: sp.S.Half, sp.oo: sp.S.Zero, -sp.oo: sp.S.One}.get(u)

    _in_mpmath = staticmethod(lambda u: mp.ncdf(-u))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -density(self.args[0])

    def _eval_rewrite_as_erfc(self, u: sp.Expr, **hints: object) -> sp.Expr:
        return sp.erfc(u / sp.sqrt(2)) / 2


class LogH(_Special):
    """``ln H(u)``."""

    nargs = 1
    is_real = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return -sp.log(2) if u == 0 else None

    _in_mpmath = staticmethod(lambda u: mp.log(mp.ncdf(-u)) if u > 0 else mp.log1p(-mp.ncdf(u)))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -Hazard(self.args[0])

    def _eval_rewrite_as_erfc(self, u: sp.Expr, **hints: object) -> sp.Expr:
        return sp.log(H(u).rewrite(sp.erfc))


class Hazard(_Special):
    """``R(u) = density(u) / H(u)``."""

    nargs = 1
    is_positive = True

    _in_mpmath = staticmethod(lambda u: mp.npdf(u) / mp.ncdf(-u))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * HazardExcess(self.args[0])

    def _eval_rewrite_as_erfc(self, u: sp.Expr, **hints: object) -> sp.Expr:
        return density(u) / H(u).rewrite(sp.erfc)


class HazardExcess(_Special):
    """``R(u) - u``, a node of its own because the difference cancels at large ``u``."""

    nargs = 1
    is_positive = True

    _in_mpmath = staticmethod(lambda u: mp.npdf(u) / mp.ncdf(-u) - u)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * Hazard(self.args[0]) - 1

    def _eval_rewrite_as_erfc(self, u: sp.Expr, **hints: object) -> sp.Expr:
        return Hazard(u).rewrite(sp.erfc) - u


class Logistic(_Special):
    """``1 / (1 + exp(-z))``: the chance that belongs to the logit ``z``."""

    nargs = 1
    is_positive = True

    _in_mpmath = staticmethod(lambda z: mp.sigmoid(z))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * Logistic(-self.args[0])


class LogAddExp(_Special):
    """``ln(exp(a) + exp(b))``, which stays finite where both exponentials underflow."""

    nargs = 2
    is_real = True

    _in_mpmath = staticmethod(lambda a, b: max(a, b) + mp.log1p(mp.exp(-abs(a - b))))

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Logistic(self.args[argindex - 1] - self.args[2 - argindex])


class _Binder(sp.Expr):
    """An integral of ``integrand`` over the bound symbol ``variable``."""

    is_commutative = True

    def __new__(cls, integrand: sp.Expr, variable: sp.Symbol) -> sp.Expr:
        return sp.S.Zero if integrand == 0 else super().__new__(cls, sp.S(integrand), variable)

    @property
    def integrand(self) -> sp.Expr:
        return self.args[0]

    @property
    def variable(self) -> sp.Symbol:
        return self.args[1]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return self.integrand.free_symbols - {self.variable}

    def _eval_subs(self, old: sp.Expr, new: sp.Expr) -> sp.Expr | None:
        return self if old == self.variable else None

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return sp.S.Zero if symbol == self.variable else self.func(self.integrand.diff(symbol), self.variable)

    def _eval_evalf(self, prec: int) -> sp.Float | None:
        """The value, or None (which leaves the integral as it is) unless the quadrature converges."""
        x = self.variable
        f = self.integrand.xreplace(
            {each: each.evalf(prec // 3 + 5) for each in self.integrand.atoms(_Binder)}
        )
        if self.free_symbols or f.has(_Binder, Trace, AppliedUndef):
            return None
        f = (f * density(x) if isinstance(self, Average) else f).evalf(prec // 3 + 10)
        special = {each.__name__: each._in_mpmath for each in _Special.__subclasses__()}
        function = sp.lambdify(x, f, [special, "mpmath"])
        with mp.workprec(prec + 30):
            # Panels that widen away from each layer, where the argument of a function passes through zero.
            edges = {mp.mpf(edge) for edge in (-64, -16, -4, 0, 4, 16, 64)}
            for argument in {each.args[0] for each in f.atoms(sp.Function)}:
                polynomial = argument.as_poly(x)
                if polynomial is not None and polynomial.degree() in (1, 2):
                    degree = polynomial.degree()
                    top, second = (each._to_mpmath(mp.prec, False) for each in polynomial.all_coeffs()[:2])
                    width = abs(top) ** (-mp.one / degree)
                    steps = [width * 4**power for power in range(3 + max(0, -mp.mag(width) // 2))]
                    edges |= {side * step - second / top / degree for step in steps for side in (-1, 0, 1)}
            ends = itertools.pairwise(sorted(edge for edge in edges if abs(edge) <= 64))
            parts = [
                mp.quad(function, each, error=True, method="gauss-legendre", maxdegree=6) for each in ends
            ]
            value, error = map(mp.fsum, zip(*parts, strict=True))
            error += abs(function(mp.mpf(-64))) + abs(function(mp.mpf(64)))
            return sp.Float(value, precision=prec) if error <= mp.ldexp(abs(value), -prec) else None


class Average(_Binder):
    """``Average(f, x)``: the mean of ``f`` over a standard normal ``x``; the paper's ``Int Dx f``."""


class LineIntegral(_Binder):
    """``LineIntegral(f, u)``: the integral of a decaying ``f`` over the whole real line."""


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
