"""Gaussian averages in closed form.

An integrand is a sum of terms, each a product of a polynomial, the exponential of a quadratic, and up to
two factors ``H`` or ``Heaviside`` of linear arguments. Completing the square removes the exponential, and
Stein's lemma ``E[x f] = E[f']`` the polynomial. What is left is the chance that one or two Gaussians are
positive. Other steps and kinks, erf, and the hyperbolic and circular functions are first written in this form.
Anything else raises `DerivationError`.
"""

import math
from collections import defaultdict
from functools import cache
from itertools import product

import sympy as sp

from replicalc.errors import DerivationError, InvalidInput
from replicalc.symbolic import budget
from replicalc.symbolic.arguments import adopt, check_variable, declared, plain_symbol
from replicalc.symbolic.cases import by_cases, one_step_each
from replicalc.symbolic.nodes import Average, H, density, in_tails
from replicalc.symbolic.spellings import engine_input


@budget.bounded()
def gaussian_average(integrand: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """The mean of ``integrand`` over a standard normal ``x``, in closed form.

    Examples
    --------
    >>> x, a = sp.Symbol("x", real=True), sp.Symbol("a", positive=True)
    >>> gaussian_average(H(a * x + 1), x)
    H(1/sqrt(a**2 + 1))
    """
    if isinstance(x, sp.Indexed):
        return gaussian_average(
            engine_input("integrand", integrand).xreplace({x: plain_symbol(x)}), plain_symbol(x)
        )
    if not isinstance(x, sp.Symbol):
        raise InvalidInput(
            f"The average cannot run over {x!r}. Give one SymPy symbol, and nest the calls for more."
        )
    real, integrand = declared(x, real=True), engine_input("integrand", integrand)
    for each in (x, *(each for each in integrand.free_symbols if str(each) == str(x))):
        check_variable(each, -sp.oo, sp.oo)
    integrand = adopt(integrand, x).subs(x, real)
    integrand = integrand.replace(Average, gaussian_average)
    if integrand.has(sp.erf, sp.erfc):
        integrand = in_tails(integrand)
    integrand = by_cases(integrand, real).replace(
        lambda node: isinstance(node, sp.cosh | sp.sinh | sp.cos | sp.sin) and node.has(real),
        lambda node: node.rewrite(sp.exp, deep=False),
    )
    mean = normal_form(_average(integrand, real))
    if any(tail.has(sp.I) for tail in mean.atoms(H)):
        raise DerivationError(f"No real closed form for the Gaussian average of {integrand}.")
    return mean


def tidy(expr: sp.Expr) -> sp.Expr:
    """An algebraic expression in factored form, under its roots too."""
    roots = expr.replace(
        lambda node: node.is_Pow and not node.exp.is_integer,
        lambda node: budget.factor(node.base) ** node.exp,
    )
    return budget.factor(roots)


def normal_form(expr: sp.Expr) -> sp.Expr:
    """``expr`` grouped by exponent and by product of H's, with each coefficient factored."""
    groups: dict[sp.Expr, list[sp.Expr]] = defaultdict(list)
    for term in _terms(expr, sp.exp, H):
        exponent, tails, coefficient = sp.S.Zero, sp.S.One, sp.S.One
        for factor in sp.Mul.make_args(term):
            base, power = factor.as_base_exp()
            if isinstance(factor, sp.exp):
                exponent += power
            elif isinstance(base, H):
                tails *= H(tidy(base.args[0])) ** power
            else:
                coefficient *= factor
        groups[sp.exp(tidy(exponent)) * tails].append(coefficient)
    return sp.Add(*(tidy(sp.Add(*coefficients)) * kind for kind, coefficients in groups.items()))


def _terms(expr: sp.Expr, *marks: object) -> list[sp.Expr]:
    """``expr`` multiplied out as far as it holds ``marks``, leaving the arguments of functions alone."""
    if not expr.has(*marks):
        return [expr]
    if expr.is_Add:
        return [term for summand in expr.args for term in _terms(summand, *marks)]
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 1:
        summands, power = _terms(expr.base, *marks), int(expr.exp)
        budget.spend(math.comb(min(power, budget.MAX_TERMS) + len(summands) - 1, len(summands) - 1))
        counts = sp.multinomial_coefficients(len(summands), power)
        return [count * sp.Mul(*map(sp.Pow, summands, powers)) for powers, count in counts.items()]
    if not expr.is_Mul:
        return [expr]
    choices = [_terms(factor, *marks) for factor in expr.args]
    budget.spend(math.prod(map(len, choices)))
    return [sp.Mul(*choice) for choice in product(*choices)]


def _average(integrand: sp.Expr, x: sp.Symbol) -> sp.Expr:
    terms = [each for term in _terms(integrand, x) for each in one_step_each(term, x)]
    return sp.Add(*(_average_of_product(term, x) for term in terms))


def _coefficients(expr: sp.Expr, x: sp.Symbol, degree: int) -> list[sp.Expr]:
    """The coefficients of a polynomial of at most this degree, the constant one first."""
    budget.spend(budget.size(expr))
    if not expr.is_polynomial(x) or tidy(expr.diff(x, degree + 1)) != 0:
        raise DerivationError(f"No closed form: {expr} is not a polynomial of degree {degree} in {x}.")
    return [tidy(expr.diff(x, k).subs(x, 0) / sp.factorial(k)) for k in range(degree + 1)]


def _average_of_product(term: sp.Expr, x: sp.Symbol) -> sp.Expr:
    budget.spend(50)
    constant, varying = term.as_independent(x, as_Add=False)
    if not varying.has(x):
        return term
    if spikes := varying.atoms(sp.DiracDelta):
        return constant * _average_at_spike(varying, min(spikes, key=sp.default_sort_key), x)

    degree, exponent, tails = 0, sp.S.Zero, []
    for factor in sp.Mul.make_args(varying):
        base, power = factor.as_base_exp()
        if isinstance(factor, sp.exp):
            exponent += power
        elif not (
            power.is_Integer
            and 0 < power < budget.MAX_TERMS
            and (base == x or isinstance(base, H | sp.Heaviside))
        ):
            raise DerivationError(f"No closed form for a Gaussian average with the factor {factor}.")
        elif base == x:
            degree += int(power)
        else:
            tails += [base] * (int(power) if isinstance(base, H) else 1)

    rest = x**degree * sp.Mul(*tails)
    if exponent != 0:
        offset, linear, quadratic = _coefficients(exponent, x, 2)
        variance = tidy(1 / (1 - 2 * quadratic))
        if variance.is_positive is False or variance.has(sp.zoo):
            raise DerivationError(f"The Gaussian average of {term} diverges.")
        height = sp.sqrt(variance) * sp.exp(offset + linear**2 * variance / 2)
        return constant * height * _average(rest.subs(x, linear * variance + sp.sqrt(variance) * x), x)
    if degree and not tails:
        return sp.S.Zero if degree % 2 else constant * sp.factorial2(degree - 1)
    if degree:
        return constant * _average((rest / x).diff(x), x)
    return constant * _orthant(tails, x)


def _average_at_spike(product_: sp.Expr, spike: sp.DiracDelta, x: sp.Symbol) -> sp.Expr:
    offset, slope = _coefficients(spike.args[0], x, 1)
    rest = product_ / spike
    if len(spike.args) > 1 or rest.has(sp.DiracDelta):
        raise DerivationError(f"No closed form for the Gaussian average of {product_}.")
    return (rest * density(x)).subs(x, -offset / slope) / abs(slope)


def _orthant(tails: list[sp.Expr], x: sp.Symbol) -> sp.Expr:
    """The mean of a product of H's and steps. Each is the chance that a Gaussian lies above a threshold."""
    thresholds, loadings = [], []
    for tail in tails:
        offset, slope = _coefficients(tail.args[0], x, 1)
        # H(a x + b) is the chance of z - a x > b, with a standard normal z of its own.
        sign, spread = (1, tidy(sp.sqrt(1 + slope**2))) if isinstance(tail, H) else (-1, abs(slope))
        thresholds.append(sign * offset / spread)
        loadings.append(sign * slope / spread)
    if len(tails) == 1:
        return H(thresholds[0])
    if thresholds == [0, 0]:
        return _centred_orthant()(tidy(sp.Mul(*loadings)))
    raise DerivationError(f"No closed form for the Gaussian average of {sp.Mul(*tails)}.")


@cache
def _centred_orthant() -> sp.Lambda:
    """The chance that two centred Gaussians are both positive, as a function of their correlation.

    It is ``E[H(a x) step(-x)]``. The derivative in the slope ``a`` has one H less, so it closes.
    """
    x, slope, correlation = sp.Dummy("x", real=True), sp.Dummy("a", positive=True), sp.Dummy("rho", real=True)
    integrand = H(slope * x) * sp.Heaviside(-x)
    rate = gaussian_average(integrand.diff(slope), x)
    slope_at = correlation / sp.sqrt(1 - correlation**2)
    rate = sp.cancel(rate.subs(slope, slope_at)) * slope_at.diff(correlation)
    rate = sp.cancel(rate * sp.sqrt(1 - correlation**2)) / sp.sqrt(1 - correlation**2)
    change = sp.integrate(rate, correlation)
    start = gaussian_average(integrand.subs(slope, 0), x)
    return sp.Lambda(correlation, start + change - change.subs(correlation, 0))
