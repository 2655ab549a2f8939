"""Quadrature rules that the methods share: for one unit, for counts of units, and for series and their transforms."""
