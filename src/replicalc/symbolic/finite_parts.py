"""The values of finite parts, and the exact relations between them."""

import itertools

import mpmath
import sympy as sp

from replicalc.errors import DerivationError
from replicalc.symbolic.boundary_layer import LAYER_VARIABLE, FinitePart
from replicalc.symbolic.expansion import even_tail
from replicalc.symbolic.nodes import H, Hazard, HazardExcess, LogH, density

DIGITS = 30
_CUT = 32  # beyond it the tail series is good to more than DIGITS
_TAIL_DEPTH = 44


def evaluate(part: FinitePart) -> sp.Float:
    """``part`` to `DIGITS` digits: by quadrature up to a cut, and term by term in the series beyond it."""
    u = LAYER_VARIABLE
    f = part.integrand.xreplace({part.variable: u})
    # The integral of the tail from the cut on. In t = 1/u it runs from 0, and du = -dt / t^2.
    tail = even_tail(f, _TAIL_DEPTH)
    beyond = (tail * tail.monomial(1, -1)).log_integral()
    outer = [term.subs(1 / tail.small, _CUT).evalf(2 * DIGITS) for term in beyond.summands()]

    explicit = (
        f.replace(HazardExcess, lambda z: Hazard(z) - z)
        .replace(Hazard, lambda z: density(z) / H(z))
        .replace(LogH, lambda z: sp.log(H(z)))
    )
    integrand = sp.lambdify(u, explicit, [{"H": lambda z: mpmath.ncdf(-z)}, "mpmath"])
    with mpmath.workdps(DIGITS + 15):
        panels = [0, 1, 2, 4, 8, 16, _CUT]
        inner, error = mpmath.quad(
            lambda z: integrand(z) + integrand(-z), panels, method="gauss-legendre", error=True
        )
        total = sp.Float(inner, DIGITS + 15) + sp.Add(*outer)
    if error + (abs(outer[-1]) if tail.order < sp.oo else 0) > abs(total) / 10**DIGITS:
        raise DerivationError(f"Could not evaluate {part} to {DIGITS} digits; it is about {total.evalf(5)}.")
    return sp.Float(total, DIGITS)


def ratio(numerator: FinitePart, denominator: FinitePart) -> sp.Expr:
    """The exact ratio of two integrals of H times a polynomial in u, R and ln H, found by parts.

    It is the number c for which ``numerator - c * denominator`` integrates a derivative ``(H p)'``.
    Each term of the polynomial p holds R or ln H, so that ``H p`` vanishes at both ends.

    Raises
    ------
    DerivationError
        If integration by parts does not relate the two.
    """
    u, (R, L, c) = LAYER_VARIABLE, sp.symbols("R L c", cls=sp.Dummy)

    def polynomial(part: FinitePart) -> sp.Poly:
        f = part.integrand.xreplace({part.variable: u}).xreplace({HazardExcess(u): Hazard(u) - u})
        f = f.subs(sp.exp(-(u**2) / 2), sp.sqrt(2 * sp.pi) * H(u) * Hazard(u))
        over_tail = sp.expand(f.xreplace({Hazard(u): R, LogH(u): L}) / H(u))
        if not over_tail.is_polynomial(u, R, L):
            raise DerivationError(f"{part.integrand} is not H times a polynomial in u, R and ln H.")
        return sp.Poly(over_tail, u, R, L)

    f, g = polynomial(numerator), polynomial(denominator)
    degree, logs = max(f.total_degree(), g.total_degree()), max(f.degree(L), g.degree(L))
    powers = itertools.product(range(degree + 1), range(degree + 1), range(logs + 1))
    basis = [u**i * R**j * L**k for i, j, k in powers if i + j <= degree and j + k > 0]
    weights = sp.symbols(f"w:{len(basis)}", cls=sp.Dummy)
    p = sp.Add(*(weight * monomial for weight, monomial in zip(weights, basis, strict=True)))
    derivative = p.diff(u) + R * (R - u) * p.diff(R) - R * p.diff(L) - R * p
    conditions = sp.Poly(f.as_expr() - c * g.as_expr() - derivative, u, R, L).coeffs()
    solutions = sp.linsolve(conditions, (*weights, c))
    if not solutions or next(iter(solutions))[-1].has(c):
        raise DerivationError(f"Integration by parts does not relate {numerator} to {denominator}.")
    return next(iter(solutions))[-1]
