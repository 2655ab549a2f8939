"""The derived formulas."""
