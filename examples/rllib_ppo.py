"""Multi-agent PPO in RLlib, with one policy for all stations, on this machine alone.

pip install "ray[rllib]" torch
python examples/rllib_ppo.py [ITERATIONS]
"""

import os
import sys
import tempfile
from pathlib import Path

# Ray reads these on import. The first keeps it on loopback, with no search for its own address.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune.registry import register_env

import cellular_dsa_env as dsa

iterations = int(sys.argv[1]) if sys.argv[1:] else 25

# Even with usage statistics off, Ray asks the clouds' metadata services where it is running,
# unless its home folder describes a cluster. Given a count of TPUs, it does not ask about those.
home = tempfile.TemporaryDirectory()
Path(home.name, "ray_bootstrap_config.yaml").write_text("{}")
os.environ["HOME"] = os.environ["USERPROFILE"] = home.name
ray.init("local", num_cpus=2, num_gpus=0, resources={"TPU": 0}, include_dashboard=False)


def lost_calls(feedback):
    """Less noisy than the default reward, which rises and falls with the number of arrivals."""
    return -0.1 * (feedback["blocked"] + feedback["drops_suffered"])


def make_env(_):
    network = dsa.parallel_env(scenario, max_cycles=25, reward_fn=lost_calls, **interface)
    return ParallelPettingZooEnv(network)


scenario = dsa.load_scenario("grid4", n_channels=12, load_erlangs=8)
interface = {"step_seconds": 3600, "observe": "station_id"}
register_env("cellular", make_env)
model = DefaultModelConfig(fcnet_hiddens=[64], free_log_std=True, vf_share_layers=False)
algorithm = (
    PPOConfig()
    .environment("cellular", normalize_actions=False)  # clipping would make the best scores tie
    .env_runners(num_env_runners=0, num_envs_per_env_runner=4)
    .multi_agent(policies={"station"}, policy_mapping_fn=lambda *_, **__: "station")
    .rl_module(model_config=model)
    .training(train_batch_size_per_learner=400, minibatch_size=400, num_epochs=4)
    .training(lr=5e-3, gamma=0.0, use_kl_loss=False)
    .debugging(seed=0)
    .build_algo()
)
for _ in range(iterations):
    print(f"return {algorithm.train()['env_runners']['episode_return_mean']:.1f}")
module = algorithm.get_module("station")
algorithm.stop()
ray.shutdown()
home.cleanup()


@torch.no_grad()
def mean_scores(batch):
    outputs = module.forward_inference({"obs": torch.tensor(batch.observations)})
    return outputs["action_dist_inputs"][:, : scenario.n_channels]  # the rest are their spreads


agent = dsa.Policy(mean_scores, **interface)
print(dsa.simulate(scenario, agent, seed=1000))
