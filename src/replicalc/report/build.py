"""The report from start to end: check the folder, compute, typeset, write."""

from pathlib import Path

from replicalc import audit
from replicalc.progress import progress_bar
from replicalc.report import data, folder, page, studies
from replicalc.report.figures import TOPICS


def write_report(out: Path, jobs: int | None) -> list[str]:
    """Write the page and its CSV files to ``out``. Return a sentence for each point that is shown as missing."""
    folder.prepare(out, [folder.PAGE, *(f"{name}.csv" for name in TOPICS)])
    *tables, checked = studies.run([*(topic.STUDIES for topic in TOPICS.values()), {"rows": _audit}], jobs)

    with progress_bar("Drawing and typesetting", 2) as advance:
        figures = {name: topic.figure(own) for (name, topic), own in zip(TOPICS.items(), tables, strict=True)}
        advance(1)
        files = {f"{name}.csv": data.as_csv(figure) for name, figure in figures.items()}
        files[folder.PAGE] = page.render(list(figures.values()), checked["rows"])
        advance(1)
    folder.write(out, files)
    return [f"{name}: {point}" for name, figure in figures.items() for point in data.missing(figure)]


def _audit() -> list[audit.Row]:
    return audit.run(progress=False)
