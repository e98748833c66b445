"""Whether a swept key is a setting of the scenario or a parameter of the agents."""

import tomllib
from collections.abc import Mapping
from typing import Any

from cellular_dsa_baselines.intervals import Estimate
from cellular_dsa_baselines.studies.runs import Failure
from cellular_dsa_baselines.studies.store import StudyError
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
# A later setting must not take its name from an agent's parameter. Never add to these.
FIRST_SETTINGS = {
    *("name", "description", "n_channels", "n_users", "load_erlangs", "episode_hours"),
    *("layout_seed", "kind", "rows", "columns", "n_stations", "spacing_m", "wrap_around"),
    *("sites", "margin_m", "users", "tx_power_dbm", "noise_dbm", "frequency_ghz"),
    *("admission_sinr_db", "drop_sinr_db", "model", "shadowing_db", "shadowing_correlation_m"),
    *("line_of_sight", "station_height_m", "user_height_m", "function", "loss_matrix_db"),
    *("mean_holding_s", "holding", "holding_cv", "daily_profile", "hotspots", "trace"),
    *("speed_kmh", "moving_share", "hysteresis_db", "phases", "repeat", "outages"),
    *("max_blocking", "max_dropping", "layout", "radio", "propagation", "traffic", "mobility"),
    *("schedule", "service"),
}


def agents_keys(
    scenario: Scenario, sweep: Mapping[str, list[Any]], parameters: set[str]
) -> list[str]:
    """The swept keys that are parameters of the agents. The others are settings."""
    settings = {key for key in sweep if key in SETTING_KEYS and key not in parameters}
    for key in [key for key in sweep if key in SETTING_KEYS and key in parameters]:
        full_key = SETTING_KEYS[key]
        if key not in FIRST_SETTINGS:
            first = scenario.with_changes(**{name: sweep[name][0] for name in settings})
            if _in_effect(first, full_key) in (None, _in_effect(Scenario(), full_key)):
                continue
        if key != full_key:
            raise StudyError(f"{key} is ambiguous: write {full_key} or {AGENT_PREFIX}{key}")
        settings.add(key)
    columns = COLUMNS | (FILE_COLUMNS if scenario.has_files else set())
    columns |= {measure.name for measure in measures_of(scenario)}
    keys = [key for key in sweep if key not in settings]
    for key in keys:
        if key.removeprefix(AGENT_PREFIX) not in parameters:
            hint = suggestion(key.removeprefix(AGENT_PREFIX), [*parameters, *SETTING_KEYS])
            raise ScenarioError(
                f"{key!r} is neither a setting nor a parameter of these agents{hint}"
            )
        if key in columns:
            raise StudyError(f"{key} is also a column of the results: write {AGENT_PREFIX}{key}")
    return keys


def _in_effect(scenario: Scenario, full_key: str) -> Any:
    """A setting's value, or None if it has no effect."""
    settings, (section, _, leaf) = tomllib.loads(scenario.to_toml()), full_key.rpartition(".")
    return (settings.get(section, {}) if section else settings).get(leaf)
