"""Whether a swept key is a setting of the scenario or a parameter of the agents."""

from collections.abc import Collection

from cellular_dsa_baselines.intervals import Estimate
from cellular_dsa_baselines.studies.database import StudyError
from cellular_dsa_baselines.studies.runs import Failure
from cellular_dsa_env import FileTally, Scenario, ScenarioError, Tally, measures_of, suggestion
from cellular_dsa_env.scenario import SETTING_KEYS, ScoringWindow

AGENT_PREFIX = "agent."
COLUMNS = {  # of a study's tables, in which a swept key is a column too
    *("agent", "seed", "baseline", "metric", "needs", "station", "start_hours", "end_hours"),
    "serviceable",
    *("blocked_low_sinr", "blocked_busy", "blocked_refused", "blocked_no_station"),
    *(name for name, value in vars(Tally).items() if isinstance(value, property)),
    *ScoringWindow._fields,
    *Estimate._fields,
    *Failure._fields,
}
FILE_COLUMNS = {name for name, value in vars(FileTally).items() if isinstance(value, property)}


def agents_keys(scenario: Scenario, sweep: Collection[str], parameters: set[str]) -> list[str]:
    """Pick out the swept keys that are parameters of the agents. The others are settings."""
    for key in parameters.intersection(sweep, SETTING_KEYS):
        if key != SETTING_KEYS[key]:
            raise StudyError(
                f"{key} is ambiguous: write {SETTING_KEYS[key]} or {AGENT_PREFIX}{key}"
            )
    columns = COLUMNS | (FILE_COLUMNS if scenario.offered_mbps is not None else set())
    columns |= {measure.name for measure in measures_of(scenario)}
    keys = [key for key in sweep if key not in SETTING_KEYS]
    for key in keys:
        if key.removeprefix(AGENT_PREFIX) not in parameters:
            hint = suggestion(key.removeprefix(AGENT_PREFIX), [*parameters, *SETTING_KEYS])
            raise ScenarioError(
                f"{key!r} is neither a setting nor a parameter of these agents{hint}"
            )
        if key in columns:
            raise StudyError(f"{key} is also a column of the results: write {AGENT_PREFIX}{key}")
    return keys
