"""Sherrington and Kirkpatrick's spin glass with a mean coupling J0, and the line of de Almeida and Thouless."""

import sympy as sp

from replicalc import Potential
from replicalc.symbolic import Average

m, q, J0, T, x = sp.symbols("m q J0 T x")
field = (sp.sqrt(q) * x + J0 * m) / T
f = J0 * m**2 / 2 - (1 - q) ** 2 / (4 * T) - T * Average(sp.log(2 * sp.cosh(field)), x)
replicon = Average(sp.cosh(field) ** -4, x) / T**2 - 1  # positive where replica symmetry is unstable
glass = Potential(
    f,
    unknowns={m: (-1, 1), q: (0, 1)},
    extremize={m: "min", q: "max"},
    observables={"replicon": replicon},
)

diagram = glass.phase_diagram(J0=(0, 2), T=(0.05, 2), zeros=["replicon"])
print(diagram)
diagram.plot("sherrington_kirkpatrick.pdf")
diagram.to_csv("sherrington_kirkpatrick.csv")
