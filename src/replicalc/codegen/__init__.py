"""Turns the derived expressions into source code and the formula catalogue."""
