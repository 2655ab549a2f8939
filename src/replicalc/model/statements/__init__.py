"""From the arguments of `replicalc.theory` to a statement: laws, labels, losses and penalties."""
