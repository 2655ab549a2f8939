"""The solver, as parameters move: branches, transitions, and the lines of a phase diagram.

curve        pseudo-arclength continuation of any equations
conditions   the equations of a branch, a fold, a tie and the like; `locating` solves them with error bounds
tracing      a curve of those, to the edges of the domains and along them
branches -> section -> transitions (one parameter)  ->  lines -> diagram (two)
    walks -> thresholds, for the built-in models
"""
