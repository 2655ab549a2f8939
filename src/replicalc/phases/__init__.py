"""What `Potential.branches`, `transitions` and `phase_diagram` do with their arguments, and what they return."""

from replicalc.phases.results import Branches, Line, LostWarning, PhaseDiagram, Transitions

__all__ = ["Branches", "Line", "LostWarning", "PhaseDiagram", "Transitions"]
