"""The shape of a step, as RL libraries demand it."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
import supersuit
from gymnasium import spaces
from numpy.testing import assert_equal

import cellular_dsa_env as dsa
from cellular_dsa_agents import WoLFQ
from envs.views import (
    CROWDED,
    EVERY_BLOCK,
    SCENARIOS,
    VIEWS,
    Parallel,
    Single,
    episode,
    go_on,
)

views = pytest.mark.parametrize("view", VIEWS)
REFUSE = CROWDED.n_channels


def parallel_steps(env, seed=0):
    env.reset(seed=seed)
    rng = np.random.default_rng(0)
    while env.agents:
        yield env.step({env.caller: rng.integers(REFUSE + 1)})


def test_an_observation_is_a_flat_finite_float32_box_of_named_slices():
    env = dsa.SingleAgentEnv(CROWDED, observe=EVERY_BLOCK)
    space = env.observation_space
    assert (type(space), space.dtype, space.shape) == (spaces.Box, np.float32, (env.layout.size,))
    assert space.is_bounded()
    assert np.r_[*env.layout.slices.values()].tolist() == list(range(env.layout.size))


def test_dict_observations_have_the_keys_that_rllib_masks_by():
    env = dsa.parallel_env(CROWDED, dict_observations=True)
    assert set(env.observation_space("bs_0")) == {"observations", "action_mask"}
    for observations, *_, infos in parallel_steps(env):
        assert env.observation_space("bs_0").contains(observations["bs_0"])
        assert_equal(observations["bs_0"]["action_mask"], infos["bs_0"]["action_mask"])


def test_every_station_is_in_all_five_plain_dicts_whether_on_or_off():
    env, n_off = dsa.parallel_env(SCENARIOS["outages"], observe=EVERY_BLOCK, hours=0.12), 0
    for step in parallel_steps(env):
        assert [(type(each), list(each)) for each in step] == [(dict, env.possible_agents)] * 5
        observations, rewards, terminations, truncations, infos = step
        assert {type(reward) for reward in rewards.values()} == {float}
        assert all(each is False for each in terminations.values())
        assert all(each is (not env.agents) for each in truncations.values())
        assert {type(info) for info in infos.values()} == {dict}
        assert len({id(info) for info in infos.values()}) == CROWDED.n_stations
        for name, observation in observations.items():
            assert env.observation_space(name).contains(observation)
            n_off += not observation[env.layout["station_on"]]
    assert n_off


def test_a_mask_is_int8_and_allows_the_callers_free_channels_and_everyones_refusal():
    env = dsa.parallel_env(SCENARIOS["outages"])
    for observations, *_, infos in parallel_steps(env):
        for name, info in infos.items():
            is_free = 1 - observations[name][env.layout["busy"]]
            assert info["action_mask"].dtype == np.int8
            assert info["action_mask"].tolist() == [*is_free * (name == env.caller), 1]


def test_action_masks_are_the_infos_masks_as_bools():
    env = dsa.SingleAgentEnv(CROWDED)
    env.reset(seed=0)
    for step in range(50):
        mask = env.step(step % REFUSE)[-1]["action_mask"]
        assert env.action_masks().dtype == np.bool_
        assert_equal(env.action_masks(), mask)


@pytest.mark.parametrize("make", [dsa.parallel_env, dsa.env])
def test_a_space_is_the_same_object_on_every_call(make):
    env = make(CROWDED)
    before = env.observation_space("bs_1"), env.action_space("bs_1"), env.state_space
    env.reset()
    after = env.observation_space("bs_1"), env.action_space("bs_1"), env.state_space
    assert list(map(id, before)) == list(map(id, after))


class Tap:
    """Stands between a view and its env, and hands each reset's and step's output to `hear`."""

    def __init__(self, env, hear):
        self.env, self.hear = env, hear

    def __getattr__(self, name):
        value = getattr(self.env, name)
        if name not in ("reset", "step", "last"):
            return value
        return lambda *args, **kwargs: self.hear(value(*args, **kwargs))


@views
@pytest.mark.parametrize("as_dicts", [False, True])
def test_nothing_returned_changes_later(view, as_dicts):
    view, kept = view(SCENARIOS["moving"], max_cycles=40, dict_observations=as_dicts), []

    def keep(output):
        kept.append((output, copy.deepcopy(output)))
        return output

    view.env = Tap(view.env, keep)
    for seed in (0, None):
        episode(view, seed)
    for output, as_returned in kept:
        assert_equal(output, as_returned)


@pytest.mark.parametrize("view", [Single, Parallel, VIEWS[3], VIEWS[4]])
def test_a_library_may_write_into_what_it_is_given(view):
    def scribble(output):
        if isinstance(output, np.ndarray):
            output[...] = 1
        elif isinstance(output, dict | list | tuple):
            for each in output.values() if isinstance(output, dict) else output:
                scribble(each)
        if isinstance(output, dict):
            output.update(dict.fromkeys(output, True), __all__=True)

    def hand_over(output):
        as_returned = copy.deepcopy(output)
        scribble(output)
        return as_returned

    untouched, scribbled_on = view(CROWDED, max_cycles=40), view(CROWDED, max_cycles=40)
    scribbled_on.env = Tap(scribbled_on.env, hand_over)
    assert episode(scribbled_on, 0)[1:] == episode(untouched, 0)[1:]


def test_a_vector_env_goes_on_after_ctrl_c(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    untouched, interrupted = (VIEWS[3](CROWDED, max_cycles=40) for _ in range(2))
    interrupted.env.reset(seed=0)
    numpy = SimpleNamespace(vars(np), empty=interrupt)
    monkeypatch.setattr("cellular_dsa_env.running.blanks.np", numpy)
    with pytest.raises(KeyboardInterrupt):
        interrupted.env.step(interrupted.env.action_space.sample())
    monkeypatch.undo()
    assert episode(interrupted, 0)[1:] == episode(untouched, 0)[1:]


def test_reset_infos_hold_only_the_mask():
    """TorchRL fails on a step's other keys once a reset has shown it one."""
    arguments = {"scenario": CROWDED, "observe": EVERY_BLOCK}
    aec = dsa.env(**arguments)
    aec.reset()
    infos = [
        *aec.infos.values(),
        *dsa.parallel_env(**arguments).reset()[1].values(),
        *dsa.parallel_env(CROWDED, step_seconds=60).reset()[1].values(),
        dsa.SingleAgentEnv(**arguments).reset()[1],
    ]
    assert {key for info in infos for key in info} == {"action_mask"}


