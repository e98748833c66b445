"""Run by `make test-frameworks`, with the version of TorchRL that BenchMARL pins."""

import math
import pickle

import pytest

pytest.importorskip("benchmarl", reason="run by make test-frameworks")

import torch
from benchmarl.algorithms import IppoConfig, MasacConfig, QmixConfig
from benchmarl.experiment import Callback, Experiment, ExperimentConfig
from benchmarl.models import MlpConfig

import cellular_dsa_env as dsa
from cellular_dsa_env.envs.benchmarl import CellularTask

pytestmark = pytest.mark.filterwarnings(
    "ignore:PettingZoo in TorchRL is tested using version",
    "ignore:SyncDataCollector has been deprecated",
    "ignore:size_average and reduce args",
)


class KeepBatch(Callback):
    def on_batch_collected(self, batch):
        self.batch = batch.clone()


def short_experiment(folder, algorithm, seed=0, **arguments):
    config = ExperimentConfig.get_from_yaml()
    config.loggers, config.save_folder = ["csv"], folder
    config.max_n_frames = config.evaluation_interval = 40
    config.on_policy_collected_frames_per_batch = config.off_policy_collected_frames_per_batch = 40
    config.on_policy_n_envs_per_worker = config.off_policy_n_envs_per_worker = 2
    config.on_policy_n_minibatch_iters = config.off_policy_n_optimizer_steps = 1
    config.on_policy_minibatch_size, config.off_policy_memory_size = 40, 40
    config.evaluation_episodes = 2
    task = CellularTask("grid4", max_cycles=10, n_channels=4, **arguments)
    model = MlpConfig.get_from_yaml()
    return Experiment(task, algorithm.get_from_yaml(), model, seed, config, callbacks=[KeepBatch()])


def test_mappo_clearly_beats_random_play(train, check_against_random_play):
    check_against_random_play(*train("benchmarl_mappo.py", "scenario", "agent"))


@pytest.mark.parametrize("algorithm", [IppoConfig, QmixConfig])
def test_steps_call_by_call_are_masked(algorithm, tmp_path):
    experiment = short_experiment(tmp_path, algorithm)
    experiment.run()
    stations = experiment.callbacks[0].batch["bs"]
    assert stations["action_mask"].gather(-1, stations["action"][..., None]).all()
    assert not stations["action_mask"].all()


def test_an_off_policy_learner_takes_timed_steps_with_the_global_state(tmp_path):
    experiment = short_experiment(tmp_path, MasacConfig, step_seconds=60)
    experiment.run()
    batch = experiment.callbacks[0].batch
    assert torch.equal(batch["state"], batch["bs", "observation"].flatten(-2))
    assert math.isfinite(experiment.mean_return)


def test_every_env_has_its_own_episodes_and_they_follow_from_the_seed(tmp_path):
    def first_states(seed):
        experiment = short_experiment(tmp_path, IppoConfig, seed)
        envs = experiment.collector.env, experiment.test_env
        states = torch.cat([env.reset()["state"] for env in envs])
        experiment.close()
        return states

    states = first_states(0)
    assert torch.equal(states, first_states(0))
    assert len(torch.cat([states, first_states(1)]).unique(dim=0)) == 8


def test_a_misspelt_setting_is_refused_at_once():
    with pytest.raises(dsa.ScenarioError, match="n_chanels"):
        CellularTask("grid4", max_cycles=10, n_chanels=4)


def test_a_task_with_a_lambda_for_its_reward_can_be_pickled():
    task = CellularTask("grid4", max_cycles=10, reward_fn=lambda records: 7 * records["reward"])
    env = dsa.parallel_env(**pickle.loads(pickle.dumps(task)).config)
    env.reset(seed=0)
    assert sum(env.step({env.caller: 0})[1].values()) == 7
    assert pickle.dumps(pickle.loads(pickle.dumps(task)))
