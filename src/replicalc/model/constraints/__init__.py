"""The weight of a pattern as the solvers need it. A margin and label noise need no SymPy."""
