"""Derivatives of expressions with nested averages, kinks and steps, and the size of what cancels in them."""

import contextlib
import functools
from collections.abc import Collection, Mapping

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from replicalc.errors import DerivationError
from replicalc.symbolic.functions import in_known_functions
from replicalc.symbolic.nodes import (
    Average,
    Bose,
    H,
    Hazard,
    HazardExcess,
    Implicit,
    LogAddExp,
    LogH,
    Logistic,
    Minimum,
    Root,
    density,
)
from replicalc.symbolic.shorthands import (
    BesselRatio,
    Inverse,
    Langevin,
    LogAbs,
    LogCosh,
    LogGap,
    LogI0,
    LogSinhc,
    Sign,
    Whole,
)
from replicalc.symbolic.steps import Cases, UnlocatedKink, jumps, with_cases
from replicalc.symbolic.tilted import LogAverage, TiltedAverage, in_logarithms

_Bound = tuple[sp.Symbol, ...]

# These magnify no relative error of their argument.
_GENTLE = (sp.tanh, sp.erf, sp.atan, sp.asinh, Langevin, BesselRatio, LogCosh, LogI0, LogSinhc)
# These do so in a tail only, which has no weight in an average if their argument is a multiple of its variable.
_TAILED = (H, LogH, Hazard, HazardExcess, Logistic, sp.erfc)
# Those whose derivatives have code.
_ELEMENTARY = (
    *(*_GENTLE, *_TAILED, LogAddExp, LogGap, Bose, expm1, log1p, sp.exp, sp.sinh, sp.cosh),
    *(sp.sin, sp.cos, sp.tan, sp.atanh, sp.atan2, sp.erfinv),
)
# Those too have, and SciPy computes them with this many times the error of a few dozen operations.
_SPECIAL = (sp.besseli, sp.besselk, sp.besselj, sp.bessely, sp.erfi)
_SPECIAL_ROUNDING = 25


class Magnitude(sp.Function):
    """``|u|`` where only its size matters, so that no quadrature rule needs to resolve its kink."""

    nargs = 1

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return abs(u) if u.is_Number else None


def prepared(expr: sp.Expr) -> sp.Expr:
    """``expr`` in the form that `derivative` and the code generator take."""
    return in_logarithms(with_cases(in_known_functions(expr)))


