"""The one registry of the algorithms that `train` offers."""

from typing import Literal, NamedTuple

from cellular_dsa_env import Scenario

DEEP_STEPS_PER_STATION, TABLE_STEPS_PER_STATION = 250_000, 400_000
LEAST_DEEP_STEPS, MOST_DEEP_STEPS = 2_000_000, 30_000_000
PACKAGES = {None: (), "torch": ("torch",), "sb3": ("stable-baselines3", "sb3-contrib", "torch")}


class Learner(NamedTuple):
    """One algorithm.

    Attributes:
        trainer: Its class, as `module:name` within this package. That takes a scenario and the
            settings, refuses what it cannot do, and has a method `run(folder)`.
        extra: The optional dependencies that it needs. Those that need any train a network.
        arguments: The setting that holds its own arguments.
        masked: Whether it keeps the agent from choosing busy channels.
        has_policy: Whether its scores are logits, which can be sampled, and not Q-values.
        steps_factor: How many times the usual number of steps it takes by default.
    """

    trainer: str
    extra: Literal["torch", "sb3"] | None = None
    arguments: Literal["ppo", "sb3"] | None = None
    masked: bool = True
    has_policy: bool = True
    steps_factor: int = 1

    @property
    def is_deep(self) -> bool:
        """Whether it trains a network, and not a table."""
        return self.extra is not None

    def default_steps(self, scenario: Scenario) -> int:
        """Count the decisions that a training takes unless it is told otherwise."""
        if not self.is_deep:
            return TABLE_STEPS_PER_STATION * scenario.n_stations
        steps = DEEP_STEPS_PER_STATION * scenario.n_stations
        return self.steps_factor * min(max(steps, LEAST_DEEP_STEPS), MOST_DEEP_STEPS)


_SB3 = Learner("sb3_training:SB3Training", "sb3", "sb3")
_OWN_PPO = Learner("ppo_training:PPOTraining", "torch", "ppo", steps_factor=2)  # it is faster
LEARNERS = {
    "maskable-ppo": _SB3,
    "ppo": _SB3._replace(masked=False),
    "dqn": _SB3._replace(masked=False, has_policy=False),
    "ippo": _OWN_PPO,
    "mappo": _OWN_PPO,
    "link-aware": Learner("link_training:LinkAwareTraining"),
}
