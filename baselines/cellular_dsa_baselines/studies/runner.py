"""A study under way: what is stored is taken from its folder, and what is new goes into it."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from cellular_dsa_baselines.studies import pool
from cellular_dsa_baselines.studies.database import (
    Found,
    Key,
    Manifest,
    OtherStudyError,
    SearchName,
    Store,
    writing,
)
from cellular_dsa_baselines.studies.design import Design
from cellular_dsa_baselines.studies.manifest import checks_of, conflicts, manifest_of, save_matrix
from cellular_dsa_baselines.studies.runs import Failure, Record, RunSpec, difference
from cellular_dsa_baselines.studies.study import Member, in_order
from cellular_dsa_baselines.studies.waiting import Waiting
from cellular_dsa_env.scenario import ScoringWindow

Progress = Callable[[float], None]


class StudyRunner:
    """Ask for runs with `request`, before `work` or during it."""

    def __init__(self, design: Design, workers: int | None, scheduler: Any) -> None:
        pool.check_workers(workers, scheduler)
        self.design = design
        self.records: dict[Key, Record] = {}
        self.found: dict[SearchName, Found] = {}
        self.failures: dict[Key, Failure] = {}
        self._outcomes = partial(pool.outcomes, design.workload, workers, scheduler)
        self._manifest: Manifest | None = None
        self._store: Store | None = None
        self._waiting = Waiting(design.workload)
        self._keys: dict[RunSpec, list[Key]] = {}  # an agent without a swept parameter runs once

    @contextlib.contextmanager
    def keeping(self, out: str | Path | None) -> Iterator[Path | None]:
        """Hold the folder, if there is one, and take up the runs in it if they still belong."""
        if out is None:
            yield None
            return
        folder = Path(out).expanduser()
        self._manifest = manifest_of(self.design, folder)
        with writing(folder) as self._store:
            old, self.records, self.found = self._store.contents()
            for reason in self._conflicts(old, self._manifest) if old else ():
                advice = "choose a new folder"
                if "had other parameters:" in reason:  # perhaps the defaults of another release
                    advice += ", or finish that one by rerun, with this folder as its out"
                raise OtherStudyError(f"{folder} holds another study ({reason}): {advice}")
            save_matrix(self.design.scenario, folder)
            self._save_manifest()
            yield folder

    def differences(self, checks: Mapping[str, Manifest]) -> dict[str, str]:
        """Repeat each agent's checked run, and say by label how any of them now differs."""
        runs = {
            self.design.run(key)._replace(window=ScoringWindow(**check["window"])): label
            for label, check in checks.items()
            if (key := Key(label, check["point"], check["seed"])) in self.design
        }
        with contextlib.closing(self._outcomes(Waiting(self.design.workload, runs))) as outcomes:
            return {
                runs[run]: f"its run of seed {run.seed} now {how}"
                for run, outcome in outcomes
                if (how := difference(outcome, checks[runs[run]]["counts"]))
            }

    def request(self, key: Key) -> None:
        """Add a run to those that `work` does."""
        if (run := self.design.run(key)) not in self._keys:
            self._waiting.add(run)
        self._keys.setdefault(run, []).append(key)

    def work(self, on_end: Callable[[Key], None]) -> None:
        """Do every run that is requested. Failures are not stored, so resuming tries them again."""
        with contextlib.closing(self._outcomes(self._waiting)) as outcomes:
            for run, outcome in outcomes:
                self._waiting.end(run)
                for key in self._keys.pop(run):
                    if isinstance(outcome, Failure):
                        self.failures[key] = outcome
                    else:
                        self.records[key] = outcome
                        if self._store is not None:
                            self._store.add(key, outcome)
                    on_end(key)
        self._save_manifest()

    def keep_found(self, name: SearchName, found: Found) -> None:
        """Keep the answer of a search."""
        self.found[name] = found
        if self._store is not None:
            self._store.add_found(name, found)

    def results(self, keys: Sequence[Key]) -> dict[str, Any]:
        """Gather the fields of a `Study` of these runs."""
        design = self.design
        return {
            "seeds": design.seeds,
            "axes": list(next(iter(design.points.values())).values),
            "manifest": self._manifest,
            "_members": {
                name: Member(e.label, e.copy, e.agent.needs) for name, e in design.entries.items()
            },
            "_records": in_order(self.records, keys),
            "_failures": in_order(self.failures, [*keys, *sorted(self.failures)]),
            "_scenario_with": design.scenario_with,
            "_swept_settings": design.swept_settings,
        }

    def _conflicts(self, old: Manifest, new: Manifest) -> Iterator[str]:
        if any(record.is_outdated for record in self.records.values()):
            yield "an earlier release measured its runs otherwise, so it takes no more"
        yield from conflicts(old, new, {key.agent for key in self.records})
        for key, record in self.records.items():
            for name, now in self.design.run(key).window._asdict().items():
                if f"{getattr(record.window, name):.12g}" != f"{now:.12g}":
                    yield f"its {name} is {getattr(record.window, name):g}, not {now:g}"
        for label, how in self.differences(checks_of(self.records)).items():
            yield f"its agent {label}, or the simulator, has changed or is not seeded: {how}"
        for label, agent in old["agents"].items():
            if agent["fingerprint"] not in (new["agents"][label]["fingerprint"], None):
                yield from self._conflicts_of_changed_agent(label)

    def _conflicts_of_changed_agent(self, label: str) -> Iterator[str]:
        """Repeat all its runs, since only a timer or a comment in it may have changed."""
        stored = {self.design.run(k): each for k, each in self.records.items() if k.agent == label}
        with contextlib.closing(self._outcomes(Waiting(self.design.workload, stored))) as outcomes:
            for run, outcome in outcomes:
                if how := difference(outcome, stored[run].digest):
                    yield f"its agent {label} has changed: its run of seed {run.seed} now {how}"

    def _save_manifest(self) -> None:
        if self._store is not None and self._manifest is not None:
            self._manifest["checks"] = checks_of(self.records)
            self._store.set_manifest(self._manifest)
