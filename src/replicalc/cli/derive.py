"""``replicalc derive``: run the derivations, and write the generated package."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from replicalc.cli import model
from replicalc.errors import InvalidInput

if TYPE_CHECKING:
    from replicalc.potential.assembly import Stated


def derive(
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; print any difference, and fail if there is one.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write DIR/replicalc_generated, and not the checkout's generated/."),
    ] = None,
    activation: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            help="Write DIR/activation.py and DIR/activation.tex for the wide tree with this activation, and no more.",
        ),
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
    """Derive the theory, and generate its NumPy and mpmath code and the formula catalogue.

    With flags of a model and --out, it writes that model's standalone potential.py and its derivation potential.tex.
    """
    from replicalc.codegen import output
    from replicalc.codegen.targets import PACKAGE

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
    is_package = activation is None and own is None
    if is_package:
        folder = (_checkout_folder() if out is None else out) / PACKAGE
        if not check:
            _check_writable(folder)
        files = _derived_files()
    elif out is None:
        raise InvalidInput(
            f"{'A model' if own else '--activation'} needs a folder for its module. Name one with --out DIR."
        )
    else:
        folder, files = out, _model_files(own) if own else _activation_files(str(activation))
    if not check:
        changed = output.update(folder, files, prune=is_package)
        typer.echo(f"Generated {len(files)} files in {folder}; {len(changed)} changed.", err=True)
    elif lines := output.differences(folder, files, prune=is_package):
        typer.echo("\n".join(lines))
        typer.echo(f"{folder} differs from the derivations. Run the command without --check.", err=True)
        raise typer.Exit(1)
    else:
        typer.echo(f"{folder} is up to date.", err=True)


def _check_writable(folder: Path) -> None:
    """Refuse a hopeless folder now, and not after a minute of deriving."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)):
        reason = "is read-only" if os.path.isdir(nearest) else "is not a folder"
        raise InvalidInput(
            f"Cannot write {folder}: {nearest} {reason}. Choose a folder that you can write with --out."
        )


def _checkout_folder() -> Path:
    """The folder generated/ of the checkout that the derivations are run from."""
    import replicalc_derivations

    derivations = Path(replicalc_derivations.__file__).resolve().parents[1]
    if derivations.name != "derivations" or not (derivations.parent / "pyproject.toml").is_file():
        raise InvalidInput(
            "replicalc is installed, and not run from a checkout, so it has no folder generated/ to write. "
            "Name a folder with --out DIR."
        )
    return derivations.parent / "generated"


def _activation_files(activation: str) -> dict[str, str]:
    from replicalc.codegen.modules import MARK
    from replicalc.formulas.activation import derived_catalogue
    from replicalc.formulas.pages import page_latex
    from replicalc.model.activations.custom import derive_activation
    from replicalc.model.activations.export import module_text
    from replicalc.progress import progress_bar

    with progress_bar("Deriving", 2) as advance:
        derived = derive_activation(activation)
        advance(1)
        catalogue = derived_catalogue(activation)
        document = page_latex([catalogue.get(name) for name in catalogue.names()], steps=True)
        files = {"activation.py": module_text(derived), "activation.tex": f"% {MARK}.\n{document}\n"}
        advance(1)
    return files


def _model_files(own: "Stated") -> dict[str, str]:
    from replicalc.potential.calls import theory_of

    return theory_of(own).files()


def _derived_files() -> dict[str, str]:
    from replicalc.codegen.package import package_files
    from replicalc.progress import progress_bar
    from replicalc_derivations.contents import TOPICS
    from replicalc_derivations.model import COMMITTEE

    chapters = {}
    with progress_bar("Deriving", len(TOPICS) + 1) as advance:
        for topic in TOPICS:
            chapters[topic.__name__] = topic.derive(COMMITTEE).chapter
            advance(1)
        files = package_files(chapters)
        advance(1)
    return files
