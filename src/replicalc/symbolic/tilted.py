"""Logarithms of averages, kept as logarithms so that they neither underflow nor overflow.

As an overlap nears 1, the inner average of a replica calculation falls below the smallest double for most values of
the outer field. Its logarithm is of ordinary size, and its derivatives are means under a tilted Gaussian.
"""

import itertools

import sympy as sp

from replicalc.symbolic.nodes import Average, H, LogAddExp, LogH, Logistic
from replicalc.symbolic.shorthands import LogAbs, LogCosh, LogGap, LogI0, LogSinhc, Sign, Whole
from replicalc.symbolic.steps import Cases

Factored = tuple[sp.Expr, sp.Expr]  # a weight and an exponent

# Each of these functions is a constant plus a multiple of a tail T, for which T(u) + T(-u) = 1.
TAILS = {
    H: lambda u: (0, 1, H(u)),
    Logistic: lambda u: (0, 1, Logistic(u)),
    sp.erfc: lambda u: (0, 2, H(sp.sqrt(2) * u)),
    sp.erf: lambda u: (1, -2, H(sp.sqrt(2) * u)),
    sp.tanh: lambda u: (-1, 2, Logistic(2 * u)),
}


class Tilt(sp.Expr):
    """An average over a standard normal ``variable`` with the extra weight ``exp(log_weight)``."""

    is_commutative = True

    @property
    def log_weight(self) -> sp.Expr:
        return self.args[-2]

    @property
    def variable(self) -> sp.Symbol:
        return self.args[-1]

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set().union(*(each.free_symbols for each in self.args)) - {self.variable}


class LogAverage(Tilt):
    """``LogAverage(F, y)``: ln E exp(F)."""


class TiltedAverage(Tilt):
    """``TiltedAverage(g, F, y)``: E[g exp(F)] / E exp(F)."""

    def __new__(cls, integrand: sp.Expr, log_weight: sp.Expr, variable: sp.Symbol) -> sp.Expr:
        if variable not in integrand.free_symbols:
            return integrand
        return super().__new__(cls, integrand, log_weight, variable)


def in_logarithms(expr: sp.Expr) -> sp.Expr:
    """``expr`` with each logarithm, and each power that could overflow on the way, taken through `logarithm`."""
    if expr.is_Atom:
        return expr
    if isinstance(expr, sp.log) and (logarithm_ := logarithm(expr.args[0])) is not None:
        return logarithm_
    if isinstance(expr, sp.log) and _overflows(expr.args[0]):
        weight, exponent = _factored(expr.args[0])
        return sp.log(weight) + exponent
    if expr.is_Add and expr.has(sp.erf) and (tail := as_tails(expr)) is not None and not tail.is_Add:
        return in_logarithms(tail)  # 1 + erf(u) cancels
    if expr.is_Add and len(expr.atoms(H)) == 2 == len(expr.args) and as_tails(expr) == expr:
        heights, tails = zip(*(each.as_coeff_Mul() for each in expr.args), strict=True)
        u, v = (in_logarithms(*each.args) for each in tails)
        return heights[0] * Cases(u + v, H(u) - H(v), H(-v) - H(-u))  # from the side on which both are small
    is_steep = expr.is_Pow and not (expr.exp.is_Integer and expr.exp > 0) and _grows(expr.base)
    if is_steep and (logarithm_ := logarithm(expr.base)) is not None:
        return sp.exp(in_logarithms(expr.exp) * logarithm_, evaluate=False)
    if is_steep and _overflows(expr.base):
        weight, exponent = _factored(expr)
        return weight * sp.exp(exponent, evaluate=False)
    if expr.is_Mul and (ratio := _as_tilted(expr)) is not None:
        return ratio
    if expr.is_Mul and (ratio := _as_exponential(expr)) is not None:
        return ratio
    parts = tuple(map(in_logarithms, expr.args))
    return expr if parts == expr.args else expr.func(*parts)


