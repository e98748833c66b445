"""Agents that decide outside the event loop, from the observations that they are handed."""

import operator
from typing import Any

import numpy as np

from cellular_dsa_env.engine.desk import Desk, ask_to_choose, ask_to_learn, tell_of_drop
from cellular_dsa_env.engine.loop import InvalidActionError
from cellular_dsa_env.engine.world import Floats32, Outcome
from cellular_dsa_env.observation import ObservationLayout, ObservedCall
from cellular_dsa_env.running.team import Team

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

    def __init__(self, team: Team, layout: ObservationLayout, rng: np.random.Generator) -> None:
        self._agents: list[Any] = team.agents
        self._seats = [None if seat.external else seat for seat in team.seats]
        self._layout, self._rng = layout, rng
        scratch = np.zeros(layout.n_channels, np.float32)
        self._desk = Desk(offsets=layout.offsets, rng=rng, interference_db=scratch)

    def choose(self, station: int, row: Floats32) -> int:
        """The action of the station that has the call."""
        self._station, self._row = station, row
        if (seat := self._seats[station]) is not None:
            action = ask_to_choose(self._desk, seat, row)
        else:
            agent = self._agents[station]
            self._call = ObservedCall(row, self._layout, agent.needs)
            action = agent.choose(self._call, self._rng)
        self._action = checked_action(action, station, self._layout.n_channels)
        return self._action

    def learn(self, outcome: int, drops_caused: int) -> None:
        """Tell the agent that chose last what came of it."""
        if (seat := self._seats[self._station]) is not None:
            ask_to_learn(self._desk, seat, self._row, self._action, int(outcome), drops_caused)
        elif learn := getattr(self._agents[self._station], "learn", None):
            self._call._drops_caused = drops_caused
            learn(self._call, self._action, OUTCOMES[outcome])

    def on_drop(self, station: int, channel: int) -> None:
        """Tell a station's agent that interference has dropped one of its calls."""
        if (seat := self._seats[station]) is not None:
            tell_of_drop(seat, channel)
        elif on_drop := getattr(self._agents[station], "on_drop", None):
            on_drop(channel)
