"""Multi-agent PPO in RLlib, with one masked policy for all stations, on this machine alone.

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
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune.registry import register_env

import cellular_dsa_env as dsa

iterations = int(sys.argv[1]) if sys.argv[1:] else 20

# Even with usage statistics off, Ray asks the clouds' metadata services where it is running,
# unless its home folder describes a cluster. Given a count of TPUs, it does not ask about those.
home = tempfile.TemporaryDirectory()
Path(home.name, "ray_bootstrap_config.yaml").write_text("{}")
os.environ["HOME"] = os.environ["USERPROFILE"] = home.name
ray.init("local", num_cpus=2, num_gpus=0, resources={"TPU": 0}, include_dashboard=False)

network = {"scenario": "grid9", "max_cycles": 500, "layout_seed": 0, "observe": "station_id"}
register_env(
    "cellular",
    lambda settings: ParallelPettingZooEnv(dsa.parallel_env(dict_observations=True, **settings)),
)
algorithm = (
    PPOConfig()
    .environment("cellular", env_config=network)
    .env_runners(num_env_runners=1, sample_timeout_s=300)
    .multi_agent(policies={"station"}, policy_mapping_fn=lambda *_, **__: "station")
    .rl_module(rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule))
    .training(train_batch_size_per_learner=1000, minibatch_size=1000, num_epochs=4)
    .training(lr=1e-3, gamma=0.5)
    .build_algo()
)
for _ in range(iterations):
    metrics = algorithm.train()
    reward = metrics["env_runners"]["episode_return_mean"] / network["max_cycles"]
    critic_loss = metrics["learners"]["station"]["vf_loss"]
    print(f"reward per call {reward:.3f}, critic's loss {critic_loss:.3f}")
algorithm.stop()
ray.shutdown()
home.cleanup()
