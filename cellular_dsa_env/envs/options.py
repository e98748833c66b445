"""The arguments that every env takes, in one table."""

import difflib
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Literal, Self

from numpy.typing import ArrayLike

from cellular_dsa_env.arrays import Records
from cellular_dsa_env.envs.control import Stations
from cellular_dsa_env.policy import check_step_seconds
from cellular_dsa_env.rendering.modes import RENDER_MODES
from cellular_dsa_env.running.plan import is_within
from cellular_dsa_env.running.station_agents import Agents

ROW_KEYS = "observations", "observation"  # RLlib's, and PettingZoo's own


@dataclass(frozen=True, kw_only=True)
class EnvOptions:
    """The keyword arguments of every env. Any other keyword is a setting of the scenario.

    Attributes:
        hours: The length of an episode. By default the scenario's `episode_hours`, or no limit
            if `max_cycles` is given.
        max_cycles: End an episode after this many steps.
        warmup_hours: `result()` leaves out the calls that arrive before this time.
        observe: Any of the optional `BLOCKS`. Also `drops_caused`, which is added to the infos.
        controlled: The stations that take actions, by number, as `bs_3` or by their site's name.
            By default, all.
        others: A compiled agent for each other station to copy, afresh in every episode, or a
            list with one entry for every station.
        drop_penalty: What each dropped call takes off the reward.
        drop_blame: Who pays it: the `victim`'s station, or the `culprit` whose decision caused it.
        harm_penalty: What an admission costs for each incumbent that it harms.
        mbit_reward: With files, pay this for each Mbit delivered, in place of +1 and -1.
        reward_fn: Replaces the reward. It maps an array of feedback records to one of rewards.
        step_seconds: Take timed steps of this length, in which every station scores the channels.
        dict_observations: Observe a dict of `observations` and `action_mask`. With
            `"observation"`, that is the first key.
        fixed_infos: Give every info the same keys and shapes.
        log_calls: Keep every call, for `result().calls`.
        render_mode: `rgb_array`, `human`, `ansi` or None.
    """

    hours: float | None = None
    max_cycles: int | None = None
    warmup_hours: float = 0.0
    observe: str | Collection[str] | None = None
    controlled: Stations = None
    others: Agents | None = None
    drop_penalty: float = 0.0
    drop_blame: Literal["victim", "culprit"] = "victim"
    harm_penalty: float = 0.0
    mbit_reward: float = 0.0
    reward_fn: Callable[[Records], ArrayLike] | None = None
    step_seconds: float | None = None
    dict_observations: bool | str = False
    fixed_infos: bool = False
    log_calls: bool = False
    render_mode: str | None = None

    def __post_init__(self) -> None:
        _check_choice("dict_observations", self.dict_observations, [False, True, None, *ROW_KEYS])
        _check_choice("render_mode", self.render_mode, [*RENDER_MODES, None])
        _check_choice("drop_blame", self.drop_blame, ["victim", "culprit"])
        for name in self._price_names.values():
            if not is_within(price := getattr(self, name), Real, 0, 1e30):
                raise ValueError(f"{name} must be a number, 0 or more, not {price!r}")
        if not (self.reward_fn is None or callable(self.reward_fn)):
            raise ValueError(f"reward_fn must be a function, not {self.reward_fn!r}")
        check_step_seconds(self.step_seconds, self.observed)
        if self.step_seconds and self.row_key:
            raise ValueError("timed steps have no action mask for dict_observations to hold")

    @classmethod
    def split(cls, arguments: Mapping[str, Any], env: type) -> tuple[Self, dict[str, Any]]:
        """Sort the keywords given to an env into its options and the scenario's settings."""
        settings = {name: value for name, value in arguments.items() if name not in OPTION_NAMES}
        if "seed" in settings:
            raise ValueError("an env takes its seed at each reset(seed=...), not when it is made")
        known = list(inspect.signature(env).parameters)
        for name in settings:  # the scenario could only suggest one of its own keys
            for nearest in difflib.get_close_matches(name, known, n=1, cutoff=0.8):
                raise ValueError(f"there is no argument {name!r}; did you mean {nearest!r}?")
        return cls(**{name: arguments[name] for name in arguments.keys() - settings}), settings

    @property
    def observed(self) -> set[str]:
        """The names in `observe`."""
        return {self.observe} if isinstance(self.observe, str) else set(self.observe or ())

    @property
    def row_key(self) -> str | None:
        """The key of the row in a dict observation. None if observations are flat."""
        given = self.dict_observations
        return given if isinstance(given, str) else ROW_KEYS[0] if given else None

    @property
    def prices(self) -> dict[str, float]:
        """The fields of the engine's `Prices`."""
        prices = {price: float(getattr(self, name)) for price, name in self._price_names.items()}
        return prices | {"request": 0.0 if self.mbit_reward else 1.0}

    @property
    def _price_names(self) -> dict[str, str]:
        drop = "drop_caused" if self.drop_blame == "culprit" else "drop_suffered"
        return {drop: "drop_penalty", "harm": "harm_penalty", "mbit": "mbit_reward"}


OPTION_NAMES = tuple(field.name for field in fields(EnvOptions))


def takes_options[Constructor: Callable[..., None]](constructor: Constructor) -> Constructor:
    """List the options in the signature of a constructor that takes them as `**arguments`."""
    signature = inspect.signature(constructor)
    *own, rest = signature.parameters.values()
    options = inspect.signature(EnvOptions).parameters.values()
    listed = [*own, *options, rest.replace(name="overrides")]
    vars(constructor)["__signature__"] = signature.replace(parameters=listed)
    return constructor


def _check_choice(name: str, value: object, choices: list[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
