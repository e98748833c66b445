"""The multi-agent view of the vector env says what the AEC env says."""

import pickle

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import WoLFQ
from envs.views import CROWDED, SCENARIOS, VIEWS, counts, episode, fussy_reward

ARGUMENTS = {
    "victim": {"drop_penalty": 3},
    "culprit": {"drop_penalty": 3, "drop_blame": "culprit"},
    "own reward": {"reward_fn": fussy_reward},
    "partial": {"drop_penalty": 3, "controlled": [1, 4, 5], "others": WoLFQ()},
    "cut short": {"drop_penalty": 3, "max_cycles": 100, "observe": "sensing"},
}


def choose(rows, layout):
    """Any action, busy channels and the refusal included, that follows from the observation."""
    return (rows[..., layout["snr"]][..., 0] * 1000).astype(int) % layout.n_actions


def aec_transitions(scenario, seed, **arguments):
    env = dsa.env(scenario, **arguments)
    env.reset(seed=seed)
    begun, completed = {}, []
    for agent in env.agent_iter():
        row, reward, _, truncated, info = env.last()
        now_s, seen = env.episode.world.now_s, (row.tolist(), info["action_mask"].tolist())
        if agent in begun:
            before, action, then_s = begun[agent]
            masked = seen[:1] if truncated else seen
            completed.append((int(agent[3:]), before, action, reward, masked, now_s - then_s))
        action = None if truncated else int(choose(row, env.layout))
        begun[agent] = seen, action, now_s
        env.step(action)
    return sorted(completed, key=lambda each: each[0])


def vector_transitions(envs, seed):
    """Those of each env's first episode."""
    rows, _ = envs.reset(seed=seed)
    parts, history, is_first = [], [], np.ones(envs.num_envs, bool)
    while is_first.any():
        history.append((envs.caller, rows))
        rows, _, _, truncated, _ = envs.step(choose(rows, envs.layout))
        part = envs.transitions()
        for env, station, row, n_steps in zip(
            part.envs, part.stations, part.observations, part.n_steps, strict=True
        ):
            callers, earlier_rows = history[-n_steps]
            assert (callers[env], earlier_rows[env].tolist()) == (station, row.tolist())
        parts.append(dsa.Transitions(*(field[is_first[part.envs]] for field in part)))
        is_first &= ~truncated
    return dsa.Transitions.join(parts)


def as_tuples(transitions, env):
    own = dsa.Transitions(*(field[transitions.envs == env].tolist() for field in transitions))
    rows = [dsa.Transitions(*row) for row in zip(*own, strict=True)]
    return [
        (
            *(each.stations, (each.observations, each.masks), each.actions, each.rewards),
            (each.next_observations, each.next_masks)[: 2 - each.truncated],
            each.seconds,
        )
        for each in sorted(rows, key=lambda each: each.stations)
    ]


@pytest.mark.parametrize("name", ARGUMENTS)
@pytest.mark.parametrize(("kind", "mode"), [("moving", "NextStep"), ("outages", "SameStep")])
def test_each_station_gets_the_transitions_of_the_aec_env(kind, mode, name):
    scenario, arguments = SCENARIOS[kind], ARGUMENTS[name]
    envs = dsa.VectorEnv(scenario, 2, transitions=True, autoreset_mode=mode, **arguments)
    transitions = vector_transitions(envs, seed=5)
    for env in range(2):
        assert as_tuples(transitions, env) == aec_transitions(scenario, 5 + env, **arguments)


def test_the_victim_pays_for_each_of_its_drops():
    envs = dsa.VectorEnv(CROWDED, transitions=True, drop_penalty=10)
    transitions = vector_transitions(envs, seed=1)
    tally = envs.last_results[0].by_station
    assert tally.dropped.sum() > 5
    earned = np.bincount(transitions.stations, transitions.rewards)
    assert earned.tolist() == (tally.accepted - tally.blocked - 10 * tally.dropped).tolist()


def test_a_reset_leaves_no_transition_open():
    envs = dsa.VectorEnv(CROWDED, 2, transitions=True)
    envs.reset(seed=0)
    for _ in range(40):
        envs.step([0, 1])
    envs.reset(options={"reset_mask": np.array([True, False])})
    assert len(envs.transitions().envs) == 0
    for steps in range(1, 40):
        envs.step([0, 1])
        assert (envs.transitions().n_steps[envs.transitions().envs == 0] <= steps).all()


def test_transitions_must_be_asked_for():
    with pytest.raises(ValueError, match="transitions=True"):
        dsa.VectorEnv(CROWDED).transitions()


def test_caller_and_state_are_those_of_single_envs():
    envs = dsa.VectorEnv(CROWDED, 3, observe=("sensing", "station_id"))
    singles = [dsa.SingleAgentEnv(CROWDED, observe=("sensing", "station_id")) for _ in range(3)]
    envs.reset(seed=0)
    for seed, single in enumerate(singles):
        single.reset(seed=seed)
    for step in range(30):
        assert envs.caller.tolist() == [single.caller for single in singles]
        assert (envs.state() == [single.state() for single in singles]).all()
        envs.step([step % 4] * 3)
        for single in singles:
            single.step(step % 4)
    by_station = envs.state().reshape(3, CROWDED.n_stations, -1)
    assert envs.busy_channels().tolist() == by_station[..., envs.layout["busy"]].tolist()
    assert envs.state() in envs.state_space
    assert envs.single_state_space == singles[0].state_space


@pytest.mark.parametrize("timed", [{}, {"step_seconds": 30}])
def test_threads_and_copies_change_nothing(timed):
    one, three = (dsa.VectorEnv(SCENARIOS["moving"], 7, threads=n, **timed) for n in (1, 3))
    one.action_space.seed(0)
    assert (one.reset(seed=0)[0] == three.reset(seed=0)[0]).all()
    for step in range(500):
        three = pickle.loads(pickle.dumps(three)) if step == 10 else three
        actions = one.action_space.sample()
        np.testing.assert_equal(one.step(actions), three.step(actions))
    assert list(map(counts, one.last_results)) == list(map(counts, three.last_results))


def test_one_bad_action_stops_every_thread_before_it_steps():
    envs = dsa.VectorEnv(CROWDED, 4, threads=2)
    envs.reset(seed=0)
    with pytest.raises(dsa.InvalidActionError):
        envs.step([0, 0, 0, 9])
    assert [result.offered for result in envs.results()] == [0] * 4


@pytest.mark.parametrize("kind", VIEWS)
def test_the_last_info_holds_bp_and_dp(kind):
    view, told = kind(CROWDED), []
    turn = view.turn
    view.turn = lambda observation, info, *rest: told.append(info) or turn(observation, info, *rest)
    episode(view, seed=0)
    result = view.result()
    assert (told[-1]["blocking"], told[-1]["dropping"]) == (result.blocking, result.dropping)
    assert "blocking" not in told[20]
