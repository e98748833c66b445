"""`usable_load`: the highest load at which the network is serviceable."""

from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from cellular_dsa_baselines.intervals import Bounds
from cellular_dsa_baselines.loads import full_load
from cellular_dsa_baselines.studies.database import StudyError
from cellular_dsa_baselines.studies.design import Agents, Design, Seeds
from cellular_dsa_baselines.studies.ladders import load_ladder
from cellular_dsa_baselines.studies.runner import Progress, StudyRunner
from cellular_dsa_baselines.studies.search import MIN_CALLS
from cellular_dsa_baselines.studies.search_study import SearchStudy
from cellular_dsa_env import Scenario, load_scenario
from cellular_dsa_env.scenario import MAX_LOAD_ERLANGS, TRAFFIC_KINDS


class UsableLoad(SearchStudy):
    """What `usable_load` found. Where no load was serviceable, the usable load is 0."""

    @property
    def quantity(self) -> str:
        """`usable load`, with its unit."""
        return f"usable load, {TRAFFIC_KINDS[self.axes[0]].load_unit_name}"

    def _bounds(self, label: str) -> Bounds:
        passed, failed = self._ends(label)
        return Bounds(passed, passed, failed)

    def _limits_met(self, passed: Any, failed: Any) -> dict[str, Any]:
        return {
            f"no load with {MIN_CALLS} calls or more is serviceable": passed == 0,
            "serviceable even at max_load": np.isinf(failed),
        }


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
    plots: bool = True,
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
    limits = _search_options(scenario, tolerance, max_load)
    options = {"hours": hours, "warmup_hours": warmup_hours, **limits}
    design = Design("usable_load", scenario, agents, seeds, {}, options)
    ladder = load_ladder(scenario.load_key, scenario.load, **limits)
    runner = StudyRunner(design, workers, scheduler)
    return UsableLoad._conduct(runner, ladder, out, plots, progress)


def _search_options(scenario: Scenario, tolerance: float, max_load: Any) -> dict[str, float]:
    if scenario.traffic.trace is not None:
        raise StudyError("a trace of calls has one load, so there is none to search for")
    if scenario.load == 0:
        raise StudyError("the search starts from the scenario's load, which must be above 0")
    if not (isinstance(tolerance, Real) and 0.001 <= tolerance <= 1):
        raise StudyError(f"tolerance must be from 0.001 to 1, not {tolerance!r}")
    highest = MAX_LOAD_ERLANGS * scenario.load / scenario.load_erlangs
    if max_load is None:
        max_load = round(min(2 * full_load(scenario), highest), 3)
    if not (isinstance(max_load, Real) and 0 < max_load <= highest):
        raise StudyError(f"max_load must be above 0, up to {highest:,.0f}, not {max_load!r}")
    return {"tolerance": tolerance, "max_load": float(max_load)}
