"""`Scenario`: settings that are valid together, and what follows from them."""

import json
from pathlib import Path
from typing import Any, Self

import numpy as np
import tomli_w
from pydantic import model_validator

from cellular_dsa_env.files.data import Data, digest_of
from cellular_dsa_env.scenario import checks
from cellular_dsa_env.scenario.combining import merge, without_effect
from cellular_dsa_env.scenario.keys import Flat, nested, read_changes, validated, values_of
from cellular_dsa_env.settings import ScenarioSettings, Section

FORMAT_VERSION = 1


class Scenario(ScenarioSettings):
    """A frozen description of a network and its traffic. Make one with `load_scenario`."""

    @model_validator(mode="after")
    def _check_as_a_whole(self) -> Self:
        checks.check_scenario(self)
        return self

    @property
    def notes(self) -> tuple[str, ...]:
        """What a run should tell the user about how the scenario's data was read."""
        files = (value for value in values_of(self).values() if isinstance(value, Data))
        return tuple(note for file in files for note in file.notes)

    def with_changes(self, /, **overrides: Any) -> "Scenario":
        """A copy with other settings, written as for `load_scenario`."""
        return validated(Scenario, merge(values_of(self), read_changes(overrides, Path())))

    def to_toml(self) -> str:
        """A scenario file with every setting that has an effect. It loads back equal."""
        values = {key: _as_toml(value) for key, value in self._effective_values().items()}
        return tomli_w.dumps({"format_version": FORMAT_VERSION, **nested(values)})

    def fingerprint(self) -> str:
        """A hash of the settings and of the contents of the data and code that they name."""
        values = {
            key: value.digest if isinstance(value, Data) else _as_toml(value)
            for key, value in self._effective_values().items()
        }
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


def _as_toml(value: Any) -> Any:
    if isinstance(value, Data):
        return value.as_setting()
    if isinstance(value, Section):
        return {key: _as_toml(item) for key, item in vars(value).items() if item is not None}
    return [_as_toml(item) for item in value] if isinstance(value, tuple) else value
