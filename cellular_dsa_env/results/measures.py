"""The one table of measures. Results, studies, plots, training and the commands all follow it."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Floats
from cellular_dsa_env.scenario import Scenario
from cellular_dsa_env.settings import Service

WORST_SERVED_SHARE = 0.05


@dataclass(frozen=True)
class Measure:
    """One figure by which a run is judged.

    Attributes:
        name: Its attribute of a `Result`, and its column in tables. Its limit of service, if it
            has one, is the setting `max_<name>`.
        label: What an axis or a sentence calls it.
        short_label: What a table's heading calls it.
        unit: `%` for a share, which is kept as a number from 0 to 1.
        decimals: How many a table shows.
        events: The counts of a `Tally` whose sum is the share's numerator, if it is counted.
        trials: The counts whose sum says how many trials a share rests on. A share has a binomial
            interval, and any other measure has Student's.
        only_with: The attribute of a scenario that must be true for it to have this measure.
        judges_files: False if file traffic has the measure but is not judged by it.
        is_local: Whether each station and each bin of time has it too.
        is_in_infos: Whether the last info of an env's episode has it.
        higher_is_better: Whether the worst station is the one with the least.
    """

    name: str
    label: str
    short_label: str
    unit: str = "%"
    decimals: int = 2
    events: tuple[str, ...] = ()
    trials: tuple[str, ...] = ()
    only_with: str | None = None
    judges_files: bool = True
    is_local: bool = True
    is_in_infos: bool = False
    higher_is_better: bool = False

    @property
    def is_share(self) -> bool:
        """Whether it lies from 0 to 1."""
        return self.unit == "%"

    @property
    def has_limit(self) -> bool:
        """Whether a scenario can limit it."""
        return f"max_{self.name}" in Service.model_fields

    def events_in(self, counts: Any) -> Any:
        """Sum the events in a tally, a data frame, or anything with counts as attributes."""
        return sum(getattr(counts, name) for name in self.events)

    def trials_in(self, counts: Any) -> Any:
        """Sum the trials, as `events_in` does the events. NaN for a measure that is no share."""
        return sum(getattr(counts, name) for name in self.trials) if self.trials else np.nan

    def share_in(self, counts: Any) -> Floats:
        """Divide the events by the trials. The share of no trials is NaN."""
        events = self.events_in(counts)
        # A station or a bin can drop calls that were accepted elsewhere, or earlier.
        with np.errstate(invalid="ignore"):
            return np.divide(events, np.maximum(self.trials_in(counts), events))  # type: ignore[no-any-return]

    def text(self, value: float) -> str:
        """Write a value for a person: a share with its `%`, and a dash for NaN."""
        if np.isnan(value):
            return "-"
        return f"{value:.{self.decimals}%}" if self.is_share else f"{value:,.{self.decimals}f}"


_TABLE = (
    Measure(
        "blocking",
        "Blocking probability (BP)",
        "BP",
        events=("blocked",),
        trials=("offered",),
        judges_files=False,
        is_in_infos=True,
    ),
    Measure(
        "dropping",
        "Dropping probability (DP)",
        "DP",
        decimals=3,
        events=("dropped",),
        trials=("accepted",),
        judges_files=False,
        is_in_infos=True,
    ),
    Measure(
        "reassignment",
        "Moves to another channel",
        "moved",
        events=("reassigned",),
        trials=("accepted",),
        only_with="radio.reassign",
        judges_files=False,
        is_in_infos=True,
    ),
    Measure(
        "retransmission",
        "Retransmission probability",
        "retransmission",
        events=("blocked", "dropped"),
        trials=("blocked", "dropped", "completed"),
        only_with="has_files",
        is_in_infos=True,
    ),
    Measure(
        "throughput_mbps",
        "Mean user throughput",
        "mean user",
        unit="Mbit/s",
        only_with="has_files",
        higher_is_better=True,
        is_in_infos=True,
    ),
    Measure(
        "throughput_p5_mbps",
        "5th-percentile throughput",
        "5th percentile",
        unit="Mbit/s",
        only_with="has_files",
        higher_is_better=True,
    ),
    Measure(
        "carried_mbps",
        "Carried traffic",
        "carried",
        unit="Mbit/s",
        decimals=1,
        only_with="has_files",
    ),
    Measure(
        "harm",
        "Harm to the worst-hit incumbent",
        "harm",
        trials=("holding_times",),  # it is a share of the time, and a harmful call lasts one
        only_with="sharing.incumbents",
        is_local=False,
        is_in_infos=True,
    ),
    Measure(
        "serviceable_share",
        "Serviceable stations",
        "serviceable",
        decimals=0,
        trials=("stations_with_calls",),
        is_local=False,
        higher_is_better=True,
    ),
    Measure(
        "worst_users_blocking",
        f"BP of the weakest {WORST_SERVED_SHARE:.0%} of users",
        "weakest users' BP",
        trials=("offered_by_weakest",),
        is_local=False,
    ),
)
MEASURES = {measure.name: measure for measure in _TABLE}


def measures_of(scenario: Scenario) -> list[Measure]:
    """List the measures that a scenario's results have."""
    return [each for each in _TABLE if not each.only_with or attrgetter(each.only_with)(scenario)]


def main_measures_of(scenario: Scenario) -> list[Measure]:
    """List a scenario's measures, without those that its traffic is not judged by."""
    return [each for each in measures_of(scenario) if each.judges_files or not scenario.has_files]


def limits_of(scenario: Scenario) -> dict[Measure, float]:
    """Give the most that is serviceable, for each measure that the scenario limits."""
    limits = {
        measure: getattr(scenario.service, f"max_{measure.name}")
        for measure in main_measures_of(scenario)
        if measure.has_limit
    }
    return {measure: limit for measure, limit in limits.items() if limit is not None}
