"""A mistake gets one clear error, and costs the env nothing."""

import math

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import Sensing, WoLFQ
from cellular_dsa_env.envs.sb3 import SB3VecEnv
from envs.views import CROWDED, VIEWS, episode, go_on

views = pytest.mark.parametrize("view", VIEWS)
vector_envs = pytest.mark.parametrize("make", [dsa.VectorEnv, SB3VecEnv])
REFUSE = CROWDED.n_channels
BAD_ACTIONS = [-1, REFUSE + 1, 2**40, 2**70, np.uint64(2**63), 1.5, 1.0, math.nan, "1", None, True]


class PlainPython(dsa.Agent):
    def choose(self, call, rng):
        return 0


@views
def test_an_action_outside_the_space_leaves_the_env_unchanged(view):
    clean, abused = view(CROWDED), view(CROWDED)
    assert episode(clean, 0, steps=20) == episode(abused, 0, steps=20)
    for action in BAD_ACTIONS:
        with pytest.raises(dsa.InvalidActionError, match=f"0 to {REFUSE - 1}, or {REFUSE} to"):
            abused.step(action)
    assert go_on(abused, 20) == go_on(clean, 20)


@vector_envs
@pytest.mark.parametrize("actions", [[0, 0, REFUSE + 1], [0, 0], [[0], [0], [0]], 0, None])
def test_one_bad_action_leaves_every_env_of_a_batch_unchanged(make, actions):
    envs = make(CROWDED, 3)
    envs.reset()
    with pytest.raises(ValueError, match="action"):
        envs.step(actions)
    assert [result.offered for result in envs.results()] == [0, 0, 0]
    envs.step([0, 0, 0])
    assert [result.offered for result in envs.results()] == [1, 1, 1]


@pytest.mark.parametrize("actions", [{}, {"nobody": 0}, [0] * 9, 0, None])
def test_the_parallel_env_needs_the_callers_action(actions):
    env = dsa.parallel_env(CROWDED)
    env.reset(seed=0)
    with pytest.raises(ValueError, match=f"{env.caller} has the call"):
        env.step(actions)
    assert env.result().offered == 0


def test_idle_stations_actions_are_ignored():
    env = dsa.parallel_env(CROWDED)
    env.reset(seed=0)
    env.step(dict.fromkeys(env.agents, 1) | {env.caller: REFUSE})
    assert (env.result().offered, env.result().active) == (1, 0)


@views
def test_nothing_works_before_a_reset(view):
    view = view(CROWDED, render_mode="rgb_array")
    for call in (lambda: view.step(0), view.result, view.env.render):
        with pytest.raises(dsa.ResetNeededError, match="no episode has begun"):
            call()
    view.env.close()


def test_nothing_can_be_observed_before_a_reset():
    aec, single = dsa.env(CROWDED), dsa.SingleAgentEnv(CROWDED)
    for call in (aec.state, aec.last, lambda: aec.observe("bs_0"), single.action_masks):
        with pytest.raises(dsa.ResetNeededError, match="no episode has begun"):
            call()
    with pytest.raises(dsa.ResetNeededError, match="no episode has begun"):
        next(iter(aec.agent_iter()))


@pytest.mark.parametrize("view", VIEWS[:-1])  # SB3's env resets itself
def test_a_step_after_the_end_needs_a_reset(view):
    view = view(CROWDED, max_cycles=5)
    turns = episode(view, 0)
    with pytest.raises(dsa.ResetNeededError, match="the episode is over"):
        view.step(0)
    assert view.result().offered == 5
    assert episode(view, 0) == turns


@pytest.mark.parametrize("view", VIEWS[:-1])  # SB3 adds to a seed before the env sees it
@pytest.mark.parametrize("seed", [-1, 1.5, "1"])
def test_a_bad_seed_leaves_the_episode_running(view, seed):
    clean, abused = view(CROWDED), view(CROWDED)
    assert clean.reset(0) == abused.reset(0)
    with pytest.raises(ValueError, match="seed"):
        abused.reset(seed)
    assert go_on(abused, 5) == go_on(clean, 5)


