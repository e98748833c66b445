"""Run by `make test-rllib`, with the version of Gymnasium that RLlib pins."""

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import SyncVectorEnv
from numpy.testing import assert_equal

import cellular_dsa_env as dsa

wrappers = pytest.importorskip(
    "ray.rllib.env.wrappers.pettingzoo_env", reason="run by make test-rllib"
)


def test_ppo_clearly_beats_random_play(train, check_against_random_play):
    check_against_random_play(*train("rllib_ppo.py", "scenario", "agent"))


@pytest.mark.parametrize(
    ("wrapper", "make"),
    [("ParallelPettingZooEnv", dsa.parallel_env), ("PettingZooEnv", dsa.env)],
)
def test_the_wrappers_play_and_render_whole_episodes(wrapper, make):
    network = make("grid9", max_cycles=30, dict_observations=True, render_mode="ansi")
    env = getattr(wrappers, wrapper)(network)
    for seed in (0, 1):
        observations, _ = env.reset(seed=seed)
        truncated, earned = {"__all__": False}, 0
        while not truncated["__all__"]:
            actions = {name: seen["action_mask"].argmax() for name, seen in observations.items()}
            observations, rewards, _, truncated, _ = env.step(actions)
            earned += sum(rewards.values())
        result = network.result()
        assert (result.offered, earned) == (30, result.accepted - result.blocked)
        assert "30 offered" in env.render()


def test_the_gymnasium_envs_work_on_the_pinned_version():
    env_id = dsa.ENV_IDS["grid9"]
    check_env(gymnasium.make(env_id), skip_render_check=True)
    native = gymnasium.make_vec(env_id, num_envs=2, max_cycles=3)
    plain = SyncVectorEnv([lambda: gymnasium.make(env_id, max_cycles=3)] * 2)
    assert_equal(native.reset(seed=0)[0], plain.reset(seed=0)[0])
    for channel in range(10):
        assert_equal(native.step([channel] * 2)[:4], plain.step([channel] * 2)[:4])
