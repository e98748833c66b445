"""Training across scenarios: one for each env, one drawn at each reset, or one given at a reset."""

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_env.envs.sb3 import SB3VecEnv
from envs.views import CROWDED, VIEWS, episode

LIGHT, LARGER = CROWDED.with_changes(load_erlangs=5), CROWDED.with_changes(rows=4)


def any_load(rng):
    return CROWDED.with_changes(load_erlangs=rng.uniform(5, 30), layout_seed=int(rng.integers(99)))


def loads(envs):
    return [result.scenario.load_erlangs for result in envs.results()]


@pytest.mark.parametrize("kind", VIEWS)
def test_a_function_draws_each_episodes_scenario_from_its_seed(kind):
    view, drawn = kind(any_load, speed_kmh=30), []
    for seed in 1, None, 2, 1:
        turns = episode(view, seed, steps=20)
        drawn.append(view.result().scenario)
        assert turns == episode(kind(drawn[-1]), view.result().seed, steps=20)
    assert len({each.load_erlangs for each in drawn}) == 3
    assert drawn[0] == drawn[3]
    assert drawn[0].mobility.speed_kmh == 30


@pytest.mark.parametrize("make", [dsa.parallel_env, dsa.env, dsa.SingleAgentEnv])
def test_a_scenario_given_at_a_reset_stays(make):
    env = make(CROWDED)
    for options in {"scenario": LIGHT}, None:
        env.reset(options=options)
        assert env.result().scenario == LIGHT
    for options, message in ({"scenario": "grid4"}, "of its own"), ({"senario": 1}, "did you mean"):
        with pytest.raises(ValueError, match=message):
            env.reset(options=options)


def test_each_env_keeps_its_own_scenario():
    envs = dsa.VectorEnv([CROWDED, LIGHT], 3, max_cycles=1, autoreset_mode="SameStep")
    envs.reset(seed=0)
    envs.step([0, 0, 0])
    assert loads(envs) == [20, 5, 20]
    envs.reset(options={"scenario": LIGHT, "reset_mask": np.array([False, False, True])})
    envs.step([0, 0, 0])
    assert loads(envs) == [20, 5, 5]
    with pytest.raises(ValueError, match="2 scenarios for 1 env:"):
        dsa.parallel_env([CROWDED, LIGHT])


def test_sb3_sets_scenarios_through_its_options():
    envs = SB3VecEnv(CROWDED, 2)
    for options, expected in ({"scenario": LIGHT}, [5, 5]), ([{}, {"scenario": CROWDED}], [5, 20]):
        envs.set_options(options)
        envs.reset()
        assert loads(envs) == expected


def test_one_policy_may_meet_networks_of_different_sizes():
    envs = dsa.VectorEnv(CROWDED, 2, transitions=True)
    envs.reset(seed=0)
    envs.reset(seed=0, options={"scenario": [CROWDED, LARGER]})
    single = dsa.SingleAgentEnv(LARGER)
    single.reset(seed=1)
    stations = set()
    for step in range(150):
        assert (envs.step([step % 4] * 2)[0][1] == single.step(step % 4)[0]).all()
        stations.update(envs.transitions().stations.tolist())
    assert max(stations) == 11
    with pytest.raises(ValueError, match="room for the 9 stations"):
        envs.state()


def test_a_draw_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="must return a scenario, not None"):
        dsa.SingleAgentEnv(lambda rng: None)
    draws = iter([CROWDED, LARGER])
    with pytest.raises(ValueError, match="needs an env of its own"):
        dsa.parallel_env(lambda rng: next(draws)).reset()


def test_a_limit_on_the_steps_leaves_each_scenario_its_own_hours():
    scenarios = [dsa.load_scenario("grid4", episode_hours=hours) for hours in (0.02, 0.05)]
    envs = dsa.VectorEnv(scenarios, num_envs=2, max_episode_steps=1000)
    envs.reset(seed=0)
    while None in envs.last_results:
        envs.step(envs.action_masks().argmax(axis=1))
    assert [result.hours for result in envs.last_results] == pytest.approx([0.02, 0.05])
