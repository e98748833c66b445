"""What a training run can be told, and what it does when it is not."""

import shlex
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cellular_dsa_baselines.deep.sites import has_fixed_sites
from cellular_dsa_baselines.link_training import default_steps
from cellular_dsa_env import Scenario

STEPS_PER_STATION = 250_000
LEAST_DEFAULT_STEPS, MOST_DEFAULT_STEPS = 2_000_000, 30_000_000
DROP_PENALTY = 10.0
SB3_ONLY = ("network", "station_id", "drop_penalty", "sb3")


class ModelError(ValueError):
    """A model cannot be trained, resumed or read. The message is one line."""

    @classmethod
    def of(cls, error: ValidationError, prefix: str = "") -> "ModelError":
        """The first thing that pydantic found wrong."""
        first = error.errors()[0]
        words = [".".join(map(str, first["loc"][:2])), first["msg"].removeprefix("Input ")]
        given = (
            "" if first["type"] in ("missing", "json_invalid") else f", not {first['input']!r:.60}"
        )
        return cls(prefix + " ".join(filter(None, words)) + given)


class Settings(BaseModel):
    """The keyword arguments of `train`, with the defaults filled in. None does not apply."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    algo: Literal["maskable-ppo", "ppo", "dqn", "link-aware"]
    steps: int = Field(ge=1, le=10**12)
    seed: int = Field(ge=0, lt=2**32)
    sensing: bool
    network: Literal["shared", "mlp"] | None = None
    station_id: bool | None = None
    drop_penalty: Annotated[float, Field(ge=0, le=1e6)] | None = None
    sb3: dict[str, float | int | bool] | None = None

    @property
    def name(self) -> str:
        """What tables call the trained agent."""
        return self.algo + "-mlp" * (self.network == "mlp") + "-sensing" * self.sensing

    @property
    def needs(self) -> tuple[str, ...]:
        """What the trained agent observes beyond the default."""
        return tuple(block for block in ("sensing", "station_id") if getattr(self, block))

    def as_options(self) -> str:
        """The options of `cellular-dsa train` that give these settings."""
        words = []
        for name in ("algo", "network", "steps", "seed", "drop_penalty"):
            if (value := getattr(self, name)) is not None:
                words += [f"--{name.replace('_', '-')}", str(value)]
        words += ["--sensing"] * self.sensing + ["--no-station-id"] * (self.station_id is False)
        for name, value in (self.sb3 or {}).items():
            words += ["--sb3", f"{name}={value}".lower()]
        return shlex.join(words)


def with_defaults(scenario: Scenario, **arguments: Any) -> Settings:
    """The settings for these arguments of `train`, of which None asks for the default."""
    if scenario.traffic.trace is not None or scenario.load_erlangs == 0:
        raise ModelError("training needs fresh traffic: give a load above 0 and no trace")
    given = {name: value for name, value in arguments.items() if value is not None}
    if given.get("algo") == "link-aware":
        for name in filter(given.__contains__, SB3_ONLY):
            raise ModelError(f"{name} is a setting of SB3's algorithms, not of link-aware")
        defaults: dict[str, Any] = {"steps": default_steps(scenario)}
    else:
        steps = STEPS_PER_STATION * scenario.n_stations
        defaults = {
            "steps": min(max(steps, LEAST_DEFAULT_STEPS), MOST_DEFAULT_STEPS),
            "network": "shared",
            "station_id": has_fixed_sites(scenario),
            "drop_penalty": DROP_PENALTY,
            "sb3": {},
        }
        if given.get("station_id") and not defaults["station_id"]:
            raise ModelError("station_id means nothing while the sites move: set layout_seed")
    try:
        return Settings(**defaults | given)
    except ValidationError as error:
        raise ModelError.of(error) from None