def derivative(expr: sp.Expr, rates: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """The derivative along a path on which each symbol changes at the given rate.

    Steps must be `Cases`. One that moves adds its height, times the Gaussian density there, to its average.
    """

    @functools.cache
    def d(node: sp.Expr) -> sp.Expr:
        if node.is_Atom:
            return sp.S(rates.get(node, 0))
        if node.is_Add:
            return sp.Add(*map(d, node.args))
        if isinstance(node, Cases):
            u, above, below = node.args
            if isinstance(below, Cases) and below.args[:2] == (-u, above) and d(u) != 0:
                return d(above)  # the value at the one place u = 0 says nothing about the slope there
            return node.func(u, d(above), d(below))
        if isinstance(node, Average):
            y, inside = node.variable, d(node.integrand)
            steps = jumps(node.integrand, y)
            moving = (d(at) * density(at) * (left - right) for at, left, right in steps if d(at) != 0)
            return mean_of(inside, y) + sp.Add(*moving)
        if isinstance(node, LogAverage):
            y, log_weight = node.variable, node.log_weight
            moving = (
                d(at) * (_share(left, at, node) - _share(right, at, node))
                for at, left, right in jumps(log_weight, y)
            )
            return TiltedAverage(d(log_weight), log_weight, y) + sp.Add(*moving)
        if isinstance(node, TiltedAverage):
            (g, log_weight, y), total = node.args, LogAverage(*node.args[1:])
            moving = (
                d(at) * (left[0] * _share(left[1], at, total) - right[0] * _share(right[1], at, total))
                for at, left, right in jumps(sp.Tuple(g, log_weight), y)
            )
            return TiltedAverage(d(g) + g * d(log_weight), log_weight, y) - node * d(total) + sp.Add(*moving)
        if isinstance(node, Implicit):
            if not node.free_symbols & rates.keys() or node.variable in rates:
                return sp.S.Zero
            return node.change(d(node.integrand), lambda f: derivative(f, {node.variable: 1}))
        if isinstance(node, sp.Tuple):  # the parameters of a hypergeometric function
            return sp.S(int(any(d(each) != 0 for each in node)))
        changes = [(index, d(each)) for index, each in enumerate(node.args)]
        return sp.Add(*(_partial(node, index) * change for index, change in changes if change != 0))

    return d(sp.S(expr))


def at_minimiser(minimum: Minimum) -> sp.Expr:
    """Its function, at the root of its slope."""
    f, g = minimum.args
    return f.xreplace({g: Root(derivative(f, {g: 1}), g)})


def _partial(node: sp.Expr, index: int) -> sp.Expr:
    """The derivative of a product, a power or a function in one of its arguments."""
    if node.is_Mul:
        return sp.Mul(*node.args[:index], *node.args[index + 1 :])
    if node.is_Pow:
        return node * sp.log(node.base) if index else node.exp * node.base ** (node.exp - 1)
    if isinstance(node, sp.Abs):  # which SymPy makes of the root of a square
        return UnlocatedKink(node.args[0], 1, -1)
    if isinstance(node, sp.LambertW) and len(node.args) == 1:  # SymPy's is 0/0 at 0
        return sp.exp(-node) / (1 + node)
    if isinstance(node, sp.Function):
        with contextlib.suppress(ValueError):
            if not (slope := node.fdiff(index + 1)).has(sp.Derivative, sp.meijerg):
                return slope
    raise DerivationError(f"No derivative is known for {node} in {node.args[index]}.")


def mean_of(integrand: sp.Expr, y: sp.Symbol) -> sp.Expr:
    """The average over ``y``, with the factors that do not depend on it in front."""
    constant, varying = integrand.as_independent(y, as_Add=False)
    return constant * Average(varying, y) if y in varying.free_symbols else integrand


def _share(log_weight: sp.Expr, at: sp.Expr, total: LogAverage) -> sp.Expr:
    """The density of the tilted Gaussian at a place."""
    if log_weight.is_Add and -sp.oo in log_weight.args:
        return sp.S.Zero
    return sp.exp(log_weight - at**2 / 2 - total) / sp.sqrt(2 * sp.pi)


def magnitude(expr: sp.Expr, exact: Collection[sp.Symbol] = ()) -> sp.Expr:
    """What ``expr`` would be if none of its terms cancelled. Rounding errs by a fixed share of that.

    The rounding of a function's argument counts as a term: its size, times the slope of the function. Every symbol
    has been rounded, except the ``exact`` ones.
    """

    def is_exact(u: sp.Expr) -> bool:
        return u.is_Number or u in exact or -u in exact

    @functools.cache
    def is_intact(u: sp.Expr) -> bool:
        """Whether nothing cancels in ``u``, so that it has all its digits."""
        if u.is_Add:
            is_safe = all(each.is_nonnegative for each in u.args) and all(map(is_intact, u.args))
            return is_safe or (len(u.args) == 2 and all(map(is_exact, u.args)))
        if u.is_Pow:
            return u.exp.is_number and is_intact(u.base)
        if u.is_Mul or isinstance(u, sp.tanh | sp.erf | sp.atan | sp.atan2):
            return all(map(is_intact, u.args))
        return u.is_Atom or isinstance(u, Sign | Whole)

    def of_argument(u: sp.Expr, bound: _Bound) -> sp.Expr:
        if is_exact(u):
            return sp.S.Zero
        if isinstance(u, Cases):
            return Cases(u.args[0], *(of_argument(side, bound) for side in u.args[1:]))
        # The share is that of a few dozen operations, and an intact argument has been through a few.
        return _absolute(u) / 4 if is_intact(u) else size(u, bound)

    def blurred(u: sp.Expr, bound: _Bound) -> sp.Expr:
        """``|u|``, but no less than its rounding error."""
        return Magnitude(Magnitude(u) + 1e-16 * size(u, bound) + 1e-300)

    def carried(node: sp.Expr, bound: _Bound) -> sp.Expr:
        """What the rounding of its arguments adds to the size of a power or a function."""
        u = node.args[0]
        if node.is_Pow:
            by_exponent = 0 if node.exp.is_number else Magnitude(node * LogAbs(u)) * size(node.exp, bound)
            if is_intact(u):
                return sp.S(by_exponent)
            if node.exp.is_negative:
                return by_exponent - node.exp * _absolute(node) * (size(u, bound) / Magnitude(u))
            return by_exponent + _absolute(node.exp) * blurred(u, bound) ** (node.exp - 1) * size(u, bound)
        if isinstance(node, LogAbs):
            return sp.S.One if is_intact(u) else size(u, bound) / blurred(u, bound)
        if isinstance(node, sp.log):
            rest = u - 1 if sp.S.One in sp.Add.make_args(u) else u  # which is computed by log1p
            return of_argument(rest, bound) / _absolute(u)
        if isinstance(node, sp.asin | sp.acos | sp.acosh):
            return of_argument(u, bound) / sp.sqrt(Magnitude(Magnitude(1 - u**2) + 1e-16))
        is_central = u.is_Mul and u.has(*bound) and not any(each.has(*bound) for each in u.atoms(sp.Add))
        is_gaussian = isinstance(node, sp.exp) and any(u.has(each**2) for each in bound)
        if is_central and (isinstance(node, _TAILED) or is_gaussian):
            return sp.S.Zero
        if isinstance(node, _GENTLE) and is_intact(u):
            return sp.S.Zero
        if isinstance(node, LogCosh | LogI0 | LogSinhc | Langevin | BesselRatio):  # their slopes are below 1
            return of_argument(u, bound) / (1 + u**2 if isinstance(node, Langevin) else 1)
        return sp.Add(
            *(
                _absolute(
                    node.fdiff(index + 1) if isinstance(node, _ELEMENTARY) or _is_last(node, index) else node
                )
                * of_argument(each, bound)
                for index, each in enumerate(node.args)
                if isinstance(each, sp.Expr)
            )
        )

    @functools.cache
    def size(node: sp.Expr, bound: _Bound | None) -> sp.Expr:
        """Inside averages over ``bound``. It is None under a tilted weight, where only the terms are counted."""
        if node.is_number:
            return abs(node) if node.is_finite is not False else sp.S.Zero
        if node.is_Add or (node.is_Mul and bound is None):
            return node.func(*(size(each, bound) for each in node.args))
        if node.is_Mul:  # each factor errs with the others at their values
            loose = [each for each in node.args if size(each, bound) != _absolute(each)]
            total, product = sp.S.Zero if loose else sp.S.One, sp.S.One
            for each in loose:
                total, product = (
                    total * _absolute(each) + product * size(each, bound),
                    product * _absolute(each),
                )
            return total * sp.Mul(*(_absolute(each) for each in node.args if each not in loose))
        if isinstance(node, Cases):
            return Cases(node.args[0], *(size(side, bound) for side in node.args[1:]))
        if isinstance(node, Average):
            inside = None if bound is None else (*bound, node.variable)
            return Average(size(node.integrand, inside), node.variable)
        if isinstance(node, Minimum):
            return size(at_minimiser(node), bound)
        if isinstance(node, Root):
            f, g = node.args
            return (Magnitude(g) + size(f, bound) / Magnitude(derivative(f, {g: 1}))).xreplace({g: node})
        if isinstance(node, TiltedAverage):
            return TiltedAverage(size(node.args[0], None), *node.args[1:])
        own = _absolute(node)
        if isinstance(node, LogAbs):  # which is huge for 0, where it has no effect
            own = sp.Min(own, 745, evaluate=False)
        if isinstance(
            node, LogCosh | LogI0 | LogSinhc | LogGap | LogAverage
        ):  # logarithms of a number that may be near 1
            own += 1
        if node.func in (*_SPECIAL, sp.gamma, sp.loggamma, sp.zeta):
            return _SPECIAL_ROUNDING * (own + (0 if bound is None else carried(node, bound)))
        is_function = node.is_Pow or (node.is_Function and not isinstance(node, Inverse | Sign | Whole))
        return own + carried(node, bound) if is_function and bound is not None else own

    return size(expr, ())


def _is_last(node: sp.Expr, index: int) -> bool:
    """Whether this is the argument in which a special function has a derivative."""
    return node.func in _SPECIAL and index == len(node.args) - 1


def _absolute(u: sp.Expr) -> sp.Expr:
    if u.is_Mul:
        return sp.Mul(*map(_absolute, u.args))
    if u.is_number:
        return abs(u)
    is_even = u.is_Pow and (u.exp.is_even or (u.exp.is_Rational and not u.exp.is_Integer))
    return u if is_even or isinstance(u, sp.exp) or u.is_positive else Magnitude(u)
