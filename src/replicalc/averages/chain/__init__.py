"""Nested Gaussian averages, level by level: the back end of broken replica symmetry with one field."""
