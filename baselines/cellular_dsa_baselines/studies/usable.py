"""`usable_load`: the highest load at which the network is serviceable."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cellular_dsa_baselines.intervals import (
    Estimate,
    load_interval,
    load_ratio_interval,
)
from cellular_dsa_baselines.studies import design as designing
from cellular_dsa_baselines.studies.design import Agents, Design, Seeds, point_key
from cellular_dsa_baselines.studies.runs import Record, Run
from cellular_dsa_baselines.studies.search import MIN_CALLS, Bracket, search
from cellular_dsa_baselines.studies.session import Progress, Session
from cellular_dsa_baselines.studies.store import Key, StudyError
from cellular_dsa_baselines.studies.study import Study, in_order
from cellular_dsa_env import Scenario, load_scenario
from cellular_dsa_env.running.plan import check_hours
from cellular_dsa_env.scenario import MAX_LOAD_ERLANGS

USUAL_RUNS = 8  # of one search, for the progress bar


class Seeker:
    """One agent's search on one seed. It is `waiting` for a run until it has its `bracket`."""

    def __init__(self, label: str, seed: int, start: float, options: Mapping[str, Any]) -> None:
        self.label, self.seed = label, seed
        self.keys: list[Key] = []
        self.bracket: Bracket | None = None
        self._search = search(start, options["max_load"], options["tolerance"])
        self._wait_for(next(self._search))

    def advance(self, records: Mapping[Key, Record]) -> None:
        """Go on as far as these records allow."""
        try:
            while self.keys[-1] in records:
                self._wait_for(self._search.send(records[self.keys[-1]]))
        except StopIteration as end:
            self.bracket = end.value

    def _wait_for(self, load: float) -> None:
        self.load = load
        self.keys.append(Key(self.label, point_key({"load_erlangs": load}), self.seed))


@dataclass(frozen=True, eq=False, repr=False)
class UsableLoad(Study):
    """What `usable_load` found. `study["wolf"]` is that agent's `mean`, `low` and `high`."""

    _brackets: dict[tuple[str, int], Bracket | None]

    @cached_property
    def by_seed(self) -> pd.DataFrame:
        """For each agent and seed, the highest load that passed and the next one, which failed.

        The first is 0 where no load was serviceable. Both are missing where a run failed.
        """
        unknown = math.nan, math.nan
        rows = [(*name, *(bracket or unknown)) for name, bracket in self._brackets.items()]
        return pd.DataFrame(rows, columns=["agent", "seed", *Bracket._fields])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each agent: the mean over seeds in Erlangs, its interval, and a `note`."""
        return pd.DataFrame(
            {"agent": label, **self[label]._asdict()}
            | {"needs": " ".join(self.needs[label]), "note": self._note(label)}
            for label in self.agents
        )

    def __getitem__(self, label: str) -> Estimate:
        estimate = load_interval(*self._bounds(label))
        return Estimate(*(np.asarray(value).item() for value in estimate))

    def ratios(self, baseline: str | None = None) -> pd.DataFrame:
        """Each agent's usable load over the baseline's, paired by seed. By default, the first's."""
        baseline = baseline or self.agents[0]
        theirs = self._bounds(baseline)
        rows = [
            (label, baseline, *load_ratio_interval(*self._bounds(label), *theirs))
            for label in self.agents
            if label != baseline
        ]
        return pd.DataFrame(rows, columns=["agent", "baseline", *Estimate._fields])

    def _bounds(self, label: str) -> Any:
        rows = self.by_seed[self.by_seed["agent"] == self._check_label(label)]
        return rows[list(Bracket._fields)].to_numpy().T

    def _note(self, label: str) -> str:
        passed, failed = self._bounds(label)
        notes = {
            "the search did not finish": np.isnan(passed),
            f"no load with {MIN_CALLS} calls or more is serviceable": passed == 0,
            "serviceable even at max_load": np.isinf(failed),
        }
        return "; ".join(
            note + ("" if seeds.all() else f" on {seeds.sum()} of {len(seeds)} seeds")
            for note, seeds in notes.items()
            if seeds.any()
        )

    def _tables(self) -> dict[str, pd.DataFrame]:
        own = {"by_seed": self.by_seed, "summary": self.summary, "ratios": self.ratios()}
        return super()._tables() | own

    def __repr__(self) -> str:
        return self.summary.to_string(index=False, float_format="{:.4g}".format)


