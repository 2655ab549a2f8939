"""The special functions and averages of replica calculations, as SymPy nodes.

``H``, ``LogH``, ``Hazard`` and ``HazardExcess`` are closed under differentiation, and each has a
numerical form that keeps its relative accuracy far into the tails. SymPy's own ``erfc`` does not serve:
it rewrites ``erfc(-x)`` as ``2 - erfc(x)``, which loses the tail.
"""

import sympy as sp


def density(u: sp.Expr) -> sp.Expr:
    """The standard Gaussian density."""
    return sp.exp(-(u**2) / 2) / sp.sqrt(2 * sp.pi)


class H(sp.Function):
    """The Gaussian tail ``H(u)``: the chance that a standard normal exceeds ``u``."""

    nargs = 1
    is_positive = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: sp.S.Half, sp.oo: sp.S.Zero, -sp.oo: sp.S.One}.get(u)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -density(self.args[0])


class LogH(sp.Function):
    """``ln H(u)``."""

    nargs = 1
    is_real = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return -sp.log(2) if u == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -Hazard(self.args[0])


class Hazard(sp.Function):
    """``R(u) = density(u) / H(u)``."""

    nargs = 1
    is_positive = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * HazardExcess(self.args[0])


class HazardExcess(sp.Function):
    """``R(u) - u``, a node of its own because the difference cancels at large ``u``."""

    nargs = 1
    is_positive = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * Hazard(self.args[0]) - 1


class Logistic(sp.Function):
    """``1 / (1 + exp(-z))``: the chance that belongs to the logit ``z``."""

    nargs = 1
    is_positive = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * Logistic(-self.args[0])


class LogAddExp(sp.Function):
    """``ln(exp(a) + exp(b))``, which stays finite where both exponentials underflow."""

    nargs = 2
    is_real = True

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


class FieldAverage(sp.Expr):
    """``FieldAverage(F)``: the mean of a function of traces over all K fields and over the two outputs."""

    is_commutative = True

    def __new__(cls, integrand: sp.Expr) -> sp.Expr:
        return sp.S.Zero if integrand == 0 else super().__new__(cls, sp.S(integrand))

    @property
    def integrand(self) -> sp.Expr:
        return self.args[0]
