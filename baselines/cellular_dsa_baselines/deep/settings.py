"""What a training run can be told, and what it does when it is not."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cellular_dsa_baselines.deep.sites import has_fixed_sites
from cellular_dsa_baselines.link_training import default_steps
from cellular_dsa_env import Scenario

SB3_ALGOS, TORCH_ALGOS = ("maskable-ppo", "ppo", "dqn"), ("ippo", "mappo")
STEPS_PER_STATION = 250_000
LEAST_DEFAULT_STEPS, MOST_DEFAULT_STEPS = 2_000_000, 30_000_000
TORCH_STEPS_FACTOR = 2  # they are faster
# The algorithms to which each setting applies
_DEEP = ("network", "station_id", "neighbours", "incumbents", "drop_penalty")
ALGOS_OF = dict.fromkeys(_DEEP, SB3_ALGOS + TORCH_ALGOS) | {"sb3": SB3_ALGOS, "ppo": TORCH_ALGOS}
Numbers = dict[str, float | int | bool]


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

    @classmethod
    def cannot_resume(cls, path: Path, error: Exception) -> "ModelError":
        """For a checkpoint that does not open."""
        cause = str(error).partition("\n")[0]
        return cls(f"cannot resume from {path}: {cause}")


class Settings(BaseModel):
    """The keyword arguments of `train`, with the defaults filled in.

    None does not apply, except that a deep algorithm then adapts its `drop_penalty`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    algo: Literal["maskable-ppo", "ppo", "dqn", "ippo", "mappo", "link-aware"]
    steps: int = Field(ge=1, le=10**12)
    seed: int = Field(ge=0, lt=2**32)
    sensing: bool
    neighbours: bool = False
    incumbents: bool = False
    network: Literal["shared", "per-station", "mlp"] | None = None
    station_id: bool | None = None
    drop_penalty: Annotated[float, Field(ge=0, le=1e6)] | None = None
    sb3: Numbers | None = None
    ppo: Numbers | None = None

    @property
    def name(self) -> str:
        """What tables call the trained agent."""
        network = [self.network] if self.network and self.network != "shared" else []
        blocks = [block for block in ("sensing", "neighbours") if getattr(self, block)]
        return "-".join([self.algo, *network, *blocks])

    @property
    def masked(self) -> bool:
        """Whether the algorithm keeps a network from choosing busy channels."""
        return self.algo not in ("ppo", "dqn")

    @property
    def needs(self) -> tuple[str, ...]:
        """What the trained agent observes beyond the default."""
        blocks = ("sensing", "station_id", "neighbours", "incumbents")
        return tuple(block for block in blocks if getattr(self, block))

    def as_options(self) -> str:
        """The options of `cellular-dsa train` that give these settings."""
        words = []
        for name in ("algo", "network", "steps", "seed", "drop_penalty"):
            if (value := getattr(self, name)) is not None:
                words += [f"--{name.replace('_', '-')}", str(value)]
        words += ["--sensing"] * self.sensing + ["--no-station-id"] * (self.station_id is False)
        words += ["--neighbours"] * self.neighbours
        for option, arguments in ("--sb3", self.sb3), ("--ppo", self.ppo):
            for name, value in (arguments or {}).items():
                words += [option, f"{name}={value}".lower()]
        return shlex.join(words)


def with_defaults(scenario: Scenario, **arguments: Any) -> Settings:
    """The settings for these arguments of `train`, of which None asks for the default."""
    if scenario.traffic.trace is not None or scenario.load == 0:
        raise ModelError("training needs fresh traffic: give a load above 0 and no trace")
    given = {name: value for name, value in arguments.items() if value is not None}
    algo, defaults = given.get("algo"), dict[str, Any]()
    if algo == "link-aware":
        defaults = {"steps": default_steps(scenario)}
    else:
        steps = STEPS_PER_STATION * scenario.n_stations
        steps = min(max(steps, LEAST_DEFAULT_STEPS), MOST_DEFAULT_STEPS)
        is_torch = algo in TORCH_ALGOS
        defaults = {
            "steps": steps * (TORCH_STEPS_FACTOR if is_torch else 1),
            "network": "shared",
            "station_id": has_fixed_sites(scenario),
            "incumbents": bool(scenario.sharing.incumbents),
            "ppo" if is_torch else "sb3": {},
        }
    try:
        settings = Settings(**defaults | given)
    except ValidationError as error:
        raise ModelError.of(error) from None
    for name, algos in ALGOS_OF.items():
        if algo not in algos and given.get(name, False) is not False:
            raise ModelError(f"{name} is a setting of {', '.join(algos)}, and not of {algo}")
    if settings.station_id and not has_fixed_sites(scenario):
        raise ModelError("station_id means nothing while the sites move: set layout_seed")
    if settings.network == "per-station" and not settings.station_id:
        raise ModelError("a per-station network needs station_id, and so sites that do not move")
    return settings
