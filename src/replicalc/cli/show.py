"""``replicalc show``: list the derived formulas, or print one."""

import shutil
from typing import Annotated

import typer

from replicalc.cli import model
from replicalc.errors import InvalidInput

_NARROWEST, _WIDEST = 60, 110


def show(
    name: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]", help="A formula's name, or an equation of the paper such as eq24."),
    ] = None,
    steps: Annotated[bool, typer.Option("--steps", help="Walk from the model to the formula.")] = False,
    latex: Annotated[bool, typer.Option("--latex", help="Print a document for pdflatex.")] = False,
    activation: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Derive the wide tree's formulas for relu, or a formula in x."),
    ] = None,
    teacher: model.Teacher = None,
    label: model.Label = None,
    loss: model.Loss = None,
    penalty: model.Penalty = None,
    temperature: model.Temperature = None,
    K: model.Units = None,
    scenario: model.Scenario = None,
    weights: model.Weights = None,
    margin: model.Margin = None,
    constraint: model.Constraint = None,
    noise: model.Noise = None,
    ansatz: model.Ansatz = None,
    covariance: Annotated[str | None, model.Covariance] = None,
    spins: Annotated[str | None, model.Spins] = None,
    field: Annotated[str | None, model.Field] = None,
    ferromagnetic: Annotated[str | None, model.Ferromagnetic] = None,
) -> None:
    """List the derived formulas, or print one. Without a name, --steps and --latex print them all.

    With flags of a model, it derives that model and prints its steps: `replicalc show --weights binary --margin 0.5`
    """
    from replicalc.formulas import pages
    from replicalc.formulas.selection import catalogue_for

    own = model.model_of(
        activation,
        teacher=teacher,
        label=label,
        loss=loss,
        penalty=penalty,
        temperature=temperature,
        K=K,
        scenario=scenario,
        weights=weights,
        margin=margin,
        constraint=constraint,
        noise=noise,
        ansatz=ansatz,
        covariance=covariance,
        spins=spins,
        field=field,
        ferromagnetic=ferromagnetic,
    )
    steps = steps or bool(own and not name)
    if own and own.has_votes and own.steps:  # derived ahead, for every K at once
        if own.steps != 1:
            raise InvalidInput(f"--K {K} is covered with one step only. Give --ansatz 1RSB, or --K 1 or inf.")
        own, name = None, name or ["one_step_functional"]
    catalogue = own.catalogue if own else catalogue_for("sign" if activation is None else activation)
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
    typer.echo(page)
