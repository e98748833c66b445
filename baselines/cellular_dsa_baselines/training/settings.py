"""What a training run can be told, and what it does when it is not."""

import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from cellular_dsa_baselines.training.features import OBSERVABLE
from cellular_dsa_baselines.training.learners import LEARNERS, Learner
from cellular_dsa_baselines.training.sites import has_fixed_sites
from cellular_dsa_env import BLOCKS, Scenario, suggestion

DEEP_SETTINGS = ("network", "station_id", "incumbents", "drop_penalty")
SWITCHED_BLOCKS = ("station_id", "incumbents")  # on by default in some scenarios
Numbers = dict[str, float | int | bool]


class ModelError(ValueError):
    """A model cannot be trained, resumed or read. The message is one line."""

    @classmethod
    def of(cls, error: ValidationError, prefix: str = "") -> ModelError:
        """Word the first thing that pydantic found wrong."""
        first = error.errors()[0]
        message = first["msg"].removeprefix("Input ").removeprefix("Value error, ")
        words = [".".join(map(str, first["loc"][:2])), message]
        given = (
            "" if first["type"] in ("missing", "json_invalid") else f", not {first['input']!r:.60}"
        )
        return cls(prefix + " ".join(filter(None, words)) + given)

    @classmethod
    def cannot_resume(cls, path: Path, error: Exception) -> ModelError:
        """Say that a checkpoint does not open."""
        cause = str(error).partition("\n")[0]
        return cls(f"cannot resume from {path}: {cause}")


class Settings(BaseModel):
    """The keyword arguments of `train`, with the defaults filled in.

    None does not apply, except that a deep algorithm then adapts its `drop_penalty`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    algo: str
    steps: int = Field(ge=1, le=10**12)
    seed: int = Field(ge=0, lt=2**32)
    observe: tuple[str, ...] = ()
    incumbents: bool = False
    network: Literal["shared", "per-station", "mlp"] | None = None
    station_id: bool | None = None
    drop_penalty: Annotated[float, Field(ge=0, le=1e6)] | None = None
    sb3: Numbers | None = None
    ppo: Numbers | None = None

    @field_validator("algo")
    @classmethod
    def _check_algo(cls, algo: str) -> str:
        if algo not in LEARNERS:
            raise ValueError(f"should be one of {', '.join(LEARNERS)}")
        return algo

    @property
    def learner(self) -> Learner:
        """The algorithm's entry in the registry."""
        return LEARNERS[self.algo]

    @property
    def name(self) -> str:
        """What tables call the trained agent."""
        network = [self.network] if self.network and self.network != "shared" else []
        return "-".join([self.algo, *network, *self.observe])

    @property
    def sensing(self) -> bool:
        """Whether the agent senses the interference."""
        return "sensing" in self.observe

    @property
    def needs(self) -> tuple[str, ...]:
        """What the trained agent observes beyond the default."""
        blocks = {*self.observe, *(block for block in SWITCHED_BLOCKS if getattr(self, block))}
        return tuple(block for block in BLOCKS if block in blocks)

    def as_options(self) -> str:
        """Write the options of `cellular-dsa train` that give these settings."""
        words = []
        for name in ("algo", "network", "steps", "seed", "drop_penalty"):
            if (value := getattr(self, name)) is not None:
                words += [f"--{name.replace('_', '-')}", str(value)]
        for block in self.observe:
            words += ["--observe", block]
        words += ["--no-station-id"] * (self.station_id is False)
        for option, arguments in ("--sb3", self.sb3), ("--ppo", self.ppo):
            for name, value in (arguments or {}).items():
                words += [option, f"{name}={value}".lower()]
        return shlex.join(words)


def with_defaults(
    scenario: Scenario, algo: str, observe: Collection[str], **arguments: Any
) -> Settings:
    """Check the arguments of `train`, and fill in the default of each that is None."""
    if scenario.traffic.trace is not None or scenario.load == 0:
        raise ModelError("training needs fresh traffic: give a load above 0 and no trace")
    learner = _validated(algo=algo, steps=1, seed=0).learner
    given = {name: value for name, value in arguments.items() if value is not None}
    for block in observe:
        _check_observable(block, algo)
        if block in SWITCHED_BLOCKS and not given.setdefault(block, True):
            raise ModelError(f"{block} is both observed and turned off")
    given["observe"] = [b for b in OBSERVABLE if b in observe and b not in SWITCHED_BLOCKS]

    defaults: dict[str, Any] = {"algo": algo, "steps": learner.default_steps(scenario)}
    if learner.arguments:
        defaults[learner.arguments] = {}
    if learner.is_deep:
        defaults["network"] = "shared"
        defaults["station_id"] = has_fixed_sites(scenario)
        defaults["incumbents"] = bool(scenario.sharing.incumbents)
    settings = _validated(**defaults | given)
    for name in (*DEEP_SETTINGS, "sb3", "ppo"):
        algos = [algo for algo, each in LEARNERS.items() if _takes(each, name)]
        if algo not in algos and given.get(name, False) is not False:
            raise ModelError(f"{name} is a setting of {', '.join(algos)}, and not of {algo}")
    if settings.station_id and not has_fixed_sites(scenario):
        raise ModelError("station_id means nothing while the sites move: set layout_seed")
    if settings.network == "per-station" and not settings.station_id:
        raise ModelError("a per-station network needs station_id, and so sites that do not move")
    return settings


def _validated(**values: Any) -> Settings:
    try:
        return Settings(**values)
    except ValidationError as error:
        raise ModelError.of(error) from None


def _takes(learner: Learner, setting: str) -> bool:
    return learner.is_deep if setting in DEEP_SETTINGS else learner.arguments == setting


def _check_observable(block: str, algo: str) -> None:
    known = OBSERVABLE if LEARNERS[algo].is_deep else ("sensing",)
    if block not in known:
        hint = suggestion(str(block), known) or f"; it can observe {', '.join(known)}"
        raise ModelError(f"{algo} cannot observe {block!r}{hint}")
