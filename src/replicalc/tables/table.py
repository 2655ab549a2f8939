"""The table that a sweep returns."""

import copy
import io
import os
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from replicalc.files import write_atomically
from replicalc.tables import columns, compression, display, export
from replicalc.tables.grid import Grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _written(text: str, path: str | os.PathLike[str] | IO[Any] | None) -> str | None:
    if path is None:
        return text
    data = text.encode(errors="backslashreplace")
    if isinstance(path, str | os.PathLike):
        write_atomically(path, compression.compressed(path, data))
    else:
        path.write(data if isinstance(path, io.RawIOBase | io.BufferedIOBase) else text)
    return None


class Table(dict[str, NDArray[Any]]):
    """The rows of a sweep, as a dictionary of columns. ``table.q`` is ``table["q"]``.

    As with a data frame, iterating gives the names of the columns and ``len`` the number of rows;
    ``pandas.DataFrame(table)`` makes it one. There is a column for each argument and each field, then
    ``<field>_uncertainty``, ``notes``, ``status`` and ``message``. A row whose status is not ``"ok"`` holds
    NaN or None in place of results. ``K`` holds Python objects if it does not fit 64-bit integers.
    A column that you add or change is shown, written, plotted, copied and pickled like the others.

    Storage results also have ``stable``. It is computed when first asked for, shown, plotted or exported, and
    so is not among the dictionary's keys.
    """

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        super().__init__(columns.of_grid(grid))

    def __len__(self) -> int:
        return len(self.grid.rows)

    def __missing__(self, name: str) -> NDArray[Any]:
        if name == "stable" and self.grid.has_stability:
            return columns.as_array(self.grid.stable, missing=None)
        raise KeyError(f"The table has no column {name!r}. It has: {', '.join(self)}.")

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name.startswith("_") or name == "grid":
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __reduce__(self) -> tuple[type, tuple[Grid], tuple[dict[str, Any], dict[str, Any]]]:
        return type(self), (self.grid,), ({name: copy.copy(self[name]) for name in self}, vars(self))

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
        self.clear()
        self.update(state[0])
        vars(self).update(state[1])

    def copy(self) -> "Table":
        """A table with copies of these columns."""
        return copy.copy(self)

    def _layout(self) -> display.Layout:
        fitting = {name: column for name, column in self.items() if columns.fits(column, len(self))}
        return display.layout(columns.edited(self.grid, fitting), display.NOTEBOOK_ROWS)

    def __repr__(self) -> str:
        return display.as_text(self._layout())

    def _repr_html_(self) -> str:
        return display.as_html(self._layout())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # IPython would print any dictionary item by item

    @property
    def results(self) -> list[Any]:
        """The result of each row, or None where it failed."""
        return [row.result for row in self.grid.rows]

    @property
    def uncertainty(self) -> dict[str, NDArray[np.float64]]:
        """For each computed field, the bound on its numerical error in each row."""
        return {
            name: self[f"{name}_uncertainty"]
            for name in self.grid.uncertain_fields
            if f"{name}_uncertainty" in self
        }

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C ended the sweep before its last row."""
        return any(row.status == "interrupted" for row in self.grid.rows)

    def to_csv(self, path: str | os.PathLike[str] | IO[Any] | None = None) -> str | None:
        """Write every column at full precision to a path or an open file, or else return the text.

        A name that ends in .gz, .bz2, .xz, .zip or .tar, or in .tar and one of the first three, is compressed so.
        """
        return _written(export.as_csv(columns.edited(self.grid, self)), path)

    def to_json(self, path: str | os.PathLike[str] | IO[Any] | None = None) -> str | None:
        """Likewise as a JSON list, with an object for each row. JSON has no infinity, so it is the text ``"inf"``."""
        lines = export.as_json_lines(columns.edited(self.grid, self)).splitlines()
        return _written("[\n" + ",\n".join(lines) + "\n]\n", path)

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
        """Draw one line for each curve of the sweep, dashed where it is unstable. Needs the extra ``report``.

        Parameters
        ----------
        path
            A file to save the figure to, in the format that its suffix names.
        x, y
            Columns. By default the main result is drawn against the swept argument, and a spectrum over r as
            the curve N(w). Several ``y`` get a panel each. ``y="parisi"`` draws the Parisi function of each row.
        ax
            Axes to draw one ``y`` on, in place of a new figure.
        logx, logy
            Whether an axis is logarithmic. By default it is if the values spread more evenly so.
        """
        from replicalc.tables import plots

        return plots.plot(columns.edited(self.grid, self), path, x=x, y=y, ax=ax, logx=logx, logy=logy)
