"""The VecEnv that SB3's algorithms train on: its size, its rewards and its seeds."""

from typing import Any

import numpy as np

from cellular_dsa_baselines.deep.settings import Settings
from cellular_dsa_baselines.link_training import FIRST_TRAFFIC_SEED
from cellular_dsa_env import Scenario
from cellular_dsa_env.envs.sb3 import SB3VecEnv

NUM_ENVS = 128
MOST_LINKS = 200_000_000  # users x stations, over all the envs' layouts: 800 MB
LEAST_EPISODES = 3  # for each env, where the network changes with the time


def training_env(scenario: Scenario, settings: Settings) -> SB3VecEnv:
    """Many envs, each with its own layout unless the scenario pins one."""
    fitting = max(MOST_LINKS // (scenario.n_users * scenario.n_stations), 1)
    num_envs: Any = (settings.sb3 or {}).get("num_envs", min(NUM_ENVS, fitting))
    drop_penalty = settings.drop_penalty or 0.0
    return SB3VecEnv(
        _quickened(scenario, settings.steps / max(num_envs, 1)),
        num_envs,
        observe=settings.needs,
        drop_penalty=drop_penalty,
        drop_blame="culprit",
        # Unscaled, DQN's Huber loss would slight drops.
        reward_fn=lambda feedback: feedback["reward"] / (2 + drop_penalty),
    )


def first_seed(settings: Settings, steps_done: int) -> int:
    """The first env's seed. The others' follow it, far from any that an evaluation uses."""
    rng = np.random.default_rng([settings.seed, steps_done])
    return int(rng.integers(FIRST_TRAFFIC_SEED, 2**62))


def _quickened(scenario: Scenario, steps_per_env: float) -> Scenario:
    """The same load from fewer, longer calls, if need be, so that every env meets every phase.

    Without this the envs, which share the steps, would see only an episode's first hours.
    """
    traffic, schedule = scenario.traffic, scenario.schedule
    if not (schedule.phases or schedule.outages or traffic.daily_profile or traffic.load_series):
        return scenario
    calls = scenario.load_erlangs * scenario.episode_hours * 3600 / traffic.mean_holding_s
    factor = min(max(LEAST_EPISODES * calls / steps_per_env, 1.0), 60.0)
    changes = {"mean_holding_s": traffic.mean_holding_s * factor}
    if speed_kmh := scenario.mobility.speed_kmh:
        changes["speed_kmh"] = speed_kmh / factor
    return scenario.with_changes(**changes)
