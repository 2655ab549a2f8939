"""Hopfield's model of a memory: its replica-symmetric phase diagram, with the overlap m as a shading."""

import sympy as sp

from replicalc import Potential
from replicalc.symbolic import Average

m, q, r, alpha, T, x = sp.symbols("m q r alpha T x")
C = 1 - (1 - q) / T
f = (
    alpha / 2
    + m**2 / 2
    + alpha * T / 2 * (sp.log(C) - q / (T * C))
    + alpha * r * (1 - q) / (2 * T)
    - T * Average(sp.log(2 * sp.cosh((m + sp.sqrt(alpha * r) * x) / T)), x)
)
# The free energy is least in m. The overlap q and the noise r are conjugates, fixed by their own equations.
memory = Potential(f, unknowns={m: (-1, 1), q: (1 - T, 1), r: (0, sp.oo)}, extremize={m: "min"})

diagram = memory.phase_diagram(alpha=(0, 0.15), T=(0, 1.5))
print(diagram)
diagram.plot("hopfield.pdf", shade="m")
diagram.to_csv("hopfield.csv")
