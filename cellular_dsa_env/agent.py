"""What an agent is: `Agent` in plain Python, or `CompiledAgent` for the same code compiled."""

import abc
import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.aliasing import keep_aliases, restore_aliases
from cellular_dsa_env.digests import digest
from cellular_dsa_env.engine.world import Outcome
from cellular_dsa_env.errors import AgentError, suggestion
from cellular_dsa_env.observation import BLOCKS, Call
from cellular_dsa_env.parameters import (
    bound_arguments,
    constructor_of,
    parameter_types,
    scalar_parameters,
    unknown_parameter,
    validated,
)
from cellular_dsa_env.scenario import Scenario

# In the order in which results list them
_FIRST_NEEDS = "sensing", "station_id", "topology", "would_drop", "drops_caused", "site_plan"
NEEDS = (*dict.fromkeys(_FIRST_NEEDS + BLOCKS), "shared_memory", "global_state")
METHODS = ("choose", "learn", "on_drop", "on_complete")
BOOKKEEPING = ("_arguments", "_as_made", "_checked", "_started_with", "_past", "_peers")


@dataclass(frozen=True, eq=False)
class SitePlan:
    """What a planner knows of the whole network.

    Attributes:
        separation: For each pair of stations, how far apart they are: in metres or, where a loss
            matrix comes without positions, as the mean loss in dB from one cell to the other.
        interference: From 0 to 1, how likely a call in one cell (the row) is to block its channel
            in another (the column).
        load_erlangs: Each station's part of the scenario's load, while all stations are on. For
            files, it is an estimate from their rates amid the mean interference.
        is_grid: Whether the stations form a square or hexagonal grid, one on each site.
    """

    separation: NDArray[np.float32]
    interference: NDArray[np.float32]
    load_erlangs: NDArray[np.float64]
    is_grid: bool


@dataclass(frozen=True)
class Station:
    """What an agent is told before its first call.

    Attributes:
        index: This station's number, from 0.
        n_stations: The number of stations.
        n_channels: The number of channels.
        n_patterns: The number of on/off patterns in the scenario.
        admission_sinr_db: The least SINR at which a call is accepted.
        site_plan: Needs `site_plan`; otherwise None.
        drop_sinr_db: A call drops below this SINR.
        link: `uplink` or `downlink`.
        power_levels_db: The offsets from the call's power among which `sets_power` may choose.
        has_files: Whether the traffic is files, not calls.
        reassigns: Whether a call that would drop may ask for another channel.
    """

    index: int
    n_stations: int
    n_channels: int
    n_patterns: int
    admission_sinr_db: float
    site_plan: SitePlan | None = None
    drop_sinr_db: float = 1.8
    link: str = "uplink"
    power_levels_db: tuple[float, ...] = (0.0,)
    has_files: bool = False
    reassigns: bool = False


def names_in(names: str | Sequence[str]) -> tuple[str, ...]:
    """Return the names as a tuple, also where `("sensing")` lacks its comma."""
    return (names,) if isinstance(names, str) else tuple(names)


def declared_needs(agent: Agent | type[Agent]) -> tuple[str, ...]:
    """Return the needs that an agent or its class declares, if they all exist."""
    for need in set(names_in(agent.needs)) - set(NEEDS):
        hint = suggestion(need, NEEDS) or f"; an agent may need {', '.join(NEEDS)}"
        raise AgentError(f"{agent.name} needs {need!r}, which is unknown{hint}")
    return names_in(agent.needs)


def _set_for_peers(agent: Agent, name: str, value: Any) -> None:
    object.__setattr__(agent, name, value)
    if agent._peers:
        for peer in agent._peers.get(name, ()):
            vars(peer)[name] = value


class _AgentClass(abc.ABCMeta):
    def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
        """Note what the constructor left, to tell later what has been assigned since."""
        agent = super().__call__(*args, **kwargs)
        own = vars(agent).items()
        agent._as_made = {name: digest(value) for name, value in own if name not in BOOKKEEPING}
        agent._checked = scalar_parameters(agent)
        return agent


