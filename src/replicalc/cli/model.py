"""The flags that describe one model, for ``show``, ``derive`` and ``solve theory``."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from replicalc.cli.numbers import parse_numbers
from replicalc.errors import InvalidInput

if TYPE_CHECKING:
    from replicalc.potential.assembly import Stated

HELP = {
    "weights": "spherical or binary. For a stated model also a law, or a list such as '[0, 1]'.",
    "teacher": "The law of a teacher's weight: normal, binary, or such as 'bernoulli(rho)*normal(0, 1)'.",
    "label": "In the teacher's field z: sign (default), logistic, abs, or such as 'z + normal(0, 0.1)'.",
    "loss": "In the label y and the field z: square, logistic, hinge, errors, or a formula.",
    "penalty": "In a weight w: ridge, lasso, or such as 'lam*abs(w)'.",
    "temperature": "With a loss, 0 (default) gives the minimiser. That of a spin glass is the parameter T by default.",
    "margin": "The least stability of a stored pattern. With --K 1 or inf.",
    "constraint": "A pattern's weight in its stability x, such as 'step(1 - abs(x))'. With --K 1 or inf.",
    "noise": "With a teacher: the chance of a flipped label.",
    "ansatz": "RS (default), 1RSB, 2RSB, ... or full.",
    "covariance": "xi(q), such as 'q^2/2'. It states a spin glass.",
    "spins": "binary (default), spherical, or a list such as '[-1, 0, 1]'.",
    "field": "On each spin: a number, a name, or a law such as 'normal(0, s)'.",
    "ferromagnetic": "J0, which adds the energy -N J0 M^2/2.",
}
OF_A_GLASS = ("covariance", "spins", "field", "ferromagnetic")
PANEL = "Model"

Units = Annotated[
    str | None,
    typer.Option(
        "--K",
        "-K",
        "--k",
        "-k",
        metavar="N",
        help="1 by default, or inf with --activation.",
        rich_help_panel=PANEL,
    ),
]
Scenario = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="storage or teacher. By default storage, unless there is noise.",
        rich_help_panel=PANEL,
    ),
]
Weights = Annotated[str | None, typer.Option(metavar="TEXT", help=HELP["weights"], rich_help_panel=PANEL)]
Margin = Annotated[str | None, typer.Option(metavar="X", help=HELP["margin"], rich_help_panel=PANEL)]
Constraint = Annotated[
    str | None, typer.Option(metavar="TEXT", help=HELP["constraint"], rich_help_panel=PANEL)
]
Noise = Annotated[str | None, typer.Option(metavar="X", help=HELP["noise"], rich_help_panel=PANEL)]
Ansatz = Annotated[str | None, typer.Option(metavar="NAME", help=HELP["ansatz"], rich_help_panel=PANEL)]
Teacher = Annotated[str | None, typer.Option(metavar="TEXT", help=HELP["teacher"], rich_help_panel=PANEL)]
Label = Annotated[str | None, typer.Option(metavar="TEXT", help=HELP["label"], rich_help_panel=PANEL)]
Loss = Annotated[str | None, typer.Option(metavar="TEXT", help=HELP["loss"], rich_help_panel=PANEL)]
Penalty = Annotated[str | None, typer.Option(metavar="TEXT", help=HELP["penalty"], rich_help_panel=PANEL)]
Temperature = Annotated[
    str | None, typer.Option(metavar="TEXT", help=HELP["temperature"], rich_help_panel=PANEL)
]


Covariance, Spins, Field, Ferromagnetic = (
    typer.Option(metavar="TEXT", help=HELP[each], rich_help_panel="Spin glass") for each in OF_A_GLASS
)


def _glass(flags: dict[str, str]) -> "Stated":
    from replicalc.potential.glasses import GlassModel

    if "covariance" not in flags:
        raise InvalidInput("A spin glass needs --covariance, such as --covariance 'q^2/2'.")
    for name in sorted(flags.keys() - {*OF_A_GLASS, "ansatz", "temperature"}):
        raise InvalidInput(f"A spin glass does not take --{name}.")
    return GlassModel.of(**flags)


def model_of(activation: str | None, **flags: str | None) -> "Stated | None":
    """The model that these flags describe, or None if none of them is given: then the paper's theory is meant."""
    if all(value is None for value in flags.values()):
        return None
    if any(flags.get(each) is not None for each in OF_A_GLASS):
        return _glass(
            {name: each for name, each in (flags | {"activation": activation}).items() if each is not None}
        )
    import sympy as sp

    from replicalc.potential.assembly import Model

    def number(name: str, default: float) -> object:
        """Or the symbol that stands for a parameter."""
        if (text := flags[name]) is None:
            return default
        if (
            name != "K"
            and text.strip().isidentifier()
            and text.strip().lower() not in ("inf", "nan", "infinity")
        ):
            return sp.Symbol(text.strip())
        if len(values := parse_numbers(f"--{name}", [text], whole=name == "K")) != 1:
            raise InvalidInput(f"--{name} takes one value here. To sweep it, use replicalc solve.")
        return values[0]

    read = {
        "K": number("K", 1 if activation is None else math.inf),
        "activation": "sign" if activation is None else activation,
        "margin": number("margin", 0.0),
        "noise": number("noise", 0.0),
    }
    return Model.of(**{name: each for name, each in flags.items() if each is not None} | read)