@views
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hour": 1}, "did you mean 'hours'"),
        ({"drop_penality": 1}, "did you mean 'drop_penalty'"),
        ({"seed": 1}, "takes its seed at each reset"),
        ({"n_chanels": 5}, "n_channels"),
        ({"load_erlangs": -1}, "load_erlangs"),
        ({"hours": 0}, "hours must be"),
        ({"hours": math.nan}, "hours must be"),
        ({"hours": 1, "warmup_hours": 1}, "warm-up"),
        ({"max_cycles": 0}, "max_cycles must be"),
        ({"max_cycles": 2.5}, "max_cycles must be"),
        ({"observe": "sensng"}, "sensing"),
        ({"render_mode": "rgb"}, "render_mode must be"),
        ({"drop_penalty": -1}, "drop_penalty must be"),
        ({"drop_penalty": math.nan}, "drop_penalty must be"),
        ({"drop_blame": "nobody"}, "drop_blame must be"),
        ({"reward_fn": 1}, "reward_fn must be"),
        ({"controlled": [9], "others": WoLFQ()}, "no station 9"),
        ({"controlled": [1.5], "others": WoLFQ()}, "controlled must"),
        ({"controlled": [], "others": WoLFQ()}, "controlled must"),
        ({"controlled": [0]}, "others must give it"),
        ({"controlled": [0], "others": PlainPython()}, "CompiledAgent"),
        ({"controlled": [0], "others": "wolf"}, "wolf"),
        ({"controlled": [0], "others": [WoLFQ()] * 2}, "9 stations"),
        ({"others": WoLFQ()}, "others has no station"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_a_bad_argument_is_named_in_one_line(view, arguments, message):
    with pytest.raises(ValueError, match=message) as caught:
        view(CROWDED, **arguments)
    assert "\n" not in str(caught.value)


@vector_envs
@pytest.mark.parametrize("num_envs", [0, -1, 2.0, True, None, 10**9])
def test_a_bad_number_of_envs(make, num_envs):
    with pytest.raises(ValueError, match="num_envs must be"):
        make(CROWDED, num_envs)


@vector_envs
def test_too_many_layouts_are_refused_before_any_is_drawn(make):
    with pytest.raises(ValueError, match="set layout_seed"):
        make("grid49", 16_000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"autoreset_mode": "sometimes"}, "AutoresetMode"),
        ({"max_episode_steps": 0}, "above 0"),
    ],
)
def test_a_bad_argument_of_the_vector_env(arguments, message):
    with pytest.raises(ValueError, match=message):
        dsa.VectorEnv(CROWDED, 2, **arguments)


@pytest.mark.parametrize(
    "arguments", [{"seed": [1]}, {"options": {"reset_mask": np.ones(3, bool)}}]
)
def test_a_reset_needs_an_entry_for_each_env(arguments):
    with pytest.raises(ValueError, match="each of 2 envs"):
        dsa.VectorEnv(CROWDED, 2).reset(**arguments)


@views
@pytest.mark.parametrize("reward_fn", [lambda _: 1.0, lambda records: records["reward"] * math.nan])
def test_a_reward_fn_must_return_a_finite_number_for_each_record(view, reward_fn):
    view = view(CROWDED, reward_fn=reward_fn)
    view.reset(0)
    with pytest.raises(ValueError, match="reward_fn must return"):
        view.step(0)


def test_play_says_what_its_env_lacks():
    with pytest.raises(ValueError, match=r"observe=\['sensing'\]"):
        dsa.play(dsa.parallel_env(CROWDED), Sensing())
    with pytest.raises(ValueError, match="takes a parallel_env"):
        dsa.play(dsa.env(CROWDED), WoLFQ())


def test_a_vector_env_that_would_fill_the_memory_is_refused_after_its_first_episode():
    with pytest.raises(ValueError, match=r"4,096 envs would take about \d+ GB.*log_calls"):
        dsa.VectorEnv("grid49", 4096, log_calls=True).reset(seed=0)
    with pytest.raises(ValueError, match="16,384 envs would take about"):
        dsa.VectorEnv("grid9", 16_384, n_channels=4096).reset(seed=0)


def test_phases_too_short_ever_to_finish_are_refused():
    phases = [{"hours": 1e-9}, {"hours": 1e-9, "off": [0]}]
    with pytest.raises(ValueError, match="more than 10,000,000 phases"):
        dsa.parallel_env("grid9", phases=phases, repeat=True, max_cycles=100)
