"""What the solver is told of a derived theory: where to start, and what its edges and its fields mean."""

from collections.abc import Sequence

import sympy as sp

from replicalc.solve.stationary.premises import Premises
from replicalc.symbolic.nodes import Average
from replicalc_derivations.replica.appendix import Theory

DIVERGENCE, PERFECT_VALUE = "divergence", "perfect_value"
_NO_MINIMISER = (
    "the weights, or their response to a force, grow without bound. Then the loss has no minimiser, as when the "
    "examples can be separated, or its minimisers form an unbounded set, as when they are too few. Add a penalty, or "
    "give weights='spherical'."
)
_JUMPS = (
    "the minimiser of the {} jumps here, and where that is smooth the place of a jump is not covered. Give a piecewise "
    "quadratic one, or a temperature above 0."
)
_UNSTABLE = "The replicon is positive: replica symmetry is unstable here, so this point is an approximation."
_NO_SOLUTIONS = "The entropy is negative: no solutions are left, and this point has no physical meaning."


def _starts(theory: Theory, pairs: int) -> tuple[tuple[float, ...], ...]:
    """The coordinates of students that know little or much of their teacher, and agree little or much.

    ``pairs`` is the number of overlaps that have a conjugate.
    """
    names = [each.name for each in theory.unknowns]
    if not theory.observables or "magnetization" in theory.observables or len(names) == 1 or pairs == 1:
        return ()

    def start(t: float) -> dict[str, float]:
        overlaps = {"R": 0.6 if theory.is_convex else 0.6 * max(1 + t, 0.2), "norm": -t / 2, "chi": -t}
        overlaps["q"] = 0.1 + (-t / 2 if "chi" in names else t / 3)
        return overlaps | {"R_hat": 0.5 + max(t, 0) / 2, "V_hat": 0.1 + t / 2, "q_hat": t / 2}

    ladder = (0.0, -1.5, 1.5, 3.5, 6.0) if theory.is_convex else (0.0, -1.5, 1.5, -4.0, 4.0, 7.0)
    return tuple(tuple(start(t)[name] for name in names) for t in ladder)


def _coupling(theory: Theory) -> tuple[tuple[float, ...], ...]:
    conjugates = [each for each in theory.unknowns if each not in theory.senses]
    if not conjugates or len(conjugates) != len(theory.senses):
        return ()
    joint = sp.Add(
        *(each for each in sp.Add.make_args(theory.expr) if not each.has(Average) and each.has(*conjugates))
    )
    return tuple(tuple(float(joint.diff(overlap, each)) for each in conjugates) for overlap in theory.senses)


def observables_of(theory: Theory) -> dict[str, sp.Expr]:
    """With those that the solver reads."""
    own = {DIVERGENCE: theory.perfection, PERFECT_VALUE: theory.perfect_value}
    return theory.observables | {name: each for name, each in own.items() if each is not None}


def premises_of(theory: Theory, requirements: Sequence[str]) -> Premises:
    """``requirements`` are its conditions in the user's symbols."""
    names = [each.name for each in theory.unknowns]
    walls = [
        (each.name, *((1, _JUMPS.format("loss")) if each.name == "chi" else (-1, _JUMPS.format("penalty"))))
        for each in theory.walls
    ]
    if (
        "chi" in names
        and "training_loss" in theory.observables
        and not any(each[0] == "chi" for each in walls)
    ):
        walls.append(("chi", 1, _NO_MINIMISER))
    if "norm" in names and "training_loss" in theory.observables and not theory.is_confined:
        walls.append(("norm", 1, _NO_MINIMISER))
    coupling = _coupling(theory)
    return Premises(
        _starts(theory, len(coupling)),
        coupling,
        theory.is_convex,
        _NO_MINIMISER * (theory.is_convex and not theory.is_confined),
        tuple(requirements),
        tuple(walls),
        DIVERGENCE * (theory.perfection is not None),
        (("replicon", 1, _UNSTABLE), *[("value", -1, _NO_SOLUTIONS)] * theory.is_a_count),
        has_equilibrium="training_loss" in theory.observables and theory.is_confined and not theory.many,
        corner=PERFECT_VALUE * (theory.perfect_value is not None),
        lagging=(("replicon", "R", "R_hat", "q_hat"), *[("test_error", "q", "chi")] * theory.is_convex),
    )
