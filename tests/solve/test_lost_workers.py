"""On every backend, a sweep whose tasks are lost returns its finished rows and marks the others."""

import logging
import os
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

import cloudpickle
import joblib
import pytest

from replicalc import InvalidInput
from replicalc.parallel import backends, parcels
from replicalc.solve import sweep


def refuse():
    raise ModuleNotFoundError("No module named 'mine'")


class Unloadable:
    def __reduce__(self):
        return refuse, ()


@dataclass
class Result:
    value: float
    extra: object = None


def solver(method):
    if method == "dies":
        time.sleep(1)  # for the rows before it to be handed in
        os._exit(1)
    if method == "exits":
        sys.exit(1)
    if method == "is no result":
        return 1.0
    extras = {"result cannot be pickled": threading.Lock(), "result cannot be loaded": Unloadable()}
    return Result(1.0, extras.get(method))


FAULTS = {
    "could not be pickled": [threading.Lock(), "result cannot be pickled"],
    "could not be unpickled": [Unloadable(), "result cannot be loaded"],
    "worker process died": ["exits"],
}


@pytest.fixture(autouse=True)
def _workers_need_not_import_this_module():
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    yield
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


@contextmanager
def dask(workers=2, options=None, **cluster_options):
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "allowed_failures": 0},
            silence_logs=logging.CRITICAL,
            **cluster_options,
        ) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask", **options or {}),
    ):
        yield client


def test_a_parcel_says_why_it_holds_no_answer():
    for reason, methods in FAULTS.items():
        for method in methods:
            parcel = parcels.answer(parcels.packed(lambda method=method: solver(method)))
            assert reason in parcels.received(parcel).reason
    with pytest.raises(ZeroDivisionError, match="In the worker"):
        parcels.received(parcels.answer(parcels.packed(lambda: 1 / 0)))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "dask"])
def test_only_the_lost_rows_are_marked(backend):
    with dask() if backend == "dask" else joblib.parallel_config(backend=backend, n_jobs=2):
        for reason, methods in FAULTS.items():
            for method in methods:
                table = sweep(solver, method=["a", method, "b"])
                assert list(table.status) == ["ok", "error", "ok"]
                assert reason in table.message[1]
        with pytest.raises(InvalidInput, match="returned a float"):
            sweep(solver, method=["a", "is no result"])
        table = sweep(solver, method=["a", "b", "dies"])
        assert list(table.status) == ["ok", "ok", "error"]
        assert "worker process died" in table.message[2]
        assert list(sweep(solver, method=["a", "b"]).status) == ["ok", "ok"]


@pytest.mark.slow
def test_a_cluster_of_one_thread_goes_on_after_a_death_but_not_after_many():
    with dask(workers=1, options={"wait_for_workers_timeout": 60}):
        table = sweep(solver, method=["a", "dies", "b", "dies", "dies", "c"], jobs=1)
    assert list(table.status) == ["ok", "error", "ok", "error", "error", "error"]


@pytest.mark.slow
@pytest.mark.parametrize("end", ["workers", "client"])
def test_a_cluster_that_goes_away_ends_the_sweep(end, monkeypatch):
    monkeypatch.setattr(backends, "_SECONDS_FOR_A_RESTART", 1)

    def slow(method):
        time.sleep(0 if method == "a" else 3)
        return Result(1.0)

    with dask(workers=1, options={"wait_for_workers_timeout": 1}) as client:
        closer = threading.Timer(2, client.close if end == "client" else lambda: client.cluster.scale(0))
        sweep(slow, method="a")  # the worker has now imported all it needs
        closer.start()
        table = sweep(slow, method=["a", "b", "c", "d"], jobs=1)
        closer.join()
    assert (table.status[0], table.status[-1]) == ("ok", "error")


def test_an_option_of_multiprocessing_that_would_be_ignored_is_refused():
    with (
        joblib.parallel_config(backend="multiprocessing", n_jobs=2, maxtasksperchild=1),
        pytest.raises(InvalidInput, match="maxtasksperchild"),
    ):
        sweep(solver, method=["a", "b"])
