"""Timed steps, against the naive simulator and in every env."""

import math

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

import cellular_dsa_env as dsa
from cellular_dsa_agents import WoLFQ
from cellular_dsa_env.envs.sb3 import SB3VecEnv
from envs.views import CROWDED, SCENARIOS, counts
from naive import NaiveSimulator

WORTH = {"accepted": 1, "handed_over": 1, "dropped": -3, "finished": 0}  # or else blocked


def scores_for(n_steps, n_stations=9):
    """Whole numbers, so that there are ties and zeros."""
    return np.random.default_rng(0).integers(-1, 3, (n_steps, n_stations, 4)).astype(np.float32)


def run_parallel(env, scores, seed=3):
    env.reset(seed=seed)
    steps = [env.step(dict(zip(env.agents, each, strict=True))) for each in scores]
    assert not env.agents
    return [np.array([list(step[part].values()) for step in steps]) for part in (0, 1, 4)]


@pytest.mark.parametrize("step_seconds", [7.0, 90, 5000])  # outages begin as a step of 90 s ends
@pytest.mark.parametrize("kind", SCENARIOS)
def test_each_step_agrees_with_the_naive_simulator(kind, step_seconds):
    scores = scores_for(math.ceil(900 / step_seconds))

    def choose(request):
        own = scores[int(naive.now_s // step_seconds), request.station]
        free = [
            channel for channel, busy in enumerate(request.busy) if not busy and own[channel] > 0
        ]
        return max(free, key=lambda channel: own[channel], default=None)

    naive, expected = NaiveSimulator(SCENARIOS[kind], 3, choose), np.zeros(scores.shape[:2])
    for event in naive.run(0.25):
        expected[int(event.time_s // step_seconds), event.station] += WORTH.get(event.event, -1)

    env = dsa.parallel_env(SCENARIOS[kind], step_seconds=step_seconds, drop_penalty=3)
    rows, rewards, infos = run_parallel(env, scores)
    assert rewards.tolist() == expected.tolist()
    told = [i["accepted"] - i["blocked"] - 3 * i["drops_suffered"] for i in infos.flat]
    assert told == expected.ravel().tolist()
    busy = sorted([call.station, call.channel] for call in naive.calls)
    assert np.argwhere(rows[-1][:, env.layout["busy"]]).tolist() == busy
    assert infos[-1, 0]["blocking"] == env.result().blocking


@pytest.mark.parametrize(
    "arguments",
    [
        {"drop_penalty": 2, "drop_blame": "culprit", "observe": "sensing"},
        {"reward_fn": lambda totals: totals["accepted"] * totals["station"] - totals["blocked"]},
        {"controlled": [2, 4, 7], "others": WoLFQ(), "drop_penalty": 2},
    ],
)
def test_every_env_takes_the_same_steps(arguments):
    arguments = {"scenario": SCENARIOS["moving"], "step_seconds": 60, **arguments}
    parallel = dsa.parallel_env(**arguments)
    scores = scores_for(15, len(parallel.possible_agents))
    rows, rewards, _ = run_parallel(parallel, scores)
    single, vector = dsa.SingleAgentEnv(**arguments), dsa.VectorEnv(num_envs=2, **arguments)
    sb3 = SB3VecEnv(num_envs=2, exact_seeds=True, **arguments)
    single.reset(seed=3), vector.reset(seed=2), sb3.seed(2), sb3.reset()
    for step, own in enumerate(scores):
        told = rows[step].tolist(), rewards[step].sum(), step == 14
        row, reward, _, truncated, _ = single.step(own)
        assert (row.tolist(), reward, truncated) == told
        row, reward, _, truncated, infos = vector.step([own, own])
        assert (row[1].tolist(), reward[1], truncated[1]) == told
        assert infos["station_rewards"][1].tolist() == rewards[step].tolist()
        assert row in vector.observation_space
        row, reward, done, infos = sb3.step(np.array([own, own]))
        assert (infos[1].get("terminal_observation", row[1]).tolist(), reward[1], done[1]) == told
    assert counts(vector.last_results[1]) == counts(parallel.result())
    row, reward, *_ = vector.step([own, own])  # the step that resets
    assert (row[1] == single.reset()[0]).all()
    assert not reward.any()
    assert (vector.step([own, own])[0][1] == single.step(own)[0]).all()


@pytest.mark.parametrize(
    ("arguments", "n_steps"),
    [({"hours": 1.1}, 66), ({"max_cycles": 23}, 23), ({"hours": 0.1, "load_erlangs": 0}, 6)],
)
def test_an_episode_has_a_whole_number_of_steps(arguments, n_steps):
    run_parallel(dsa.parallel_env(CROWDED, step_seconds=60, **arguments), scores_for(n_steps))


def test_the_libraries_checks_pass():
    def make():
        return dsa.parallel_env("grid9", step_seconds=60, hours=0.5)

    parallel_api_test(make(), num_cycles=40)
    parallel_seed_test(make)
    check_env(dsa.SingleAgentEnv("grid9", step_seconds=60), skip_render_check=True)


def test_bad_scores_change_nothing():
    env = dsa.parallel_env(CROWDED, step_seconds=60)
    env.reset(seed=0)
    good = dict.fromkeys(env.agents, np.ones(4))
    for bad in {"bs_0": np.ones(4)}, good | {"bs_3": [1, 2]}, dict.fromkeys(good, 1), None:
        with pytest.raises(ValueError, match="4 scores for each of the 9 agents"):
            env.step(bad)
    with pytest.raises(ValueError, match="station 3 gave a score that is NaN"):
        env.step(good | {"bs_3": [1, np.nan, 0, 0]})
    assert env.result().hours == 0


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (dsa.env, {}, "use parallel_env"),
        (dsa.parallel_env, {"step_seconds": 0}, "step_seconds must be a number"),
        (dsa.parallel_env, {"observe": "would_drop"}, "none waits"),
        (dsa.parallel_env, {"dict_observations": True}, "no action mask"),
        (dsa.VectorEnv, {"transitions": True}, "call-by-call"),
    ],
)
def test_what_timed_steps_cannot_do_is_refused(make, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(CROWDED, **{"step_seconds": 60} | arguments)
