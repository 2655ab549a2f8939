"""A potential along the range of one parameter: its branches, and which of them is the equilibrium where.

The solver *surveys* a few positions, and each point that it finds is followed. More surveys look beside each junction
for the branch that leaves it, and check each stretch that the values make the equilibrium.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from replicalc.errors import NoSolution, NotConverged
from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.branches import Branches, Event, Spot, Stretch
from replicalc.solve.continuation.curve import Node
from replicalc.solve.continuation.family import Family
from replicalc.solve.continuation.surveys import Survey, first_positions, inner_points, survey
from replicalc.solve.continuation.wells import difference, is_a_well, mirror_images, ties
from replicalc.solve.stationary.kinds import Kind
from replicalc.solve.stationary.surface import Candidate

_BESIDE = 4e-3  # how far from a junction the next branch is looked for
_MOST_SURVEYS = 60
SAME = 2e-9  # positions


class Gap(NamedTuple):
    """Something that could not be followed or located: why, and the last good place."""

    reason: str
    family: Family
    node: Node
    kind: str = "branch"


class Phase(NamedTuple):
    """An interval of positions, and the stretch that is the equilibrium there, if any is."""

    low: float
    high: float
    best: Stretch | None


class Section:
    """Its nodes have these ``observed`` among their fields, and it calls ``advance`` after each survey.

    Attributes
    ----------
    branches
        Each is a list of stretches.
    wells, ties
        The stretches that are locally stable; and for each pair of those, where their values cross.
    phases
        They cover the range, in order.
    """

    def __init__(
        self,
        family: Family,
        targets: Targets,
        observed: Sequence[str] = (),
        advance: Callable[[], None] = lambda: None,
    ) -> None:
        self.family, self.targets = family, targets
        observed = list(dict.fromkeys([*observed, *filter(None, [family.divergence_name])]))
        self._follower, self._advance = Branches(family, targets, observed), advance
        self.branches: list[list[Stretch]] = []
        self.phases: list[Phase] = []
        self.wells: list[Stretch] = []
        self.images: dict[Stretch, Stretch] = {}  # for each mirror image, the well that stands for it
        self._surveys: list[Survey] = []
        self._verdicts: dict[float, Stretch | None] = {}  # the equilibrium, where the solver has said
        self._stranded: list[tuple[float, Candidate]] = []
        self._is_well: dict[Stretch, bool] = {}
        self.ties: dict[tuple[Stretch, Stretch], list[Spot]] = {}
        wanted = first_positions(family)
        while wanted and len(self._surveys) < _MOST_SURVEYS:
            for position in wanted:
                # A branch that lives between the ends alone, and meets no other, seldom lies on an edge.
                is_a_glance = not (family.is_cheap or self.phases) and 0 < position < 1 and any(self.branches)
                self._take((inner_points if is_a_glance else survey)(family, position))
            self._arrange()
            wanted = self._unexplored() or self._unchecked()
        errors = [each.error for each in self._surveys if each.error]
        if errors and not self.branches and not self.stranded:
            raise errors[-1]

    @property
    def stranded(self) -> list[Gap]:
        """The points of the solver from which no branch could be followed, and which no other one has reached."""
        return [
            self._gap("No branch could be followed from this point", candidate, position)
            for position, candidate in self._stranded
            if self._holding(position, candidate) is None
        ]

    @property
    def stretches(self) -> list[Stretch]:
        return [each for branch in self.branches for each in branch]

    def _take(self, found: Survey) -> None:
        position = found.position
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
                    self._stranded.append((position, candidate))
                continue
            if any(end.kind != "range" and abs(end.position - position) < 1e-6 for end in stretch.ends):
                continue  # it lies on the next stretch as well
            if kind is None:
                continue
            stretch.kinds.append(kind)
            self._is_well.pop(stretch, None)
            if number == 0 and kind == "equilibrium":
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
        equilibria = [
            each.found[0][0] for each in self._surveys if each.found and each.found[0][1] == "equilibrium"
        ]
        reference = min(equilibria, key=lambda each: each.pinned.sum() + each.exchanged.sum(), default=None)
        for each in self.stretches:
            if each not in self._is_well:
                self._is_well[each] = is_a_well(each, reference)
        self.wells = [each for each in self.stretches if self._is_well[each]]
        self.images = mirror_images(self.wells)
        wells = self.distinct_wells
        pairs = itertools.combinations(wells, 2)
        self.ties = {
            pair: self.ties[pair] if pair in self.ties else ties(*pair, self.targets) for pair in pairs
        }
        borders = [0.0, 1.0, *self.family.divergence_borders, *(each for well in wells for each in well.span)]
        borders += [each.position for spots in self.ties.values() for each in spots]
        self.phases = []
        for low, high in itertools.pairwise(np.unique(np.clip(borders, 0, 1)).tolist()):
            if high - low > SAME:
                self.phases.append(Phase(low, high, self._best(low, high)))

    @property
    def distinct_wells(self) -> list[Stretch]:
        return [each for each in self.wells if each not in self.images]

    def _rivals(self, low: float, high: float) -> list[Stretch]:
        return [each for each in self.distinct_wells if each.covers((low + high) / 2, 0.0)]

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
        """Whether the best value decides. Unknowns of the other sense may not attain it, or it may be infinite."""
        senses = set(self.family.landscape.senses) - {0}
        return len(senses) == 1 and None not in self._verdicts.values()

    def _best(self, low: float, high: float) -> Stretch | None:
        if self.family.diverges((low + high) / 2):
            return None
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

    def partners(self, event: Event) -> Iterator[Event]:
        """The junctions of other branches that lie in the same place."""
        branch = next(each for each in self.branches if any(event in stretch.ends for stretch in each))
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
                if end.kind == "lost" or (end.is_junction and not any(self.partners(end)))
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
        # A branch that runs into an edge ends a little short of it, which leaves a sliver with no equilibrium.
        positions = [
            0.47 * low + 0.53 * high for low, high, best in wanted if high - low > (1e-4 if best else 2e-3)
        ]
        return self._fresh(
            positions + [(low + high) / 2 for low, high, _ in self.conflicts() if high - low > 2e-3], 2e-5
        )

    def conflicts(self) -> list[Phase]:
        """Pairs of surveys within one phase between which the solver's equilibrium changes, with one of the two."""
        pairs = (
            pair
            for each in self.phases
            for pair in itertools.pairwise(self._said(each.low, each.high).items())
        )
        return [
            Phase(low, high, first or second)
            for (low, first), (high, second) in pairs
            if first is not second and not self._is_by_value
        ]

    def doubts(self) -> list[str]:
        """Why the solver has confirmed no equilibrium in a phase, for each in which it was asked and has failed."""
        found = ["The search for more branches was given up."] * (len(self._surveys) >= _MOST_SURVEYS)
        for low, high, _ in self.phases:
            errors = [each.error for each in self._surveys if low <= each.position <= high and each.error]
            if errors and high - low > 2 * _BESIDE and not self._said(low, high):
                found.append(
                    f"From {self.family.place([low])} to {self.family.place([high])} no equilibrium is "
                    f"confirmed. {errors[0]}"
                )
        return found

    def best_at(self, position: float) -> list[Stretch]:
        """The equilibrium here; at a transition, that of either side."""
        near = (each.best for each in self.phases if each.low - SAME <= position <= each.high + SAME)
        return list(dict.fromkeys(filter(None, near)))

    def kind_at(self, stretch: Stretch, position: float) -> Kind:
        if stretch not in self.wells:
            return "unstable"
        well = self.images.get(stretch, stretch)
        best = self.best_at(position := float(np.clip(position, *well.span)))
        is_best = well in best or any(not difference(well, each, position) for each in best)
        return "equilibrium" if is_best else "metastable"

    def changes(self) -> list[tuple[Phase, Phase]]:
        """The neighbouring phases that have different equilibria."""
        return [
            (before, after)
            for before, after in itertools.pairwise(self.phases)
            if before.best is not after.best
        ]
