"""Runs independent chunks of work through joblib, and keeps what is finished if it is stopped."""

import functools
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any, TypeVar

from replicalc.errors import InvalidInput, ReplicalcError
from replicalc.inputs import whole_number
from replicalc.progress import progress_bar

MAX_JOBS = 1024

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


class WorkerDied(ReplicalcError):
    """A chunk was lost, with its worker or on the way. ``finished`` holds the outcomes that did come in."""

    finished: Mapping[int, Any] = {}


def run_chunks(
    work: Callable[[Sequence[Task]], Generator[Outcome, None, None]],
    tasks: Sequence[Task],
    chunks: Iterable[Sequence[int]],
    *,
    jobs: int | None,
    description: str,
    progress: bool,
) -> dict[int, Outcome]:
    """The outcome of each task, by its index. Some are missing only if the run was interrupted.

    ``work`` yields one outcome for each task of a chunk. The caller fixes the chunks, as lists of indices, so
    that no outcome depends on ``jobs``. With ``jobs=None`` the caller's ``joblib.parallel_config`` decides.
    If a chunk is lost, `WorkerDied` is raised once the backend has finished what it still can.
    """
    from replicalc.parallel import backends  # joblib is slow to import

    jobs = _checked_jobs(jobs)
    numbered = [(list(chunk), [tasks[index] for index in chunk]) for chunk in chunks]
    outcomes: dict[int, Outcome] = {}
    try:
        # One process runs the chunks itself, where progress and Ctrl-C can see every single task.
        alone = backends.is_one_process(jobs)
        finished = _run_here(work, numbered) if alone else _run_on_workers(work, numbered, jobs)
        with progress_bar(description, len(tasks), show=progress) as advance, closing(finished):
            for index, outcome in finished:
                outcomes[index] = outcome
                advance(1)
    except KeyboardInterrupt:
        pass  # the caller sees which outcomes are missing
    except WorkerDied as died:
        died.finished = outcomes
        raise
    return outcomes


def _checked_jobs(jobs: object) -> int | None:
    if jobs is None:
        return None
    advice = f"Give a whole number from 1 to {MAX_JOBS}, or -1 for every core."
    try:
        count = whole_number("jobs", jobs, minimum=-1)
    except InvalidInput:
        raise InvalidInput(f"jobs={jobs!r:.60} is not valid. {advice}") from None
    if count == 0:
        raise InvalidInput(f"jobs=0 is not valid. {advice}")
    if count > MAX_JOBS:
        raise InvalidInput(f"jobs={count} is too many. {advice}")
    return count


def _run_here(
    work: Callable[[Sequence[Task]], Generator[Outcome, None, None]],
    chunks: Iterable[tuple[list[int], list[Task]]],
) -> Generator[tuple[int, Outcome], None, None]:
    for indices, tasks in chunks:
        with closing(work(tasks)) as outcomes:
            yield from zip(indices, outcomes, strict=True)


def _run_one_chunk(
    work: Callable[[Sequence[Task]], Generator[Outcome, None, None]], chunk: tuple[list[int], list[Task]]
) -> list[tuple[int, Outcome]]:
    return list(_run_here(work, [chunk]))


def _run_on_workers(
    work: Callable[[Sequence[Task]], Generator[Outcome, None, None]],
    chunks: Iterable[tuple[list[int], list[Task]]],
    jobs: int | None,
) -> Generator[tuple[int, Outcome], None, None]:
    from replicalc.parallel import backends, parcels

    losses = []
    calls = (functools.partial(_run_one_chunk, work, chunk) for chunk in chunks)
    with closing(backends.answers(calls, jobs)) as answers:
        for answer in answers:
            if isinstance(answer, parcels.Lost):
                losses.append(answer)
            else:
                yield from answer
    if losses:
        raise WorkerDied(losses[0].reason)
