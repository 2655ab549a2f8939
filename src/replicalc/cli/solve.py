"""``replicalc solve``."""

from typing import Annotated

import typer

from replicalc.cli import model, tabulate
from replicalc.cli.model import HELP, PANEL
from replicalc.cli.numbers import parse_numbers
from replicalc.cli.tabulate import Repeated
from replicalc.errors import InvalidInput

FUNCTIONS = (
    "gardner",
    "dominant",
    "count",
    "spectrum",
    "capacity",
    "stability",
    "teacher",
    "teacher_spectrum",
    "learning_threshold",
    "perfect_learning",
    "theory",
    "spin_glass",
)


def solve(
    function: Annotated[
        str, typer.Argument(metavar="FUNCTION", help=", ".join(FUNCTIONS), autocompletion=lambda: FUNCTIONS)
    ],
    K: Annotated[
        Repeated, typer.Option("--K", "-K", "--k", "-k", metavar="N", help="Hidden units: 3, 1e6+1, inf.")
    ] = None,
    alpha: Annotated[
        Repeated, typer.Option("--alpha", metavar="X", help="Load: patterns per weight.")
    ] = None,
    r: Annotated[
        Repeated,
        typer.Option("--r", "-r", metavar="X", help="Power of the volumes, in spectra and stability."),
    ] = None,
    decoder: tabulate.Decoders = None,
    activation: Annotated[
        Repeated,
        typer.Option(
            "--activation", metavar="TEXT", help="With --K inf: sign, relu, erf, tanh, or a formula in x."
        ),
    ] = None,
    criterion: Annotated[
        Repeated,
        typer.Option(
            "--criterion", metavar="NAME", help="Of a capacity: dominant, count, gardner, at or entropy."
        ),
    ] = None,
    tol: Annotated[Repeated, typer.Option("--tol", metavar="X", help="The accuracy to aim for.")] = None,
    weights: Annotated[
        Repeated, typer.Option("--weights", metavar="NAME", help=HELP["weights"], rich_help_panel=PANEL)
    ] = None,
    margin: Annotated[
        Repeated, typer.Option("--margin", metavar="X", help=HELP["margin"], rich_help_panel=PANEL)
    ] = None,
    constraint: Annotated[
        Repeated, typer.Option("--constraint", metavar="TEXT", help=HELP["constraint"], rich_help_panel=PANEL)
    ] = None,
    noise: Annotated[
        Repeated, typer.Option("--noise", metavar="X", help=HELP["noise"], rich_help_panel=PANEL)
    ] = None,
    ansatz: Annotated[
        Repeated, typer.Option("--ansatz", metavar="NAME", help=HELP["ansatz"], rich_help_panel=PANEL)
    ] = None,
    teacher: model.Teacher = None,
    label: model.Label = None,
    loss: model.Loss = None,
    penalty: model.Penalty = None,
    temperature: model.Temperature = None,
    scenario: model.Scenario = None,
    covariance: Annotated[str | None, model.Covariance] = None,
    spins: Annotated[str | None, model.Spins] = None,
    field: Annotated[str | None, model.Field] = None,
    ferromagnetic: Annotated[str | None, model.Ferromagnetic] = None,
    settings: Annotated[
        Repeated,
        typer.Option(
            "--set",
            metavar="NAME=X",
            help="With theory or spin_glass: a parameter's value, or its range.",
            rich_help_panel=PANEL,
        ),
    ] = None,
    jobs: tabulate.Jobs = None,
    json: tabulate.Json = False,
    csv: tabulate.Csv = False,
    plot: tabulate.Plot = None,
    y: tabulate.PlotY = None,
    x: tabulate.PlotX = None,
    logx: tabulate.LogX = None,
    logy: tabulate.LogY = None,
    no_stability: Annotated[
        bool,
        typer.Option(
            "--no-stability", help="Save the time of marking unstable rows.", rich_help_panel="Output"
        ),
    ] = False,
) -> None:
    """Solve a saddle point, or sweep over many.

    To sweep, repeat a flag or give START:STOP:COUNT, with :log for even ratios:

    `replicalc solve dominant --K 3 --K 9 --alpha 0.5:3:26 --plot entropy.png`

    The function theory derives the model that the flags state, and solves that:

    `replicalc solve theory --teacher normal --loss hinge --penalty ridge --set lam=0.5 --alpha 0.5:4:8`

    `replicalc solve spin_glass --covariance 'q^2/2' --ansatz 1RSB --set T=0.1:0.9:5`
    """
    name = tabulate.choose(function, FUNCTIONS)
    output = tabulate.Output(json, csv, plot, y, stability=not no_stability, x=x, logx=logx, logy=logy)
    stated = {
        "teacher": teacher,
        "label": label,
        "loss": loss,
        "penalty": penalty,
        "temperature": temperature,
        "scenario": scenario,
        "covariance": covariance,
        "spins": spins,
        "field": field,
        "ferromagnetic": ferromagnetic,
    }
    if name == "spin_glass" and covariance is None:
        raise InvalidInput("spin_glass needs --covariance, such as --covariance 'q^2/2'.")
    if name in ("theory", "spin_glass"):
        tree = {
            "K": K,
            "activation": activation,
            "weights": weights,
            "margin": margin,
            "constraint": constraint,
        }
        tree |= {"noise": noise, "ansatz": ansatz}
        unused = {"r": r, "decoder": decoder, "criterion": criterion}
        _solve_theory(
            stated,
            tree,
            unused,
            [*(settings or ()), *(f"alpha={each}" for each in alpha or ())],
            tol,
            jobs,
            output,
        )
        return
    for flag in (flag for flag, each in {**stated, "set": settings}.items() if each is not None):
        raise InvalidInput(f"{name} does not take --{flag}. Use replicalc solve theory for a stated model.")
    continuous = {"margin": margin, "noise": noise, "alpha": alpha, "r": r}
    loads = {flag: parse_numbers(f"--{flag}", texts or []) for flag, texts in continuous.items()}
    flags = {
        "K": parse_numbers("--K", K or [], whole=True),
        "decoder": decoder,
        "activation": activation,
        "weights": weights,
        "constraint": constraint,
        "criterion": criterion,
        "ansatz": ansatz,
        "tol": parse_numbers("--tol", tol or []),
        # The longer last, so that each curve's rows are printed together.
        **dict(sorted(loads.items(), key=lambda item: len(item[1]))),
    }

    from replicalc import solve as solvers

    solver = getattr(solvers, name)
    tabulate.report(solvers.sweep(solver, jobs=jobs, **tabulate.checked_flags(solver, flags)).grid, output)


