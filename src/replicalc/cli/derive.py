"""``replicalc derive``: run the derivations, and write the generated package."""

from pathlib import Path
from typing import Annotated

import typer

from replicalc.errors import InvalidInput


def derive(
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; print any difference, and fail if there is one.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write DIR/replicalc_generated, and not the checkout's generated/."),
    ] = None,
) -> None:
    """Derive the theory, and generate its NumPy and mpmath code and the formula catalogue."""
    from replicalc.codegen import output
    from replicalc.codegen.targets import PACKAGE

    folder = (_checkout_folder() if out is None else out) / PACKAGE
    files = _derived_files()
    if not check:
        changed = output.update(folder, files)
        typer.echo(f"Generated {len(files)} files in {folder}; {len(changed)} changed.", err=True)
    elif lines := output.differences(folder, files):
        typer.echo("\n".join(lines))
        typer.echo(f"{folder} differs from the derivations. Run the command without --check.", err=True)
        raise typer.Exit(1)
    else:
        typer.echo(f"{folder} is up to date.", err=True)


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


def _derived_files() -> dict[str, str]:
    from replicalc_derivations.contents import TOPICS

    from replicalc.codegen.package import package_files
    from replicalc.progress import progress_bar
    from replicalc_derivations.model import COMMITTEE

    chapters = {}
    with progress_bar("Deriving", len(TOPICS) + 1) as advance:
        for topic in TOPICS:
            chapters[topic.__name__] = topic.derive(COMMITTEE).chapter
            advance(1)
        files = package_files(chapters)
        advance(1)
    return files