def test_only_the_last_step_says_that_time_ran_out():
    steps = parallel_steps(dsa.parallel_env(CROWDED, max_cycles=3))
    flags = [{info.get("TimeLimit.truncated") for info in step[-1].values()} for step in steps]
    assert flags == [{None}, {None}, {True}]


@views
@pytest.mark.parametrize("kind", [np.int64, np.int32, np.uint8, np.array])
def test_actions_may_be_numpy_integers(view, kind):
    plain, other = view(CROWDED), view(CROWDED)
    assert plain.reset(0) == other.reset(0)
    for action in range(REFUSE + 1):
        assert other.step(kind(action)) == plain.step(action)


@pytest.mark.parametrize("make", [dsa.SingleAgentEnv, dsa.parallel_env, dsa.env, dsa.VectorEnv])
def test_unknown_reset_options_are_ignored(make):
    assert_equal(
        make(CROWDED).reset(seed=0, options={"options": 1}), make(CROWDED).reset(seed=0, options={})
    )


@views
def test_a_step_calls_neither_sample_nor_contains(view, monkeypatch):
    view = view(CROWDED)
    view.reset(0)
    for method in ("sample", "contains"):
        monkeypatch.delattr(spaces.Discrete, method)
    assert len(go_on(view, 20)) == 20


@pytest.mark.parametrize("view", VIEWS[:3])
def test_max_cycles_is_an_argument_and_an_attribute(view):
    view = view(CROWDED, max_cycles=7)
    assert (view.env.max_cycles, len(episode(view, 0))) == (7, 1 + 7)
    view.env.max_cycles = 3
    assert len(episode(view, 0)) == 1 + 3


@pytest.mark.parametrize(("preset", "hours"), [("grid9", 24), ("grid9-dynamic", 90)])
def test_an_episode_lasts_the_scenarios_hours(preset, hours):
    view = Single(preset, load_erlangs=0.05)
    episode(view, 0)
    assert view.result().hours == hours


@views
def test_an_episode_without_calls_ends_at_its_first_step(view):
    view = view(CROWDED, load_erlangs=0)
    first, last = episode(view, 0)
    assert (first.observation, last.reward, last.truncated) == (None, 0, True)
    assert view.result().offered == 0


def test_the_state_is_every_stations_observation_controlled_or_not():
    env = dsa.parallel_env(CROWDED, controlled=[2, 6], others=WoLFQ(), observe="sensing")
    for observations, *_ in parallel_steps(env):
        rows = env.state().reshape(CROWDED.n_stations, -1)
        assert_equal(rows[[2, 6]], list(observations.values()))
    assert rows[4, env.layout["recent_outcomes"]].any()


def test_the_aec_env_shows_every_station_what_the_parallel_env_does():
    parallel, aec = dsa.parallel_env(CROWDED, max_cycles=60), dsa.env(CROWDED, max_cycles=60)
    observations, _ = parallel.reset(seed=0)
    aec.reset(seed=0)
    for step in range(60):
        assert aec.agent_selection == parallel.caller
        assert_equal({name: aec.observe(name) for name in aec.agents}, observations)
        observations, *_ = parallel.step({parallel.caller: step % REFUSE})
        aec.step(step % REFUSE)


def through_supersuit(n_copies, **arguments):
    stations = supersuit.pettingzoo_env_to_vec_env_v1(dsa.parallel_env(CROWDED, **arguments))
    return supersuit.concat_vec_envs_v1(stations, n_copies, base_class="stable_baselines3")


def test_supersuits_copies_meet_different_traffic():
    first, second = np.split(through_supersuit(2).reset(), 2)
    assert not np.array_equal(first, second)


def test_ppo_under_supersuit_is_told_to_bootstrap():
    envs = through_supersuit(1, max_cycles=2)
    envs.reset()
    for _ in range(2):
        *_, dones, infos = envs.step(np.zeros(envs.num_envs, int))
    assert dones.all()
    assert all(info["TimeLimit.truncated"] and "terminal_observation" in info for info in infos)


def test_supersuits_observation_wrappers_work():
    env = supersuit.agent_indicator_v0(supersuit.frame_stack_v1(dsa.parallel_env(CROWDED), 2))
    env.reset(seed=0)
    observations, *_ = env.step(dict.fromkeys(env.agents, 0))
    assert observations["bs_0"].shape == (2 * env.unwrapped.layout.size + CROWDED.n_stations,)
