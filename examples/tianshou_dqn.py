"""Masked DQN in Tianshou, on the AEC env: one network for all stations, one step for each call.

pip install tianshou
python examples/tianshou_dqn.py [ITERATIONS]
"""

import sys

import numpy as np
import torch
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import cellular_dsa_env as dsa

iterations = int(sys.argv[1]) if sys.argv[1:] else 10
np.random.seed(0)  # noqa: NPY002 (Tianshou explores with the global generator)
torch.manual_seed(0)

scenario = dsa.load_scenario("grid4", n_channels=12, load_erlangs=8)
# Without the first, Tianshou allows every action. Without the second, it cannot stack the infos.
for_tianshou = {"dict_observations": "observation", "fixed_infos": True}
# In Tianshou's buffer the next observation is the next caller's, not the same station's.
# So charge each drop to the admission that caused it, and learn with no horizon.
prices = {"drop_penalty": 1, "drop_blame": "culprit"}


def make_env():
    return PettingZooEnv(dsa.env(scenario, observe="station_id", **for_tianshou, **prices))


env, envs = make_env(), DummyVectorEnv([make_env] * 32)
envs.seed(0)
network = Net(state_shape=env.env.layout.size, action_shape=env.action_space.n, hidden_sizes=[64])
policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.2)
dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=0)
algorithm = MultiAgentOffPolicyAlgorithm(algorithms=[dqn] * len(env.agents), env=env)
buffer = VectorReplayBuffer(100_000, len(envs))
algorithm.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(algorithm, envs, buffer, exploration_noise=True),
        max_epochs=iterations,
        epoch_num_steps=6400,
        collection_step_num_env_steps=1280,
        update_step_num_gradient_steps_per_sample=0.005,
        batch_size=1024,
        show_progress=False,
    )
)


def best_allowed(batch):
    return policy(Batch(obs=Batch(obs=batch.observations, mask=batch.masks), info={})).act


agent = dsa.Policy(best_allowed, observe="station_id")
print(dsa.simulate(scenario, agent, seed=1000))