def _as_tilted(product: sp.Mul) -> sp.Expr | None:
    """A product that holds E[g w] / E[w], with that as one mean under the weight w."""
    powers = {base: power for base, power in product.as_powers_dict().items() if isinstance(base, Average)}
    for above, below in itertools.permutations(sp.ordered(powers), 2):
        weight, power = below.integrand, powers[above]
        is_ratio = (
            power.is_Integer and power > 0 and powers[below].is_negative and above.variable == below.variable
        )
        if is_ratio and set(sp.Mul.make_args(weight)) <= set(sp.Mul.make_args(above.integrand)):
            total = logarithm(below)
            if isinstance(total, LogAverage):
                # Not by division, which leaves exp(a + b) exp(-a - b) to overflow.
                rest = set(sp.Mul.make_args(above.integrand)) - set(sp.Mul.make_args(weight))
                mean = TiltedAverage(in_logarithms(sp.Mul(*rest)), *total.args)
                return mean**power * in_logarithms(product * (below / above) ** power)
    return None


def _as_exponential(product: sp.Mul) -> sp.Expr | None:
    """A product such as exp(-u^2) / H(u), whose factors may leave the range of doubles though it does not."""
    steep = {
        each: _factored(each)
        for each in product.args
        if not each.has(Average) and (_grows(each) or _grows(each.as_base_exp()[0]))
    }
    steep = {each: pair for each, pair in steep.items() if pair[1] != 0 and not pair[1].has(sp.oo, -sp.oo)}
    is_quotient = any(each.is_Pow and each.exp.is_negative for each in steep)
    if len(steep) < 2 or not (is_quotient or any(each.has(sp.cosh, sp.sinh) for each in steep)):
        return None
    weights, exponents = zip(*steep.values(), strict=True)
    rest = sp.Mul(*(in_logarithms(each) for each in product.args if each not in steep))
    return rest * sp.Mul(*weights) * sp.exp(sp.Add(*exponents), evaluate=False)


def _grows(base: sp.Expr) -> bool:
    """Whether ``base`` may leave the range of doubles where its arguments are of ordinary size."""
    if base.is_Add and (tails := as_tails(base)) is not None:
        return bool(tails.free_symbols)
    if base.is_Add or base.is_Mul:
        return any(map(_grows, base.args))
    if isinstance(base, Average):
        return base.integrand.has(sp.exp, sp.cosh, sp.besseli, H, sp.erfc, Cases)
    return _overflows(base) or (bool(base.free_symbols) and isinstance(base, H | sp.erfc))


def _overflows(expr: sp.Expr) -> bool:
    """Whether it may do so upwards, as a sum, product or power of exponentials."""
    if expr.is_Add or expr.is_Mul:
        return any(map(_overflows, expr.args))
    if expr.is_Pow:
        return _overflows(expr.base)
    return bool(expr.free_symbols) and (isinstance(expr, sp.exp | sp.cosh | sp.sinh) or _is_planar(expr))


def _is_planar(expr: sp.Expr) -> bool:
    """Whether it is the partition function of a planar spin."""
    return isinstance(expr, sp.besseli) and expr.order == 0


def _factored(expr: sp.Expr) -> Factored:
    """``expr`` as weight * exp(exponent), where the weight has its sign and is of ordinary size."""
    is_steep = _grows(expr) or (expr.is_Pow and _grows(expr.base))
    if is_steep and (log := logarithm(expr)) is not None:
        return sp.S.One, log
    if not _overflows(expr):
        return in_logarithms(expr), sp.S.Zero
    if isinstance(expr, sp.sinh):
        u = in_logarithms(expr.args[0])
        return u, LogSinhc(u)
    if expr.is_Pow:
        (weight, exponent), power = _factored(expr.base), in_logarithms(expr.exp)
        return weight**power, power * exponent
    if expr.is_Mul:
        weights, exponents = zip(*map(_factored, expr.args), strict=True)
        return sp.Mul(*weights), sp.Add(*exponents)
    terms = [_signed(*_factored(each)) for each in _summands(expr)]
    return _total(sorted(terms, key=lambda term: sp.default_sort_key(term[0])))


