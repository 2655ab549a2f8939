"""Quadrature, averages over votes and root finding. No formula of the theory is written here."""
