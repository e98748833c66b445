"""What the two PettingZoo envs have in common: one agent for each station."""

from typing import Any

import numpy as np
from gymnasium import spaces

from cellular_dsa_env.engine.stepping import ALL_AS_ONE
from cellular_dsa_env.envs.base import BaseEnv
from cellular_dsa_env.rendering.modes import RENDER_FPS, RENDER_MODES

ByAgent = dict[str, Any]


class StationsEnv(BaseEnv):
    """Station 3 is the agent `bs_3`, whatever its site is called.

    Attributes:
        caller: The agent with the waiting call; None if there is none.
    """

    _has_agents = True

    def _make_spaces(self) -> None:
        self.metadata = {
            "name": "cellular_dsa_v0",
            "render_modes": RENDER_MODES,
            "render_fps": RENDER_FPS,
            "is_parallelizable": False,
        }
        self._names = {station: f"bs_{station}" for station in self.config.stations}
        self._stations = {name: station for station, name in self._names.items()}
        self.possible_agents = list(self._stations)
        self._zeros = dict.fromkeys(self._stations, 0.0)
        self._falses = dict.fromkeys(self._stations, False)
        self.agents: list[str] = []
        self.caller: str | None = None
        self.observation_spaces = dict.fromkeys(self._stations, self.config.observation_space())
        self.action_spaces = {name: self.config.action_space() for name in self._stations}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Return a station's observation space, which is the same for all."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return the space of a channel or the refusal or, in timed steps, of scores."""
        return self.action_spaces[agent]

    def _rewards(self, decider: str, reward: float, n_events: int) -> dict[str, float]:
        """Return the last step's rewards. Most stations get 0, and may be left out.

        Args:
            n_events: The step's drops and deliveries, by which other stations may earn.
        """
        config, feedback_of = self.config, self._stepper.feedback
        if config.reward_fn is not None:
            reward = config.rewards(feedback_of(ALL_AS_ONE)).item()
        if not n_events:
            return {decider: reward}
        feedback = feedback_of(config.interface.stations)
        rewards = feedback["reward"]
        if config.reward_fn is not None:
            [rewards] = config.rewards_by_station(np.array([reward]), feedback[None])
        paid = rewards.nonzero()[0].tolist()
        return {self.possible_agents[index]: rewards.item(index) for index in paid}

    def _tell_of_events(self, infos: ByAgent, n_drops: int, n_deliveries: int) -> None:
        for station, channel in self._stepper.drops(n_drops) if n_drops else ():
            name = self._names[station]
            infos[name] = self.config.infos.with_drop(infos[name], channel)
        for delivery in self._stepper.deliveries() if n_deliveries else ():
            name = self._names[delivery.station]
            infos[name] = self.config.infos.with_delivery(infos[name], delivery)

    def _fix(self, infos: ByAgent) -> ByAgent:
        """Give the infos every key, if `fixed_infos` asks for it."""
        if self.config.infos.are_fixed:
            infos.update(zip(infos, map(self.config.infos.fixed, infos.values())))
        return infos

    def _end(self, truncations: dict[str, bool], infos: ByAgent) -> None:
        self._is_running, self.caller = False, None
        ending = self.config.infos.last(self.result())
        for name in self._stations:
            truncations[name] = True
            infos[name] = {"cost": 0.0} | infos[name] | ending
