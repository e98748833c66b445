"""Both vector envs against their libraries' own, which step single envs one by one."""

import functools

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics
from numpy.testing import assert_equal
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_with_masks
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

import cellular_dsa_env as dsa
from cellular_dsa_agents import WoLFQ
from cellular_dsa_env.envs.sb3 import SB3VecEnv
from envs.views import CROWDED, EVERY_BLOCK, SCENARIOS, Single, counts, fussy_reward, part

N_ENVS = 3
ID = dsa.ENV_IDS["grid9"]
ARGUMENTS = {
    "hours": {"hours": 0.02},  # so the envs end at different steps
    "steps": {"max_cycles": 17, "dict_observations": True, "layout_seed": 1},
    "options": {
        "hours": 0.06,
        "controlled": [0, 4, 5],
        "others": WoLFQ(),
        "observe": EVERY_BLOCK,
        "reward_fn": fussy_reward,
    },
}
arguments = pytest.mark.parametrize("arguments", ARGUMENTS.values(), ids=ARGUMENTS)


def singles(arguments):
    return [functools.partial(dsa.SingleAgentEnv, SCENARIOS["moving"], **arguments)] * N_ENVS


def action_batches(count=80):
    return np.random.default_rng(0).integers(CROWDED.n_channels + 1, size=(count, N_ENVS))


def told(infos):
    """What each env is told, by Gymnasium's flags, less what only a single env tells."""
    keys = {"action_mask", "outcome", "drops_caused", "final_obs", "final_info"} & infos.keys()
    return [
        {
            key: told(infos[key])[index] if key == "final_info" else infos[key][index]
            for key in keys
            if infos[f"_{key}"][index]
        }
        for index in range(N_ENVS)
    ]


@arguments
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_env_equals_sync_vector_env(mode, arguments):
    native = dsa.VectorEnv(SCENARIOS["moving"], N_ENVS, autoreset_mode=mode, **arguments)
    plain = SyncVectorEnv(singles(arguments), autoreset_mode=mode)
    assert native.metadata == plain.metadata
    assert native.observation_space == plain.observation_space
    assert native.action_space == plain.action_space

    def compare(call):
        (*ours, our_infos), (*theirs, their_infos) = call(native), call(plain)
        assert_equal(ours, theirs)
        for our_info, their_info in zip(told(our_infos), told(their_infos), strict=True):
            assert_equal({key: our_info[key] for key in their_info}, their_info)
            assert ("final_obs" in our_info) == ("final_obs" in their_info)
        assert_equal(native.action_masks(), np.stack(plain.call("action_masks")))
        assert native.observation_space.contains(ours[0])
        return ours

    compare(lambda env: env.reset(seed=7))
    episodes = np.zeros(N_ENVS)
    for actions in action_batches():
        *_, ended = compare(lambda env, actions=actions: env.step(actions))
        episodes += ended
        if mode is AutoresetMode.DISABLED and ended.any():
            compare(lambda env, ended=ended: env.reset(options={"reset_mask": ended}))
    assert episodes.min() >= 2
    assert [counts(each) for each in native.results()] == list(map(counts, plain.call("result")))


@arguments
def test_the_sb3_env_equals_dummy_vec_env(arguments):
    native = SB3VecEnv(SCENARIOS["moving"], N_ENVS, exact_seeds=True, **arguments)
    plain = DummyVecEnv(singles(arguments))
    for env in (native, plain):
        env.seed(7)
        env.set_options({"unknown": 1})
    assert_equal(native.reset(), plain.reset())
    episodes = np.zeros(N_ENVS)
    for actions in action_batches():
        (*ours, our_infos), (*theirs, their_infos) = native.step(actions), plain.step(actions)
        assert_equal(ours, theirs)
        assert_equal([info.pop("action_mask") for info in our_infos], list(native.action_masks()))
        for our_info, their_info, ended in zip(our_infos, their_infos, ours[2], strict=True):
            assert_equal(our_info, {key: their_info[key] for key in our_info})
            assert ("terminal_observation" in our_info) == ended
            assert our_info.get("TimeLimit.truncated", False) == ended
        assert_equal(get_action_masks(native), get_action_masks(plain))
        assert_equal(native.reset_infos, plain.reset_infos)
        episodes += ours[2]
    assert episodes.min() >= 2


def test_a_list_of_seeds_gives_each_env_its_own():
    envs, single = dsa.VectorEnv(CROWDED, N_ENVS), dsa.SingleAgentEnv(CROWDED)
    observations, _ = envs.reset(seed=[9, 2, 9])
    assert_equal(observations, [single.reset(seed=seed)[0] for seed in (9, 2, 9)])


