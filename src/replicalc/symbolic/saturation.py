"""Gradients that keep their digits where an unknown is next to an end, and tanh and its kin are next to their limits.

Near m = 1 nothing is left of m - tanh(u). So each such quantity is split into the limit that it is next to, or 0 if
there is none, and a rest: a distance or a tail. Which limit that is, flags of 0 or 1 decide at run time. The limits
then cancel in whole numbers, exactly, and the rests have all their digits. One form serves every corner of the domains.
"""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from replicalc.symbolic.calculus import Magnitude, derivative, mean_of
from replicalc.symbolic.domains import Unknown, in_distances
from replicalc.symbolic.nodes import Average, Implicit, Logistic
from replicalc.symbolic.shorthands import Langevin, LogAbs, Sign, Whole
from replicalc.symbolic.steps import Cases
from replicalc.symbolic.tilted import TAILS, Tilt

_Split = tuple[sp.Expr, sp.Expr]  # a limit and a rest, whose sum is the quantity
_Bound = tuple[sp.Symbol, ...]
_MOST_TERMS = 400
_ZERO = sp.S.Zero
_INFINITE = (sp.oo, -sp.oo, sp.zoo, sp.nan)


class _TooManyTerms(Exception):
    """The limit is not worth multiplying out."""


def slope(value: sp.Expr, changes: Mapping[sp.Symbol, sp.Expr], unknowns: Sequence[Unknown]) -> sp.Expr:
    """The `derivative` of a `prepared` potential at these rates, in the form that generated code evaluates."""
    # The logarithm of a weight has no slope where that passes through 0, so it is taken from just beside.
    beside = {
        each: each.func(each.args[0] + 1e-200 * derivative(each.args[0], changes))
        for each in value.atoms(LogAbs, Sign)
    }
    gradient = in_distances(derivative(value.xreplace(beside), changes), unknowns)
    try:
        return _Splitter(unknowns).rewritten(gradient) if gradient.has(*TAILS, Langevin) else gradient
    except _TooManyTerms:
        return gradient


def _flag(*conditions: sp.Expr) -> sp.Expr:
    """1 where all these are positive, and 0 elsewhere."""
    return Whole(
        functools.reduce(lambda rest, each: Cases(each, rest, 0), dict.fromkeys(conditions), sp.S.One)
    )


