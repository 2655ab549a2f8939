"""Rows for people to read: laid out once, then written as plain text or as HTML."""

import html
from collections import defaultdict
from dataclasses import dataclass, replace

from replicalc.tables import digits
from replicalc.tables.fields import ARGUMENTS, PROVENANCE, own_entries
from replicalc.tables.grid import Grid
from replicalc.tables.rows import Row
from replicalc.tables.symbols import symbol

NOTEBOOK_ROWS = 60

_POINT_DIGITS, _SWEEP_DIGITS = 12, 7
_SWEEP_ITEMS = 3  # of a tuple
_MAX_REMARKS = 8
_NEAR_ONE = 0.01
_STABILITY = {True: "yes", False: "UNSTABLE", None: "unknown"}
_UNSTABLE = (
    "A replicon mode is unstable: replica symmetry is broken there, and the values are only its estimates."
)
_NOT_EXAMINED = (
    "The stability of a solution with broken symmetry is not examined. Compare it with more steps."
)
_UNKNOWN = "The stability could not be computed; solve.stability at these arguments says why."


@dataclass(frozen=True)
class Layout:
    """Cells of text under a header. The title holds what all rows share, and the remarks what to know."""

    title: str
    header: list[str]
    body: list[list[str]]
    remarks: list[str]
    own_names: tuple[str, ...] = ()  # of the columns that the user named


def layout(grid: Grid, max_rows: int | None = None) -> Layout:
    """A line for each field of a single result, or else a line for each finished row."""
    is_point = len(grid.rows) == 1 and grid.rows[0].result is not None
    return replace(
        _point(grid) if is_point else _sweep(grid, max_rows), own_names=(*grid.own_names, *grid.added)
    )


def _cell(row: Row, name: str, max_digits: int) -> str:
    value, stderr, bound = row.value(name), row.value(f"{name}_stderr"), row.uncertainty.get(name)
    if isinstance(value, tuple) and any(isinstance(item, str) for item in value):
        return digits.one_line(f"[{', '.join(map(str, value))}]")
    if isinstance(value, tuple):
        # The one bound is that of the worst entry. It must not round the others to 0 or 1.
        items = [
            digits.bounded(item, min(bound or 0.0, abs(item) / 100, abs(1 - item) / 100), max_digits)
            for item in value
        ]
        if max_digits == _SWEEP_DIGITS and len(items) > _SWEEP_ITEMS:
            items[1:-1] = [f"({len(items) - 2} more)"]
        return f"[{', '.join(items)}]"
    if isinstance(value, float) and stderr is not None:
        return digits.measured(value, stderr)
    if isinstance(value, float) and bound is not None:
        return digits.bounded(value, bound, max_digits)
    if name in ARGUMENTS or name in row.arguments or name in own_entries(row.result):
        return digits.plain(value, _POINT_DIGITS if max_digits == _POINT_DIGITS else 8)
    return digits.plain(value, 2 if name == "residual" else 5)


def _title(row: Row, names: list[str]) -> str:
    return "  ".join(
        f"{name}={_cell(row, name, _POINT_DIGITS)}" for name in names if row.value(name) is not None
    )


def _computed(grid: Grid) -> list[str]:
    return [
        name
        for name in grid.fields
        if name not in (*grid.given, *grid.removed)
        and not name.endswith("_stderr")
        and name != "interrupted"
        and any(row.value(name) is not None for row in grid.rows)
    ]


def _point(grid: Grid) -> Layout:
    row = grid.rows[0]
    bounds = {name: f"+- {digits.bound_text(bound)}" for name, bound in row.uncertainty.items()}
    body = [[name, _cell(row, name, _POINT_DIGITS), bounds.get(name, "")] for name in _computed(grid)]
    for line in body:
        if isinstance(row.value(line[0]), tuple):  # too long to line the other errors up behind it
            line[1:] = [" ".join(line[1:]).strip(), ""]
    if grid.has_stability:
        body.append(["stable", _STABILITY[grid.stable[0]], ""])
    return Layout(_title(row, grid.given), [], body, remarks(grid))


def _redundant_overlaps(grid: Grid) -> set[str]:
    """Of q and 1 - q one column is enough: the complement, once q comes so near 1 that it shows little."""
    redundant = set()
    for name in grid.fields:
        if name.startswith("one_minus_") and name not in grid.own_names:
            near_one = any(row.value(name) is not None and row.value(name) < _NEAR_ONE for row in grid.rows)
            redundant.add(name.removeprefix("one_minus_") if near_one else name)
    return redundant


