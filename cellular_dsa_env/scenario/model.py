"""`Scenario`: settings that are valid together, and what follows from them."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
import tomli_w
from pydantic import model_validator

from cellular_dsa_env.generation.cells import cells_of
from cellular_dsa_env.importers.data import Data, digest_of
from cellular_dsa_env.scenario import checks
from cellular_dsa_env.scenario.combining import BANDWIDTH, merge, without_effect
from cellular_dsa_env.scenario.keys import (
    DEFAULTS,
    Flat,
    nested,
    read_changes,
    validated,
    values_of,
)
from cellular_dsa_env.scenario.migration import FORMAT_VERSION
from cellular_dsa_env.scenario.report import reports_of
from cellular_dsa_env.scenario.scoring import ScoringWindow, scoring_window
from cellular_dsa_env.settings import ScenarioSettings, Section

# Stored studies and models hold fingerprints, which a new setting must not change. So only these,
# from the first release, are hashed at their defaults. Never add to them.
ALWAYS_HASHED = {
    *("name", "description", "n_channels", "n_users", "load_erlangs", "episode_hours"),
    *("kind", "rows", "columns", "spacing_m", "wrap_around"),
    *("tx_power_dbm", "noise_dbm", "frequency_ghz", "admission_sinr_db", "drop_sinr_db"),
    *("model", "shadowing_correlation_m", "line_of_sight", "user_height_m"),
    *("mean_holding_s", "holding", "holding_cv", "speed_kmh", "moving_share", "hysteresis_db"),
    *("repeat", "calls", "max_blocking", "max_dropping"),
}
NEVER_HASHED = {"scoring_hours", "warmup_calls"}  # a study records the hours that follow from them


class Scenario(ScenarioSettings):
    """A frozen description of a network and its traffic. Make one with `load_scenario`."""

    @model_validator(mode="after")
    def _check_as_a_whole(self) -> Self:
        checks.check_scenario(self)
        return self

    @property
    def notes(self) -> tuple[str, ...]:
        """A short report on each data file, and a warning of a noise that is too low to be real."""
        return tuple(reports_of(self))

    @property
    def station_columns(self) -> dict[str, Any]:
        """Each station's `name` and, where known, its `latitude`, `longitude` and `azimuth_deg`."""
        cells, sites = cells_of(self), self.layout.sites
        columns: dict[str, Any] = {"name": self.station_names}
        if sites is not None and sites.in_degrees:
            longitude, latitude = sites.coordinates[cells.site].T
            columns |= {"latitude": latitude, "longitude": longitude}
        if not np.isnan(cells.azimuth_deg).all():
            columns["azimuth_deg"] = cells.azimuth_deg
        return columns

    @property
    def site_labels(self) -> dict[int, str]:
        """By each site's first station, what a map calls it: its name, or its cells' numbers."""
        site_of, sites, names = cells_of(self).site, self.layout.sites, self.station_names
        labels = {}
        for site in range(self.n_sites):
            cells = np.flatnonzero(site_of == site).tolist()
            label = names[cells[0]] if len(cells) == 1 else ", ".join(map(str, cells))
            labels[cells[0]] = sites.names[site] if sites and sites.names else label
        return labels

    def with_changes(self, /, **overrides: Any) -> Scenario:
        """A copy with other settings, written as for `load_scenario`."""
        return validated(Scenario, merge(values_of(self), read_changes(overrides, Path())))

    def to_toml(self) -> str:
        """A scenario file with every setting that has an effect. It loads back equal."""
        values = {key: _as_toml(value) for key, value in self._effective_values().items()}
        return tomli_w.dumps({"format_version": FORMAT_VERSION, **nested(values)})

    def scoring_window(
        self, hours: float | None = None, warmup_hours: float | None = None
    ) -> ScoringWindow:
        """The hours of a run that judges an agent, and its warm-up. Give either to replace it."""
        return scoring_window(self, hours, warmup_hours)

    def fingerprint(self) -> str:
        """A hash of the settings and of the contents of the data and code that they name."""
        values = {
            key: value.digest if isinstance(value, Data) else _as_toml(value, _is_hashed)
            for key, value in self._effective_values().items()
            if _is_hashed(key, value, DEFAULTS[key])
        }
        if not self.has_files:
            values.pop(BANDWIDTH, None)
        if self.layout.sites is not None and self.listed_cells is not None:
            values["cells"] = self.layout.sites.cells_digest
        if (function := self.propagation.function) is not None:
            # The source alone would miss a change in a constant that the function looks up.
            loss_db = function(checks.PROBE_DISTANCES_M.copy(), self.radio.frequency_ghz)
            values["probe"] = np.round(loss_db.astype(float), 2).tolist()
        return digest_of(json.dumps(values, sort_keys=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scenario) and self.fingerprint() == other.fingerprint()

    def __hash__(self) -> int:
        return hash(self.fingerprint())

    def _effective_values(self) -> Flat:
        values = values_of(self)
        unused = without_effect(values)
        return {k: v for k, v in values.items() if k not in unused and v not in (None, ())}


def _is_hashed(key: str, value: Any, default: Any) -> bool:
    name = key.rpartition(".")[2]
    return name not in NEVER_HASHED and (name in ALWAYS_HASHED or value != default)


def _as_toml(value: Any, keep: Callable[[str, Any, Any], bool] = lambda *_: True) -> Any:
    if isinstance(value, Data):
        return value.as_setting()
    if isinstance(value, Section):
        return {
            key: _as_toml(item, keep)
            for key, item in vars(value).items()
            if item is not None and keep(key, item, type(value).model_fields[key].default)
        }
    return [_as_toml(item, keep) for item in value] if isinstance(value, tuple) else value
