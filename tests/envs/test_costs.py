"""Costs add up to the drops, and one reward function has one total, in every interface."""

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_env.envs.sb3 import SB3VecEnv
from envs.test_rewards import heard_in_parallel, heard_in_turns, totals
from envs.test_transitions import vector_transitions
from envs.views import CROWDED, SB3, SCENARIOS, VIEWS, Single, Vector, episode

KINDS = SCENARIOS | {"files": dsa.load_scenario("arena", episode_hours=0.002)}
kinds = pytest.mark.parametrize("scenario", KINDS.values(), ids=KINDS)


@kinds
@pytest.mark.parametrize("kind", [Single, Vector, SB3])
def test_a_policys_costs_add_up_to_the_drops(kind, scenario):
    view, costs = kind(scenario), []
    turn = view.turn
    view.turn = lambda row, info, *rest: costs.append(info.get("cost", 0)) or turn(row, info, *rest)
    episode(view, seed=0)
    assert sum(costs) == view.result().dropped > 0


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize("fixed_infos", [False, True])
@pytest.mark.parametrize("listen", [heard_in_parallel, heard_in_turns])
def test_each_stations_costs_add_up_to_its_drops(listen, fixed_infos, name):
    heard, result = listen(SCENARIOS[name], fixed_infos=fixed_infos)
    dropped = result.by_station.dropped.tolist()
    assert totals(heard, lambda _, info: info.get("cost", 0)) == dropped


@kinds
def test_the_costs_of_transitions_add_up_to_each_stations_drops(scenario):
    envs = dsa.VectorEnv(scenario, transitions=True)
    transitions = vector_transitions(envs, seed=1)
    costs = np.bincount(transitions.stations, transitions.costs, scenario.n_stations)
    assert costs.tolist() == envs.last_results[0].by_station.dropped.tolist()


def test_timed_steps_have_the_same_costs_everywhere():
    arguments = {"scenario": SCENARIOS["moving"], "step_seconds": 300}
    parallel, single = dsa.parallel_env(**arguments), dsa.SingleAgentEnv(**arguments)
    vector, sb3 = dsa.VectorEnv(**arguments), SB3VecEnv(**arguments, exact_seeds=True)
    for env in parallel, single, vector:
        env.reset(seed=0)
    sb3.seed(0)
    sb3.reset()
    scores = np.ones((CROWDED.n_stations, CROWDED.n_channels))
    infos = parallel.step(dict(zip(parallel.agents, scores, strict=True)))[-1]
    dropped = parallel.result().by_station.dropped.tolist()
    assert [info["cost"] for info in infos.values()] == dropped
    infos = vector.step(scores[None])[-1]
    assert infos["station_costs"].tolist() == [dropped]
    costs = infos["cost"][0], single.step(scores)[-1]["cost"], sb3.step(scores[None])[-1][0]["cost"]
    assert set(costs) == {sum(dropped)} != {0}


def awkward_reward(feedback):
    """It pays an idle station, and does not add up over stations."""
    lost = feedback["outcome"] != dsa.Outcome.ACCEPTED
    return -1.0 * lost - feedback["drops_suffered"] ** 2 + (feedback["delivered_mbit"] > 0)


@kinds
def test_one_reward_function_gives_each_step_one_total(scenario):
    rewards = [
        [turn.reward for turn in episode(kind(scenario, reward_fn=awkward_reward), seed=0)]
        for kind in VIEWS
    ]
    assert all(each == rewards[0] for each in rewards)


@kinds
def test_transitions_have_the_total_of_the_steps(scenario):
    envs = dsa.VectorEnv(scenario, 2, transitions=True, reward_fn=awkward_reward)
    _, infos = envs.reset(seed=0)
    by_step, by_station = np.zeros((2, 2))
    while None in envs.last_results:
        is_first = np.array([result is None for result in envs.last_results])
        _, rewards, _, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        by_step += is_first * rewards
        by_station += is_first * np.bincount(envs.transitions().envs, envs.transitions().rewards, 2)
    assert by_station.tolist() == by_step.tolist()
