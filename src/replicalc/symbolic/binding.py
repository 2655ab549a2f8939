"""The variable of an integral: how substitution and differentiation keep it apart from the symbols outside."""

import itertools
from collections.abc import Mapping

import sympy as sp

from replicalc.errors import DerivationError, InvalidInput
from replicalc.symbolic.arguments import adopt, expression, plain_symbol


def _is_restricted(x: sp.Symbol) -> bool:
    return bool(x.is_nonnegative or x.is_nonpositive or x.is_rational)


class Scoped(sp.Expr):
    """An integral of ``integrand`` over the bound symbol ``variable``."""

    is_commutative = True

    def __new__(cls, integrand: sp.Expr, variable: sp.Symbol) -> sp.Expr:
        if isinstance(variable, sp.Indexed) and all(each.is_number for each in variable.indices):
            integrand = expression("integrand", integrand).xreplace({variable: plain_symbol(variable)})
            variable = plain_symbol(variable)
        if not isinstance(variable, sp.Symbol):
            raise InvalidInput(f"{cls.__name__} cannot run over {variable!r}. Give one SymPy symbol.")
        integrand = expression("integrand", integrand)
        # SymPy has acted on a declaration by now. It stays in sight, so that it can be refused.
        namesakes = (each for each in integrand.free_symbols if each.is_Symbol and str(each) == str(variable))
        variable = next((each for each in namesakes if _is_restricted(each) and not each.is_Dummy), variable)
        integrand = adopt(integrand, variable)
        if cls._is_own_integral(integrand) and not _is_restricted(variable):
            return integrand
        return super().__new__(cls, integrand, variable)

    @classmethod
    def _is_own_integral(cls, integrand: sp.Expr) -> bool:
        """Whether the integral is just its integrand."""
        return integrand == 0

    @property
    def integrand(self) -> sp.Expr:
        return self.args[0]

    @property
    def variable(self) -> sp.Symbol:
        return self.args[1]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return self.integrand.free_symbols - {self.variable}

    @property
    def bound_symbols(self) -> list[sp.Symbol]:
        return [self.variable]

    def _eval_subs(self, old: sp.Expr, new: sp.Expr) -> sp.Expr | None:
        """The variable is not the symbol of that name outside. Only a rule with it on both sides reaches it."""
        x = self.variable
        if isinstance(old, sp.FunctionClass):
            return None
        if x in old.free_symbols:
            return None if self._would_capture(new) and old != x else self
        if not self._would_capture(new):
            return None
        renamed = self._renamed(new)
        replaced = renamed._subs(old, new)
        return self if replaced == renamed else replaced

    def _xreplace(self, rule: Mapping[sp.Basic, sp.Basic]) -> tuple[sp.Basic, bool]:
        """``subs(simultaneous=True)`` puts the new values in through here, with a marker in its rule."""
        if isinstance(rule, dict) and any(getattr(key, "name", None) == "subs_m" for key in rule):
            new = sp.Tuple(*(value for key, value in rule.items() if self.has(key)))
            if self._would_capture(new):
                return self._renamed(new)._xreplace(rule)
        return super()._xreplace(rule)

    def _would_capture(self, new: sp.Basic) -> bool:
        return any(str(each) == str(self.variable) for each in new.free_symbols)

    def _renamed(self, new: sp.Basic) -> sp.Expr:
        x, taken = self.variable, {each.name for each in self.atoms(sp.Symbol) | new.atoms(sp.Symbol)}
        fresh = next(name for k in itertools.count(1) if (name := f"{x.name}_{k}") not in taken)
        return self.xreplace({x: sp.Symbol(fresh, **x.assumptions0)})

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        """Under the integral sign, unless a jump moves in a way that the chain rule gets wrong."""
        if symbol == self.variable:
            return sp.S.Zero
        if _moving_steps(self.integrand, self.variable, symbol) > 2:
            raise DerivationError(
                f"Cannot differentiate {self} in {symbol}: a jump that moves with it stands inside a function or "
                "a Piecewise. Write the integrand as a sum of smooth terms, each times a Heaviside."
            )
        return self.func(self.integrand.diff(symbol), self.variable)

    def _eval_nseries(self, x: sp.Symbol, n: int, logx: sp.Expr | None, cdir: int = 0) -> sp.Expr:
        return self._eval_as_leading_term(x, logx, cdir)

    def _eval_as_leading_term(self, x: sp.Symbol, logx: sp.Expr | None, cdir: int) -> sp.Expr:
        if x in self.free_symbols:
            raise DerivationError(
                f"SymPy cannot expand {self}, or take its limit. Use replicalc.symbolic.expand."
            )
        return self


def _moving_steps(expr: sp.Basic, x: sp.Symbol, symbol: sp.Symbol) -> float:
    """The degree of ``expr`` in the steps in ``x`` that move with ``symbol``; infinite inside a function.

    The product rule holds for two steps, if each is 1/2 at its jump. SymPy drops the jump of a Piecewise.
    """
    if not {x, symbol} <= expr.free_symbols:
        return 0
    if isinstance(expr, sp.Rel | sp.floor | sp.ceiling | sp.frac | sp.Mod):
        return sp.oo
    if isinstance(expr, Scoped):  # it smooths the steps in its own variable, and sees to them itself
        smoothed = {each for each in expr.atoms(sp.Heaviside, sp.sign, sp.Rel) if each.has(expr.variable)}
        rest = expr.integrand.xreplace({each: sp.Dummy() for each in smoothed})
        return _moving_steps(rest, x, symbol)
    inner = [_moving_steps(each, x, symbol) for each in expr.args]
    if expr.is_Add or expr.is_Mul:
        return max(inner) if expr.is_Add else sum(inner)
    return sp.oo if any(inner) else int(isinstance(expr, sp.Heaviside | sp.sign))
