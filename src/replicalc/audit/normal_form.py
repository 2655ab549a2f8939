"""A quick and sound proof that two expressions are equal. SymPy's ``simplify`` hangs on ours."""

import sympy as sp

from replicalc.symbolic.nodes import Average, LineIntegral


def provably_equal(first: sp.Expr, second: sp.Expr) -> bool:
    """Whether the two are the same rational function of the same functions. False proves nothing.

    Every function, root, trace and average becomes a symbol, and two share one if their arguments are equal in
    the same sense. The factors under a root are taken to be positive.
    """
    symbols: dict[object, sp.Symbol] = {}

    def opaque(*key: object) -> sp.Symbol:
        return symbols.setdefault(key, sp.Dummy())

    def rational(expr: sp.Basic) -> sp.Expr:
        if expr.is_Atom or isinstance(expr, sp.Indexed):
            return expr
        if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
            return expr.func(*map(rational, expr.args))
        if expr.is_Pow and (2 * expr.exp).is_Integer:
            return sp.Mul(*map(root, sp.Mul.make_args(expr.base))) ** (2 * expr.exp)
        if isinstance(expr, Average | LineIntegral):  # the name of the variable does not matter
            variable = opaque("variable", len(expr.atoms(Average, LineIntegral)))
            return opaque(expr.func, normal(expr.integrand.subs(expr.variable, variable)))
        return opaque(
            expr.func, *(each if isinstance(each, sp.Tuple) else normal(each) for each in expr.args)
        )

    def root(factor: sp.Expr) -> sp.Expr:
        if factor.is_Pow and factor.exp == -1:
            return 1 / root(factor.base)
        return opaque("root", normal(factor))

    def normal(expr: sp.Expr) -> sp.Expr:
        return sp.cancel(rational(expr))

    return first == second or normal(first - second) == 0
