"""The theory of tree committee machines, derived from the model."""