def usable_load(
    scenario: Scenario | str | Path,
    agents: Agents,
    *,
    seeds: Seeds = 10,
    hours: float | None = None,
    warmup_hours: float | None = None,
    tolerance: float = 0.02,
    max_load: float | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> UsableLoad:
    """Search each seed's network for the highest load at which each agent keeps it serviceable.

    Args:
        scenario: A scenario, a preset's name or a TOML file. The search starts from its load.
        agents: One agent or several, as for `compare`.
        seeds: How many seeds, from 0, or the seeds themselves.
        hours: The length of a run, warm-up included. By default the scenario's.
        warmup_hours: Calls that arrive before this time are left out. By default, half the run.
        tolerance: A search ends when a load that passed is within this share of one that failed.
        max_load: The highest load to try. By default, twice what all the channels can carry.
        out: A folder for the runs, the manifest and CSV files. The same call resumes from it.
        workers: How many processes. By default one for each core; 1 runs in this process.
        scheduler: The address of a dask.distributed scheduler, or a cluster, to run on instead.
        progress: Called now and then with the share of the study that is done.
    """
    session = Session(workers, scheduler)
    design = _design(
        load_scenario(scenario), agents, seeds, hours, warmup_hours, tolerance, max_load
    )
    scenario, options, labels = design.scenario, design.options, list(design.entries)
    seekers = {
        (label, seed): Seeker(label, seed, scenario.load_erlangs, options)
        for label in labels
        for seed in design.seeds
    }
    done = dict.fromkeys(seekers, 0.0)

    def go_on(key: Key) -> None:
        seeker = seekers[name := (key.agent, key.seed)]
        seeker.advance(session.records)
        done[name] = 1.0
        if seeker.bracket is None and key not in session.failures:
            timing = options["hours"], options["warmup_hours"]
            run = Run(0, labels.index(key.agent), key.seed, *timing, load_erlangs=seeker.load)
            session.request(seeker.keys[-1], run)
            done[name] = min(len(seeker.keys) - 1, USUAL_RUNS - 1) / USUAL_RUNS
        if progress is not None:
            progress(sum(done.values()) / len(done))

    with session.keeping(design, out) as folder:
        for seeker in seekers.values():
            go_on(seeker.keys[0])
        session.work([scenario], [entry.agent for entry in design.entries.values()], go_on)
        keys = [key for seeker in seekers.values() for key in seeker.keys]
        study = UsableLoad(
            needs={label: entry.agent.needs for label, entry in design.entries.items()},
            seeds=design.seeds,
            axes=["load_erlangs"],
            manifest=session.manifest,
            _records=in_order(session.records, keys),
            _failures=in_order(session.failures, keys),
            _scenario=partial(load_scenario, scenario),
            _brackets={name: seeker.bracket for name, seeker in seekers.items()},
        )
        study._conclude(folder)
    return study


def _design(
    scenario: Scenario,
    agents: Agents,
    seeds: Seeds,
    hours: float | None,
    warmup_hours: float | None,
    tolerance: float,
    max_load: float | None,
) -> Design:
    if scenario.traffic.trace is not None:
        raise StudyError("a trace of calls has one load, so there is none to search for")
    if scenario.load_erlangs == 0:
        raise StudyError("the search starts from the scenario's load, which must be above 0")
    if not (isinstance(tolerance, Real) and 0.001 <= tolerance <= 1):
        raise StudyError(f"tolerance must be from 0.001 to 1, not {tolerance!r}")
    if max_load is None:
        max_load = min(2 * scenario.n_stations * scenario.n_channels, MAX_LOAD_ERLANGS)
    if not (isinstance(max_load, Real) and 0 < max_load <= MAX_LOAD_ERLANGS):
        raise StudyError(f"max_load must be above 0, up to {MAX_LOAD_ERLANGS:,}, not {max_load!r}")
    hours = scenario.episode_hours if hours is None else hours
    check_hours("hours", hours)
    options = {
        "hours": hours,
        "warmup_hours": hours / 2 if warmup_hours is None else warmup_hours,
        "tolerance": tolerance,
        "max_load": float(max_load),
    }
    entries = designing.read_agents(agents)
    points = designing.points_of(scenario, entries, {})
    return Design(
        "usable_load", scenario, entries, designing.read_seeds(seeds), points, {}, options
    )
