"""Gaussian averages whose integrand changes within a thin layer.

Suppose that ``f(u) + f(-u) ~ sum c_jk u^j ln^k u`` at large u. Then, as the slope a grows,

    E f(a x) ~ sum c_jk (d/dj)^k [ a^j 2^(j/2 - 1) gamma((j + 1)/2) / sqrt(pi) ]
             + sum_m (-1/2)^m / (m! sqrt(2 pi) a^(2m + 1)) * finite part of Int u^(2m) f(u) du.

The first sum comes from x of order one, where f has its asymptotic form and the moments of x are continued
to negative j. The second comes from the layer, x of order 1/a, where the Gaussian has its Taylor series.
"""

import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.nodes import _Binder
from replicalc.symbolic.power_log import LOG, Series, log_coefficients, split_logs

LAYER_VARIABLE = sp.Symbol("u", real=True)
_SLOPE = sp.Dummy("a", positive=True)


class FinitePart(_Binder):
    """``FinitePart(f, u)``: the integral of ``f`` from -U to U, less its terms in U and ln U, at large U.

    For a decaying ``f`` it is the plain integral.
    """

    is_real = True


def layer_series(f: sp.Expr, even_tail: Series, depth: sp.Expr) -> Series:
    """``E f(a x)`` in powers of 1/a, at most ``depth`` deep.

    Parameters
    ----------
    f
        An expression in `LAYER_VARIABLE`.
    even_tail
        ``f(u) + f(-u)`` in powers of 1/u.
    """
    order = min(even_tail.order, min(even_tail.valuation, 1) + depth)
    outer = [
        (exponent, factor * _continued_moment(-exponent, k))
        for exponent, coefficient in even_tail.truncated(order).terms.items()
        for k, factor in log_coefficients(coefficient).items()
    ]
    u = LAYER_VARIABLE
    inner = [
        (2 * m + 1, FinitePart(u ** (2 * m) * f, u) / ((-2) ** m * sp.factorial(m) * sp.sqrt(2 * sp.pi)))
        for m in range(sp.ceiling((order - 1) / 2))
        if not f.is_polynomial(u)  # whose finite parts vanish
    ]
    return Series.of(1 / _SLOPE, outer + inner, order)


def _continued_moment(power: sp.Rational, logs: int) -> sp.Expr:
    """The factor of ``a**power`` in the integral of ``Dx u**power ln(1/u)**logs`` over u = a x > 0."""
    if power < 0 and power.is_odd:
        raise DerivationError(
            f"The integrand has a term u**({power}) at large u. Its finite part diverges like a logarithm, "
            "which the boundary-layer formula does not cover."
        )
    j = sp.Dummy("j", real=True)
    moment = 2 ** (j / 2 - 1) * sp.gamma((j + 1) / 2) / sp.sqrt(sp.pi)
    for _ in range(logs):
        moment = LOG * moment - moment.diff(j)
    return split_logs(sp.expand_func(moment.subs(j, power)))
