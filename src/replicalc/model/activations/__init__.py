"""Activations of the infinitely wide tree: from a name or a formula to its overlap map Q2(q)."""
