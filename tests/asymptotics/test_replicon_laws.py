"""The laws of the replicons at large K, against solved saddle points."""

import pytest

from asymptotics.convergence import HUGE_K, assert_falls, assert_ratio_tends_to_one, fitted_exponent
from replicalc import formulas, solve

LOADS = (100.0, 1000.0, 10000.0)


def test_mode_011_grows_with_the_square_of_the_load():
    solved = [solve.stability(K=HUGE_K, alpha=alpha, r=1).replicon_011 for alpha in LOADS]
    assert fitted_exponent(LOADS[1:], solved[1:]) == pytest.approx(2, abs=0.005)
    assert_ratio_tends_to_one(solved, formulas.get("eq45").lambdify()(alpha=LOADS), within=1e-3)


@pytest.mark.parametrize("alpha", [2.0, 100.0])
def test_mode_011_is_the_same_in_both_limits(alpha):
    counted, typical = (solve.stability(K=HUGE_K, alpha=alpha, r=r).replicon_011 for r in (0, 1))
    assert counted == pytest.approx(typical, rel=1e-5)


def test_mode_122_at_one_replica_tends_to_its_level():
    level = float(formulas.get("replicon_122_large_K").expr)
    errors = [solve.stability(K=K, alpha=2.0, r=1).replicon_122 - level for K in (3, 1001, 10**6 + 1)]
    assert_falls(errors)
    assert abs(errors[-1]) < 1e-5
