"""The letters of the calculation. They keep clear of those that users choose for parameters, such as rho and mu."""

import enum

import sympy as sp

from replicalc_derivations.symbols import alpha, n


class Labels(enum.Enum):
    """Where the labels come from."""

    RANDOM = enum.auto()
    TEACHER = enum.auto()  # whom the student need not match
    BAYES = enum.auto()  # a teacher whose laws the student knows


N = sp.Symbol("N", positive=True)
a, b, j, nu = sp.symbols("a b j nu", integer=True)
SITES, EXAMPLES, STUDENTS = (j, 1, N), (nu, 1, alpha * N), (a, 1, n)

w, y, z, z_hat, w_0, x_0, B = sp.symbols("w y z z_hat w_0 x_0 B_w", real=True)
NOISES = sp.symbols("xi xi_2 xi_3", real=True)  # the standard normals in a label
weights, labels, fields, sources, inputs = map(sp.IndexedBase, ("w", "y", "z", "z_hat", "X"))
overlaps, conjugates = sp.IndexedBase("Q"), sp.IndexedBase("Q_hat")

# The teacher's law and that of a label; the student's measure and the weight that it gives an example.
P_0, P_out, P_w, omega = sp.symbols("P_0 P_out P_w omega", cls=sp.Function)
loss, penalty = sp.symbols("ell U", cls=sp.Function)
Z_w, Z_out, M_w, M_out, E = sp.symbols("Z_w Z_out M_w M_out E", cls=sp.Function)
S_n, W_n, S, G_E = sp.symbols("S_n W_n S G_E")

XI = sp.symbols(
    "xi xi_prime xi_prime_prime", cls=sp.Function
)  # a spin glass's covariance, and its derivatives
xi = XI[0]

M, J_0 = sp.symbols("M J_0", real=True)
R, R_hat, V_hat = sp.symbols("R R_hat V_hat", real=True)
norm, V, chi, q_hat, T = sp.symbols("norm V chi q_hat T", positive=True)
Q_0 = sp.Symbol("Q_0", positive=True)  # the teacher's overlap with itself
# q - R^2/Q_0: what two students share beside the teacher. As a symbol it is known to be positive.
shared = sp.Symbol("shared", positive=True)
