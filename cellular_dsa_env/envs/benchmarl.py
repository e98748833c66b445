"""The parallel env as a BenchMARL task."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from joblib import wrap_non_picklable_objects

from cellular_dsa_env.envs.parallel import ParallelEnv
from cellular_dsa_env.extras import needs_extra

with needs_extra("benchmarl", then=" && pip install --no-deps benchmarl"):
    import torch
    from benchmarl.environments import TaskClass
    from torchrl.data import Composite
    from torchrl.envs import EnvBase, PettingZooWrapper, SerialEnv

GROUP = "bs"


class CellularTask(TaskClass):
    """A task with the arguments of `parallel_env`. All the stations form the group `"bs"`.

    With `step_seconds` its actions are continuous. Without, they are discrete and masked.
    BenchMARL must know the length of an episode in steps, so `max_cycles` is required.
    """

    def __init__(self, scenario: Any = "grid49", *, max_cycles: int, **arguments: Any) -> None:
        config = {"scenario": scenario, "max_cycles": max_cycles, **arguments}
        network = ParallelEnv(**config)
        for name in "scenario", "reward_fn":  # BenchMARL pickles its task, and these may be lambdas
            if callable(config.get(name)):
                config[name] = wrap_non_picklable_objects(config[name])
        self._is_timed = bool(network.config.step_seconds)
        self._agents: list[str] = network.possible_agents
        super().__init__(network.scenario.name, config)

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any
    ) -> Callable[[], EnvBase]:
        """A batch of envs, each with episodes of its own."""
        # BenchMARL passes one seed for training and for evaluation. It has seeded torch too, so a
        # draw from torch keeps the two apart, and repeats with the experiment.
        rng = np.random.default_rng([seed or 0, int(torch.randint(2**62, ()))])
        seeds = rng.integers(2**63, size=num_envs).tolist()
        return partial(SerialEnv, num_envs, [partial(self._make_env, s, device) for s in seeds])

    def _make_env(self, seed: int, device: Any) -> EnvBase:
        return PettingZooWrapper(
            ParallelEnv(**self.config),
            categorical_actions=True,
            group_map={GROUP: self._agents},
            return_state=True,
            seed=seed,
            device=device,
        )

    def supports_continuous_actions(self) -> bool:
        return self._is_timed

    def supports_discrete_actions(self) -> bool:
        return not self._is_timed

    def has_render(self, env: EnvBase) -> bool:
        """Decline, since BenchMARL would keep a frame of 1.5 MB for every step it evaluates."""
        return False

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        return {GROUP: list(self._agents)}

    def observation_spec(self, env: EnvBase) -> Composite:
        return _group_spec(env, "observation")

    def state_spec(self, env: EnvBase) -> Composite:
        return Composite(state=env.full_observation_spec_unbatched["state"])

    def action_spec(self, env: EnvBase) -> Composite:
        return env.full_action_spec_unbatched

    def action_mask_spec(self, env: EnvBase) -> Composite | None:
        return None if self._is_timed else _group_spec(env, "action_mask")

    def info_spec(self, env: EnvBase) -> None:
        return None

    def max_steps(self, env: EnvBase) -> int:
        return int(self.config["max_cycles"])

    @staticmethod
    def env_name() -> str:
        return "cellular_dsa"


def _group_spec(env: EnvBase, key: str) -> Composite:
    """One entry of what the stations of one env observe."""
    group = env.full_observation_spec_unbatched[GROUP]
    return Composite({GROUP: Composite({key: group[key]}, shape=group.shape)})
