"""How a special function of `nodes` gets its value and its series."""

from collections.abc import Callable

import sympy as sp
from sympy.core.function import PoleError

from replicalc.errors import DerivationError
from replicalc.symbolic.precision import Context, Number, working_digits


def gaussian_tail(mp: Context, u: Number) -> Number:
    """H(u), at the precision of ``mp`` however large ``u`` is."""
    if not 1e100 < abs(u) < mp.inf:
        return mp.ncdf(-u)
    if u < 0:
        return mp.one
    fraction = u  # Laplace's, where mpmath's own test of the size overflows
    for level in range(mp.prec // 600 + 2, 0, -1):
        fraction = u + level / fraction
    return mp.npdf(u) / fraction


class SpecialFunction(sp.Function):
    """A function that ``evalf`` computes from its definition, and that ``limit`` and ``series`` see through."""

    _definition: Callable[..., Number]

    @classmethod
    def in_mpmath(cls, mp: Context, *arguments: Number) -> Number:
        """The value, at the precision of the context ``mp``."""
        size = max(0, *(mp.mag(mp.mpf(each)) for each in arguments))
        if not size < 4000:
            arguments = tuple(each if abs(each) < 2**3999 else mp.sign(each) * mp.inf for each in arguments)
        # A tail depends on u^2, and R(u) - u cancels by as much again.
        with mp.extraprec(4 * size if size < 4000 else 0):
            return cls._definition(mp, *arguments)

    def _eval_evalf(self, prec: int) -> sp.Float | None:
        arguments = [argument.evalf(prec // 3 + 10) for argument in self.args]
        if not all(argument.is_Float or argument.is_zero for argument in arguments):
            return None
        with working_digits(prec // 3 + 10) as mp:
            value = self.in_mpmath(mp, *(mp.mpf(sp.Float(argument)) for argument in arguments))
            return sp.Float(value, precision=prec) if mp.isfinite(value) else None

    # SymPy's defaults take a function that it does not know to be bounded and smooth, even at infinity.
    def _elementary(self) -> sp.Expr:
        return self.rewrite(sp.erfc, deep=False).rewrite(SpecialFunction, sp.exp, deep=False)

    def _eval_rewrite_as_tractable(self, *arguments: sp.Expr, **hints: object) -> sp.Expr:
        return self.func(*arguments)._elementary().rewrite("tractable", **hints)

    def _eval_as_leading_term(self, x: sp.Symbol, logx: sp.Expr | None, cdir: int) -> sp.Expr:
        self._check_finite(x)
        return self._elementary().as_leading_term(x, logx=logx, cdir=cdir)

    def _eval_nseries(self, x: sp.Symbol, n: int, logx: sp.Expr | None, cdir: int = 0) -> sp.Expr:
        self._check_finite(x)
        if len(self.args) > 1:
            return self._elementary()._eval_nseries(x, n, logx, cdir)
        return super()._eval_nseries(x, n, logx, cdir)

    def _check_finite(self, x: sp.Symbol) -> None:
        limits = [each.limit(x, 0) for each in self.args]
        if any(each.has(sp.oo, -sp.oo, sp.zoo, sp.nan, sp.Limit, sp.AccumBounds) for each in limits):
            raise _NoSeries(f"SymPy cannot expand {self} far in its tail. Use replicalc.symbolic.expand.")


class _NoSeries(DerivationError, PoleError):
    """SymPy's ``limit`` takes a `PoleError` as the sign to try another way."""
