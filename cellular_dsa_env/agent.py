"""What an agent is: `Agent` in plain Python, or `CompiledAgent` for the same code compiled."""

import functools
import inspect
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, TypeAdapter, ValidationError

from cellular_dsa_env.engine.world import Outcome
from cellular_dsa_env.errors import AgentError, suggestion
from cellular_dsa_env.observation import Call
from cellular_dsa_env.scenario import Scenario

NEEDS = ("sensing", "station_id", "topology", "would_drop", "drops_caused", "site_plan")


@dataclass(frozen=True, eq=False)
class SitePlan:
    """What a planner knows of the whole network.

    Attributes:
        separation: For each pair of stations, how far apart they are: in metres or, where a loss
            matrix comes without positions, as the mean loss in dB from one cell to the other.
    """

    separation: NDArray[np.float32]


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
    """

    index: int
    n_stations: int
    n_channels: int
    n_patterns: int
    admission_sinr_db: float
    site_plan: SitePlan | None = None


class Agent:
    """The rule by which one station assigns channels. Each station runs a copy of its own.

    Write `choose`, and any of `start`, `learn` and `on_drop`. Class attributes with a default
    are parameters: the constructor takes them by keyword and checks them against their types.

    Attributes:
        name: What tables call the agent. By default, the name of its class.
        needs: What it must see beyond the default observation. Results record this.
        shared: Attributes of which all the stations in a run use one copy.
    """

    name: ClassVar[str] = "Agent"
    needs: ClassVar[tuple[str, ...]] = ()
    shared: ClassVar[tuple[str, ...]] = ()

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]
    _started_with: dict[str, int] | None = None

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)
        for attribute in ("needs", "shared"):
            names = getattr(cls, attribute)
            setattr(cls, attribute, (names,) if isinstance(names, str) else tuple(names))
        for need in set(cls.needs) - set(NEEDS):
            hint = suggestion(need, NEEDS) or f"; an agent may need {', '.join(NEEDS)}"
            raise AgentError(f"{cls.__name__} needs {need!r}, which is unknown{hint}")

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        agent = super().__new__(cls)
        agent._arguments = args, kwargs
        return agent

    def __init__(self, **parameters: Any) -> None:
        for name, value in parameters.items():
            setattr(self, name, _validate(type(self), name, value))

    def check_fit(self, scenario: Scenario, seed: int) -> None:
        """Raise `AgentError` if the agent was made for another network. It must change nothing."""

    def start(self, station: Station) -> None:
        """Set up this station's state. Always plain Python, and run once."""

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        """A channel for the call, or `call.refuse`. Take all randomness from `rng`."""
        raise AgentError(f"{type(self).__name__} has no method choose(self, call, rng)")

    if TYPE_CHECKING:  # absent at run time, so that an agent without them is never called

        def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
            """Hear the outcome of every choice, refusals included."""

        def on_drop(self, channel: int) -> None:
            """Hear that interference has dropped this station's call on `channel`."""

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter with its value, the arguments of a subclass's `__init__` included."""
        declared = {name: getattr(self, name) for name in parameter_types(type(self))}
        return self._bound_arguments(with_defaults=True) | declared

    def with_parameters(self, **changes: Any) -> Self:
        """A new agent of this class, yet to learn anything, with some parameters changed."""
        for name in changes.keys() - self.parameters.keys():
            raise _unknown_parameter(type(self), name, self.parameters)
        declared = parameter_types(type(self))
        own = {name: value for name, value in vars(self).items() if name in declared}
        arguments = self._bound_arguments(with_defaults=False)
        accepted = inspect.signature(type(self).__init__).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
        values = arguments | own | changes
        agent = type(self)(**{k: v for k, v in values.items() if takes_any or k in accepted})
        Agent.__init__(agent, **{k: v for k, v in (own | changes).items() if k in declared})
        return agent

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{type(self).__name__}({parameters})"

    def _bound_arguments(self, with_defaults: bool) -> dict[str, Any]:
        args, kwargs = self._arguments
        signature = inspect.signature(type(self).__init__)
        bound = signature.bind(self, *args, **kwargs)
        if with_defaults:
            bound.apply_defaults()
        named = list(bound.arguments.items())[1:]
        variadic = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
        return {k: v for k, v in named if signature.parameters[k].kind not in variadic} | kwargs


class CompiledAgent(Agent):
    """An agent whose `choose`, `learn` and `on_drop` numba compiles into the event loop.

    In those methods `self` holds the agent's numbers and numpy arrays, and nothing else.
    `class Mine(CompiledAgent, cache=True)` keeps the machine code on disk until a Python file in
    the class's folder changes.
    """

    _cache_on_disk: ClassVar[bool] = False

    def __init_subclass__(cls, cache: bool = False) -> None:
        super().__init_subclass__()
        cls._cache_on_disk = cache


def _parameter_types(cls: type) -> dict[str, Any]:
    hints = typing.get_type_hints(cls, include_extras=True)
    defaults = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    kinds = {
        name: hints.get(name, type(value))
        for name, value in defaults.items()
        if not name.startswith("_") and (name in hints or isinstance(value, int | float | str))
    }
    return {
        name: kind
        for name, kind in kinds.items()
        if name not in Agent.__annotations__ and typing.get_origin(kind) is not ClassVar
    }


@functools.cache
def mutable_defaults(cls: type) -> frozenset[str]:
    """The class attributes that a run could change in place, except those marked `ClassVar`."""
    hints = typing.get_type_hints(cls)
    return frozenset(
        name
        for name, value in inspect.getmembers_static(cls)
        if isinstance(value, np.ndarray | list | dict | set) and not name.startswith("__")
        if ClassVar not in (hints.get(name), typing.get_origin(hints.get(name)))
    )


def _validate(cls: type[Agent], name: str, value: Any) -> Any:
    known = parameter_types(cls)
    if name not in known:
        raise _unknown_parameter(cls, name, known)
    try:
        value = _cached_adapter(cls, name).validate_python((value,))[0]
    except ValidationError as error:
        rule = error.errors()[0]["msg"].removeprefix("Input ")
        raise AgentError(f"{cls.name}: {name} {rule}, not {value!r:.60}") from None
    return value


def _adapter(cls: type, name: str) -> TypeAdapter[Any]:
    # Inside a tuple, since pydantic takes no config for a model or a dataclass on its own.
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    one_value: Any = types.GenericAlias(tuple, parameter_types(cls)[name])
    return TypeAdapter(one_value, config=config)


parameter_types: Callable[[type], dict[str, Any]] = functools.cache(_parameter_types)
"""The type of each parameter that a class of agent declares."""
_cached_adapter: Callable[[type, str], TypeAdapter[Any]] = functools.cache(_adapter)


def _unknown_parameter(cls: type[Agent], name: str, known: dict[str, Any]) -> AgentError:
    hint = suggestion(name, known) or f"; it has {', '.join(known) or 'none'}"
    return AgentError(f"{cls.name} has no parameter {name!r}{hint}")