def _solve_theory(
    stated: dict[str, str | None],
    tree: dict[str, Repeated],
    unused: dict[str, Repeated],
    settings: list[str],
    tol: Repeated,
    jobs: int | None,
    output: tabulate.Output,
) -> None:
    for flag in (flag for flag, each in unused.items() if each):
        raise InvalidInput(f"theory does not take --{flag}.")
    for flag in (flag for flag, each in tree.items() if each and each[1:]):
        raise InvalidInput(
            f"theory takes one --{flag}. To sweep a number in a model, write a name for it, and use --set."
        )
    values: dict[str, list[float]] = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not (equals and name.strip()):
            raise InvalidInput(
                f"--set {setting[:60]} is not valid. Give a name and a value, as in --set rho=0.2."
            )
        values.setdefault(name.strip(), []).extend(parse_numbers(f"--set {name.strip()[:40]}", [text]))
    if "alpha" not in values and stated["covariance"] is None:
        raise InvalidInput("theory needs --alpha.")
    if "start" in values or "jobs" in values or "progress" in values:
        raise InvalidInput(
            "--set gives the values of parameters, and none may be called start, jobs or progress."
        )

    from replicalc import solve as solvers
    from replicalc.potential.calls import theory_of

    flags = stated | {flag: each[0] if each else None for flag, each in tree.items()}
    activation = flags.pop("activation")
    own = model.model_of(activation, **flags | {"ansatz": flags["ansatz"] or "RS"})
    assert own is not None
    # The longer last, so that each curve's rows are printed together.
    swept = dict(sorted(values.items(), key=lambda item: len(item[1])))
    accuracy = {"tol": parse_numbers("--tol", tol)} if tol else {}
    tabulate.report(
        solvers.sweep(theory_of(own).solve, jobs=jobs, progress=True, **accuracy, **swept).grid, output
    )
