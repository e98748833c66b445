"""A study under way: what is stored is taken from its folder, and what is new goes into it."""

import contextlib
import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cellular_dsa_baselines.folders import replacing, write_text
from cellular_dsa_baselines.studies import pool
from cellular_dsa_baselines.studies.design import Design
from cellular_dsa_baselines.studies.manifest import Manifest, conflicts, loose_matrix, manifest_of
from cellular_dsa_baselines.studies.runs import Failure, Record, Run
from cellular_dsa_baselines.studies.store import (
    MANIFEST,
    Key,
    Store,
    StudyError,
    opened,
)
from cellular_dsa_env import Agent, Scenario

Progress = Callable[[float], None]


class Session:
    """Ask for runs with `request`, before `work` or during it."""

    def __init__(self, workers: int | None, scheduler: Any) -> None:
        pool.check_workers(workers, scheduler)
        self.records: dict[Key, Record] = {}
        self.failures: dict[Key, Failure] = {}
        self.manifest: Manifest | None = None
        self._where = workers, scheduler
        self._store: Store | None = None
        self._waiting: deque[Run] = deque()
        self._keys: dict[Run, list[Key]] = {}  # an agent without a swept parameter runs once

    @contextlib.contextmanager
    def keeping(self, design: Design, out: str | Path | None) -> Iterator[Path | None]:
        """Hold the folder, if there is one, and take up the runs in it."""
        if out is None:
            yield None
            return
        folder = Path(out).expanduser()
        self.manifest = manifest_of(design, folder)
        with opened(folder, writing=True) as self._store:
            old, self.records = self._store.manifest(), self._store.records()
            agents_with_runs = {key.agent for key in self.records}
            for reason in conflicts(old, self.manifest, agents_with_runs) if old else ():
                raise StudyError(f"{folder} holds another study ({reason}): choose a new folder")
            if (matrix := loose_matrix(design.scenario, folder)) and matrix.path:
                with replacing(matrix.path) as draft:
                    np.save(draft, matrix.loss_db)
            self._store.set_manifest(self.manifest)
            write_text(folder / MANIFEST, json.dumps(self.manifest, indent=2) + "\n")
            yield folder

    def request(self, key: Key, run: Run) -> None:
        if run not in self._keys:
            self._waiting.append(run)
        self._keys.setdefault(run, []).append(key)

    def work(
        self, scenarios: Sequence[Scenario], agents: Sequence[Agent], on_end: Callable[[Key], None]
    ) -> None:
        """Do every run that is requested. Failures are not stored, so resuming tries them again."""
        outcomes = pool.outcomes(self._waiting, scenarios, agents, *self._where)
        with contextlib.closing(outcomes):
            for run, outcome in outcomes:
                for key in self._keys.pop(run):
                    if isinstance(outcome, Failure):
                        self.failures[key] = outcome
                    else:
                        self.records[key] = outcome
                        if self._store is not None:
                            self._store.add(key, outcome)
                    on_end(key)
