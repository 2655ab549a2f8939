"""Makes calls on the backend that joblib is given, so that each ends in a value or in a `Lost`.

``joblib.Parallel`` waits for ever if a Dask task fails outside its function, or if a process of a
``multiprocessing`` pool dies. So those two backends are driven through futures.
"""

import functools
import itertools
import multiprocessing
import os
import queue
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import Any

import joblib
from joblib.externals import loky

from replicalc.errors import InvalidInput
from replicalc.parallel import parcels
from replicalc.parallel.parcels import Lost

_SECONDS_BETWEEN_CHECKS = 0.5
_SECONDS_FOR_A_RESTART = 30  # of a Dask worker, on a busy machine

Calls = Iterable[Callable[[], Any]]
Answers = Generator[Any, None, None]


def is_one_process(jobs: int | None) -> bool:
    """Whether the work is to be done here. A cluster gets it even if it has only one thread."""
    return not _is_dask(joblib.parallel.get_active_backend()[0]) and joblib.effective_n_jobs(jobs) == 1


def answers(calls: Calls, jobs: int | None) -> Answers:
    """The value of each call or a `Lost`, as they come. After a `Lost` the rest may be given up."""
    backend = joblib.parallel.get_active_backend()[0]
    if getattr(backend, "supports_sharedmem", False):
        yield from _on_joblib(backend, calls, jobs)
        return
    sent = map(parcels.packed, calls)
    if _is_dask(backend):
        returned = _on_dask(backend, sent, jobs)
    elif isinstance(backend, joblib.parallel.MultiprocessingBackend):
        returned = _on_multiprocessing(backend, sent, jobs)
    else:
        returned = _on_joblib(backend, (functools.partial(parcels.answer, each) for each in sent), jobs)
    with closing(returned):
        yield from map(parcels.received, returned)


def _is_dask(backend: object) -> bool:
    module = sys.modules.get("joblib._dask")  # which imports Dask, if that is installed
    return module is not None and isinstance(backend, module.DaskDistributedBackend)


def _on_joblib(backend: Any, calls: Calls, jobs: int | None) -> Answers:
    streams = backend.supports_return_generator
    options: dict[str, Any] = {"return_as": "generator_unordered" if streams else "list"}
    if isinstance(backend, joblib.parallel.LokyBackend) and "initializer" not in backend.backend_kwargs:
        options |= _ending_with_us()
    parallel = joblib.Parallel(jobs, batch_size=1, **options)
    try:
        with _ignoring_ctrl_c() if streams else nullcontext():  # a stream only starts its workers here
            results = parallel(joblib.delayed(call)() for call in calls)
        try:
            for result in results:  # noqa: UP028 (`yield from` would close them, and not quietly)
                yield result
        finally:
            if streams:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # joblib warns of the tasks that Ctrl-C cancels
                    results.close()
    except BrokenExecutor as error:
        yield parcels.death(error)


def _on_dask(backend: Any, sent: Iterator[bytes], jobs: int | None) -> Answers:
    threads = backend.effective_n_jobs(jobs)  # which waits for a first worker
    patience = max(backend.wait_for_workers_timeout or 0, _SECONDS_FOR_A_RESTART)
    last_seen = time.monotonic()

    def check(last_answer: float) -> None:
        nonlocal last_seen
        if backend.client.nthreads():
            last_seen = time.monotonic()
        elif time.monotonic() - max(last_seen, last_answer) > patience:
            raise TimeoutError(f"the cluster has had no worker for {patience} seconds")

    submit = functools.partial(
        backend.client.submit, parcels.answer, **backend.submit_kwargs | {"pure": False}
    )
    at_once = 2 * max(threads, 1) if jobs in (None, -1) else jobs
    with backend.retrieval_context():  # a sweep within a Dask task gives up its thread meanwhile
        yield from _through_futures(submit, sent, at_once, check)


def _on_multiprocessing(backend: Any, sent: Iterator[bytes], jobs: int | None) -> Answers:
    options = {name: value for name, value in backend.backend_kwargs.items() if value is not None}
    if unknown := set(options) - {"context", "initializer", "initargs"}:
        raise InvalidInput(
            f"{min(unknown)} cannot be used with the backend 'multiprocessing' here. Leave it out of parallel_config."
        )
    context = joblib.parallel.DEFAULT_MP_CONTEXT or multiprocessing.get_context()
    options = {"context": context, **({} if "initializer" in options else _ending_with_us()), **options}
    count = joblib.effective_n_jobs(jobs)
    executor = loky.ProcessPoolExecutor(count, **options)

    def submit(parcel: bytes) -> Any:
        with _ignoring_ctrl_c():
            return executor.submit(_answer_alone, parcel)

    try:
        yield from _through_futures(submit, sent, count, check=lambda _: None)
    finally:
        executor.shutdown(kill_workers=True)


def _answer_alone(parcel: bytes) -> bytes:
    with joblib.parallel_config(backend="sequential"):  # a forked worker inherits the caller's backend
        return parcels.answer(parcel)


def _through_futures(
    submit: Callable[[bytes], Any], sent: Iterator[bytes], at_once: int, check: Callable[[float], None]
) -> Answers:
    """What comes back for each parcel. While nothing does, ``check`` gets the time of the last answer.

    It raises if no more will come.
    """
    done: queue.SimpleQueue[tuple[Any, bytes | Lost]] = queue.SimpleQueue()
    running: set[Any] = set()
    losses_in_a_row, last_answer = 0, time.monotonic()

    def collect(future: Any) -> None:
        try:
            done.put((future, future.result()))
        except BaseException as error:  # being cancelled is no Exception
            done.put((future, parcels.death(error)))

    try:
        while True:
            # One death may take all that run with it. More mean that the rest would only kill workers too.
            room = at_once - len(running) if losses_in_a_row <= at_once else 0
            for parcel in itertools.islice(sent, room):
                try:
                    future = submit(parcel)
                except Exception as error:  # the pool is broken, or the client closed
                    losses_in_a_row += 1
                    yield parcels.death(error)
                else:
                    running.add(future)
                    future.add_done_callback(collect)
            if not running:
                return
            try:
                future, answer = done.get(timeout=_SECONDS_BETWEEN_CHECKS)
            except queue.Empty:
                try:
                    check(last_answer)
                except Exception as error:
                    yield parcels.death(error)
                    return
            else:
                running.remove(future)
                last_answer = time.monotonic()
                losses_in_a_row = losses_in_a_row + 1 if isinstance(answer, Lost) else 0
                yield answer
    finally:
        for future in running:
            with suppress(Exception):  # a cluster that is gone has nothing to cancel
                future.cancel()


def _ending_with_us() -> dict[str, Any]:
    return {"initializer": _end_with, "initargs": (os.getpid(),)} if os.name == "posix" else {}


def _end_with(owner: int) -> None:
    """Make this worker end when the process ``owner`` does. If that is killed, it cannot stop its workers."""
    parent = os.getppid()

    def watch() -> None:
        with suppress(OSError):
            while os.getppid() == parent:
                os.kill(owner, 0)  # sends nothing, but fails if the owner was gone before we started
                time.sleep(_SECONDS_BETWEEN_CHECKS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Processes started here inherit this. A terminal sends Ctrl-C to them too, and each would print a traceback."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield  # Python cannot set the handler, or could not restore it
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
