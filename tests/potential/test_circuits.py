"""The pieces of the adaptive back end: each ball holds what mpmath gives."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

from replicalc import NotConverged, Potential
from replicalc.averages.adaptive.balls import ball, in_doubles
from replicalc.averages.adaptive.functions import FUNCTIONS, call

ORDERS = (0, 1, 2, -0.5, 2.5, -1.6, 17.3, 60)
# The function in mpmath, the choices for each argument but the last, and the decades of that.
TWINS = {
    **{name: (getattr(mp, name.replace("arc", "a")), (), (-9, 3)) for name in FUNCTIONS if hasattr(np, name)},
    **{name: (getattr(mp, name), (), (-9, 2.5)) for name in ("erf", "erfinv", "gamma", "zeta", "ellipe")},
    **{name: (getattr(mp, name), (), (-9, 3)) for name in ("si", "ci", "shi", "chi", "lambertw")},
    "softplus": (lambda u: mp.log1p(mp.exp(u)), (), (-9, 3)),
    "erfcx": (lambda u: mp.erfc(u) * mp.exp(u * u), (), (-9, 6)),
    "erfcinv": (lambda u: mp.erfinv(1 - u), (), (-12, 0.3)),
    "dawsn": (lambda u: mp.erfi(u) * mp.exp(-u * u) * mp.sqrt(mp.pi) / 2, (), (-5, 4)),
    "gammaln": (lambda u: mp.log(abs(mp.gamma(u))), (), (-3, 5)),
    "gammasgn": (lambda u: mp.sign(mp.gamma(u)), (), (-3, 3)),
    "psi": (mp.digamma, (), (-3, 3)),
    "gammainc": (lambda s, u: mp.gammainc(s, 0, u, regularized=True), ((0.01, 1.5, 7, 300),), (-4, 3)),
    "gammaincc": (lambda s, u: mp.gammainc(s, u, regularized=True), ((0.06, 1.5, 7, 300),), (-4, 3)),
    "betainc": (lambda s, t, u: mp.betainc(s, t, 0, u, regularized=True), ((0.1, 2, 40),) * 2, (-4, 0)),
    "hurwitz": (lambda s, u: mp.polygamma(int(s) - 1, u) * (-1) ** s / mp.gamma(s), ((2, 3, 6),), (-3, 2)),
    "lambertw_lower": (lambda u: mp.lambertw(u, -1), (), (-20, 0)),
    **{f"i{n}e": (lambda u, n=n: mp.besseli(n, u) * mp.exp(-abs(u)), (), (-9, 12)) for n in (0, 1)},
    **{f"k{n}e": (lambda u, n=n: mp.besselk(n, u) * mp.exp(u), (), (-9, 12)) for n in (0, 1)},
    "ive": (lambda n, u: mp.besseli(n, u) * mp.exp(-u), (ORDERS,), (-6, 14)),
    "kve": (lambda n, u: mp.besselk(n, u) * mp.exp(u), (ORDERS,), (-6, 14)),
    "jv": (mp.besselj, (ORDERS,), (-6, 16)),
    "yv": (mp.bessely, (ORDERS,), (-6, 16)),
    **{f"airy{k}": (lambda u, k=k: (mp.airyai, mp.airybi)[k // 2](u, k % 2), (), (-3, 3)) for k in range(4)},
    **{
        f"airye{k}": (
            lambda u, k=k: (mp.airyai, mp.airybi)[k // 2](u, k % 2) * mp.exp((2 - k // 2 * 4) * u**1.5 / 3),
            (),
            (0, 6),
        )
        for k in range(4)
    },
    "expi": (mp.ei, (), (-6, 2.8)),
    "expn": (mp.workdps(200)(mp.expint), ((0, 1, 2, 9, 60),), (-6, 2.8)),
    "fresnel0": (mp.fresnels, (), (-4, 9)),
    "fresnel1": (mp.fresnelc, (), (-4, 9)),
    "ellipkm1": (lambda u: mp.ellipk(1 - u), (), (-12, 8)),
    "ellipkinc": (mp.ellipf, ((0.02, -1.2, 7),), (-3, 3)),
    "ellipeinc": (mp.ellipe, ((0.02, -1.2, 7),), (-3, 3)),
    "spence": (lambda u: mp.re(mp.polylog(2, 1 - u)), (), (-5, 5)),
}


@pytest.mark.parametrize("count", [4, pytest.param(300, marks=pytest.mark.slow)])
def test_scipy_is_as_accurate_as_the_table_says(count):
    draw, known = np.random.default_rng(0), 0
    for name, function in FUNCTIONS.items():
        twin, choices, decades = TWINS[name]
        for _ in range(count):
            u = np.nan
            while not function.domain[0] < u < function.domain[1]:
                u = draw.choice([-1, 1]) * 10 ** draw.uniform(*decades)
            arguments = [*(float(draw.choice(each)) for each in choices), float(u)]
            with np.errstate(all="ignore"):
                value, error = in_doubles(call(name, [ball(np.float64(each)) for each in arguments]))
            if np.isfinite(error):
                with mp.workdps(50):
                    assert abs(twin(*map(mp.mpf, arguments)) - float(value)) <= error, (name, arguments)
                known += 1
    assert known > 0.95 * count * len(FUNCTIONS)


@pytest.mark.parametrize("wave", [sp.sin, lambda u: 2 * sp.bessely(1, u)])
def test_a_wave_whose_phase_is_lost_has_no_root(wave):
    u = sp.Symbol("u")
    with pytest.raises(NotConverged):
        Potential(sp.sqrt(wave(u + 5))).solve(u=1.5e68)


def test_a_root_whose_powers_overflow():
    m = sp.Symbol("m")
    point = Potential(sp.log(1 + m**4) - 5 * sp.log(m + 10**80), {m: (1, sp.oo)}, extremize="max").solve()
    assert point["m"] == pytest.approx(4e80, rel=1e-8)
