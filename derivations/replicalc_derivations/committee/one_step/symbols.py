"""The symbols of the capacity with one step of breaking. The working symbol q stands for q0."""

import sympy as sp

from replicalc_derivations.symbols import in_overlaps, q

c = sp.Symbol("c", positive=True)  # m / (1 - q1) at the capacity
log_c = sp.Symbol("log_c", real=True)
t = sp.Symbol("t", real=True)  # a unit's field, as a block of replicas shares it
squared_distance = sp.Symbol("d", positive=True) ** 2  # of the K such fields from an allowed orthant
mean_log_Z = sp.Symbol("mean_log_Z", real=True)
capacity = sp.Symbol("alpha_1RSB")

CHECKS = "tests/broken/test_one_step_steps.py"


def in_q0(expr: sp.Expr) -> sp.Expr:
    """``expr`` as the reader sees it."""
    return in_overlaps(expr).xreplace({q: sp.Symbol("q_0", positive=True)})
