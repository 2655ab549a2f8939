"""The Gaussian tail and its relatives at large arguments.

The Mills ratio ``M(u) = H(u) / density(u)`` obeys ``M' = u M - 1``. Iterating ``M = (1 + M') / u`` from
``M = 0`` gains two powers of 1/u a step. Then ``ln H = ln density + ln M`` and ``R = 1/M``. As u -> -oo
they differ from their limits by less than every power.
"""

import functools

import sympy as sp

from replicalc.symbolic.nodes import H, Hazard, HazardExcess, LogH
from replicalc.symbolic.power_log import Series, split_logs

ARGUMENT = sp.Symbol("u", positive=True)
TAIL_FUNCTIONS = (H, LogH, Hazard, HazardExcess)

_U = Series.of(1 / ARGUMENT, [(-1, 1)])
_INVERSE = _U.monomial(1, 1)


def mills_ratio(order: sp.Expr) -> Series:
    """``H(u) / density(u)`` in powers of 1/u, up to ``u**-order``."""
    ratio = Series(_U.small, {}, sp.S.One)
    while ratio.order < order:
        derivative = -ratio.log_derivative() * _INVERSE
        ratio = (derivative + 1) * _INVERSE
    return ratio


@functools.cache
def tail(function: sp.FunctionClass, sign: int, depth: int) -> Series:
    """One of `TAIL_FUNCTIONS` at ``sign * u``, in powers of 1/u and at least ``depth`` deep."""
    if sign < 0:
        return {H: _U.monomial(1), LogH: _U * 0, Hazard: _U * 0, HazardExcess: _U}[function]
    if function is H:
        return _U * 0
    ratio = mills_ratio(depth + 3)
    if function is LogH:
        return ratio.log(depth) - _U * _U * sp.S.Half - split_logs(sp.log(2 * sp.pi)) / 2
    hazard = ratio.power(-1, depth + 2)
    return hazard if function is Hazard else hazard - _U
