"""Sharing runs among workers: this process, this machine's cores, or a dask cluster."""

import contextlib
import importlib
import os
import queue
import sys
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import joblib
from joblib.externals import loky

from cellular_dsa_baselines.studies import worker
from cellular_dsa_baselines.studies.lineups import ByStation
from cellular_dsa_baselines.studies.pickling import pack
from cellular_dsa_baselines.studies.runs import (
    Failure,
    Group,
    Record,
    RunSpec,
    Workload,
    difference,
)
from cellular_dsa_baselines.studies.waiting import Waiting
from cellular_dsa_env import CompiledAgent, Policy, needs_extra

IDLE_S = 300  # workers wait this long for the next study, with everything compiled
CONNECT_S = 10
PROBE_STEPS = 20_000  # and ten times as many for a compiled agent
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

Outcomes = Generator[tuple[RunSpec, Record | Failure]]


def check_workers(workers: int | None, scheduler: object) -> None:
    """Refuse a number of workers that makes no sense."""
    if workers is not None and scheduler is not None:
        raise ValueError("workers has no effect beside scheduler: a cluster has its own")
    if workers is not None and not (type(workers) is int and workers >= 1):
        raise ValueError(f"workers must be a whole number, 1 or more, not {workers!r}")


def outcomes(workload: Workload, workers: int | None, scheduler: Any, waiting: Waiting) -> Outcomes:
    """Yield each run with its outcome, as it ends. The caller may add to `waiting` meanwhile."""
    workers = workers or joblib.cpu_count()
    if not waiting or (scheduler is None and workers == 1):
        while waiting:
            group = waiting.take(n_workers=1)
            yield from zip(group, workload.perform(group), strict=True)
        return
    packed = pack(workload.scenarios), pack(workload.agents)
    pool = _Cores(workers, len(list(waiting))) if scheduler is None else _Cluster(scheduler)
    with contextlib.closing(pool):
        probes = {} if scheduler is None else _probes(workload, waiting)
        yield from _share(waiting, worker.Shipment(*packed, probes), pool)


def _probes(workload: Workload, runs: Iterable[RunSpec]) -> dict[int, worker.Probe]:
    """Make a short run of each class of agent, done here, which a cluster's workers must repeat."""
    by_class = {}
    # The class of a policy, or of agents by station, says nothing of what it runs.
    classes = [
        each if isinstance(each, Policy | ByStation) else type(each) for each in workload.agents
    ]
    for cls, run in {classes[run.agent]: run for run in runs}.items():
        steps = PROBE_STEPS * (10 if isinstance(workload.agents[run.agent], CompiledAgent) else 1)
        short = run._replace(window=run.window._replace(warmup_hours=0), max_cycles=steps)
        [first], [second] = (workload.perform((short,)) for _ in range(2))
        # An agent that fails here, or that does not repeat itself, says nothing of a worker.
        if isinstance(first, Record) and not difference(second, first.digest):
            by_class[cls] = short, first.digest
    return {place: by_class[cls] for place, cls in enumerate(classes) if cls in by_class}


def _share(waiting: Waiting, shipment: worker.Shipment, pool: _Cores | _Cluster) -> Outcomes:
    key = uuid.uuid4().hex
    ended: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
    # A worker that dies takes other runs with it. Trying each of them alone shows the culprit.
    suspects: deque[RunSpec] = deque()
    alone = False

    def send(group: Group, with_shipment: bool) -> None:
        future = pool.submit(worker.work, group, key, shipment if with_shipment else None)
        pool.sent[future] = group
        future.add_done_callback(ended.put)

    while waiting or suspects or pool.sent:
        if not pool.sent and (alone := bool(suspects)):
            send((suspects.popleft(),), with_shipment=True)
        while waiting and not (suspects or alone) and len(pool.sent) < pool.capacity:
            send(waiting.take(pool.size), with_shipment=False)
        future = ended.get()
        group = pool.sent.pop(future)
        if future.cancelled():
            raise ConnectionError("the cluster went away; finished runs are kept")
        if (crash := future.exception()) is None:
            if future.result() is None:
                send(group, with_shipment=True)
            else:
                yield from zip(group, future.result(), strict=True)
        elif alone:
            yield group[0], Failure("its worker died", Failure.of(crash).traceback)
        else:
            suspects += group


class _Cores:
    """Processes that stay for the next study, as long as they would import the same files."""

    _kept: tuple[object, int, Any] | None = None

    def __init__(self, workers: int, n_runs: int) -> None:
        self.sent: dict[Future[Any], Group] = {}
        self._context, self.size = (Path.cwd(), sys.path[:], workers), min(workers, n_runs)
        self.capacity = 2 * self.size  # what loky queues at once
        kept = _Cores._kept
        if kept is None or kept[0] != self._context or kept[1] < self.size:
            self._start()
            try:
                self.submit(worker.warm_up).result()  # one worker compiles, and the others load
            except BaseException:
                self._stop()
                raise

    def submit(self, *task: Any) -> Future[Any]:
        assert _Cores._kept is not None
        try:
            future: Future[Any] = _Cores._kept[2].submit(*task)
        except loky.BrokenProcessPool:
            self._start()
            return self.submit(*task)
        return future

    def close(self) -> None:
        if self.sent:
            # loky prints a KeyError if it is stopped before it has queued all that it was given.
            if not all(future.running() or future.done() for future in self.sent):
                time.sleep(0.1)
            self._stop()

    def _start(self) -> None:
        self._stop()
        executor = loky.ProcessPoolExecutor(
            self.size,
            timeout=IDLE_S,
            initializer=worker.serve,
            initargs=(os.getpid(),),
            env=ONE_THREAD,
        )
        _Cores._kept = self._context, self.size, executor

    def _stop(self) -> None:
        if _Cores._kept is not None:
            _Cores._kept[2].shutdown(kill_workers=True)
            _Cores._kept = None


class _Cluster:
    """A dask.distributed cluster, by its scheduler's address."""

    capacity = 2000  # enough to keep a large cluster busy, and to make an adaptive one grow

    def __init__(self, scheduler: Any) -> None:
        with needs_extra("cluster"):
            distributed = importlib.import_module("distributed")
        if isinstance(scheduler, str):
            try:
                distributed.comm.get_address_host_port(scheduler)
            except ValueError as error:
                raise ValueError(f"a scheduler's address is tcp://HOST:PORT ({error})") from None
        self.sent: dict[Future[Any], Group] = {}
        self._client = distributed.Client(scheduler, timeout=CONNECT_S, set_as_default=False)
        self.size = max(n_workers := len(self._client.nthreads()), 1)
        if not n_workers:
            print("The cluster has no workers yet, so the study waits.", file=sys.stderr)
        self.submit = self._client.get_executor(pure=False).submit
        self.submit(worker.warm_up).result()

    def close(self) -> None:
        self._client.close()
