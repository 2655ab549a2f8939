"""What belongs to the paper alone: the equations of a tree machine with K votes, and its capacities."""
