"""The capacity with one step of symmetry breaking, at any K."""
