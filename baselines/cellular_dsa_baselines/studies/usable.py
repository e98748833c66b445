"""`usable_load`: the highest load at which the network is serviceable."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cellular_dsa_baselines.intervals import Estimate, load_interval, load_ratio_interval
from cellular_dsa_baselines.studies.design import Agents, Design, Seeds
from cellular_dsa_baselines.studies.runner import Progress, StudyRunner
from cellular_dsa_baselines.studies.search import MIN_CALLS, Bracket, LoadSearch
from cellular_dsa_baselines.studies.store import Key, StudyError
from cellular_dsa_baselines.studies.study import Study
from cellular_dsa_env import Scenario, load_scenario
from cellular_dsa_env.scenario import MAX_LOAD_ERLANGS

USUAL_RUNS = 8  # of one search, for the progress bar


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
        return self._with_hours(pd.DataFrame(rows, columns=["agent", "seed", *self._ends]))

    @property
    def _ends(self) -> list[str]:
        """The columns of a bracket, such as `serviceable_erlangs` and `failing_mbps`."""
        return [f"{end}_{self.axes[0].rpartition('_')[2]}" for end in Bracket._fields]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each agent: the mean load over seeds, its interval, and a `note`."""
        summary = pd.DataFrame(
            {"agent": label, **self[label]._asdict()}
            | {"needs": " ".join(self.needs[label]), "note": self._note(label)}
            for label in self.agents
        )
        return self._with_hours(summary)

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
        columns = ["agent", "baseline", *Estimate._fields]
        return self._with_hours(pd.DataFrame(rows, columns=columns))

    def _with_hours(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(**next(iter(self._records.values())).window._asdict())

    def _bounds(self, label: str) -> Any:
        rows = self.by_seed[self.by_seed["agent"] == self._check_label(label)]
        return rows[self._ends].to_numpy().T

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

    The search starts from the scenario's load. It ends when a load that passed is within the share
    `tolerance` of one that failed. It goes up to `max_load`, which by default is twice what all
    the channels can carry. Loads are in Erlangs or, for files, in Mbit/s. The other arguments
    are those of `compare`.
    """
    scenario = load_scenario(scenario)
    options = {"hours": hours, "warmup_hours": warmup_hours}
    options |= _search_options(scenario, tolerance, max_load)
    design = Design("usable_load", scenario, agents, seeds, {}, options)
    runner = StudyRunner(design, workers, scheduler)
    start, names = {scenario.load_key: scenario.load}, product(design.entries, design.seeds)
    searches = {name: LoadSearch(*name, start, options) for name in names}
    done = dict.fromkeys(searches, 0.0)

    def go_on(key: Key) -> None:
        search = searches[name := (key.agent, key.seed)]
        search.advance(runner.records)
        done[name] = 1.0
        if search.bracket is None and key not in runner.failures:
            runner.request(search.keys[-1])
            done[name] = min(len(search.keys) - 1, USUAL_RUNS - 1) / USUAL_RUNS
        if progress is not None:
            progress(sum(done.values()) / len(done))

    with runner.keeping(out) as folder:
        for search in searches.values():
            go_on(search.keys[0])
        runner.work(go_on)
        study = UsableLoad(
            **runner.results([key for search in searches.values() for key in search.keys]),
            _brackets={name: search.bracket for name, search in searches.items()},
        )
        study._conclude(folder)
    return study


def _search_options(scenario: Scenario, tolerance: float, max_load: Any) -> dict[str, float]:
    if scenario.traffic.trace is not None:
        raise StudyError("a trace of calls has one load, so there is none to search for")
    if scenario.load == 0:
        raise StudyError("the search starts from the scenario's load, which must be above 0")
    if not (isinstance(tolerance, Real) and 0.001 <= tolerance <= 1):
        raise StudyError(f"tolerance must be from 0.001 to 1, not {tolerance!r}")
    per_erlang = scenario.load / scenario.load_erlangs  # for files, a channel's top rate
    highest = per_erlang * MAX_LOAD_ERLANGS
    if max_load is None:
        max_load = round(
            min(2 * scenario.n_stations * scenario.n_channels * per_erlang, highest), 3
        )
    if not (isinstance(max_load, Real) and 0 < max_load <= highest):
        raise StudyError(f"max_load must be above 0, up to {highest:,.0f}, not {max_load!r}")
    return {"tolerance": tolerance, "max_load": float(max_load)}