class _Splitter:
    """Splits expressions into limits and rests. Inside an average, a limit is a polynomial in its variable."""

    def __init__(self, unknowns: Sequence[Unknown]) -> None:
        self._unknowns = {part: each for each in unknowns for part in (each.symbol, each.above, each.below)}
        self._saturations: set[sp.Expr] = set()
        self.split = functools.cache(self._split)

    def rewritten(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` with its limits cancelled, or as it is if no function saturates in it."""
        limit, rest = self.split(expr, ())
        if not rest.has(*self._saturations):
            return expr
        total = _collected(limit) + rest
        # The limit of a Langevin function has a pole, which a flag of 0 must switch off.
        return total.replace(lambda node: node.is_Mul, _switched) if expr.has(Langevin) else total

    def _split(self, node: sp.Expr, bound: _Bound) -> _Split:
        if node.is_Add:
            limits, rests = zip(*(self.split(each, bound) for each in node.args), strict=True)
            return sp.Add(*limits), sp.Add(*rests)
        if node.is_Mul:
            return self._product(node.args, bound)
        if node.is_Pow and node.exp.is_Integer and 0 < node.exp <= 8:
            return self._product([node.base] * int(node.exp), bound)
        base, power = node.as_base_exp()
        if isinstance(node, Average):
            found = self._average(node, bound)
        elif base in self._unknowns:
            # Within an average a distance would be one more input, and so need a rule of its own.
            found = None if bound else self._unknown(base, power)
        else:
            found = self._function(node, bound)
        is_constant = node in bound or not node.free_symbols & set(bound)
        return found or ((node, _ZERO) if is_constant else (_ZERO, node))

    def _product(self, factors: Sequence[sp.Expr], bound: _Bound) -> _Split:
        splits = [self.split(each, bound) for each in factors]
        if any(limit == 0 for limit, _ in splits):
            whole = (
                rest if limit == 0 else each for each, (limit, rest) in zip(factors, splits, strict=True)
            )
            return _ZERO, sp.Mul(*whole)
        limits = [limit for limit, _ in splits]
        rests = (
            sp.Mul(*limits[:k], rest, *factors[k + 1 :]) for k, (_, rest) in enumerate(splits) if rest != 0
        )
        return sp.Mul(*limits), sp.Add(*rests)

    def _average(self, node: Average, bound: _Bound) -> _Split | None:
        x = node.variable
        limit, rest = self.split(node.integrand, (*bound, x))
        if not rest.has(*self._saturations):
            return None
        sums: dict[tuple[sp.Expr, int], sp.Expr] = {}
        for term in _terms(limit):
            factor, monomial = term.as_independent(x, as_Add=False)
            degree = 0 if monomial == 1 else int(monomial.as_base_exp()[1])
            flags, factor = _flags_and_others(factor)
            sums[flags, degree] = sums.get((flags, degree), _ZERO) + factor
        mean = sp.Add(
            *(
                flags * sp.factorial2(degree - 1) * _reduced(factor)
                for (flags, degree), factor in sums.items()
                if degree % 2 == 0
            )
        )
        limit, more = self.split(mean, bound)
        return limit, more + mean_of(rest, x)

    def _unknown(self, symbol: sp.Symbol, power: sp.Expr) -> _Split | None:
        """A power of an unknown, or of one of its distances."""
        own = self._unknowns[symbol]
        offset = {own.symbol: _ZERO, own.above: own.low, own.below: own.high}[symbol]
        sign = -1 if symbol == own.below else 1
        limit, rest = _ZERO, symbol**power
        for end, side, near, far in (
            (own.low, 1, own.above, own.below),
            (own.high, -1, own.below, own.above),
        ):
            level = sign * (end - offset)
            if level == 0 or level.has(*_INFINITE, sp.Function, *self._unknowns):
                continue
            if not (level.is_positive or (power.is_Integer and (power > 0 or level.is_negative))):
                continue
            step = sign * side * near
            is_bounded = not sp.Tuple(own.low, own.high).has(*_INFINITE)
            flag = _flag(Magnitude(level) - 5 * near, *[far - near] * is_bounded)
            change = step if power == 1 else level**power * expm1(power * log1p(step / level))
            limit, rest = limit + flag * level**power, Cases(flag, change, rest)
        return None if limit == 0 else (limit, rest)

    def _function(self, node: sp.Expr, bound: _Bound) -> _Split | None:
        """A saturating function. It counts as saturated if it is so one standard deviation to either side."""
        is_coth = node.is_Pow and node.exp == -1 and isinstance(node.base, sp.tanh)
        if not (is_coth or isinstance(node, (*TAILS, Langevin))) or node.has(Average, Tilt, Implicit):
            return None
        u = node.base.args[0] if is_coth else node.args[0]
        fields = [each for each in bound if each in u.free_symbols]
        probes = [u.xreplace(dict.fromkeys(fields, side)) for side in (sp.S.One, sp.S.NegativeOne)]
        if not u.free_symbols or sp.Add(*probes) == 0 or sp.Tuple(*probes).has(*_INFINITE, sp.I):
            return None
        if fields and isinstance(node, Langevin):
            return None
        limit, rest = _ZERO, node
        for side in (1, -1):
            level, tail = _beyond(node, u, side)
            if level != 0:
                level, more = self.split(level, bound)
                flag = _flag(*(side * each - 1 for each in probes))
                self._saturations |= flag.atoms(Whole)
                limit, rest = limit + flag * level, Cases(flag, tail + more, rest)
        return limit, rest


def _beyond(node: sp.Expr, u: sp.Expr, side: int) -> _Split:
    """The limit of a saturating function as its argument ``u`` goes to one side, and the tail that is left."""
    if node.func not in TAILS:
        tail = 2 * Logistic(-2 * side * u) / sp.tanh(u)
        return side - (1 / u if isinstance(node, Langevin) else _ZERO), tail
    offset, height, tail = TAILS[node.func](u)
    if TAILS[node.func](side * sp.oo)[2] == 0:
        return sp.S(offset), height * tail
    return sp.S(offset + height), -height * tail.func(-tail.args[0])


def _terms(expr: sp.Expr) -> list[sp.Expr]:
    """The terms of ``expr`` multiplied out, but not within functions or denominators."""
    if expr.is_Add:
        return [term for each in expr.args for term in _terms(each)]
    is_power = expr.is_Pow and expr.base.is_Add and expr.exp.is_Integer and expr.exp > 0
    if not (expr.is_Mul or is_power):
        return [expr]
    factors = [_terms(expr.base)] * int(expr.exp) if is_power else list(map(_terms, expr.args))
    if math.prod(map(len, factors)) > _MOST_TERMS:
        raise _TooManyTerms
    return [sp.Mul(*each) for each in itertools.product(*factors)]


def _flags_and_others(term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    factors = sp.Mul.make_args(term)
    flags = [each for each in factors if isinstance(each.as_base_exp()[0], Whole)]
    return sp.Mul(*flags), sp.Mul(*(each for each in factors if each not in flags))


def _switched(product: sp.Expr) -> sp.Expr:
    flags, _ = _flags_and_others(product)
    return Cases(Magnitude(flags), product, 0)


def _reduced(total: sp.Expr) -> sp.Expr:
    """A short sum of fractions in its lowest terms, if that is shorter still."""
    is_short = total.is_Add and not total.has(sp.Function, sp.Float) and sp.count_ops(total) < 100
    if is_short and any(each.base.is_Add and each.exp.is_negative for each in total.atoms(sp.Pow)):
        return min(total, sp.factor(total), key=sp.count_ops)
    return total


def _collected(limit: sp.Expr) -> sp.Expr:
    """``limit`` as a sum of distinct products, each times a whole number that the flags decide."""
    groups: dict[sp.Expr, list[tuple[sp.Rational, sp.Expr]]] = {}
    for term in _terms(limit):
        flags, others = _flags_and_others(term)
        number, others = others.as_coeff_Mul()
        if (
            sp.Rational(number).q > 2**20 or abs(number) > 2**20
        ):  # as of most floats: it cancels only its like
            number, others = sp.sign(number), abs(number) * others
        groups.setdefault(others, []).append((sp.Rational(number), flags))
    total = []
    for others, terms in groups.items():
        scale = math.lcm(*(number.q for number, _ in terms))
        count = sp.Add(*(scale * number * flags for number, flags in terms))
        total.append(others * (Whole(count) if scale < 2**24 else count) / scale)
    return sp.Add(*total)
