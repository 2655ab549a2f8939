"""What `solve` answers for a potential: a `Point` with its notes and its rivals, or an error that says why not."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from replicalc.errors import Ambiguous, NoSolution, NotConverged, Unresolved
from replicalc.solve.accuracy import Targets, checked_tolerance
from replicalc.solve.stationary.choice import NotIsolated, equilibrium, ranked
from replicalc.solve.stationary.kinds import Kind, kind_of
from replicalc.solve.stationary.landscape import FINEST, Landscape, quietly
from replicalc.solve.stationary.observables import missing_note, observed
from replicalc.solve.stationary.point import Point
from replicalc.solve.stationary.refinement import root
from replicalc.solve.stationary.scrutiny import is_vast
from replicalc.solve.stationary.search import is_same_point, resolutions, search
from replicalc.solve.stationary.starts import roots
from replicalc.solve.stationary.surface import BOX, Candidate, Surface, inner_candidate
from replicalc.solve.stationary.system import Solution, Table

_DEFAULT_TOLERANCE = 1e-8
_CORNER = 40.0  # the coordinate from which the limit in a divergent corner is taken
# The coordinates at which generated code is checked, by the depth of its nests.
_SPOT_CHECKS = {1: (0.4, -3.1, 3.1, -7.0, 7.0, -11.0, 11.0), 2: (0.4, 4.0), 3: (0.4,)}
_SINGULAR = (
    "The potential is flat here to second order: this is a multiple root, or one of a continuum of roots."
)
_GIVE_A_START = "If you know where it lies, give start=."
_NOT_NEAR = "Newton's method did not converge from the start. This is the nearest point that a search found."


def targets_of(tol: object) -> Targets:
    """The accuracy that a user asked for."""
    return Targets(checked_tolerance(tol) or _DEFAULT_TOLERANCE)


def stationary_point(
    landscape: Landscape, parameters: Mapping[str, object], start: object = None, tol: object = None
) -> Point:
    """The equilibrium if the senses are known, and otherwise the only point; or the one that ``start`` leads to."""
    question = Question(landscape, landscape.numbers(parameters), targets_of(tol))
    with quietly():
        landscape.check_conditions(question.given)
        question, answer = question.checked(start)
        return question.point(*answer)


class Answer(NamedTuple):
    """A point with its kind, the others with theirs, and notes on the choice."""

    point: Candidate
    kind: Kind | None = None
    others: Sequence[tuple[Candidate, Kind | None]] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Question:
    """A potential at given parameters, and the accuracy that is asked for."""

    landscape: Landscape
    given: Sequence[float]
    targets: Targets

    @cached_property
    def _surface(self) -> Surface:
        return self.landscape.surface(self.given)

    @property
    def _place(self) -> str:
        return self.landscape.place(self.given)

    def checked(self, start: object) -> tuple["Question", Answer]:
        """The point that is asked for, from this start or from none; and the question that gave it.

        That is this one, unless the circuit contradicts the generated code: at points throughout the domains, or at
        those that were found. Then it is the same question to the circuit.
        """
        landscape, n = self.landscape, len(self.landscape.unknowns)
        if not n or not (landscape.needs_check(self.given) or landscape.is_adaptive):
            tame = self._answer(start)
            points = (tame.point, *(each for each, _ in tame.others))
            if not any(is_vast(each.solution.fields[name]) for each in points for name in landscape.unknowns):
                return self, tame
        # Off the diagonal, on which two unknowns may meet.
        spots = np.add.outer(0.37 * np.arange(n), _SPOT_CHECKS[max(landscape.circuit().depth, 1)])
        try:
            if not landscape.is_adaptive and (answer := self._confirmed(start, spots)):
                return self, answer
            question = replace(self, landscape=landscape.adaptive())
            return question, question._answer(start)
        except (NoSolution, NotConverged) as error:
            is_lost = ~np.isfinite(
                sum(landscape.circuit()(*landscape.placed(list(spots), self.given), 3))
            ).all(axis=0)
            failure = landscape.failure(landscape.placed(list(spots[:, is_lost.argmax()]), self.given))
            if failure and is_lost.all():
                raise failure from error
            raise type(error)(f"{error} {failure or ''}".strip()) from error

    def _confirmed(self, start: object, spots: Table) -> Answer | None:
        """The answer of the generated code. None if the circuit contradicts that, or may do better."""
        landscape = self.landscape
        if landscape.is_contradicted(spots, self.given):
            return None
        try:
            answer = self._answer(start)
        except NotConverged:
            if landscape.is_nested:
                raise
            return None
        places = [each.place for each in (answer.point, *(each for each, _ in answer.others))]
        is_rough = not landscape.is_nested and self._is_rough(answer.point)
        return None if is_rough or landscape.is_contradicted(np.transpose(places), self.given) else answer

    def _is_rough(self, candidate: Candidate) -> bool:
        """Whether the finest generated rule was too coarse for it."""
        solution = candidate.solution
        is_finest = self.landscape.has_averages and solution.rule == FINEST
        return is_finest and solution.uncertainty["value"] > self.targets.allowed("value", candidate.value)

    def _answer(self, start: object) -> Answer:
        has_senses, n = bool(self.landscape.extremize), len(self.landscape.unknowns)
        origin = None if start is None else self.landscape.coordinates(start, self.given, has_senses)
        if not n:
            return Answer(self._evaluated())
        near = None if origin is None else self._near(origin)
        if near and not has_senses:
            return Answer(near)
        found: list[tuple[Candidate, Kind | None]]
        if has_senses:
            found = self._with_kinds([near] if near else [], must_choose=origin is None)
        else:
            found = [(each, None) for each in self._inner_points()]
        notes: tuple[str, ...] = ()
        if near:
            found.sort(key=lambda each: not is_same_point(each[0], near))
        elif origin is not None:
            here = special.expit(origin)
            found.sort(key=lambda each: np.abs(special.expit(each[0].solution.point) - here).max())
            if np.isfinite(origin).all() and not found[0][0].pinned.any():
                notes = (_NOT_NEAR,)
        elif len(found) > 1 and not has_senses:
            raise self._ambiguous([each for each, _ in found])
        elif tied := [each for each, kind in found[1:] if kind == "equilibrium"]:
            first = self.landscape.unknowns[0]
            notes = (
                f"This equilibrium ties with {self._listed(tied)}. It is the one with the greatest {first}.",
            )
        if idle := ", ".join(self._idle(found[0][0])):
            notes += (f"The value does not depend on {idle} here, so this point is one of a continuum.",)
        return Answer(*found[0], found[1:], notes)

    def _idle(self, candidate: Candidate) -> list[str]:
        """The unknowns with a sense on which the value of a point on an edge does not depend, as m if q0 = q1."""
        n, error = len(candidate.place), candidate.solution.uncertainty["value"]
        if n < 2 or not candidate.pinned.any() or self._surface.has_one_root:
            return []
        moved = [np.where(np.eye(n, dtype=bool), each, candidate.place[:, None]) for each in (-1.0, 1.0)]
        values, sizes = self._surface.evaluate(list(np.hstack(moved)), 3)[:2].reshape(2, 2, n)
        is_flat = (np.abs(values - candidate.value) <= 10 * error + 1e-13 * sizes).all(axis=0)
        low, high = self.landscape.ends_at(list(candidate.solution.point), self.given)
        is_idle = is_flat & (self._surface.senses != 0) & ~candidate.exchanged & (low != high)
        return [name for name, each in zip(self.landscape.unknowns, is_idle, strict=True) if each]

    def point(
        self,
        candidate: Candidate,
        kind: Kind | None = None,
        others: Sequence[tuple[Candidate, Kind | None]] = (),
        notes: tuple[str, ...] = (),
    ) -> Point:
        """A candidate as it is reported."""
        solution, unknowns = candidate.solution, self.landscape.unknowns
        edges = tuple(
            name for name, t in zip(unknowns, solution.point.tolist(), strict=False) if math.isinf(t)
        )
        lagging = [name for name, *ends in self.landscape.premises.lagging if {*ends} <= {*edges}]
        seen = observed(self.landscape, self.given, candidate, self.targets, lagging)
        fields = dict(zip(self.landscape.parameters, self.given, strict=True)) | solution.fields
        fields |= {name: value for name, (value, _) in seen.items()}
        errors = solution.uncertainty | {name: error for name, (_, error) in seen.items()}
        # A distance of 0 has no relative accuracy.
        at_ends = [*map(self.landscape.complements.get, edges), *(seen if edges else ())]
        bounds = {name: error for name, error in errors.items() if fields[name] or name not in at_ends}
        notes += (_SINGULAR,) * solution.is_singular + self.targets.notes(fields, bounds)
        notes += missing_note([name for name in self.landscape.observables if name not in seen])
        notes += self.landscape.premises.notes(fields, errors)
        if edges and not self.landscape.extremize:
            notes += (
                f"The root lies on the edge of the domain of {', '.join(edges)} to within its uncertainty.",
            )
        return Point(
            value=fields.pop("value"),
            values=fields,
            residual=solution.residual,
            uncertainty=errors,
            notes=notes,
            others=tuple(self.point(*each) for each in others),
            kind=kind,
            edges=edges,
        )

    def _evaluated(self) -> Candidate:
        (value,), (error,) = self.landscape.bounded(self.given, self.targets.tol / 10)
        if not np.isfinite(value + error):
            raise self.landscape.failure(self.given) or NotConverged(
                f"The potential has no finite value{self._place}: an average diverges or overflows."
            )
        return inner_candidate(Solution(np.empty(0), {"value": float(value)}, {"value": float(error)}))

    def _near(self, origin: Table) -> Candidate | None:
        """The root that Newton's method reaches. On balances it is bolder, and reaches further."""
        if np.isinf(origin).any():
            return None
        found = root(self._surface.system, origin, self.targets)
        if found is None:
            (end,), (is_root,) = roots(self._surface, origin[None], np.isfinite(origin), 1)
            if is_root and (np.abs(end) < BOX).all():
                found = root(self._surface.system, end, self.targets)
        return inner_candidate(found) if found else None

    def _with_kinds(self, known: list[Candidate], must_choose: bool) -> list[tuple[Candidate, Kind | None]]:
        """The equilibrium, and then the others. Unless it ``must_choose``, a point can do without one."""
        if self.landscape.divergence(self.given) < 0 or self.landscape.premises.corner:
            return self._with_the_corner(known)
        try:
            choice = equilibrium(self._surface, self.targets, known)
        except Unresolved as error:
            if known:
                return [
                    (each, "unstable" if kind_of(self._surface, each, None) == "unstable" else None)
                    for each in known
                ]
            if isinstance(error, NotIsolated):
                raise NoSolution(
                    f"The equilibrium{self._place} is no isolated point: {error}, as where two levels of broken "
                    "symmetry merge. Solve the potential that is left there, such as that with fewer steps."
                ) from error
            if self._surface.has_one_root:
                raise NotConverged(
                    f"The equilibrium{self._place} was not found: {error}. {_GIVE_A_START}"
                ) from error
            conjugates = (
                "" if self._surface.senses.all() else " where the root of a conjugate leaves its domain,"
            )
            raise NotConverged(
                f"The equilibrium{self._place} was not found: {error}. That happens at a kink,{conjugates} and where "
                "the potential is too flat for double precision, as right at a critical point. "
                + _GIVE_A_START
            ) from error
        if choice is None and self.landscape.premises.has_equilibrium:
            raise self._missed()
        if choice is None and self.landscape.premises.no_root:
            raise NoSolution(f"There is no equilibrium{self._place}: {self.landscape.premises.no_root}")
        if choice is None:
            raise NoSolution(
                f"No equilibrium was found{self._place}: the equations of the unknowns that extremize leaves out may "
                "have no root. If you expect one, give start= near it."
            )
        best, others = choice
        if must_choose and (reason := self._wall(best)):
            raise NoSolution(f"There is no equilibrium{self._place}: {reason}")
        finite = [each for each in (best, *others) if math.isfinite(each.value) and not self._wall(each)]
        if math.isinf(best.value) and (must_choose or not finite):
            if self.landscape.premises.has_equilibrium:
                raise self._missed()
            names = [name for name, each in zip(self.landscape.unknowns, best.pinned, strict=True) if each]
            raise NoSolution(
                f"There is no equilibrium{self._place}: the potential runs to {best.value} at the edge of the domain "
                f"of {', '.join(names)}, as it does past a capacity."
            )
        return [
            (each, "equilibrium" if each is best else kind_of(self._surface, each, best)) for each in finite
        ]

    def _missed(self) -> NotConverged:
        return NotConverged(f"The equilibrium{self._place} exists, but was not found. {_GIVE_A_START}")

    def _wall(self, candidate: Candidate) -> str:
        """What it means that it lies on an edge that is no phase, if it does."""
        place = dict(zip(self.landscape.unknowns, candidate.solution.point, strict=True))
        return next(
            (
                reason
                for name, side, reason in self.landscape.premises.walls
                if place[name] == side * math.inf
            ),
            "",
        )

    @property
    def corner(self) -> Candidate:
        """That at the upper ends of all domains. Its value is infinitely good, unless the premises know it."""
        n, surface = len(self.landscape.unknowns), self._surface
        fields = {name: float(value) for name, (value, _) in surface.unknowns([math.inf] * n).items()}
        errors = dict.fromkeys([*fields, "value"], 0.0)
        fields["value"] = float(-surface.senses[0] * math.inf)
        if name := self.landscape.premises.corner:
            arguments = self.landscape.placed([0.0] * n, self.given)
            (value,), (error,) = self.landscape.observables[name].circuit()(*arguments, FINEST)
            fields["value"], errors["value"] = float(value) + 0.0, float(error)
        solution, everywhere = Solution(np.full(n, math.inf), fields, errors), np.ones(n, dtype=bool)
        return Candidate(solution, np.full(n, _CORNER), everywhere, -surface.senses, ~everywhere)

    def _with_the_corner(self, known: list[Candidate]) -> list[tuple[Candidate, Kind | None]]:
        """The best of the `corner` and the wells that lie away from it, and then the others."""
        n, surface, corner = len(self.landscape.unknowns), self._surface, self.corner
        edges = np.array([[True] * n, [False] * n])
        found = search(
            surface, np.full(n, np.nan), self.targets, resolutions(surface)[0], edges, known
        ).candidates
        kinds: list[tuple[Candidate, Kind | None]] = [
            (each, kind_of(surface, each, None))
            for each in found
            if math.isfinite(each.value) and each.solution.point[0] < math.inf
        ]
        kinds = ranked([(corner, "metastable"), *kinds], lambda each: each[0].solution, surface.senses[0])
        best = next(each for each, kind in kinds if kind == "metastable")
        return [(best, "equilibrium"), *(each for each in kinds if each[0] is not best)]

    def _inner_points(self) -> list[Candidate]:
        """The roots inside the domains, by rising value.

        An equation that holds at an edge has a root there, which does not count, or one closer to it than can be told.
        It takes an exponential for that, and an end other than 0, next to which doubles reach far enough. In a nest,
        equations vanish at m = 1 because two levels merge.
        """
        n, unresolved = len(self.landscape.unknowns), False
        ends = self.landscape.ends_at([0.0] * n, self.given)
        edges = np.isfinite(ends) & (ends != 0) & (self.landscape.has_tails and not self.landscape.is_nested)
        # Where two unknowns meet, they are one.
        edges &= ends == self.landscape.ends_at([1.0] * n, self.given)
        for resolution in resolutions(self._surface):
            survey = search(self._surface, np.full(n, np.nan), self.targets, resolution, edges)
            if survey.candidates:
                return ranked(survey.candidates, lambda each: each.solution)
            unresolved = n == 1 and any(abs(each[0]) < BOX for each in survey.unresolved)
        if unresolved:
            raise NotConverged(
                f"The equation for {self.landscape.unknowns[0]} changes sign, but no root was found{self._place}: it "
                "may jump or diverge there, or be too flat for double precision."
            )
        raise NoSolution(
            f"No stationary point was found inside the domains{self._place}. An edge of a domain counts only with "
            "extremize=: the overlap may be 0 here, or the load past a capacity. Nor does a direction in which the "
            "potential is flat, or a double root, as right at a spinodal. If you expect a point, give start= near it."
        )

    def _listed(self, candidates: Sequence[Candidate], *names: str) -> str:
        return "; ".join(
            ", ".join(
                f"{name}={each.solution.fields[name]:.6g}" for name in (*self.landscape.unknowns, *names)
            )
            for each in candidates
        )

    def _ambiguous(self, candidates: list[Candidate]) -> Ambiguous:
        first, *others = self.landscape.unknowns
        advice = "extremize='min' for a free energy, or 'max' for ln Z"
        if others:
            advice = f"extremize={{{first!r}: 'min', ...}}, with 'min' or 'max' for each unknown that is no conjugate"
        return Ambiguous(
            f"There are {len(candidates)} stationary points{self._place}: {self._listed(candidates, 'value')}. Say "
            f"which is the physical one: give Potential {advice}. Or choose one with start=.",
            tuple(map(self.point, candidates)),
        )
