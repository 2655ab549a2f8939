"""A branch of costly or coarse equations, followed roughly from one value of their parameter towards another."""

from collections.abc import Callable, Iterator

import numpy as np

from replicalc.solve.continuation.curve import Curve, Locus, Node, follow
from replicalc.solve.continuation.tracing import approach
from replicalc.solve.stationary.scan import root_between
from replicalc.solve.stationary.system import Sample, Table

_FIRST_STEP, _LONGEST_STEP, _SHORTEST_STEP = 0.35, 0.7, 2e-3
_MOST_STEPS = 60
_STOPPED = 1e-10


class Walk:
    """From a ``point`` at the parameter ``start`` towards ``end``, with corrections down to ``tol``.

    The ``residuals`` take columns of the coordinates and then the parameter, and give a row for each coordinate.
    They are NaN where there is no equation. An infinite coordinate stays on its edge.
    """

    def __init__(
        self, residuals: Callable[[Table], Table], point: Table, start: float, end: float, tol: float
    ) -> None:
        self._point, self._start, self._end, self._free = point, start, end, np.isfinite(point)

        def sample(points: Table) -> Sample:
            return Sample([(each, 0.0) for each in residuals(self.placed(points))[self._free]], {})

        guess = np.append(point[self._free], 0.0)
        with np.errstate(all="ignore"):
            first = Locus(sample, 1, tol=tol).node(guess, np.eye(len(guess))[-1])
        self.nodes: list[Node] = [first] if first else []

    def placed(self, points: Table) -> Table:
        """The coordinates and the parameter, at points of its curve."""
        placed = np.empty((len(self._point) + 1, *points.shape[1:]))
        placed.T[..., :-1] = self._point
        placed[np.append(self._free, False)], placed[-1] = (
            points[:-1],
            self._start + points[-1] * (self._end - self._start),
        )
        return placed

    @property
    def last(self) -> Table:
        """The furthest point so far."""
        return self.placed(self.nodes[-1].point) if self.nodes else np.append(self._point, self._start)

    @property
    def has_arrived(self) -> bool:
        return bool(self.nodes and self.nodes[-1].point[-1] > 0.5 and self.nodes[-1].is_leaving())

    @property
    def has_run_off(self) -> bool:
        """Whether the parameter has stopped as a coordinate goes to an edge, as at a capacity."""
        return len(self.nodes) > 1 and approach(self.nodes[-1])[1] < _STOPPED > abs(
            self.nodes[-1].point[-1] - self.nodes[-2].point[-1]
        )

    def steps(self) -> Iterator[Curve]:
        """Each as it is taken, also through a fold."""
        onwards = (
            follow(self.nodes[0], lambda node, new: True, _FIRST_STEP, _LONGEST_STEP, _SHORTEST_STEP)
            if self.nodes
            else iter(())
        )
        for _ in range(_MOST_STEPS):
            with np.errstate(all="ignore"):
                if self.has_run_off or (new := next(onwards, None)) is None:
                    return
            self.nodes.append(new)
            yield Curve(self.nodes[-2:])

    def at(self, parameter: float) -> Table | None:
        """Where it first came by this parameter, if it has."""
        position = (parameter - self._start) / (self._end - self._start)
        if len(self.nodes) < 2:
            return None
        curve = Curve(self.nodes)
        arcs = curve.arcs_at(float(np.clip(position, 1e-12, 1 - 1e-12)))
        return self.placed(curve.spline(arcs[0])) if len(arcs) and abs(position - 0.5) < 0.5 + 1e-9 else None

    def root(self, step: Curve, function: Callable[[Table], float], xtol: float) -> Table:
        """The point of a step at which a function of it changes sign."""
        return self.placed(
            step.spline(
                root_between(lambda arc: function(self.placed(step.spline(arc))), 0.0, step.arcs[-1], xtol)
            )
        )

    def fold(self, step: Curve) -> Table | None:
        """The point of a step at which the parameter turns back, if it does."""
        if step.nodes[0].velocity[0] * step.nodes[1].velocity[0] >= 0:
            return None
        return self.placed(
            step.spline(root_between(lambda arc: step.spline(arc, 1)[-1], 0.0, step.arcs[-1], 1e-6))
        )
