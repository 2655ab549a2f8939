"""Averages over the votes of K units."""
