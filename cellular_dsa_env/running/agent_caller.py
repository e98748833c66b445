"""Calling agents from outside the event loop, with the observations that an episode gives."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Floats32, Masks
from cellular_dsa_env.engine.loop import InvalidActionError
from cellular_dsa_env.engine.world import NONE, Decider, Outcome, call_view
from cellular_dsa_env.jit.compiling import entry_point
from cellular_dsa_env.jit.lowering import invoke
from cellular_dsa_env.jit.structs import Struct
from cellular_dsa_env.observation import Call, ObservationLayout
from cellular_dsa_env.running.deciders import deciders_of
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.station_agents import StationAgents
from cellular_dsa_env.running.stepper import Delivery, Stepper, interface_of

OUTCOMES = tuple(Outcome)


def checked_action(action: Any, station: int, refuse: int) -> int:
    """Return the action as an int, if it is a whole number within the action space."""
    try:
        number = operator.index(action)
    except TypeError:
        raise InvalidActionError(station, action, refuse) from None
    if not 0 <= number <= refuse or action is True or action is False:
        raise InvalidActionError(station, action, refuse)
    return number


class AgentCaller:
    """Calls each station's agent, in compiled code if it has any.

    Args:
        layout: Of the rows that will be given, if not the episode's.
    """

    def __init__(
        self, agents: StationAgents, episode: Episode, layout: ObservationLayout | None = None
    ) -> None:
        layout = layout or episode.layout
        self.agents: list[Any] = agents.agents
        self.rng, self.n_calls = episode.world.rng, 0
        self._station_agents, self._episode, self._refuse = agents, episode, layout.refuse
        self._deciders = [None if each.external else each for each in deciders_of(agents, layout)]
        by_kind = {False: layout.for_agent(False), True: layout}
        self._layouts = [by_kind[getattr(agent, "sets_power", False)] for agent in self.agents]
        row = np.zeros(layout.size + 1, np.float32)
        self._buffer = CallBuffer(row=row, scale=layout.scale, rng=self.rng)

    def play(self, otherwise: Callable[[int, Floats32, Masks], int]) -> None:
        """Run the episode to its end. `otherwise` decides where a station has no agent."""
        episode, agents, has_agent = self._episode, self.agents, False
        stepper = Stepper(episode, interface_of(episode.layout, range(len(agents))))
        row, mask, summary = stepper.observe_caller()
        while True:
            caller, outcome, _, drops_caused, n_drops, n_deliveries = summary
            if has_agent:
                self.learn(outcome, drops_caused)
            for station, channel in stepper.drops(n_drops) if n_drops else ():
                if channel != NONE:
                    self.call(station, "on_drop", channel)
            if n_deliveries:
                self.tell_of_deliveries(stepper.deliveries())
            if episode.ended:
                return
            has_agent = agents[caller] is not None
            action = self.choose(caller, row) if has_agent else otherwise(caller, row, mask)
            row, mask, summary = stepper.step_caller(action)

    def choose(self, station: int, row: Floats32) -> int:
        """Return the action of the station that has the call."""
        layout = self._layouts[station]
        self._station, self._row = station, row
        self._call = Call(row, layout, self.agents[station].needs)
        self.n_calls += 1
        self._action = checked_action(self.call(station, "choose"), station, layout.refuse)
        if self.n_calls == 1:  # a library may have set itself up, which shares nothing
            self._station_agents.watch_classes()
        return self._refuse if self._action == layout.refuse else self._action

    def learn(self, outcome: int, drops_caused: int) -> None:
        """Tell the agent that chose last what came of it."""
        self._call._drops_caused = drops_caused
        self.call(self._station, "learn", self._action, OUTCOMES[outcome])

    def tell_of_deliveries(self, deliveries: Iterable[Delivery]) -> None:
        """Tell the agents of those that completed a file."""
        for station, _, completion in deliveries:
            if completion:
                self.call(station, "on_complete", *completion)

    def call(self, station: int, method: str, *arguments: Any) -> Any:
        """Call a method of a station's agent, if it has it. The call and `rng` are implied."""
        if self._deciders[station] is None:
            return self.call_python(station, method, *arguments)
        return self.call_compiled(station, method, *arguments)

    def call_python(self, station: int, method: str, *arguments: Any) -> Any:
        """Like `call`, in plain Python."""
        if (function := getattr(self.agents[station], method, None)) is None:
            return None
        if method == "choose":
            return function(self._call, self.rng)
        return function(self._call, *arguments) if method == "learn" else function(*arguments)

    def call_compiled(self, station: int, method: str, *arguments: Any) -> Any:
        """Like `call`, in machine code."""
        decider: Any = self._deciders[station]
        if method == "choose":
            return _choose(decider, self._buffer, self._row)
        if method == "learn":
            action, outcome = arguments
            return _learn(decider, self._buffer, action, int(outcome), self._call._drops_caused)
        tell: Any = _on_drop if method == "on_drop" else _on_complete
        return tell(decider, *arguments)


class CallBuffer(Struct):
    """What a compiled agent is given when no world is calling it."""

    row: Floats32  # in a `Call`'s units
    scale: Floats32
    rng: np.random.Generator


@entry_point
def _choose(decider: Decider, buffer: CallBuffer, row: Floats32) -> int:
    for index, scale in enumerate(buffer.scale):
        buffer.row[index] = row[index] / scale
    call = call_view(decider.offsets, buffer.row)
    call.drops_caused = 0
    return invoke(decider.choose, (decider.memory, call, buffer.rng))


@entry_point
def _learn(
    decider: Decider, buffer: CallBuffer, action: int, outcome: int, drops_caused: int
) -> None:
    if decider.learn:
        call = call_view(decider.offsets, buffer.row)
        call.drops_caused = drops_caused
        invoke(decider.learn, (decider.memory, call, action, outcome))


@entry_point
def _on_drop(decider: Decider, channel: int) -> None:
    if decider.on_drop:
        invoke(decider.on_drop, (decider.memory, channel))


@entry_point
def _on_complete(decider: Decider, channel: int, bits: float, seconds: float) -> None:
    if decider.on_complete:
        invoke(decider.on_complete, (decider.memory, channel, bits, seconds))
