"""Broken replica symmetry with one field, at any number of steps."""
