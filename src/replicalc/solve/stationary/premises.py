"""What a derivation knows of its potential, beyond the expression."""

from typing import Any, NamedTuple


class Premises(NamedTuple):
    """All of it is plain data. A potential that was typed in has none.

    Attributes
    ----------
    starts
        The coordinates from which Newton's method reaches every well. With them, no grid is searched unless they fail.
    coupling
        If each unknown has a conjugate, and the two groups meet in a bilinear term alone: the matrix of that. A single
        conjugate has to be positive.
    has_one_root, no_root
        Whether there is one stationary point at most; and if there may be none, what that means.
    has_equilibrium
        Whether there is one at all parameters.
    requirements
        The text of each expression in the parameters that has to be positive.
    walls
        Edges that are no phase: an unknown, the sign of its coordinate there, and what it means to arrive.
    divergence
        An observable of the parameters alone. Where it is negative, the value is infinitely good at the upper ends
        of all domains, and that corner is the equilibrium.
    corner
        Another: the value in that corner, if it is a well with a finite value.
    lagging
        An observable, and then the unknowns on whose common edge it has no limit of its own.
    cautions
        A field, a sign, and the note for a point at which it clearly has that sign.
    """

    starts: tuple[tuple[float, ...], ...] = ()
    coupling: tuple[tuple[float, ...], ...] = ()
    has_one_root: bool = False
    no_root: str = ""
    requirements: tuple[str, ...] = ()
    walls: tuple[tuple[str, int, str], ...] = ()
    divergence: str = ""
    cautions: tuple[tuple[str, int, str], ...] = ()
    has_equilibrium: bool = False
    corner: str = ""
    lagging: tuple[tuple[str, ...], ...] = ()

    @property
    def is_derived(self) -> bool:
        return self != Premises()

    def notes(self, fields: dict[str, Any], errors: dict[str, Any]) -> tuple[str, ...]:
        return tuple(
            note
            for name, sign, note in self.cautions
            if name in fields and sign * fields[name] > errors[name]
        )
