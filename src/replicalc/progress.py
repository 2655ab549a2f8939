"""Progress of long work, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 10.0


@contextmanager
def progress_bar(description: str, total: int, *, show: bool = True) -> Iterator[Callable[[int], None]]:
    """Yield ``advance(steps)``. A terminal gets a bar; a log or notebook gets a line now and then."""
    if not show or sys.stderr is None:
        yield lambda steps: None
    elif not sys.stderr.isatty():
        yield _line_reporter(description, total)
    else:
        from rich import progress
        from rich.console import Console

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(description, total=total)
            yield lambda steps: bar.advance(task, steps)


def _line_reporter(description: str, total: int) -> Callable[[int], None]:
    done, last_line = 0, time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done, last_line
        done += steps
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            print(f"{description}: {done}/{total}", file=sys.stderr)
            last_line = time.monotonic()

    return advance
