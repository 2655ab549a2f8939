"""Branches, transitions and phase diagrams, as values that can be tabulated, written and drawn."""

import html
import importlib.util
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Any

from replicalc.errors import InvalidInput
from replicalc.solve.stationary.point import Point
from replicalc.tables.fields import check_own_names
from replicalc.tables.grid import Grid
from replicalc.tables.rows import Row
from replicalc.tables.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Ranges = Mapping[str, tuple[float, float]]
Target = str | os.PathLike[str] | IO[Any] | None


class LostWarning(RuntimeWarning):
    """A branch or a line could not be followed to its end. The result's ``lost`` has the last good points."""


@dataclass(frozen=True, kw_only=True)
class BranchPoint(Point):
    """A point of the ``branch`` with this number."""

    branch: int


@dataclass(frozen=True, kw_only=True)
class DiagramPoint(Point):
    """A point of the ``line`` with this number, or a special point."""

    line: int | None


def check_names(names: Iterable[str]) -> None:
    """Refuse a name of the user's that would be mistaken for a column or a keyword."""
    values = dict.fromkeys(names, 0.0)
    for name in {"zeros", "progress"} & set(values):
        raise InvalidInput(
            f"The name {name!r} is taken: this call uses it for itself. Call that symbol something else."
        )
    check_own_names(DiagramPoint(values=values, value=0.0, residual=0.0, uncertainty={}, line=None))


def _grid(points: Sequence[Point], axes: Iterable[str], kind: type = Point) -> Grid:
    """A curve along the first of the axes."""
    shape = {next(iter(axes)): len(points)} | ({} if points else {"kind": 0})
    return Grid([Row({}, result=each) for each in points], shape, kind)


class _Tabulated:
    """What has a ``table``, and is written as that."""

    @property
    def table(self) -> Table:
        raise NotImplementedError

    def to_csv(self, path: Target = None) -> str | None:
        """`Table.to_csv` of its `table`."""
        return self.table.to_csv(path)

    def to_json(self, path: Target = None) -> str | None:
        """`Table.to_json` of its `table`."""
        return self.table.to_json(path)


class Transitions(list[Point], _Tabulated):
    """A list of points, by rising parameter.

    Attributes
    ----------
    ranges
        The parameter, with the ends between which it ran.
    lost
        The last good point of whatever could not be followed. Transitions beyond it may be missing.
    notes
        What to know before you quote it.
    """

    def __init__(
        self, points: Iterable[Point], ranges: Ranges, lost: Sequence[Point] = (), notes: Sequence[str] = ()
    ) -> None:
        super().__init__(points)
        self.ranges, self.lost, self.notes = dict(ranges), tuple(lost), tuple(notes)

    @property
    def table(self) -> Table:
        """A row for each point. ``pandas.DataFrame`` takes it."""
        return Table(_grid(self, self.ranges))

    def __repr__(self) -> str:
        ((name, (low, high)),) = self.ranges.items()
        text = repr(self.table) if self else f"No transition for {name} from {low:g} to {high:g}."
        return "\n".join([text, *self.notes])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # IPython would print any list item by item

    def _repr_html_(self) -> str | None:
        notes = "".join(f"<p>{html.escape(each)}</p>" for each in self.notes)
        return self.table._repr_html_() + notes if self else None


class Branches(Table):
    """A table like a sweep's, with the columns ``branch`` and ``kind``. The rows of a branch run along it.

    ``transitions`` are those of `Potential.transitions`, with the ``notes`` on the whole.
    """

    transitions: Transitions
    unknowns: tuple[str, ...]

    @classmethod
    def of(
        cls, curves: Sequence[Sequence[Point]], transitions: Transitions, unknowns: Iterable[str]
    ) -> "Branches":
        points = [BranchPoint(**vars(each), branch=k) for k, curve in enumerate(curves, 1) for each in curve]
        table = cls(_grid(points, transitions.ranges, BranchPoint))
        table.transitions, table.unknowns = transitions, tuple(unknowns)
        return table

    @property
    def ranges(self) -> Ranges:
        """The parameter, with the ends between which it ran."""
        return self.transitions.ranges

    @property
    def lost(self) -> tuple[Point, ...]:
        """The last good point of each branch that could not be followed to its end."""
        return self.transitions.lost

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.transitions.notes])

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        x: str | None = None,
        y: str | Sequence[str] | None = None,
        ax: "Axes | None" = None,
        logx: bool | None = None,
        logy: bool | None = None,
    ) -> "Figure":
        """Draw the branches: the equilibrium solid, metastable ones dashed, and unstable ones dotted.

        The arguments are those of `Table.plot`. By default each unknown has a panel.
        """
        from replicalc.phases import plots

        return plots.branches(self, path, x=x, y=y, ax=ax, logx=logx, logy=logy)


