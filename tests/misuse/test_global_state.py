"""The library leaves its user's global settings alone, and its results do not depend on them."""

import decimal
import math
import random

import matplotlib
import mpmath
import numpy as np
import pytest
from scipy import special

from replicalc import audit, formulas, simulate, solve

CALLS = {
    "storage": lambda _: solve.count(K=9, alpha=2.0, tol=1e-3),
    "teacher": lambda _: solve.teacher(K=3, alpha=1e4),
    "activation": lambda _: solve.teacher(K=math.inf, alpha=200.0, activation="Max(x, x/7)"),
    "sweep": lambda _: str(solve.sweep(solve.teacher, K=1, alpha=[1, 1e6])),
    "plot": lambda folder: len(solve.sweep(solve.teacher, K=1, alpha=[1, 2]).plot(folder / "a.png").axes),
    "average": lambda _: formulas.get("eq18").lambdify()(alpha=3.0, K=100, q=1 - 1e-9, mu=1e12),
    "cancellation": lambda _: formulas.get("parity_count_entropy").lambdify()(alpha=30.0, K=10**100 + 1),
    "audit": lambda _: [row.evidence for row in audit.run("26")],
    "enumeration": lambda _: simulate.count(K=3, N=6, alpha=1.0, instances=4),
    "chains": lambda _: simulate.overlaps(K=3, N=12, alpha=1.0, instances=2, sweeps=40).q,
}


def settings():
    _, keys, position, *_ = np.random.get_state()
    return (
        np.geterr(),
        special.geterr(),
        keys.tobytes(),
        position,
        random.getstate(),
        mpmath.mp.prec,
        decimal.getcontext().prec,
        dict(dict.items(matplotlib.rcParams)),  # as stored: a look-up would choose a backend
    )


@pytest.mark.parametrize("name", CALLS)
def test_unusual_settings_are_kept_and_change_no_result(name, tmp_path):
    with (
        np.errstate(all="raise"),
        mpmath.workdps(5),
        decimal.localcontext(prec=2),
    ):
        before = settings()
        result = CALLS[name](tmp_path)
        assert settings() == before
    assert result == CALLS[name](tmp_path)
