"""Symbolic engines. They hold methods, and no result of the theory."""
