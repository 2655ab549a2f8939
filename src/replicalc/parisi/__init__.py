"""Parisi's functional for storage with one output field, in code that was generated ahead of time."""
