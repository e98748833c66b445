"""Rewards and infos, held against the result's own counts and log."""

from collections import Counter, defaultdict

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import WoLFQ
from envs.views import CROWDED, SCENARIOS, Single, episode

PENALTY = 8
scenarios = pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)


def heard_in_parallel(scenario, **arguments):
    """Each reward and info that a station is given, and the result."""
    env, heard = dsa.parallel_env(scenario, **arguments), []
    env.reset(seed=0)
    while env.agents:
        _, rewards, _, _, infos = env.step({env.caller: len(heard) // env.max_num_agents % 3})
        heard += [(name, rewards[name], infos[name]) for name in infos]
    return heard, env.result()


def heard_in_turns(scenario, **arguments):
    env, heard = dsa.env(scenario, **arguments), []
    env.reset(seed=0)
    for step, name in enumerate(env.agent_iter()):
        _, reward, _, truncated, info = env.last()
        heard.append((name, reward, info))
        env.step(None if truncated else step % 3)
    return heard, env.result()


listeners = pytest.mark.parametrize("listen", [heard_in_parallel, heard_in_turns])


def totals(heard, value_of):
    sums = defaultdict(int)
    for name, reward, info in heard:
        sums[name] += value_of(reward, info)
    return [sums[f"bs_{station}"] for station in range(CROWDED.n_stations)]


def papers_returns(tally):
    return tally.accepted - tally.blocked + tally.handovers - 2 * tally.failed_handovers


@scenarios
@listeners
@pytest.mark.parametrize("penalty", [0, PENALTY])
def test_a_station_earns_one_for_each_decision_and_pays_for_its_lost_calls(
    listen, scenario, penalty
):
    heard, result = listen(scenario, drop_penalty=penalty)
    expected = papers_returns(result.by_station) - penalty * result.by_station.dropped
    assert result.dropped
    assert totals(heard, lambda reward, _: reward) == expected.tolist()


@listeners
def test_the_culprit_is_the_station_that_admitted_a_call_at_the_instant_of_the_drop(listen):
    heard, result = listen(
        CROWDED, drop_penalty=PENALTY, drop_blame="culprit", observe="drops_caused", log_calls=True
    )
    events = result.events
    drops_at = Counter(events[events.event == "dropped"].time_s)
    admissions = events[events.event == "accepted"]
    weights = [drops_at[time_s] for time_s in admissions.time_s]
    caused = np.bincount(admissions.station, weights, CROWDED.n_stations)
    assert caused.sum() == result.dropped
    assert caused.tolist() != result.by_station.dropped.tolist()
    assert totals(heard, lambda _, info: info.get("drops_caused", 0)) == caused.tolist()
    expected = papers_returns(result.by_station) - PENALTY * caused
    assert totals(heard, lambda reward, _: reward) == expected.tolist()


@listeners
def test_a_station_hears_once_of_each_outcome_and_of_each_dropped_channel(listen):
    heard, result = listen(CROWDED, log_calls=True)
    drops = result.events[result.events.event == "dropped"]
    assert Counter(
        (name, channel) for name, _, info in heard for channel in info.get("dropped_channels", ())
    ) == Counter((f"bs_{drop.station}", drop.channel) for drop in drops.itertuples())
    low_sinr = totals(heard, lambda _, info: info.get("outcome") == dsa.Outcome.LOW_SINR)
    assert low_sinr == result.by_station.blocked_by_cause["low_sinr"].tolist()


def test_learners_pay_only_for_their_own_stations_drops():
    view = Single(CROWDED, controlled=[3, 4], others=WoLFQ(), drop_penalty=PENALTY)
    earned = sum(turn.reward for turn in episode(view, 0))
    own = view.result().by_station.total([3, 4])
    assert 0 < own.dropped < view.result().dropped
    assert earned == papers_returns(own) - PENALTY * own.dropped


def test_would_drop_foretells_the_drops_that_are_caused():
    env = dsa.SingleAgentEnv(CROWDED, observe=["would_drop", "drops_caused"])
    observation, _ = env.reset(seed=0)
    foretold, caused = [], []
    for step in range(200):
        would_drop = observation[env.layout["would_drop"]][step % 3]
        observation, *_, info = env.step(step % 3)
        foretold.append(would_drop * (info["outcome"] == dsa.Outcome.ACCEPTED))
        caused.append(info["drops_caused"])
        assert len(info["dropped_channels"]) == info["drops_caused"]
    assert any(caused)
    assert foretold == caused


@listeners
def test_reward_fn_pays_the_decider_and_charges_each_victim(listen):
    heard, result = listen(CROWDED, reward_fn=lambda records: 1 - 100 * records["drops_suffered"])
    tally = result.by_station
    assert totals(heard, lambda reward, _: reward) == (tally.offered - 100 * tally.dropped).tolist()


def test_reward_fn_gets_a_whole_batch_in_one_call():
    batches = []

    def snr_as_reward(records):
        batches.append(len(records))
        return records["snr_db"]

    envs = dsa.VectorEnv(CROWDED, 6, reward_fn=snr_as_reward)
    observations, _ = envs.reset(seed=0)
    _, rewards, *_ = envs.step([0] * 6)
    assert batches == [6]
    assert rewards.tolist() == (32 * observations[:, envs.layout["snr"]]).ravel().tolist()
