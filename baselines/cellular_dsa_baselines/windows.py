"""The hours over which an agent is judged at a load that is not its scenario's own."""

from cellular_dsa_env import Scenario
from cellular_dsa_env.scenario import ScoringWindow

LIGHT_SHARE = 0.5  # of the scenario's load, whose warm-up has twice the calls that Q-CAC waits for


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
