"""What the engines take: expressions with exact numbers, whose symbols count by name."""

from fractions import Fraction

import sympy as sp

from replicalc.errors import DerivationError, InvalidInput


def expression(name: str, value: object) -> sp.Expr:
    """``value`` as a SymPy expression. Text is refused, since SymPy would evaluate it."""
    try:
        expr = sp.sympify(value, strict=True)
    except sp.SympifyError:
        expr = None
    if not isinstance(expr, sp.Expr) or expr.is_Matrix:
        raise InvalidInput(f"{name}={repr(value)[:60]} is not valid. Give one SymPy expression, or a number.")
    return expr


def exact(name: str, value: object) -> sp.Expr:
    """The same, with each decimal number as the fraction that it stands for: 0.1 is 1/10, and 1/3 is 1/3."""
    expr = expression(name, value)
    if expr.has(sp.nan, sp.zoo):
        raise InvalidInput(f"{name}={str(expr)[:60]} is not valid. It holds nan or a division by zero.")
    return in_fractions(expr)


def in_fractions(expr: sp.Expr) -> sp.Expr:
    """``expr`` with no `sympy.Float`."""
    return expr.xreplace({number: _fraction(number) for number in expr.atoms(sp.Float)})


def _fraction(number: sp.Float) -> sp.Rational:
    if number._prec != 53 or not 1e-300 < abs(number) < 1e300:
        return sp.Rational(str(number))
    simple = Fraction(float(number)).limit_denominator(10_000)
    return sp.Rational(simple if float(simple) == float(number) else repr(float(number)))


def adopt(expr: sp.Expr, *symbols: sp.Symbol) -> sp.Expr:
    """``expr`` written in your own ``symbols``: each replaces the free symbols that have its name.

    To SymPy, ``Symbol("alpha")`` and ``Symbol("alpha", positive=True)`` are unrelated, so the derivative of one
    with respect to the other is 0.

    Examples
    --------
    >>> alpha = sp.Symbol("alpha", positive=True)
    >>> adopt(sp.Symbol("alpha") ** 2, alpha).diff(alpha)
    2*alpha
    """
    if not isinstance(expr, sp.Basic) or not all(isinstance(each, sp.Symbol) for each in symbols):
        raise InvalidInput("adopt takes a SymPy expression, and then each symbol as an argument of its own.")
    by_name = {each.name: each for each in symbols if not each.is_Dummy}
    for old in expr.free_symbols:
        if isinstance(old, sp.Symbol) and not old.is_Dummy and by_name.get(old.name, old) != old:
            expr = expr.subs(old, by_name[old.name])
    return expr


def plain_symbol(entry: sp.Basic) -> sp.Basic:
    """The symbol named m[1] for the entry m[1], with its assumptions. Anything else as it is."""
    if not isinstance(entry, sp.Indexed):
        return entry
    if not all(each.is_number for each in entry.indices):
        raise InvalidInput(f"{entry} has an index that is not a number. Put it inside a Sum over that index.")
    return sp.Symbol(str(entry), **entry.base.assumptions0)


def check_variable(x: sp.Symbol, low: sp.Expr, high: sp.Expr, is_continuous: bool = True) -> None:
    """Refuse a variable that runs where it was declared not to."""
    words = ["integer", "rational", "imaginary", "zero"] * is_continuous
    words += ["positive", "nonnegative"] * bool(low.is_extended_negative)
    words += ["negative", "nonpositive"] * bool(high.is_extended_positive)
    for word in words:
        if getattr(x, f"is_{word}"):
            raise InvalidInput(
                f"{x.name} was declared {word}, but it runs from {low} to {high}. SymPy may have simplified the "
                f"expression by that already, as it does Max({x.name}, 0). Declare it as "
                f"Symbol({x.name!r}, real=True), and write the expression again."
            )


def declared(symbol: sp.Symbol, **assumptions: bool) -> sp.Symbol:
    """The symbol of the same name that has these assumptions, and no others."""
    if symbol.assumptions0 == sp.Symbol(symbol.name, **assumptions).assumptions0:
        return symbol
    return (sp.Dummy if symbol.is_Dummy else sp.Symbol)(symbol.name, **assumptions)


class Limit:
    """``small -> 0``, where ``small`` is the user's symbol or its reciprocal. The engines take it as positive."""

    def __init__(self, small: object) -> None:
        symbol, exponent = small.as_base_exp() if isinstance(small, sp.Expr) else (None, None)
        if not (isinstance(symbol, sp.Symbol) and symbol.is_positive is not False and exponent in (1, -1)):
            raise DerivationError(f"Cannot expand in {small!r}. Give one positive symbol, or its reciprocal.")
        self.given = symbol
        self.symbol = symbol if symbol.is_positive else declared(symbol, positive=True)
        self.small = self.symbol**exponent

    def inward(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` in the positive symbol."""
        return adopt(expr if self.given == self.symbol else expr.subs(self.given, self.symbol), self.symbol)

    def outward(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` in the user's symbol."""
        return expr.xreplace({self.symbol: self.given})
