"""The flags that describe one model, for ``show`` and ``derive``."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from replicalc.cli.numbers import parse_numbers
from replicalc.errors import InvalidInput

if TYPE_CHECKING:
    from replicalc.potential.assembly import Model

HELP = {
    "weights": "spherical (default) or binary.",
    "margin": "The least stability of a stored pattern. With --K 1 or inf.",
    "constraint": "A pattern's weight in its stability x, such as 'step(1 - abs(x))'. With --K 1 or inf.",
    "noise": "With a teacher: the chance of a flipped label.",
    "ansatz": "RS (default), 1RSB, 2RSB, ... or full.",
}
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
Weights = Annotated[str | None, typer.Option(metavar="NAME", help=HELP["weights"], rich_help_panel=PANEL)]
Margin = Annotated[str | None, typer.Option(metavar="X", help=HELP["margin"], rich_help_panel=PANEL)]
Constraint = Annotated[
    str | None, typer.Option(metavar="TEXT", help=HELP["constraint"], rich_help_panel=PANEL)
]
Noise = Annotated[str | None, typer.Option(metavar="X", help=HELP["noise"], rich_help_panel=PANEL)]
Ansatz = Annotated[
    str | None, typer.Option(metavar="NAME", help="RS (default), 1RSB, 2RSB, ...", rich_help_panel=PANEL)
]


def model_of(activation: str | None, **flags: str | None) -> "Model | None":
    """The model that these flags describe, or None if none of them is given: then the paper's theory is meant."""
    if all(value is None for value in flags.values()):
        return None
    from replicalc.potential.assembly import Model

    def text(name: str, default: str) -> str:
        return default if flags[name] is None else str(flags[name])

    def number(name: str, default: float) -> float:
        values = (
            [default]
            if flags[name] is None
            else parse_numbers(f"--{name}", [str(flags[name])], whole=name == "K")
        )
        if len(values) != 1:
            raise InvalidInput(f"--{name} takes one value here. To sweep it, use replicalc solve.")
        return values[0]

    return Model.of(
        number("K", 1 if activation is None else math.inf),
        flags["scenario"],
        "sign" if activation is None else activation,
        text("weights", "spherical"),
        margin=number("margin", 0.0),
        constraint=flags["constraint"],
        noise=number("noise", 0.0),
        ansatz=text("ansatz", "RS"),
    )
