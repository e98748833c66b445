"""Agents that decide outside the event loop, from the observations that they are handed."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.engine.loop import InvalidActionError
from cellular_dsa_env.engine.world import Decider, Outcome, call_view
from cellular_dsa_env.jit.compiling import entry_point
from cellular_dsa_env.jit.lowering import invoke
from cellular_dsa_env.jit.structs import Struct
from cellular_dsa_env.observation import Call, ObservationLayout
from cellular_dsa_env.running.deciders import deciders_of
from cellular_dsa_env.running.station_agents import StationAgents
from cellular_dsa_env.running.stepper import Delivery

OUTCOMES = tuple(Outcome)


def checked_action(action: Any, station: int, refuse: int) -> int:
    """The action as an int, if it is a whole number within the action space."""
    try:
        number = operator.index(action)
    except TypeError:
        raise InvalidActionError(station, action, refuse) from None
    if not 0 <= number <= refuse or action is True or action is False:
        raise InvalidActionError(station, action, refuse)
    return number


class Player:
    """Calls each station's agent, in compiled code if it has any."""

    def __init__(
        self, agents: StationAgents, layout: ObservationLayout, rng: np.random.Generator
    ) -> None:
        self._agents: list[Any] = agents.agents
        self._deciders = [None if each.external else each for each in deciders_of(agents, layout)]
        by_kind = {False: layout.for_agent(False), True: layout}
        self._layouts = [by_kind[bool(agent and agent.sets_power)] for agent in self._agents]
        self._refuse, self._rng = layout.refuse, rng
        self._shown = Shown(row=np.zeros(layout.size + 1, np.float32), scale=layout.scale, rng=rng)

    def choose(self, station: int, row: Floats32) -> int:
        """The action of the station that has the call."""
        self._station, layout = station, self._layouts[station]
        if (decider := self._deciders[station]) is not None:
            action = _choose(decider, self._shown, row)
        else:
            agent = self._agents[station]
            self._call = Call(row, layout, agent.needs)
            action = agent.choose(self._call, self._rng)
        self._action = checked_action(action, station, layout.refuse)
        return self._refuse if self._action == layout.refuse else self._action

    def learn(self, outcome: int, drops_caused: int) -> None:
        """Tell the agent that chose last what came of it."""
        if (decider := self._deciders[self._station]) is not None:
            _learn(decider, self._shown, self._action, int(outcome), drops_caused)
        elif learn := getattr(self._agents[self._station], "learn", None):
            self._call._drops_caused = drops_caused
            learn(self._call, self._action, OUTCOMES[outcome])

    def on_drop(self, station: int, channel: int) -> None:
        """Tell a station's agent that interference has dropped one of its calls."""
        if (decider := self._deciders[station]) is not None:
            _on_drop(decider, channel)
        elif on_drop := getattr(self._agents[station], "on_drop", None):
            on_drop(channel)

    def on_complete(self, station: int, channel: int, bits: float, seconds: float) -> None:
        """Tell a station's agent that one of its files is complete."""
        if (decider := self._deciders[station]) is not None:
            _on_complete(decider, channel, bits, seconds)
        elif on_complete := getattr(self._agents[station], "on_complete", None):
            on_complete(channel, bits, seconds)

    def tell_of_deliveries(self, deliveries: Iterable[Delivery]) -> None:
        """Tell the agents of those that completed a file."""
        for station, _, completion in deliveries:
            if completion:
                self.on_complete(station, *completion)


class Shown(Struct):
    """What a compiled agent is given when no world is calling it."""

    row: Floats32  # in a `Call`'s units
    scale: Floats32
    rng: np.random.Generator


@entry_point
def _choose(decider: Decider, shown: Shown, row: Floats32) -> int:
    for index, scale in enumerate(shown.scale):
        shown.row[index] = row[index] / scale
    call = call_view(decider.offsets, shown.row)
    call.drops_caused = 0
    return invoke(decider.choose, (decider.memory, call, shown.rng))


@entry_point
def _learn(decider: Decider, shown: Shown, action: int, outcome: int, drops_caused: int) -> None:
    if decider.learn:
        call = call_view(decider.offsets, shown.row)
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
