"""What belongs to the paper's machine alone: its theory at any K, its limits, and the integrands of its solvers."""
