"""A potential over the ranges of two parameters: the lines of its transitions, and where they end or meet.

Sections along the borders and across the middle give transitions, and each is followed as a line. Lines are cut where
they meet. What a piece is, continuous or a spinodal or nothing physical, is read off the sections that cross it. More
sections are made for a piece that none crosses, and beside an end that nothing explains.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from replicalc.errors import NoSolution, NotConverged
from replicalc.solve.accuracy import Targets
from replicalc.solve.continuation.family import Family
from replicalc.solve.continuation.junctions import NEAR, meetings
from replicalc.solve.continuation.lines import Line, Lines, distances, nature
from replicalc.solve.continuation.located import Located
from replicalc.solve.continuation.section import Gap, Section
from replicalc.solve.continuation.transitions import (
    CONTINUOUS,
    FIRST_ORDER,
    SPINODAL,
    Transition,
    coincide,
    transitions_of,
)
from replicalc.solve.stationary.system import Table

_MOST_CUTS = 40
_BESIDE = 0.02  # how far from an end the lines that leave it are looked for


class Cut(NamedTuple):
    """A section along one ``axis``, where the ``other`` position is fixed."""

    axis: int
    other: float
    transitions: Sequence[Transition]
    gaps: Sequence[Gap]

    def positions(self, transition: Transition) -> Table:
        return np.insert(transition.place.positions, 1 - self.axis, self.other)


@dataclass(frozen=True)
class Piece:
    """Of a line, between two arcs. Its ``kinds`` are those of the transitions on it, and its ``ends`` are located."""

    line: Line
    arcs: tuple[float, float]
    ends: tuple[Located | None, Located | None]
    kinds: frozenset[str] = frozenset()

    @property
    def own_arcs(self) -> Table:
        low, high = self.arcs
        return np.concatenate(
            [[low], self.line.arcs[(low + 1e-9 < self.line.arcs) & (self.line.arcs < high - 1e-9)], [high]]
        )

    @property
    def polygon(self) -> Table:
        return self.line.curve.spline(self.own_arcs)[:, -2:]

    def tip(self, side: int) -> Table:
        """The positions of one end."""
        end = self.ends[side]
        return end.positions if end else self.polygon[-side]

    def distance(self, positions: Table) -> float:
        return float(distances(positions, self.polygon[:-1], self.polygon[1:])[0].min())


def first_cuts(family: Family) -> list[tuple[int, float]]:
    """The borders, and more places the cheaper a section is. Those are off centre, where a symmetry may hold."""
    return [
        (axis, other)
        for other in (0.0, 1.0, *([0.229, 0.463, 0.741] if family.is_cheap else [0.463]))
        for axis in (0, 1)
    ]


class Diagram:
    """The physical ``pieces`` of lines, the special ``points``, and the ``gaps`` that say what is missing."""

    def __init__(
        self, family: Family, targets: Targets, zeros: Sequence[str], advance: Callable[[], None]
    ) -> None:
        self.family, self.targets, self._zeros = family, targets, zeros
        self._follower = Lines(family, targets)
        self.cuts: list[Cut] = []
        self._failures: list[str] = []
        self.pieces: list[Piece] = []
        self._lines: list[Line] = []
        self._junctions: list[Located] = []
        self._alone: list[tuple[Cut, Transition]] = []  # through which no line could be followed
        self._unread: list[Gap] = []
        tried, wanted = list[tuple[int, float]](), first_cuts(family)
        while wanted and len(tried) < _MOST_CUTS:
            for axis, other in wanted:
                tried.append((axis, other))
                self._cut(axis, other, is_last=len(tried) == len(wanted))
                advance()
            fresh = (
                (axis, other)
                for axis, other in self._arranged()
                if 0 < other < 1 and all(axis != each or abs(other - at) > 1e-3 for each, at in tried)
            )
            wanted = list(itertools.islice(fresh, 1))

    def _cut(self, axis: int, other: float, is_last: bool) -> None:
        try:
            section = Section(self.family.along(axis, other), self.targets, self._zeros)
        except (NoSolution, NotConverged) as error:
            if is_last and not self.cuts:
                raise
            self._failures += [str(error)] * isinstance(error, NotConverged)
            return
        cut = Cut(axis, other, *transitions_of(section, self._zeros))
        self.cuts.append(cut)
        self._failures += section.doubts()
        for each in cut.transitions:
            if any(self._is_on(line, cut, each) for line in self._lines) or _has_a_twin(cut, each):
                continue
            if line := self._follower.through(each.place, axis, other):
                self._add(line)
            else:
                self._alone.append((cut, each))

    def _is_on(self, line: Line, cut: Cut, transition: Transition) -> bool:
        whole, positions = Piece(line, (0.0, line.arcs[-1]), line.limits), cut.positions(transition)
        is_an_end = any(end and np.abs(end.positions - positions).max() < 1e-6 for end in line.limits)
        return line.nature == nature(transition.place.condition) and (
            is_an_end or whole.distance(positions) < 6e-4
        )

    def _add(self, line: Line) -> None:
        for other in self._lines:
            natures = {line.nature, other.nature}
            if "fold" not in natures and natures & {"tie", "junction"}:
                self._junctions += meetings(line, other, self.targets)
        self._lines.append(line)

    def _cut_up(self, line: Line) -> Iterator[Piece]:
        """At its junctions and cusps, and where another line ends on it."""
        limits = [
            (each, other) for other in self._lines for each in other.limits if each and other is not line
        ]
        merges = [each for each, other in limits if other.nature == "tie"]
        # A spinodal ends where the first-order line does. The curve of a junction goes on, as another kind.
        known = self._junctions + merges
        known += [each for each, other in limits if other.nature == "junction" == line.nature]
        marks: dict[float, Located | None] = dict.fromkeys([0.0, *line.cusps, float(line.arcs[-1])])
        for place in sorted([*known, *filter(None, line.limits)], key=lambda each: -each.radius):
            apart = np.linalg.norm(line.curve.spline(list(marks))[:, -2:] - place.positions, axis=1)
            reach = 0.015 if place in line.limits or (place in merges and line.nature == "fold") else NEAR
            if apart.min() < reach:
                marks |= dict.fromkeys(itertools.compress(marks, apart < apart.min() + 3e-4), place)
            elif line.nature != "fold":
                gaps, shares = distances(place.positions, line.polygon[:-1], line.polygon[1:])
                if gaps[k := int(gaps.argmin())] < 6e-4:
                    marks[float(line.arcs[k] + shares[k] * (line.arcs[k + 1] - line.arcs[k]))] = place
        for low, high in itertools.pairwise(sorted(marks)):
            yield Piece(line, (low, high), (marks[low], marks[high]))

    def _readings(self, piece: Piece) -> list[tuple[float, frozenset[str]]]:
        """The arcs at which sections cross a piece, each with the kinds of transition that it has there."""
        found, polygon, arcs = [], piece.polygon, piece.own_arcs
        for cut in self.cuts:
            heights = polygon[:, 1 - cut.axis] - cut.other
            heights[np.abs(heights) < 1e-8] = 0.0
            for k in np.flatnonzero((heights[:-1] * heights[1:] <= 0) & (heights[:-1] != heights[1:])):
                share, chord = heights[k] / (heights[k] - heights[k + 1]), polygon[k + 1] - polygon[k]
                here, slant = polygon[k] + share * chord, abs(chord[1 - cut.axis]) / np.linalg.norm(chord)
                if slant < 0.02 or any(
                    end and np.abs(end.positions - here).max() < NEAR / 3 for end in piece.ends
                ):
                    continue
                near = [
                    each
                    for each in cut.transitions
                    if abs(each.place.positions[0] - here[cut.axis]) < 6e-4 / slant
                ]
                own = [each for each in near if nature(each.place.condition) == piece.line.nature]
                own = sorted(own, key=lambda each: abs(each.place.positions[0] - here[cut.axis]))[:1]
                kinds = frozenset(each.kind for each in near if own and coincide(each, own[0]))
                if kinds or not (cut.gaps or abs(here[cut.axis] - 0.5) > 0.5 - NEAR):
                    found.append((float(arcs[k] + share * (arcs[k + 1] - arcs[k])), kinds))
        return sorted(found, key=lambda each: each[0])

    def _arranged(self) -> list[tuple[int, float]]:
        """Sets the pieces, and says where more sections are needed."""
        wanted: list[tuple[int, float]] = []
        self.pieces, self._unread = [], []
        for piece in (each for line in self._lines for each in self._cut_up(line)):
            readings, (low, high) = self._readings(piece), piece.arcs
            if not readings and piece.line.nature == "fold":  # a cusp does not change its kind
                readings = [(low, frozenset([SPINODAL]))]
            if not readings:
                if np.ptp(piece.polygon, axis=0).max() > NEAR:
                    wanted += [_across(piece, share) for share in (0.5, 0.3, 0.8)]
                    self._doubt("No section could tell what this line is", piece, (low + high) / 2)
                continue
            runs = [list(group) for _, group in itertools.groupby(readings, lambda each: each[1])]
            for k, run in enumerate(runs):
                is_first, is_last = k == 0, k == len(runs) - 1
                arcs = (low if is_first else run[0][0], high if is_last else run[-1][0])
                ends = (piece.ends[0] if is_first else None, piece.ends[1] if is_last else None)
                if not is_last:  # a line that has not been found crosses in between
                    wanted.append(
                        _across(Piece(piece.line, (run[-1][0], runs[k + 1][0][0]), (None, None)), 0.5)
                    )
                self._keep(Piece(piece.line, arcs, ends, run[0][1]))
        for piece, side in self._loose_ends():
            tip = piece.tip(side)
            wanted += [(axis, tip[1 - axis] + each * _BESIDE) for axis in (0, 1) for each in (1, -1)]
        return wanted

    def _doubt(self, reason: str, piece: Piece, arc: float) -> None:
        kind = " and ".join(sorted(piece.kinds)) or "unknown"
        self._unread.append(Gap(reason, self.family, piece.line.curve.guess(arc), kind))

    def _keep(self, piece: Piece) -> None:
        """Unless it is nothing physical, or the mirror image of another. Only a cusp parts a spinodal."""
        if not piece.kinds or np.ptp(piece.polygon, axis=0).max() < 3e-4:
            return
        for other in (each for each in self.pieces if each.kinds == piece.kinds):
            if max(map(other.distance, piece.polygon)) < 5e-4 and other.line.nature == piece.line.nature:
                return
        last = self.pieces[-1] if self.pieces else None
        goes_on = piece.kinds == {SPINODAL} and piece.arcs[0] not in piece.line.cusps
        if (
            last
            and goes_on
            and (last.line, last.kinds, last.arcs[1]) == (piece.line, piece.kinds, piece.arcs[0])
        ):
            piece = replace(
                self.pieces.pop(), arcs=(last.arcs[0], piece.arcs[1]), ends=(last.ends[0], piece.ends[1])
            )
        self.pieces.append(piece)

    def _ending_at(self, positions: Table, *kinds: str) -> list[Piece]:
        """The pieces of these kinds, once for each end that they have here."""
        ends = itertools.product(self.pieces, (0, 1))
        return [
            each
            for each, side in ends
            if each.kinds & set(kinds) and np.abs(each.tip(side) - positions).max() < NEAR
        ]

    def _loose_ends(self) -> Iterator[tuple[Piece, int]]:
        """Those inside the ranges at which a line should go on, or another should leave."""
        for piece, side in itertools.product(self.pieces, (0, 1)):
            tip, end, line = piece.tip(side), piece.ends[side], piece.line
            is_whole = piece.arcs[side] == line.arcs[-side]
            if np.abs(tip - 0.5).max() > 0.5 - 1e-4 or (is_whole and line.endings[side] == "loop"):
                continue
            if end and (end in line.limits or end.is_merged):
                continue
            if piece.kinds & {FIRST_ORDER, CONTINUOUS}:
                is_explained = end is not None and len(self._ending_at(tip, FIRST_ORDER, CONTINUOUS)) > 2
            else:
                is_explained = piece.arcs[side] in line.cusps or any(
                    each.distance(tip) < NEAR for each in self.pieces if each is not piece
                )
            if not is_explained:
                yield piece, side

    def doubts(self) -> list[str]:
        """Why sections have failed, or have not confirmed their equilibrium."""
        return self._failures

    def _off_the_lines(self) -> Iterator[tuple[Cut, Transition]]:
        for cut, each in self._alone:
            if not any(
                each.kind in piece.kinds and piece.distance(cut.positions(each)) < NEAR
                for piece in self.pieces
            ):
                yield cut, each

    @property
    def points(self) -> list[Transition]:
        """Where lines of the equilibrium end or meet, and where it has a continuous transition that is on no line."""
        found: list[Transition] = []
        places = [
            end for each in self.pieces if each.kinds & {FIRST_ORDER, CONTINUOUS} for end in each.ends if end
        ]
        for place in sorted(places, key=lambda each: (not each.is_merged, each.radius)):
            if any(np.abs(each.place.positions - place.positions).max() < NEAR for each in found):
                continue
            jumps, onsets = (
                len(self._ending_at(place.positions, kind)) for kind in (FIRST_ORDER, CONTINUOUS)
            )
            if place.is_merged:
                found.append(Transition(("critical", "tricritical", "multicritical")[min(onsets, 2)], place))
            elif jumps + onsets > 1:
                is_cut_off = jumps > 1 and onsets == 1
                notes = (
                    "A continuous line ends on a first-order one: this is a critical end point.",
                ) * is_cut_off
                found.append(Transition("multicritical" if onsets else "triple", place, notes))
        for cut, each in self._off_the_lines():
            positions = cut.positions(each)
            if each.kind == CONTINUOUS and not any(
                np.abs(other.place.positions - positions).max() < NEAR for other in found
            ):
                found += [
                    Transition("critical", each.place.within(self.family, cut.axis, cut.other))
                ] * _is_special(cut)
        return sorted(found, key=lambda each: each.place.positions.tolist())

    @property
    def gaps(self) -> list[Gap]:
        found = [*self._unread, *(each for cut in self.cuts for each in cut.gaps)]
        for piece, side in self._loose_ends():
            kind, node = " and ".join(sorted(piece.kinds)), piece.line.curve.guess(piece.arcs[side])
            found.append(Gap("A line could not be followed beyond this point", self.family, node, kind))
        for cut, each in self._off_the_lines():
            if not (_is_special(cut) and nature(each.place.condition) == "junction"):
                reason = "No line could be followed from this transition"
                found.append(Gap(reason, each.place.family, each.place.node, each.kind))
        return found


def _is_special(cut: Cut) -> bool:
    """A border may have a symmetry that the rest has not, as that of no field does."""
    return cut.other in (0.0, 1.0)


def _has_a_twin(cut: Cut, transition: Transition) -> bool:
    """Whether it is a zero right at a continuous transition, whose line it shares."""
    is_zero = transition.kind not in (FIRST_ORDER, CONTINUOUS, SPINODAL)
    return is_zero and any(each.kind == CONTINUOUS and coincide(each, transition) for each in cut.transitions)


def _across(piece: Piece, share: float) -> tuple[int, float]:
    """The section that crosses a piece most squarely, at this share of its length."""
    lengths = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(piece.polygon, axis=0), axis=1)))
    node = piece.line.curve.guess(float(np.interp(share * lengths[-1], lengths, piece.own_arcs)))
    axis = int(np.abs(node.velocity).argmin())
    return axis, float(node.positions[1 - axis])
