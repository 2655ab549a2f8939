"""A potential along the range of one parameter: its branches, which of them is the equilibrium, and its transitions.

The solver *surveys* a few positions, and each point that it finds is followed. More surveys look beside each junction
for the branch that leaves it, and check each stretch that the values make the equilibrium.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from replicalc.errors import NoSolution, NotConverged
from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.branches import Branches, Event, Stretch
from replicalc.solve.continuation.curve import Node
from replicalc.solve.continuation.family import Family
from replicalc.solve.continuation.locating import Located
from replicalc.solve.continuation.surveys import Survey, first_positions, survey
from replicalc.solve.continuation.wells import is_a_well, mirror_images, ties
from replicalc.solve.continuation.zeros import Zero, zeros_of
from replicalc.solve.stationary.kinds import Kind
from replicalc.solve.stationary.surface import Candidate

FIRST_ORDER, CONTINUOUS, SPINODAL = "first order", "continuous", "spinodal"
_BESIDE = 4e-3  # how far from a junction the next branch is looked for
_MOST_SURVEYS = 60
_SAME = 2e-9  # positions


class Gap(NamedTuple):
    """Something that could not be followed or located: why, and the last good place."""

    reason: str
    family: Family
    node: Node
    kind: str = "branch"


class Transition(NamedTuple):
    kind: str
    place: Located
    notes: tuple[str, ...] = ()


class Phase(NamedTuple):
    """An interval of positions, and the stretch that is the equilibrium there, if any is."""

    low: float
    high: float
    best: Stretch | None


class Section:
    """``branches`` are lists of stretches. The ``phases`` cover the range in order, and ``gaps`` say what is missing."""

    def __init__(
        self,
        family: Family,
        targets: Targets,
        zeros: Sequence[str] = (),
        advance: Callable[[], None] = lambda: None,
    ) -> None:
        self.family, self.targets, self._zeros = family, targets, zeros
        self._follower, self._advance = Branches(family, targets, zeros), advance
        self.branches: list[list[Stretch]] = []
        self.phases: list[Phase] = []
        self.wells: list[Stretch] = []
        self.images: dict[Stretch, Stretch] = {}  # for each mirror image, the well that stands for it
        self._surveys: list[Survey] = []
        self._verdicts: dict[float, Stretch | None] = {}  # the equilibrium, where the solver has said
        self._stranded: list[Gap] = []
        self._is_well: dict[Stretch, bool] = {}
        self._ties: dict[tuple[Stretch, Stretch], list[tuple[Node, Located | None]]] = {}
        wanted = first_positions(family)
        while wanted and len(self._surveys) < _MOST_SURVEYS:
            for position in wanted:
                self._survey(position)
            self._arrange()
            wanted = self._unexplored() or self._unchecked()
        if not self.branches and not self._stranded:
            raise next(each.error for each in reversed(self._surveys) if each.error)

    @property
    def stretches(self) -> list[Stretch]:
        return [each for branch in self.branches for each in branch]

    def _survey(self, position: float) -> None:
        found = survey(self.family, position)
        self._surveys.append(found)
        self._advance()
        if isinstance(found.error, NoSolution):
            self._verdicts[position] = None
        for number, (candidate, kind) in enumerate(found.found):
            if (stretch := self._holding(position, candidate)) is None:
                if (branch := self._follower.through(position, candidate)) == []:
                    continue
                self._add(branch or [])
                stretch = self._holding(position, candidate)
            if stretch is None:
                if not candidate.solution.is_singular:
                    self._stranded.append(
                        self._gap("No branch could be followed from this point", candidate, position)
                    )
                continue
            if any(end.kind != "range" and abs(end.position - position) < 1e-6 for end in stretch.ends):
                continue  # it lies on the next stretch as well
            stretch.kinds.append(kind)
            self._is_well.pop(stretch, None)
            if number == 0:
                self._verdicts[position] = stretch

    def _gap(self, reason: str, candidate: Candidate, position: float) -> Gap:
        locus = self._follower.condition_of(candidate).locus(self.family)
        point = np.append(candidate.place, position)
        return Gap(reason, self.family, Node(point, np.eye(len(point))[-1], locus))

    def _holding(self, position: float, candidate: Candidate) -> Stretch | None:
        return next((each for each in self.stretches if each.holds(position, candidate)), None)

    def _add(self, branch: list[Stretch]) -> None:
        """It replaces one that was lost, if it passes through that one's last point."""

        def is_passed(end: Event) -> bool:
            return end.kind == "lost" and any(
                each.covers(end.position, -1e-6) and each.curve.nearest(end.node.point)[1] < 1e-4
                for each in branch
            )

        kept = [old for old in self.branches if not (is_passed(old[0].ends[0]) or is_passed(old[-1].ends[1]))]
        self.branches = kept + [branch] * bool(branch)
        self._verdicts = {
            at: best for at, best in self._verdicts.items() if best is None or best in self.stretches
        }

    def _arrange(self) -> None:
        """Finds the wells, and the best of them at each position."""
        equilibria = [each.found[0][0] for each in self._surveys if each.found]
        reference = min(equilibria, key=lambda each: each.pinned.sum() + each.exchanged.sum(), default=None)
        for each in self.stretches:
            if each not in self._is_well:
                self._is_well[each] = is_a_well(each, reference)
        self.wells = [each for each in self.stretches if self._is_well[each]]
        self.images = mirror_images(self.wells)
        wells = self._distinct
        for pair in itertools.combinations(wells, 2):
            if pair not in self._ties:
                self._ties[pair] = ties(*pair, self.targets)
        borders = [0.0, 1.0, *(each for well in wells for each in well.span)]
        borders += [
            _position(*each) for pair in itertools.combinations(wells, 2) for each in self._ties[pair]
        ]
        self.phases = []
        for low, high in itertools.pairwise(np.unique(np.clip(borders, 0, 1)).tolist()):
            if high - low > _SAME:
                self.phases.append(Phase(low, high, self._best(low, high)))

    @property
    def _distinct(self) -> list[Stretch]:
        return [each for each in self.wells if each not in self.images]

    def _rivals(self, low: float, high: float) -> list[Stretch]:
        return [each for each in self._distinct if each.covers((low + high) / 2, 0.0)]

    def _said(self, low: float, high: float) -> dict[float, Stretch | None]:
        """The solver's verdicts in an interval. One at a border between two belongs to neither."""
        inside = {
            at: best
            for at, best in self._verdicts.items()
            if low + 1e-7 * (low > 0) <= at <= high - 1e-7 * (high < 1)
        }
        return {
            at: best and self.images.get(best, best)
            for at, best in sorted(inside.items(), key=lambda each: each[0])
        }

    @property
    def _is_by_value(self) -> bool:
        """Whether the best value decides. Inner unknowns of the other sense may not attain it, or it may be infinite."""
        senses = set(self.family.landscape.senses) - {0}
        return len(senses) == 1 and None not in self._verdicts.values()

    def _best(self, low: float, high: float) -> Stretch | None:
        rivals, said = self._rivals(low, high), self._said(low, high)
        if said and not self._is_by_value:
            return next(iter(said.values()))
        if len(rivals) < 2:
            return next(iter(rivals), None)
        landscape, middle = self.family.landscape, (low + high) / 2
        sense = 1 if landscape.extremize[0][1] == "min" else -1
        values = np.array([sense * each.values(np.array([middle]))[0] for each in rivals])
        if np.diff(np.sort(values))[0] < 1e-5 * np.abs(values).max(initial=1.0):
            values = np.array([sense * each.value(middle)[0] for each in rivals])
        return rivals[int(np.nanargmin(values))]

    def _fresh(self, positions: Sequence[float], apart: float) -> list[float]:
        fresh: list[float] = []
        for each in positions:
            if 0 < each < 1 and all(
                abs(each - other) > apart for other in (*fresh, *(s.position for s in self._surveys))
            ):
                fresh.append(each)
        return fresh

    def _partners(self, event: Event, branch: list[Stretch]) -> Iterator[Event]:
        """The junctions of other branches that lie in the same place."""
        for other in (end for each in self.stretches if each not in branch for end in each.ends):
            shares = np.tanh(other.node.point[:-1] / 2) - np.tanh(event.node.point[:-1] / 2)
            if (
                other.is_junction
                and abs(other.position - event.position) < 1e-3
                and np.abs(shares).max() < 0.05
            ):
                yield other

    def _unexplored(self) -> list[float]:
        """Beside a junction with no second branch, beyond a lost end, and beside a survey that has failed."""
        wanted = [
            each.position
            for each in self._surveys[: len(first_positions(self.family))]
            if isinstance(each.error, NotConverged)
        ]
        for branch in self.branches:
            ends = dict.fromkeys(end for each in branch for end in each.ends)
            wanted += [
                end.position
                for end in ends
                if end.kind == "lost" or (end.is_junction and not any(self._partners(end, branch)))
            ]
        return self._fresh([each + side * _BESIDE for each in wanted for side in (1, -1)], _BESIDE / 2)[:1]

    def _unchecked(self) -> list[float]:
        """Where the solver has not yet confirmed the equilibrium, or has given two in one phase."""
        wanted = []
        for best, group in itertools.groupby(self.phases, lambda each: each.best):
            phases = list(group)
            if not self._said(phases[0].low, phases[-1].high):
                wanted.append(max(phases, key=lambda each: each.high - each.low))
            if not self._is_by_value:
                has_doubt = None in self._verdicts.values()
                wanted += [
                    each
                    for each in phases
                    if not self._said(each.low, each.high)
                    and len(self._rivals(each.low, each.high)) > (not has_doubt)
                    and best
                ]
        positions = [0.47 * low + 0.53 * high for low, high, _ in wanted if high - low > 1e-4]
        return self._fresh(
            positions + [(low + high) / 2 for low, high in self._conflicts() if high - low > 2e-3], 2e-5
        )

    def _conflicts(self) -> list[tuple[float, float]]:
        """Pairs of surveys within one phase between which the solver's equilibrium changes."""
        pairs = (
            pair
            for each in self.phases
            for pair in itertools.pairwise(self._said(each.low, each.high).items())
        )
        return [
            (low, high)
            for (low, first), (high, second) in pairs
            if first is not second and not self._is_by_value
        ]

    def best_at(self, position: float) -> list[Stretch]:
        """The equilibrium here; at a transition, that of either side."""
        near = (each.best for each in self.phases if each.low - _SAME <= position <= each.high + _SAME)
        return list(dict.fromkeys(filter(None, near)))

    def kind_at(self, stretch: Stretch, position: float) -> Kind:
        if stretch not in self.wells:
            return "unstable"
        return "equilibrium" if self.images.get(stretch, stretch) in self.best_at(position) else "metastable"

    def transitions(self) -> tuple[list[Transition], list[Gap]]:
        """Those that were located, in order; and all that is missing."""
        found: list[Transition] = []
        gaps = list(self.lost())
        zeros = ((name, each.node, each.place, ()) for name in self._zeros for each in self.zeros(name))
        for kind, node, place, notes in (*self._first_order(), *self._instabilities(), *zeros):
            if place is None:
                gaps.append(Gap("A transition near this point could not be located", self.family, node, kind))
            elif abs(place.positions[0] - 0.5) <= 0.5 + place.radius + 1e-13:
                found.append(Transition(kind, place, notes))
        distinct: list[Transition] = []
        for each in sorted(found, key=lambda each: (each.kind != CONTINUOUS, each.place.radius)):
            if not any(_is_same(each, other) for other in distinct):
                distinct.append(each)
        return sorted(distinct, key=lambda each: each.place.positions[0]), gaps

    def changes(self) -> list[tuple[Phase, Phase]]:
        """The neighbouring phases that have different equilibria."""
        return [
            (before, after)
            for before, after in itertools.pairwise(self.phases)
            if before.best is not after.best
        ]

    def is_at_stake(self, gap: Gap) -> bool:
        """Whether the equilibrium may be missing there, and not just an unstable branch."""
        return not any(
            each not in self.wells and gap.node in (end.node for end in each.ends) for each in self.stretches
        )

    def lost(self) -> Iterator[Gap]:
        """What could not be followed."""
        yield from self._stranded
        for end in (end for each in self.stretches for end in each.ends if end.kind == "lost"):
            yield Gap("A branch could not be followed beyond this point", self.family, end.node)
        for low, high in self._conflicts():
            best = self._verdicts[low] or self._verdicts[high]
            assert best is not None
            reason = f"The equilibrium changes between this point and {self.family.place([high])}, by no transition of a branch"
            yield Gap(reason, self.family, best.guess(low))
        for before, after in self.changes():
            stays = (
                before.best
                and after.best
                and (before.best.covers(after.high) or after.best.covers(before.low))
            )
            if stays and not self._ties_between(before, after) and not _are_level(before, after):
                assert before.best is not None
                yield Gap(
                    "The equilibrium jumps here, though the values do not tie",
                    self.family,
                    before.best.guess(before.high),
                )

    def _ties_between(self, before: Phase, after: Phase) -> list[tuple[Node, Located | None]]:
        pairs = itertools.permutations((before.best, after.best))
        found = (each for pair in pairs for each in self._ties.get(pair, ()))  # type: ignore[arg-type]
        return [each for each in found if before.high - _SAME <= _position(*each) <= after.low + _SAME]

    def _first_order(self) -> Iterator[tuple[str, Node, Located | None, tuple[str, ...]]]:
        for pair in itertools.combinations(self._distinct, 2):
            for node, place in self._ties[pair]:
                best = set(self.best_at(float(np.clip(_position(node, place), 0, 1))))
                is_at_an_end = abs(_position(node, place) - 0.5) > 0.5 - _SAME
                if best >= set(pair) or (is_at_an_end and best & set(pair)):
                    yield FIRST_ORDER, node, place, ()

    def _instabilities(self) -> Iterator[tuple[str, Node, Located | None, tuple[str, ...]]]:
        for well in self._distinct:
            branch = next(each for each in self.branches if well in each)
            for end in well.ends:
                if end.kind != "fold" and not end.is_junction:
                    continue
                # A branch that runs into an edge is located more closely from that edge.
                partners = list(self._partners(end, branch))
                on_the_edge = [each for each in partners if each.kind != "edge"]
                if end.kind == "edge" and not on_the_edge and self._only_touches(end, partners):
                    continue
                place = (
                    next((each.located for each in on_the_edge if end.kind == "edge" and each.located), None)
                    or end.located
                )
                position = _position(end.node, place)
                side = math.copysign(1, sum(well.span) / 2 - end.position)
                inside, beyond = (self._beside(position, each) for each in (side, -side))
                if abs(position - 0.5) > 0.5 - 1e-6:  # only one side is known
                    best = self.phases[-(position > 0.5)].best
                    beyond = inside = (
                        well
                        if best
                        and math.isclose(
                            best.value(position)[0], well.value(position)[0], rel_tol=1e-9, abs_tol=1e-12
                        )
                        else None
                    )
                if end.is_junction and inside is well and beyond:
                    yield CONTINUOUS, end.node, place, ()
                else:
                    notes = ("There is no equilibrium beyond this point.",) * (inside is well and not beyond)
                    yield SPINODAL, end.node, place, notes

    def _only_touches(self, end: Event, partners: Sequence[Event]) -> bool:
        """Whether a well reaches an edge and comes back, as the overlap of a paramagnet does where its field vanishes."""
        others = (well for well in self.wells for each in partners if each in well.ends)
        sides = {
            math.copysign(1, sum(well.span) / 2 - end.position)
            for well in (*others, *(w for w in self.wells if end in w.ends))
        }
        return len(sides) > 1 or abs(end.position - 0.5) > 0.5 - 2e-3

    def _beside(self, position: float, side: float) -> Stretch | None:
        """The equilibrium on one side. A branch that runs into an edge ends a little short of it."""
        phases = [each for each in self.phases if ((each.low + each.high) / 2 - position) * side > 0][
            :: int(side)
        ]
        return next((each.best for each in phases if each.best or each.high - each.low > 1e-3), None)

    def zeros(self, name: str, with_jumps: bool = False) -> list[Zero]:
        """Those of an observable on the equilibrium."""
        found: list[Zero] = []
        for branch in self.branches:
            phases = [each for each in self.phases if each.best in branch]
            for zero in zeros_of(name, branch, self.targets) if phases else ():
                near = (
                    each.best
                    for each in phases
                    if each.low - zero.margin <= zero.position <= each.high + zero.margin
                )
                is_new = all(abs(each.position - zero.position) > each.margin + zero.margin for each in found)
                if set(near) & set(zero.stretches(branch)) and is_new and (with_jumps or not zero.is_a_jump):
                    found.append(zero)
        return found


def _are_level(before: Phase, after: Phase) -> bool:
    assert before.best and after.best
    return math.isclose(
        before.best.value(before.high)[0], after.best.value(after.low)[0], rel_tol=1e-9, abs_tol=1e-12
    )


def _position(node: Node, place: Located | None) -> float:
    return float(place.positions[0] if place else node.point[-1])


def _is_same(first: Transition, second: Transition) -> bool:
    """Mirror images are, and so are the ends of two wells that meet."""
    a, b = first.place, second.place
    kinds = {first.kind, second.kind}
    if not (len(kinds) == 1 or kinds == {CONTINUOUS, SPINODAL}):
        return False
    values = [each.solution.fields["value"] for each in (a, b)]
    is_level = values[0] == values[1] or abs(values[0] - values[1]) <= 1e-9 + 10 * sum(
        each.solution.uncertainty["value"] for each in (a, b)
    )
    return bool(abs(a.positions[0] - b.positions[0]) <= a.radius + b.radius + 1e-12 and is_level)
