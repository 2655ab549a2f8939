"""What happens along a `Section`: its transitions, and the gaps where something could not be followed."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from replicalc.solve.continuation.branches import Event, Spot, Stretch
from replicalc.solve.continuation.located import Located
from replicalc.solve.continuation.section import SAME, Gap, Phase, Section
from replicalc.solve.continuation.zeros import Zero, zeros_of

FIRST_ORDER, CONTINUOUS, SPINODAL = "first order", "continuous", "spinodal"
_SLIVER = 1e-5
_JUMPS = "The unknowns jump here, though the values meet at a tangent."
_DIVERGES = "On one side the equilibrium lies on an edge, where its value is infinite. This is the point of the other."
NOTHING_BEYOND = "There is no equilibrium beyond this point."

_Found = Iterator[tuple[str, Spot | Zero, tuple[str, ...]]]  # kinds, with their spots and notes


class Transition(NamedTuple):
    kind: str
    place: Located
    notes: tuple[str, ...] = ()


def transitions_of(section: Section, observables: Sequence[str] = ()) -> tuple[list[Transition], list[Gap]]:
    """Those that were located, in order, with the zeros of these observables; and all that is missing."""
    found, gaps = list[Transition](), list(gaps_of(section))
    zeros: _Found = (
        (name, each, ()) for name in observables for each in zeros_on(section, name) if not each.is_a_jump
    )
    for kind, spot, notes in (
        *_first_order(section),
        *_divergences(section),
        *_instabilities(section),
        *zeros,
    ):
        if spot.place is None:
            gaps.append(
                Gap("A transition near this point could not be located", section.family, spot.node, kind)
            )
        elif abs(spot.position - 0.5) <= 0.5 + spot.place.radius + 1e-13:
            found.append(Transition(kind, spot.place, notes))
    distinct: list[Transition] = []
    for each in sorted(found, key=lambda each: (each.kind != CONTINUOUS, each.place.radius)):
        if not any(_is_same(each, other) for other in distinct):
            distinct.append(each)
    return sorted(distinct, key=lambda each: each.place.positions[0]), gaps


def gaps_of(section: Section) -> Iterator[Gap]:
    """What could not be followed, and where the equilibrium changes for no reason that was found."""
    family = section.family
    yield from section.stranded
    for end in (end for each in section.stretches for end in each.ends if end.kind == "lost"):
        yield Gap("A branch could not be followed beyond this point", family, end.node)
    for low, high, best in section.conflicts():
        assert best is not None
        reason = f"The equilibrium changes between this point and {family.place([high])}, with no transition"
        yield Gap(reason, family, best.guess(low))
    for before, after in section.changes():
        first, second = before.best, after.best
        if not (first and second and (first.covers(after.high) or second.covers(before.low))):
            continue
        if (
            min(before.high, 1 - after.low) < _SLIVER
        ):  # right at an end of the range the model may be singular
            continue
        if not (_has_a_tie(section, before, after) or _are_level(first, second, before.high)):
            yield Gap(
                "The equilibrium jumps here, though the values do not tie", family, first.guess(before.high)
            )


def zeros_on(section: Section, name: str) -> list[Zero]:
    """Where an observable changes sign within a stretch of the equilibrium."""
    found: list[Zero] = []
    for branch in section.branches:
        phases = [each for each in section.phases if each.best in branch]
        for zero in zeros_of(name, branch, section.targets) if phases else ():
            near = {
                best for low, high, best in phases if low - zero.margin <= zero.position <= high + zero.margin
            }
            is_new = all(abs(each.position - zero.position) > each.margin + zero.margin for each in found)
            if is_new and near & set(zero.stretches(branch)):
                found.append(zero)
    return found


def _has_a_tie(section: Section, before: Phase, after: Phase) -> bool:
    spots = (
        each for pair, own in section.ties.items() if set(pair) == {before.best, after.best} for each in own
    )
    return any(before.high - SAME <= each.position <= after.low + SAME for each in spots)


def _are_level(first: Stretch, second: Stretch, position: float) -> bool:
    return math.isclose(first.value(position)[0], second.value(position)[0], rel_tol=1e-9, abs_tol=1e-12)


def _first_order(section: Section) -> _Found:
    for pair, spots in section.ties.items():
        for spot in spots:
            best = set(section.best_at(float(np.clip(spot.position, 0, 1))))
            if best >= set(pair) or (abs(spot.position - 0.5) > 0.5 - SAME and best & set(pair)):
                yield FIRST_ORDER, spot, ()


def _divergences(section: Section) -> _Found:
    """Where a corner with an infinite value takes over from a well that goes on."""
    name = section.family.divergence_name
    for zero in zeros_on(section, name) if section.family.divergence_borders else ():
        if any(each.covers(zero.position, -_SLIVER) for each in section.best_at(zero.position)):
            yield FIRST_ORDER, zero, (_DIVERGES,)


def _instabilities(section: Section) -> _Found:
    """At the ends of the wells."""
    for well, end in ((each, end) for each in section.distinct_wells for end in each.ends):
        if end.kind != "fold" and not end.is_junction:
            continue
        partners = list(section.partners(end)) if end.kind == "edge" else []
        on_the_edge = [each for each in partners if each.kind != "edge"]
        if end.kind == "edge" and not on_the_edge and _only_touches(section, end, partners):
            continue
        # A branch that runs into an edge is located more closely from that edge.
        spot = Spot(end.node, next((each.located for each in (*on_the_edge, end) if each.located), None))
        side = _side(well, end)
        inside = end.position + side * _SLIVER if end.kind == "edge" else spot.position
        is_best, beyond = _beside(section, inside, side) is well, _beside(section, spot.position, -side)
        goes_on = beyond is not None
        if abs(spot.position - 0.5) > 0.5 - 1e-6:  # only one side is known
            best = _beside(section, spot.position, -1 if spot.position > 0.5 else 1)
            is_best = goes_on = best is not None and _are_level(best, well, spot.position)
        meets = any(abs(each - spot.position) < _SLIVER for each in section.family.divergence_borders)
        if end.kind == "edge" and is_best and meets:  # it runs into the corner just as that takes over
            yield CONTINUOUS, spot, ()
        elif end.is_junction and is_best and goes_on:
            jumps = (
                beyond and beyond is not well and beyond.covers(spot.position, -1e-3)
            )  # it does not begin here
            yield CONTINUOUS, spot, (_JUMPS,) * bool(jumps)
        else:
            yield SPINODAL, spot, (NOTHING_BEYOND,) * (is_best and not goes_on)


def _side(well: Stretch, end: Event) -> int:
    """Of an end, on which the well lies."""
    return 1 if sum(well.span) / 2 > end.position else -1


def _only_touches(section: Section, end: Event, partners: Sequence[Event]) -> bool:
    """Whether a well reaches an edge and comes back, as the overlap of a paramagnet does where its field vanishes."""
    sides = {_side(well, end) for well in section.wells if {end, *partners} & set(well.ends)}
    return len(sides) > 1 or abs(end.position - 0.5) > 0.5 - 2e-3


def _beside(section: Section, position: float, side: int) -> Stretch | None:
    """The equilibrium on one side. A branch that runs into an edge ends a little short of it."""
    phases = [each for each in section.phases if ((each.low + each.high) / 2 - position) * side > 0]
    return next((best for low, high, best in phases[::side] if best or high - low > 1e-3), None)


def _is_same(first: Transition, second: Transition) -> bool:
    """Mirror images are, and so are the ends of two wells that meet."""
    return (first.kind == second.kind or {first.kind, second.kind} == {CONTINUOUS, SPINODAL}) and coincide(
        first, second
    )


def coincide(first: Transition, second: Transition) -> bool:
    """Whether they have the same position and the same value."""
    a, b = first.place, second.place
    margin = 1e-9 + 10 * (a.solution.uncertainty["value"] + b.solution.uncertainty["value"])
    is_level = math.isclose(
        a.solution.fields["value"], b.solution.fields["value"], rel_tol=1e-9, abs_tol=margin
    )
    return bool(abs(a.positions[0] - b.positions[0]) <= a.radius + b.radius + 1e-12 and is_level)
