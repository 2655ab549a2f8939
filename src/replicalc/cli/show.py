"""``replicalc show``: list the derived formulas, or print one."""

import shutil
import sys
from typing import Annotated

import typer

_NARROWEST, _WIDEST = 60, 110


def show(
    name: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]", help="A formula's name, or an equation of the paper such as eq24."),
    ] = None,
    steps: Annotated[bool, typer.Option("--steps", help="Walk from the model to the formula.")] = False,
    latex: Annotated[bool, typer.Option("--latex", help="Print a document for pdflatex.")] = False,
    activation: Annotated[
        str, typer.Option(metavar="TEXT", help="Derive the wide tree's formulas for relu, or a formula in x.")
    ] = "sign",
) -> None:
    """List the derived formulas, or print one. Without a name, --steps and --latex print them all."""
    from replicalc.formulas import pages
    from replicalc.formulas.selection import catalogue_for

    catalogue = catalogue_for(activation)
    width = min(max(shutil.get_terminal_size((100, 0)).columns, _NARROWEST), _WIDEST)
    if name:
        formula = catalogue.get(" ".join(name))  # so that eq 24 needs no quotes
        chosen = list(formula.derivation) if steps else [formula]
    else:
        chosen = [catalogue.get(each) for _, names in catalogue.chapters for each in names]
    if latex:
        page = pages.page_latex(chosen, steps)
    else:
        page = pages.page_text(chosen, steps, width) if name or steps else pages.index_text(catalogue, width)
    encoding = sys.stdout.encoding or "utf-8"
    typer.echo(page.encode(encoding, errors="namereplace").decode(encoding))