def _summands(total: sp.Add) -> list[sp.Expr]:
    """Its terms, with those of ordinary size as one. The sinh and cosh of one argument may cancel: they are merged."""
    for u in sp.ordered({each.args[0] for each in total.atoms(sp.sinh)}):
        odd, even = sp.Dummy(), sp.Dummy()
        linear = total.xreplace({sp.sinh(u): odd, sp.cosh(u): even})
        a, b = (linear.coeff(each) for each in (odd, even))
        rest = linear.xreplace({odd: sp.S.Zero, even: sp.S.Zero})
        is_linear = (
            not sp.Tuple(a, b).has(odd, even) and sp.expand_mul(linear - a * odd - b * even - rest) == 0
        )
        if is_linear and a != 0 and b != 0:
            total = (b + a) * sp.exp(u) / 2 + (b - a) * sp.exp(-u) / 2 + rest
    terms = sp.Add.make_args(total)
    steep = [each for each in terms if _grows(each)]
    ordinary = sp.Add(*(each for each in terms if each not in steep))
    return [ordinary] * (ordinary != 0) + steep


def _signed(weight: sp.Expr, exponent: sp.Expr) -> Factored:
    """The same with nothing but the sign left in the weight."""
    sign = sp.S.One
    for factor in sp.Mul.make_args(weight):
        base, power = factor.as_base_exp()
        if factor.is_number:
            sign, exponent = sign * sp.sign(factor), exponent + sp.log(abs(factor))
        elif base.is_positive:
            exponent += power * sp.log(base)
        else:
            base, power = (base, power) if power.is_Integer else (factor, sp.S.One)
            sign, exponent = sign * Sign(base) ** power, exponent + power * LogAbs(base)
    return sign, exponent


def _total(terms: list[Factored]) -> Factored:
    """The sum of terms with weights from -1 to 1. Its exponent is the logarithm of the sum of their exponentials."""
    if len(terms) == 1:
        return terms[0]
    half = (len(terms) + 1) // 2
    (v, a), (w, b) = _total(terms[:half]), _total(terms[half:])
    if v + w == 0:
        return v * sp.tanh((a - b) / 2), LogAddExp(a, b)
    change = Whole(w - v) if len(terms) == 2 else w - v
    return v + change * Logistic(b - a), LogAddExp(a, b)


def logarithm(expr: sp.Expr) -> sp.Expr | None:
    """The logarithm of an expression whose form shows that it is not negative; None for any other."""
    if expr.is_number:
        return -sp.oo if expr == 0 else sp.log(expr) if expr.is_positive else None
    if isinstance(expr, sp.exp):
        return in_logarithms(expr.args[0])
    if _is_planar(expr):
        return LogI0(in_logarithms(expr.args[1]))
    if expr.func in (H, sp.cosh, sp.erfc, Logistic):
        u = in_logarithms(expr.args[0])
        if expr.func is sp.erfc:
            return sp.log(2) + LogH(sp.sqrt(2) * u)
        return -LogAddExp(0, -u) if expr.func is Logistic else (LogH if expr.func is H else LogCosh)(u)
    if (
        isinstance(expr, LogAddExp) and 0 in expr.args
    ):  # below -37 it is exp(u) to rounding, and may underflow
        u = in_logarithms(sp.Add(*expr.args))
        return Cases(u + 37, sp.log(LogAddExp(0, u)), u)
    if isinstance(expr, Average):
        inside = logarithm(_cases_outermost(expr.integrand, expr.variable))
        if inside is None or expr.variable not in inside.free_symbols:
            return inside
        return LogAverage(inside, expr.variable)
    if isinstance(expr, Cases):
        # A side that shows no sign is a plain logarithm, which has no value if the side is negative after all.
        sides = (_or_plain(logarithm(side), side) for side in expr.args[1:])
        return Cases(in_logarithms(expr.args[0]), *sides)
    if expr.is_Pow:
        inside = logarithm(expr.base)
        return None if inside is None else _scaled(in_logarithms(expr.exp), inside)
    if expr.is_Mul:
        known = [logarithm(each) for each in expr.args]
        rest = sp.Mul(*(each for each, log in zip(expr.args, known, strict=True) if log is None))
        if (
            not any(_grows(each) or each.has(Cases, LogAddExp) for each in expr.args)
            or not rest.is_nonnegative
        ):
            return None
        return sp.Add(*(each for each in known if each is not None)) + _or_plain(None, rest)
    return _log_of_sum(expr) if expr.is_Add and _grows(expr) else None


