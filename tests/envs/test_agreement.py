"""One seed and one sequence of decisions give the same episode through every interface."""

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import AGENTS, QCAC, FirstFree, RandomChoice, Sensing, WoLFQ
from envs.views import (
    CROWDED,
    EVERY_BLOCK,
    SCENARIOS,
    VIEWS,
    Single,
    counts,
    episode,
    fussy_reward,
)

PARTIAL = {"controlled": [1, "bs_4", 8], "others": WoLFQ()}
ARGUMENTS = {
    "default": {},
    "every block": {"observe": EVERY_BLOCK, "warmup_hours": 0.1},
    "victim pays": {"drop_penalty": 3},
    "culprit pays": {"drop_penalty": 3, "drop_blame": "culprit"},
    "reward_fn": {"reward_fn": fussy_reward, "drop_penalty": 1},
    "dict": {"dict_observations": True, "max_cycles": 200},
    "partial": PARTIAL | {"drop_penalty": 3, "observe": EVERY_BLOCK},
    "partial reward_fn": PARTIAL | {"reward_fn": fussy_reward, "max_cycles": 60},
}
scenarios = pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)


@scenarios
@pytest.mark.parametrize("arguments", ARGUMENTS.values(), ids=ARGUMENTS)
def test_interfaces_agree(scenario, arguments):
    single, *others = (view(scenario, **arguments) for view in VIEWS)
    expected = episode(single, seed=3)
    assert {turn.outcome for turn in expected} == set(dsa.Outcome)
    assert single.result().dropped
    for view in others:
        assert episode(view, seed=3) == expected, type(view).__name__
        assert counts(view.result()) == counts(single.result())


@pytest.mark.parametrize("view", VIEWS[1:])
def test_the_episodes_that_follow_a_seed_agree_too(view):
    single, other = Single(CROWDED, max_cycles=10), view(CROWDED, max_cycles=10)
    expected = [episode(single, seed) for seed in (5, None, None)]
    assert [episode(other, seed) for seed in (5, None, None)] == expected
    assert expected[0] != expected[1] != expected[2]


@scenarios
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("arguments", [{}, {"controlled": [2, 4], "others": FirstFree()}])
def test_a_rule_played_from_outside_equals_simulate(scenario, view, arguments):
    view = view(scenario, **arguments)
    turn = view.reset(seed=1)
    while not turn.truncated:
        turn = view.step(turn.mask.index(1))
    assert counts(view.result()) == counts(dsa.simulate(scenario, FirstFree(), seed=1))


@scenarios
@pytest.mark.parametrize("name", AGENTS)
def test_play_equals_simulate(scenario, name):
    agent = AGENTS[name]()
    observe = [need for need in agent.needs if need != "site_plan"]
    span = {"hours": 0.4, "warmup_hours": 0.03}
    played = dsa.play(dsa.parallel_env(scenario, observe=observe, **span), agent, seed=2)
    simulated = dsa.simulate(scenario, agent, seed=2, **span)
    assert counts(played) == counts(simulated)
    assert played.to_dict() == simulated.to_dict()


def test_play_equals_simulate_once_admission_control_has_started():
    scenario = CROWDED.with_changes(
        rows=1, columns=2, n_channels=12, load_erlangs=9, episode_hours=16
    )
    played = dsa.play(dsa.parallel_env(scenario), QCAC(), seed=0)
    assert played.blocked_by_cause["refused"]
    assert counts(played) == counts(dsa.simulate(scenario, QCAC(), seed=0))


def test_play_shares_the_network_with_compiled_others():
    agents = [WoLFQ(), Sensing(), RandomChoice()] * 3
    env = dsa.parallel_env(
        CROWDED, controlled=[0, 1, 5], others=agents, observe="sensing", dict_observations=True
    )
    played, simulated = dsa.play(env, agents, seed=4), dsa.simulate(CROWDED, agents, seed=4)
    assert counts(played) == counts(simulated)
    for station in (0, 3):
        assert np.array_equal(played.agents[station].q, simulated.agents[station].q)
