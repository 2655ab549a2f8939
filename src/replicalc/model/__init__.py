"""What a user states: weights, patterns, activations and decoders, each read, checked and given its code."""