class Agent(metaclass=_AgentClass):
    """The rule by which one station assigns channels. Each station runs a copy of its own.

    Write `choose`, and any of `start`, `learn`, `on_drop` and `on_complete`. Class attributes with
    a default are parameters: the constructor takes them by keyword and checks their types.

    Attributes:
        name: What tables call the agent. By default, the name of its class.
        needs: What it must see beyond the default observation. Results record this.
        shared: Attributes of which all the stations in a run use one copy.
        sets_power: Whether its actions are `level * n_channels + channel`. Otherwise they are
            channels, at the first level of power.
    """

    name: ClassVar[str] = "Agent"
    needs: ClassVar[tuple[str, ...]] = ()
    shared: ClassVar[tuple[str, ...]] = ()
    sets_power: ClassVar[bool] = False

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]
    _as_made: Mapping[str, str] = MappingProxyType({})  # the digest of each attribute
    _checked: Mapping[str, Any] = MappingProxyType({})  # parameters that need no second check
    _started_with: dict[str, int] | None = None
    _past: Any = None  # where it last ran
    _peers: Any = None  # for each shared attribute, the agents that hold it

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)
        cls.needs, cls.shared = declared_needs(cls), names_in(cls.shared)
        if cls.shared and cls.__setattr__ is object.__setattr__:
            cls.__setattr__ = _set_for_peers  # type: ignore[assignment, method-assign]

    def __new__(cls, /, *args: Any, **kwargs: Any) -> Self:
        agent = super().__new__(cls)
        agent._arguments = args, kwargs
        if (args or kwargs) and cls.__init__ is not Agent.__init__:  # it may not pass them on
            named, known = constructor_of(cls).parameters, parameter_types(cls)
            for name, value in bound_arguments(agent, with_defaults=False).items():
                if name in known:
                    vars(agent)[name] = value if name in named else validated(cls, name, value)
        return agent

    def __init__(self, **parameters: Any) -> None:
        for name, value in parameters.items():
            setattr(self, name, validated(type(self), name, value))

    def check_fit(self, scenario: Scenario, seed: int) -> None:
        """Raise `AgentError` if the agent was made for another network. It must change nothing."""

    def start(self, station: Station) -> None:
        """Set up this station's state. Always plain Python, and run once."""

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        """Return a channel for the call, or `call.refuse`. Take all randomness from `rng`."""
        raise AgentError(f"{type(self).__name__} has no method choose(self, call, rng)")

    if TYPE_CHECKING:  # absent at run time, so that an agent without them is never called

        def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
            """Hear the outcome of every choice, refusals included."""

        def on_drop(self, channel: int) -> None:
            """Hear that interference has dropped this station's call on `channel`."""

        def on_complete(self, channel: int, bits: float, seconds: float) -> None:
            """Hear that a file is complete: its size, and its time since it arrived."""

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter with its value, the arguments of a subclass's `__init__` included."""
        declared = {name: getattr(self, name) for name in parameter_types(type(self))}
        return bound_arguments(self, with_defaults=True) | declared

    def with_parameters(self, **changes: Any) -> Self:
        """Return a copy with some parameters changed, and all that it was given or has learned."""
        for name in changes.keys() - self.parameters.keys():
            raise unknown_parameter(type(self), name, self.parameters)
        assigned = {
            name: value
            for name, value in vars(copy.deepcopy(self)).items()
            if name not in ("_arguments", "_as_made", *changes)
            if name not in self._as_made or digest(getattr(self, name)) != self._as_made[name]
        }
        declared, arguments = parameter_types(type(self)), bound_arguments(self, False)
        fresh = {} if self._started_with else assigned  # a run may change its own parameters
        values = arguments | {k: v for k, v in fresh.items() if k in declared} | changes
        accepted = constructor_of(type(self)).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
        agent = type(self)(**{k: v for k, v in values.items() if takes_any or k in accepted})
        vars(agent).update(assigned)
        Agent.__init__(agent, **{k: v for k, v in changes.items() if k in declared})
        return agent

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{type(self).__name__}({parameters})"

    def __getstate__(self) -> dict[str, Any]:
        return keep_aliases(state_of(self)) | {
            name: vars(self)[name] for name in BOOKKEEPING[:-1] if name in vars(self)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(restore_aliases(state))


class CompiledAgent(Agent):
    """An agent whose `choose`, `learn` and `on_drop` numba compiles into the event loop.

    In those methods `self` holds the agent's numbers and numpy arrays, and nothing else. They
    follow numba's rules, with checked indices. A class takes two options, as in
    `class Mine(CompiledAgent, cache=True)`.

    - `cache`: Keep the machine code on disk for later processes.
    - `check`: Compare its first calls with its Python form. Subclasses inherit this.
    """

    _cache_on_disk: ClassVar[bool] = False
    _checks_forms: ClassVar[bool] = True

    def __init_subclass__(cls, cache: bool = False, check: bool | None = None) -> None:
        super().__init_subclass__()
        cls._checks_forms = cls._checks_forms if check is None else check
        cls._cache_on_disk = cache


def state_of(agent: Agent) -> dict[str, Any]:
    """Return the attributes that the agent's own code has set."""
    return {name: value for name, value in vars(agent).items() if name not in BOOKKEEPING}
