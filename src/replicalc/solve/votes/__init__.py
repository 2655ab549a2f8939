"""A machine with K votes, put to the solver: its rules, where to scan for its branches, and its loads."""
