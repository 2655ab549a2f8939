"""The symbols of the theory. Each is made once: two of one name but other assumptions would differ.

Overlaps come with their complements as separate positive symbols. SymPy can then take roots and
logarithms apart, and the generated code never subtracts two numbers near 1. A symbol's name is that of
the argument in the generated code.
"""

import sympy as sp

from replicalc.symbolic.nodes import FIELD, UNITS, VOTE

K, x, tau = UNITS, FIELD, VOTE
alpha = sp.Symbol("alpha", positive=True)  # patterns per weight
log_K = sp.Symbol("log_K", positive=True)

# Continued to real values, so they must not be integer symbols.
n = sp.Symbol("n", real=True)  # blocks of replicas
r = sp.Symbol("r", positive=True)  # replicas in a block, which share an internal representation

q = sp.Symbol("q", positive=True)  # overlap between blocks
q_star = sp.Symbol("q_star", positive=True)  # overlap within a block
p = sp.Symbol("p", positive=True)  # overlap with the teacher
eps = sp.Symbol("one_minus_q", positive=True)
delta = sp.Symbol("one_minus_q_star", positive=True)
gap = sp.Symbol("q_star_minus_q", positive=True)
mu = sp.Symbol("mu", positive=True)  # r / (1 - q*) as r -> 0

Q2 = sp.Symbol("Q2", positive=True)  # mean square of a unit's mean vote
one_minus_Q2 = sp.Symbol("one_minus_Q2", positive=True)
Q2_slope, Q2_curvature = sp.symbols("Q2_slope Q2_curvature", real=True)  # derivatives of Q2 in q
Gamma = sp.Symbol("Gamma", positive=True)

h = sp.Symbol("h", real=True)  # sqrt(q) x: the part of a unit's field that all replicas share
y = sp.Symbol("y", real=True)  # the part that one block shares
u = sp.Symbol("u", real=True)  # an argument of H

# Abbreviations, which the topic that introduces each one defines.
lam = sp.Symbol("lam", positive=True)  # 1 - q* + r (q* - q)
X = sp.Symbol("X", positive=True)  # 1 + mu (1 - q)
stiffness = sp.Symbol("stiffness", positive=True)  # r / lam, which tends to mu / X as r -> 0
D, D_1, D_2, D_11, D_12 = sp.symbols(
    "D D_1 D_2 D_11 D_12", real=True
)  # the trace (6), and its derivatives in h_l


def in_overlaps(expr: sp.Expr) -> sp.Expr:
    """``expr`` as the paper writes it, in q, q* and Q2 alone."""
    return expr.xreplace({eps: 1 - q, delta: 1 - q_star, gap: q_star - q, one_minus_Q2: 1 - Q2})
