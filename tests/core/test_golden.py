"""What each id gives for a seed. If this fails the dynamics have changed: raise the ids' version.

Running this file as a script adds the results of new ids. It never changes those of old ones.
"""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import WoLFQ

GOLDEN = Path(__file__).with_name("golden.json")


def measure(env_id):
    env = gymnasium.make(env_id, observe=["sensing", "would_drop", "topology"])
    observation, _ = env.reset(seed=0)
    total, rewards = np.zeros(env.layout.size), 0.0
    for step in range(10_000):
        observation, reward, *_ = env.step(step * 7 % env.action_space.n)
        total, rewards = total + observation, rewards + reward
    wolf = dsa.simulate(env.scenario, WoLFQ(), seed=0)
    return {
        "rewards": rewards,
        "hours": env.result().hours,
        **{f"sum of {name}": total[part].sum() for name, part in env.layout.slices.items()},
        **{
            f"wolf {name}": getattr(wolf, name)
            for name in ("offered", "blocked", "dropped", "handovers")
        },
    }


@pytest.mark.parametrize("env_id", dsa.ENV_IDS.values())
def test_the_dynamics_of_each_id_are_pinned(env_id):
    assert measure(env_id) == pytest.approx(json.loads(GOLDEN.read_text())[env_id], rel=1e-6)


if __name__ == "__main__":
    results = {env_id: measure(env_id) for env_id in dsa.ENV_IDS.values()}
    GOLDEN.write_text(json.dumps(results | json.loads(GOLDEN.read_text()), indent=1) + "\n")
