"""The scoring window: how long a run lasts when agents are judged, and how much is warm-up."""

import itertools
import math
from numbers import Real
from typing import NamedTuple

from cellular_dsa_env.generation.load_cycle import load_cycle, mean_load_erlangs
from cellular_dsa_env.settings import ScenarioSettings

ROUND_WARMUPS_HOURS = (12, 24, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
MAX_DEFAULT_HOURS = 2 * ROUND_WARMUPS_HOURS[-1]


class ScoringWindow(NamedTuple):
    """A run lasts `hours`, and the calls that arrive before `warmup_hours` are not counted."""

    hours: float
    warmup_hours: float


def scoring_window(
    scenario: ScenarioSettings, hours: float | None, warmup_hours: float | None
) -> ScoringWindow:
    """The window with whatever is None filled in. `docs/scenarios.md` gives the rule."""
    for name, value in (("hours", hours), ("warmup_hours", warmup_hours)):
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if value is not None and not (is_number and 0 <= value <= 1e9):
            raise ValueError(f"{name} must be a number from 0 to 1e9, not {value!r}")
    if hours is None:
        hours = _default_hours(scenario, warmup_hours or 0.0)
    if hours == 0:
        raise ValueError("hours must be above 0")
    if warmup_hours is None:
        warmup_hours = _default_warmup_hours(scenario, hours)
    if warmup_hours >= hours:
        raise ValueError(
            f"the warm-up ({warmup_hours:g} h) must be shorter than the run ({hours:g} h)"
        )
    return ScoringWindow(float(hours), float(warmup_hours))


def _default_hours(scenario: ScenarioSettings, warmup_hours: float) -> float:
    if scenario.scoring_hours != "auto":
        return scenario.scoring_hours
    if scenario.traffic.trace is not None:
        return scenario.episode_hours
    learning_hours = _learning_hours(scenario)
    ends = [end for _, end in _one_off_changes(scenario)]
    hours = max([2 * learning_hours, *(end + ROUND_WARMUPS_HOURS[0] for end in ends)])
    return max(min(hours, MAX_DEFAULT_HOURS), warmup_hours + learning_hours)


def _default_warmup_hours(scenario: ScenarioSettings, hours: float) -> float:
    """Half the run, or as much of that as hides no trace, outage or part of a cycle."""
    if scenario.traffic.trace is not None:
        return 0.0
    starts = [start for start, _ in _one_off_changes(scenario)]
    return max(0.0, min(hours / 2, hours - _cycle_hours(scenario), *starts))


def _learning_hours(scenario: ScenarioSettings) -> float:
    """The time in which the mean station gets `warmup_calls`, rounded up."""
    mean_erlangs = mean_load_erlangs(scenario)
    calls_per_hour = mean_erlangs * 3600 / scenario.traffic.mean_holding_s / scenario.n_stations
    needed = scenario.warmup_calls / calls_per_hour if calls_per_hour else 0.0
    round_hours = (*scenario.traffic_kind.short_warmups_hours, *ROUND_WARMUPS_HOURS)
    needed = min(max(needed, round_hours[0]), round_hours[-1])
    if cycle := _cycle_hours(scenario):
        return min(math.ceil(needed / cycle) * cycle, ROUND_WARMUPS_HOURS[-1])
    return next(hours for hours in round_hours if hours >= needed)


def _cycle_hours(scenario: ScenarioSettings) -> float:
    """The longer of the load's cycle and a round of repeating phases. 0 if neither."""
    phases = scenario.schedule.phases
    repeats = scenario.schedule.repeat and len(phases) > 1
    round_hours = sum(phase.hours for phase in phases) if repeats else 0.0
    cycle = load_cycle(scenario)
    return max(round_hours, cycle.length_s / 3600 if cycle else 0.0)


def _one_off_changes(scenario: ScenarioSettings) -> list[tuple[float, float]]:
    """The start and end of each outage, and of each phase that has stations off only once."""
    schedule = scenario.schedule
    spans = [
        (each.start_hours, each.start_hours + (each.hours or 0.0)) for each in schedule.outages
    ]
    if not schedule.repeat:
        edges = [0.0, *itertools.accumulate(phase.hours for phase in schedule.phases[:-1])]
        for phase, start, end in zip(schedule.phases, edges, [*edges[1:], edges[-1]], strict=True):
            if phase.on is not None or phase.off:
                spans.append((start, end))
    return [span for span in spans if span != (0, 0)]  # off from the start for good is no change
