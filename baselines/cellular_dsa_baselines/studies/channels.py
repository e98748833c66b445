"""`fewest_channels`: the least spectrum with which the network serves a load."""

import math
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from cellular_dsa_baselines.intervals import Bounds
from cellular_dsa_baselines.studies.database import StudyError
from cellular_dsa_baselines.studies.design import Agents, Design, Seeds, read_sweep
from cellular_dsa_baselines.studies.ladders import channel_ladder
from cellular_dsa_baselines.studies.runner import Progress, StudyRunner
from cellular_dsa_baselines.studies.search import MIN_CALLS
from cellular_dsa_baselines.studies.search_study import SearchStudy
from cellular_dsa_env import Scenario, load_scenario
from cellular_dsa_env.scenario import MAX_CHANNELS, MAX_STATION_CHANNELS

SPARE_CHANNELS = 10  # with these and two for each Erlang, every call can have one to itself


class FewestChannels(SearchStudy):
    """What `fewest_channels` found. Where no number of channels served, the number is infinite."""

    @property
    def quantity(self) -> str:
        """`fewest channels`."""
        return "fewest channels"

    def _bounds(self, label: str) -> Bounds:
        enough, too_few = self._ends(label)
        return Bounds(enough, too_few + 1, enough)

    def _limits_met(self, passed: Any, failed: Any) -> dict[str, Any]:
        had_calls = bool(self.runs["offered"].max() >= MIN_CALLS)
        cause = "even at max_channels" if had_calls else f"with under {MIN_CALLS} calls"
        untried = failed < self.runs["n_channels"].min()
        return {
            f"not serviceable {cause}": np.isinf(passed),
            "serviceable even at min_channels": untried,
        }

    def _subject(self) -> str:
        load = self.runs[self.axes[0]].iloc[0]
        return f"{self.scenario.name} at {load:g} {self.scenario.load_unit}"


def fewest_channels(
    scenario: Scenario | str | Path,
    agents: Agents,
    *,
    load: float | None = None,
    seeds: Seeds = 10,
    hours: float | None = None,
    warmup_hours: float | None = None,
    min_channels: int | None = None,
    max_channels: int | None = None,
    out: str | Path | None = None,
    plots: bool = True,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> FewestChannels:
    """Search each seed's network for the fewest channels with which each agent serves a load.

    `load` is by default the scenario's, and the search starts from the scenario's channels. It
    goes down to `min_channels`, by default 1 or as many as include the incumbents' channels, and up
    to `max_channels`, by default enough for every call in the network to have its own. The other
    arguments are those of `compare`.
    """
    scenario = load_scenario(scenario)
    loaded = scenario if load is None else scenario.with_changes(**{scenario.load_key: load})
    options: dict[str, Any] = {"hours": hours, "warmup_hours": warmup_hours, "load": load}
    options |= _channel_limits(loaded, min_channels, max_channels)
    point = read_sweep(scenario.load_key, load, {"n_channels": scenario.n_channels})
    design = Design("fewest_channels", scenario, agents, seeds, point, options)
    ladder = channel_ladder(scenario.n_channels, options["min_channels"], options["max_channels"])
    runner = StudyRunner(design, workers, scheduler)
    return FewestChannels._conduct(runner, ladder, out, plots, progress)


def _channel_limits(scenario: Scenario, fewest: Any, most: Any) -> dict[str, int]:
    if scenario.load == 0:
        raise StudyError("the load must be above 0, or there is nothing to serve")
    floor = 1 + max((max(each.channels) for each in scenario.sharing.incumbents), default=0)
    ceiling = min(MAX_CHANNELS, MAX_STATION_CHANNELS // scenario.n_stations)
    plenty = max(math.ceil(2 * scenario.load_erlangs) + SPARE_CHANNELS, scenario.n_channels)
    limits = {}
    for name, value, default in (("min_channels", fewest, floor), ("max_channels", most, plenty)):
        value = min(max(default, floor), ceiling) if value is None else value
        if not (isinstance(value, Integral) and floor <= int(value) <= ceiling):
            raise StudyError(
                f"{name} must be a whole number from {floor} to {ceiling}, not {value!r}"
            )
        limits[name] = floor = int(value)
    return limits
