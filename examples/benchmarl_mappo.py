"""MAPPO in BenchMARL. Install it as docs/libraries.md says. Its logs go to the current folder.

python examples/benchmarl_mappo.py [ITERATIONS]
"""

import sys

import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDict

import cellular_dsa_env as dsa
from cellular_dsa_env.envs.benchmarl import CellularTask

iterations = int(sys.argv[1]) if sys.argv[1:] else 30


def lost_calls(feedback):
    """Less noisy than the default reward, which rises and falls with the number of arrivals."""
    return -0.1 * (feedback["blocked"] + feedback["drops_suffered"])


scenario = dsa.load_scenario("grid4", n_channels=12, load_erlangs=8)
interface = {"step_seconds": 3600, "observe": "station_id"}
task = CellularTask(scenario, max_cycles=25, reward_fn=lost_calls, **interface)

config = ExperimentConfig.get_from_yaml()
config.loggers = ["csv"]  # by default it also logs to Weights & Biases
config.lr, config.gamma = 3e-3, 0.0
config.max_n_frames = 400 * iterations
config.on_policy_collected_frames_per_batch = config.on_policy_minibatch_size = 400
config.on_policy_n_envs_per_worker, config.on_policy_n_minibatch_iters = 4, 10
config.evaluation_interval, config.evaluation_episodes = 4000, 2
algorithm = MappoConfig.get_from_yaml()
algorithm.scale_mapping, algorithm.use_tanh_normal = "biased_softplus_0.3", False
algorithm.share_param_critic = False  # each station has its own reward
model = MlpConfig(num_cells=[64], layer_class=torch.nn.Linear, activation_class=torch.nn.Tanh)
experiment = Experiment(task, algorithm, model, seed=0, config=config)
experiment.run()
actor = experiment.group_policies["bs"]


@torch.no_grad()
def mean_scores(batch):
    # BenchMARL's networks take a row for every station at once. This one is the same for all.
    rows = torch.tensor(batch.observations)[:, None].expand(-1, scenario.n_stations, -1)
    stations = TensorDict(observation=rows, batch_size=rows.shape[:2])
    return actor.get_dist(TensorDict(bs=stations, batch_size=len(rows))).mean[:, 0]


agent = dsa.Policy(mean_scores, **interface)
print(dsa.simulate(scenario, agent, seed=1000))
