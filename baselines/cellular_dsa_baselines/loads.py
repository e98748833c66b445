"""Loads other than a scenario's own: the highest, and the hours over which one is judged."""

from cellular_dsa_env import Scenario
from cellular_dsa_env.scenario import ScoringWindow

LIGHT_SHARE = 0.5  # of the scenario's load, whose warm-up has twice the calls that Q-CAC waits for


def full_load(scenario: Scenario) -> float:
    """Give the load of an Erlang on every channel of every station. Files go at their top rate."""
    return scenario.n_stations * scenario.n_channels * scenario.load / scenario.load_erlangs


def window_at_load(
    scenario: Scenario, loaded: Scenario, hours: float | None, warmup_hours: float | None
) -> ScoringWindow:
    """Give the scenario's window, unless `loaded` has too few calls for learners to settle."""
    own = scenario.scoring_window(hours, warmup_hours)
    if warmup_hours is not None or not 0 < loaded.load < LIGHT_SHARE * scenario.load:
        return own
    light = loaded.scoring_window(hours)
    # An outage that cuts the warm-up short leaves no more time to learn, however long the run.
    return light if light.hours == 2 * light.warmup_hours else own