@pytest.mark.parametrize("make", [dsa.VectorEnv, SB3VecEnv])
def test_without_a_seed_each_env_meets_other_traffic(make):
    envs = make(CROWDED, N_ENVS)
    envs.reset()
    assert len({result.seed for result in envs.results()}) == N_ENVS


def test_last_results_outlive_the_automatic_reset():
    envs, single = dsa.VectorEnv(CROWDED, N_ENVS, max_cycles=20), Single(CROWDED, max_cycles=20)
    envs.reset(seed=4)
    assert envs.last_results == [None] * N_ENVS
    single.reset(seed=6)
    for step, actions in enumerate(action_batches(25)):
        envs.step(actions)
        if step < 20:
            single.step(actions[2])
    assert counts(envs.last_results[2]) == counts(single.result())


def test_make_vec_takes_max_episode_steps_and_resets_on_the_next_step():
    envs = gymnasium.make_vec(ID, num_envs=N_ENVS, max_episode_steps=4)
    assert envs.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    envs.reset(seed=0)
    steps = [part(envs.step([envs.layout.n_channels] * N_ENVS), 0) for _ in range(6)]
    assert [step[3] for step in steps] == [False, False, False, True, False, False]
    assert [step[1] for step in steps] == [-1, -1, -1, -1, 0, -1]


def test_gymnasiums_vector_wrappers_work():
    envs = gymnasium.make_vec(ID, num_envs=N_ENVS, max_cycles=5)
    wrapped = RecordEpisodeStatistics(NormalizeObservation(envs))
    wrapped.reset(seed=0)
    for _ in range(11):
        *_, infos = wrapped.step(np.full(N_ENVS, envs.layout.n_channels))
    assert infos["episode"]["r"].tolist() == [-5] * N_ENVS
    assert infos["episode"]["l"].tolist() == [5] * N_ENVS


def test_sb3_reaches_the_envs_by_attribute_and_by_method():
    envs = SB3VecEnv(CROWDED, N_ENVS, exact_seeds=True, render_mode="rgb_array")
    envs.reset()
    assert envs.get_attr("render_mode") == ["rgb_array"] * N_ENVS
    assert envs.has_attr("action_masks")
    assert not envs.has_attr("no_such_thing")
    assert_equal(envs.env_method("action_masks", indices=[2, 0]), envs.action_masks()[[2, 0]])
    assert [each.seed for each in envs.env_method("result", indices=1)] == [envs.results()[1].seed]
    with pytest.raises(AttributeError, match="no method fly"):
        envs.env_method("fly")
    with pytest.raises(AttributeError, match="cannot set hours"):
        envs.set_attr("hours", 1)


def test_sb3_uses_a_seed_once():
    envs = SB3VecEnv(CROWDED, N_ENVS, exact_seeds=True)
    envs.seed(1)
    seeds = []
    for _ in range(2):
        envs.reset()
        seeds.append([result.seed for result in envs.results()])
    assert seeds[0] == [1, 2, 3]
    assert not set(seeds[0]) & set(seeds[1])


def test_maskable_ppo_never_picks_a_busy_channel_and_repeats_itself_for_a_seed():
    def returns():
        envs = VecNormalize(VecMonitor(SB3VecEnv(CROWDED, 2, max_cycles=60, log_calls=True)))
        model = MaskablePPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(128)
        evaluated = evaluate_with_masks(model, envs, 2, deterministic=False)
        for result in envs.unwrapped.last_results:
            calls = result.calls
            assert calls[calls.outcome == "busy"].channel.isna().all()
        return evaluated

    assert returns() == returns()


@pytest.mark.parametrize(
    "make",
    [
        functools.partial(DQN, "MlpPolicy", learning_starts=32, buffer_size=256),
        functools.partial(PPO, "MlpPolicy", n_steps=32, n_epochs=1),
        functools.partial(PPO, "MultiInputPolicy", n_steps=32, n_epochs=1),
    ],
    ids=["dqn", "ppo", "ppo on dicts"],
)
def test_learners_that_ignore_masks_are_blocked_and_not_stopped(make):
    as_dicts = make.args == ("MultiInputPolicy",)
    envs = VecMonitor(SB3VecEnv(CROWDED, 2, max_cycles=30, dict_observations=as_dicts))
    _, lengths = evaluate_policy(make(envs, seed=0).learn(64), envs, 2, return_episode_rewards=True)
    assert lengths == [30, 30]
    assert sum(result.blocked_by_cause["busy"] for result in envs.unwrapped.last_results)
