"""Topics that make code only: the integrands of the solvers at finite K, in forms that keep their digits."""