def _sweep(grid: Grid, max_rows: int | None) -> Layout:
    solved = [row for row in grid.rows if row.result is not None]
    hidden = {"residual", *_redundant_overlaps(grid)}
    shared = [name for name in grid.given if name not in grid.swept]
    computed = _computed(grid)
    alike = [name for name in PROVENANCE[:-1] if len({row.value(name) for row in solved}) == 1]
    shared += [name for name in alike if name in computed]
    names = [*grid.swept, *(name for name in computed if name not in (*hidden, *shared, "method"))]
    any_failed = any(row.status not in ("ok", "interrupted") for row in grid.rows)

    def cells(index: int) -> list[str]:
        row = grid.rows[index]
        stability = "-" if row.result is None else _STABILITY[grid.stable[index]]
        line = [_cell(row, name, _SWEEP_DIGITS) for name in names]
        return [*line, *[stability] * grid.has_stability, *[row.status] * any_failed]

    header = [*names, *["stable"] * grid.has_stability, *["status"] * any_failed]
    shown = [index for index, row in enumerate(grid.rows) if row.status != "interrupted"]
    if max_rows is not None and len(shown) > max_rows:
        half = max_rows // 2
        body = [*map(cells, shown[:half]), ["..."] * len(header), *map(cells, shown[-half:])]
    else:
        body = [*map(cells, shown)]
    return Layout(
        _title((solved or grid.rows)[0], shared), [*map(digits.one_line, header)], body, remarks(grid)
    )


def remarks(grid: Grid) -> list[str]:
    """Instability, failures and notes, each said once with the rows that it concerns."""
    concerned = defaultdict(list)
    for row, stable in zip(grid.rows, grid.stable, strict=True):
        if grid.has_stability and row.result is not None and not stable:
            concerned[
                _UNSTABLE if stable is False else _NOT_EXAMINED if row.value("overlaps") else _UNKNOWN
            ].append(row)
    for row in grid.rows:
        if row.message:
            concerned[digits.one_line(row.message)].append(row)
    for row in grid.rows:
        for note in row.notes:
            concerned[digits.one_line(note)].append(row)

    # Texts that differ only in their numbers are one remark, and the first of them stands for all.
    alike: dict[str, tuple[str, list[Row]]] = {}
    for text, rows in concerned.items():
        alike.setdefault(digits.without_numbers(text), (text, []))[1].extend(rows)
    everywhere = {text for text, rows in concerned.items() if len(rows) == len(grid.rows) > 1}
    lines = [
        ("In every row: " if text in everywhere else _place(grid, rows)) + text
        for text, rows in alike.values()
    ]
    if len(lines) > _MAX_REMARKS:
        lines[_MAX_REMARKS:] = [
            f"{len(lines) - _MAX_REMARKS} more remarks are in the notes and message columns."
        ]
    return lines


def _place(grid: Grid, rows: list[Row]) -> str:
    if not grid.swept:
        return ""
    first = ", ".join(f"{name}={_cell(rows[0], name, _SWEEP_DIGITS)}" for name in grid.swept)
    more = f" (and likewise in {len(rows) - 1} more)" if len(rows) > 1 else ""
    return f"At {first}{more}: "


def as_text(table: Layout, *, with_remarks: bool = True) -> str:
    """Aligned columns that never wrap or crop, so that a pipe gets what a terminal does."""
    lines = [table.header, *table.body] if table.header else table.body
    if table.header:
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    else:  # a long text, such as the method, must not push the errors away from their values
        widths = [max(len(line[0]) for line in lines), max(len(line[1]) * bool(line[2]) for line in lines), 0]
    aligned = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return "\n".join([*filter(None, [table.title]), *aligned, *table.remarks * with_remarks])


def _as_html_text(text: str) -> str:
    escaped = html.escape(text)
    is_like_tex = "$" in text or "\\" in text
    return f'<span class="tex2jax_ignore mathjax_ignore">{escaped}</span>' if is_like_tex else escaped


def as_html(table: Layout) -> str:
    """A table for a notebook. Every cell is escaped, and only a name in LaTeX or with indices is typeset."""
    typeset = {
        name: f"${html.escape(letter)}$"
        for name in table.own_names
        if set(name) & set("\\{^[") and (letter := symbol(name))
    }

    def cell(text: str) -> str:
        shown = typeset.get(text) or _as_html_text(text).replace("+- ", "&plusmn;&nbsp;")
        return f"<strong>{shown}</strong>" if text == _STABILITY[False] else shown

    def line(tag: str, cells: list[str]) -> str:
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align:left">{cell(each)}</{tag}>' for each in cells)
            + "</tr>"
        )

    head = f"<thead>{line('th', table.header)}</thead>" if table.header else ""
    body = "\n".join(line("td", cells) for cells in table.body)
    notes = "".join(f"<p><small>{_as_html_text(remark)}</small></p>" for remark in table.remarks)
    title = ", ".join("=".join(map(cell, each.rsplit("=", 1))) for each in table.title.split("  "))
    return f"<div><p>{title}</p><table>{head}<tbody>{body}</tbody></table>{notes}</div>"


def result_as_html(result: object) -> str:
    """A single result for a notebook."""
    return as_html(layout(Grid.of_result(result)))