def _or_plain(log: sp.Expr | None, expr: sp.Expr) -> sp.Expr:
    if log is None and _overflows(expr):
        return in_logarithms(sp.log(expr, evaluate=False))
    return sp.log(in_logarithms(expr)) if log is None else log


def _scaled(power: sp.Expr, log: sp.Expr) -> sp.Expr:
    """``power * log``, in which a weight of zero stays zero."""
    if isinstance(log, Cases):
        return Cases(log.args[0], *(_scaled(power, side) for side in log.args[1:]))
    return log if log == -sp.oo else power * log


def as_tails(total: sp.Add) -> sp.Expr | None:
    """A sum such as 1 + erf(u) or tanh(u) - tanh(v) as a multiple of one tail, or of the difference of two."""
    constant, tails = sp.S.Zero, []
    for term in total.args:
        factor, function = term.as_coeff_Mul()
        if term.is_Number:
            constant += term
        elif function.func in TAILS:
            offset, height, tail = TAILS[function.func](function.args[0])
            constant += factor * offset
            tails.append((factor * height, tail))
        else:
            return None
    if len(tails) == 2 and (tails[0][0] - tails[1][0]).is_zero:
        factor, tail = tails[1]  # SymPy takes the sign out of an odd function
        constant, tails[1] = constant + factor, (-factor, tail.func(-tail.args[0]))
    if len(tails) == 2:
        is_window = (
            constant.is_zero and (tails[0][0] + tails[1][0]).is_zero and tails[0][1].func == tails[1][1].func
        )
        return sp.Add(*(factor * tail for factor, tail in tails)) if is_window else None
    if len(tails) != 1:
        return None
    ((factor, tail),) = tails
    if constant.is_zero:
        return factor * tail
    return constant * tail.func(-tail.args[0]) if (constant + factor).is_zero else None


def _log_of_window(above: sp.Expr, below: sp.Expr) -> sp.Expr:
    """The logarithm of a difference of two tails, from the side on which both are small."""
    tail, (u, v) = above.func, (in_logarithms(each.args[0]) for each in (above, below))

    def side(larger: sp.Expr, smaller: sp.Expr) -> sp.Expr:
        first, second = (LogH(each) if tail is H else -LogAddExp(0, -each) for each in (larger, smaller))
        return first + LogGap(first - second)

    return Cases(u + v if tail is H else -u - v, side(u, v), side(-v, -u))


def _log_of_sum(expr: sp.Add) -> sp.Expr | None:
    if (tails := as_tails(expr)) is not None:
        (height, above), *rest = sorted(
            (each.as_coeff_Mul() for each in sp.Add.make_args(tails)), key=lambda e: -e[0]
        )
        if height > 0:
            return sp.log(height) + (_log_of_window(above, rest[0][1]) if rest else logarithm(above))
    logs = [logarithm(each) for each in expr.args]
    return None if any(each is None for each in logs) else _total([(sp.S.One, each) for each in logs])[1]


def _cases_outermost(weight: sp.Expr, y: sp.Symbol) -> sp.Expr:
    """A sum with a step in it, such as noise + Heaviside(u), as a choice between two sums."""
    terms = (each for term in weight.args if weight.is_Add for each in sp.Mul.make_args(term))
    step = next((each for each in terms if isinstance(each, Cases) and y in each.free_symbols), None)
    if step is None:
        return weight
    return Cases(
        step.args[0], *(_cases_outermost(weight.xreplace({step: side}), y) for side in step.args[1:])
    )
