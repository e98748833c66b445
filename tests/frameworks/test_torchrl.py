"""Run by `make test-frameworks`."""

import gymnasium
import pytest

import cellular_dsa_env as dsa

envs = pytest.importorskip("torchrl.envs", reason="run by make test-frameworks")
pytestmark = pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested using version")


def test_ppo_clearly_beats_random_play(train, check_against_random_play):
    check_against_random_play(*train("torchrl_ppo.py", "scenario", "agent"))


def test_a_timed_rollout_fits_the_specs_and_earns_what_the_result_counts():
    network = dsa.parallel_env("grid9", max_cycles=20, step_seconds=60)
    env = envs.PettingZooWrapper(network, return_state=True, seed=0)
    envs.check_env_specs(env)
    rollout, result = env.rollout(100), network.result()
    assert rollout["next", "truncated"].flatten().tolist() == [False] * 19 + [True]
    assert rollout["next", "bs", "reward"].sum() == result.accepted - result.blocked > 0


@pytest.mark.parametrize("make", [dsa.parallel_env, dsa.env])
@pytest.mark.parametrize("as_dicts", [False, True])
def test_a_masked_rollout_fits_the_specs_and_ends_by_truncation(make, as_dicts):
    network = make("grid9", max_cycles=60, observe="drops_caused", dict_observations=as_dicts)
    env = envs.PettingZooWrapper(
        network,
        categorical_actions=True,
        use_mask=make is dsa.env,
        return_state=True,
        group_map={"bs": network.possible_agents},
    )
    envs.check_env_specs(env)
    rollout, result = env.rollout(100), network.result()
    assert rollout["next", "truncated"].flatten().tolist() == [False] * 59 + [True]
    assert rollout["next", "bs", "reward"].sum() == result.accepted - result.blocked
    assert result.blocked_by_cause["busy"] == 0


def test_the_single_agent_env_fits_its_specs():
    env = envs.GymWrapper(
        gymnasium.make(dsa.ENV_IDS["grid9"], max_cycles=20), categorical_action_encoding=True
    )
    envs.check_env_specs(env)
    assert len(env.rollout(100)) == 20
