"""What the two PettingZoo envs have in common: one agent for each station."""

from typing import Any

from gymnasium import spaces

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
        self._names = {station: f"bs_{station}" for station in self.setup.stations}
        self._stations = {name: station for station, name in self._names.items()}
        self.possible_agents = list(self._stations)
        self._zeros = dict.fromkeys(self._stations, 0.0)
        self._falses = dict.fromkeys(self._stations, False)
        self.agents: list[str] = []
        self.caller: str | None = None
        self.observation_spaces = dict.fromkeys(self._stations, self.setup.observation_space())
        self.action_spaces = {name: self.setup.action_space() for name in self._stations}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """The same for every station."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """A channel, or the refusal. In timed steps, a score for each channel."""
        return self.action_spaces[agent]

    def _rewards(self, decider: str, reward: float, n_drops: int) -> dict[str, float]:
        """The last step's rewards. Most stations get 0, and may be left out."""
        setup = self.setup
        others_are_paid = (
            n_drops and setup.interface.prices.drop_suffered
        ) or setup.infos.has_files
        if setup.reward_fn is None and not others_are_paid:
            return {decider: reward}
        rewards = setup.rewards(self._stepper.feedback(setup.interface.stations))
        paid = rewards.nonzero()[0].tolist()
        return {self.possible_agents[index]: rewards.item(index) for index in paid}

    def _tell_of_drops(self, infos: ByAgent, n_drops: int) -> None:
        for station, channel in self._stepper.drops(n_drops):
            name = self._names[station]
            infos[name] = self.setup.infos.with_drop(infos[name], channel)

    def _tell_of_deliveries(self, infos: ByAgent) -> None:
        for delivery in self._stepper.deliveries():
            name = self._names[delivery.station]
            infos[name] = self.setup.infos.with_delivery(infos[name], delivery)

    def _fix(self, infos: ByAgent) -> ByAgent:
        """As `fixed_infos` asks."""
        if self.setup.infos.are_fixed:
            infos.update(zip(infos, map(self.setup.infos.fixed, infos.values())))
        return infos

    def _end(self, truncations: dict[str, bool], infos: ByAgent) -> None:
        self._is_running, self.caller = False, None
        ending = self.setup.infos.last(self.result())
        for name in self._stations:
            truncations[name] = True
            infos[name] = infos[name] | ending