class Line(Table):
    """The points of one line, in order. Those of a first-order line have their rivals in their ``others``."""

    @classmethod
    def of(cls, points: Sequence[Point], axes: Iterable[str]) -> "Line":
        return cls(_grid(points, axes))

    @property
    def kind(self) -> str:
        """``"first order"``, ``"continuous"``, ``"spinodal"``, ``"dynamic"``, or the observable that vanishes on it."""
        return str(self.results[0].kind)


@dataclass(frozen=True, repr=False, eq=False)
class PhaseDiagram(_Tabulated):
    """The transitions of a potential over two parameters.

    Attributes
    ----------
    lines
        Each is a table, so that ``line["T"]`` is an array, and has a ``kind``.
    points
        Where lines of the equilibrium end or meet, with the ``kind`` ``"critical"``, ``"tricritical"``, ``"triple"``
        or ``"multicritical"``.
    ranges
        The horizontal and the vertical parameter, each with the ends between which it ran.
    lost
        The last good point of whatever could not be followed. Lines beyond it may be missing.
    notes
        What to know before you quote it.
    """

    lines: tuple[Line, ...]
    points: tuple[Point, ...]
    ranges: Ranges
    lost: tuple[Point, ...]
    notes: tuple[str, ...]
    given: Mapping[str, float]
    potential: Any = field(repr=False)

    @property
    def table(self) -> Table:
        """The points of all lines, numbered in the column ``line``; and then the special points, which have none."""
        numbered = [(each, k) for k, line in enumerate(self.lines, 1) for each in line.results]
        points = [
            DiagramPoint(**vars(each), line=k)
            for each, k in (*numbered, *((each, None) for each in self.points))
        ]
        return Table(_grid(points, self.ranges, DiagramPoint))

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        shade: str | None = None,
        ax: "Axes | None" = None,
        logx: bool | None = None,
        logy: bool | None = None,
    ) -> "Figure":
        """Draw the lines and the special points. Needs the extra ``report``.

        Parameters
        ----------
        path
            A file to save the figure to, in the format that its suffix names.
        shade
            An unknown or an observable, whose value at the equilibrium colours the plane. That takes more solving.
        ax
            Axes to draw on, in place of a new figure.
        logx, logy
            Whether an axis is logarithmic. By default it is if its range spans more than three decades.
        """
        from replicalc.phases import plots

        return plots.diagram(self, path, shade=shade, ax=ax, logx=logx, logy=logy)

    def __repr__(self) -> str:
        def place(point: Point) -> str:
            return "(" + ", ".join(f"{point[name]:.6g}" for name in self.ranges) + ")"

        spans = " and ".join(f"{name} from {low:g} to {high:g}" for name, (low, high) in self.ranges.items())
        rows = [
            f"  {each.kind} line from {place(each.results[0])} to {place(each.results[-1])}"
            for each in self.lines
        ]
        rows += [f"  {each.kind} point at {place(each)}" for each in self.points]
        return "\n".join([f"Phase diagram for {spans}", *(rows or ["  no transition"]), *self.notes])

    def _repr_png_(self) -> bytes | None:
        """A notebook shows the figure, if Matplotlib is there to draw it."""
        return self.plot()._repr_png_() if importlib.util.find_spec("matplotlib") else None  # type: ignore[attr-defined]
