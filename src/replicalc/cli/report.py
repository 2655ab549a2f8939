"""``replicalc report``: write the page of figures, audit and derivations."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Write DIR/index.html, and a CSV file for each figure.")
    ],
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", help="The number of processes, or -1 for every core. Default: up to 4."),
    ] = None,
) -> None:
    """Write one page that works offline, with the figures, the audit and every derivation.

    It takes a minute or two, needs the extra `report`, and prints the page's path. A point that cannot be
    computed is marked as missing on the page, and makes the exit status 1.
    """
    import joblib

    from replicalc.report.build import write_report
    from replicalc.report.folder import PAGE

    missing = write_report(out, min(joblib.cpu_count(), 4) if jobs is None else jobs)
    typer.echo((out / PAGE).absolute())
    if missing:
        typer.echo(
            "\n".join(["These points failed, and the page shows them as missing:", *missing]), err=True
        )
        raise typer.Exit(1)
