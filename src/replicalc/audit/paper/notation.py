"""The paper's symbols, spelled as in the catalogue. D stands for its calligraphic H."""

import sympy as sp

from replicalc.formulas.catalogue import generated_catalogue

K, alpha, r, mu = sp.symbols("K alpha r mu")
p, q, q_star, Q1, Q2 = sp.symbols("p q q_star Q1 Q2")
x, y, tau, ell = sp.symbols("x y tau l")
D, X, S_G, N_R, N_D, M_D = sp.symbols("D X S_G N_R N_D M_D")
alpha_R, alpha_D, alpha_c = sp.symbols("alpha_R alpha_D alpha_c")
Delta_011, Delta_122 = sp.symbols("Delta_011 Delta_122")
A, B, g, s = sp.symbols("A B g s", cls=sp.Function)
Gamma = generated_catalogue().constants["Gamma"]
