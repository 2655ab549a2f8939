"""The one solver. It knows no physics, and needs NumPy and SciPy only.

    search (scan) -> newton -> refinement -> choice          `solve.continuation` moves parameters

A model gives it a `system.System`: equations and fields at any point, on ever finer rules for its averages.
`Potential.write` copies these modules into the one that it writes, so no name may be defined in two of them.
"""
