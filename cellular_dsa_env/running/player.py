"""Agents that decide outside the event loop, from the observations that they are handed."""

import operator
from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.engine.desk import Desk, ask_to_choose, ask_to_learn, tell_of_drop
from cellular_dsa_env.engine.loop import InvalidActionError
from cellular_dsa_env.engine.world import Outcome
from cellular_dsa_env.observation import ObservationLayout, ObservedCall
from cellular_dsa_env.running.deciders import deciders_of
from cellular_dsa_env.running.station_agents import StationAgents

OUTCOMES = tuple(Outcome)


def checked_action(action: Any, station: int, n_channels: int) -> int:
    """The action as an int, if it is a whole number within the action space."""
    try:
        number = operator.index(action)
    except TypeError:
        raise InvalidActionError(station, action, n_channels) from None
    if not 0 <= number <= n_channels or action is True or action is False:
        raise InvalidActionError(station, action, n_channels)
    return number


class Player:
    """Calls each station's agent, in compiled code if it has any."""

    def __init__(
        self, station_agents: StationAgents, layout: ObservationLayout, rng: np.random.Generator
    ) -> None:
        self._agents: list[Any] = station_agents.agents
        self._deciders = [
            None if decider.external else decider
            for decider in deciders_of(station_agents, layout.n_channels)
        ]
        self._layout, self._rng = layout, rng
        scratch = np.zeros(layout.n_channels, np.float32)
        self._desk = Desk(offsets=layout.offsets, rng=rng, interference_db=scratch)

    def choose(self, station: int, row: Floats32) -> int:
        """The action of the station that has the call."""
        self._station, self._row = station, row
        if (decider := self._deciders[station]) is not None:
            action = ask_to_choose(self._desk, decider, row)
        else:
            agent = self._agents[station]
            self._call = ObservedCall(row, self._layout, agent.needs)
            action = agent.choose(self._call, self._rng)
        self._action = checked_action(action, station, self._layout.n_channels)
        return self._action

    def learn(self, outcome: int, drops_caused: int) -> None:
        """Tell the agent that chose last what came of it."""
        if (decider := self._deciders[self._station]) is not None:
            ask_to_learn(self._desk, decider, self._row, self._action, int(outcome), drops_caused)
        elif learn := getattr(self._agents[self._station], "learn", None):
            self._call._drops_caused = drops_caused
            learn(self._call, self._action, OUTCOMES[outcome])

    def on_drop(self, station: int, channel: int) -> None:
        """Tell a station's agent that interference has dropped one of its calls."""
        if (decider := self._deciders[station]) is not None:
            tell_of_drop(decider, channel)
        elif on_drop := getattr(self._agents[station], "on_drop", None):
            on_drop(channel)
