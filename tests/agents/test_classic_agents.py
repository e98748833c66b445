"""The other rules that need no training."""

import numpy as np
import pytest
from scipy import stats

from cellular_dsa_agents import (
    AGENTS,
    AllKnowing,
    DiscountedUCB,
    FirstFree,
    ReusePartitioning,
    Segregation,
    ThompsonSampling,
    WoLFQ,
)
from cellular_dsa_env import load_scenario, simulate

GOOD, BAD = 0, 1  # users whose calls always succeed and always fail
LINKS_DB = [[30], [0]]
# The second user, at station 1, drops a call of the first that shares its channel.
RIVALS_DB, RIVAL_CALLS = [[10, -50], [20, 40]], [(0, 0, 9), (1, 1, 9)]


@pytest.mark.parametrize("name", AGENTS)
def test_every_agent_copes_with_a_full_station_and_never_tries_a_busy_channel(replay, name):
    calls = [(start, GOOD, 99) for start in range(5)]
    log = replay(AGENTS[name](), LINKS_DB, calls, n_channels=3).calls
    carried = 2 if name == "guard-channel" else 3
    assert (log["outcome"] == "accepted").tolist() == [call < carried for call in range(5)]


def test_first_free_fills_the_lowest_gap(replay):
    calls = [(0, GOOD, 99), (1, GOOD, 2), (2, GOOD, 99), (4, GOOD, 99)]
    assert replay(FirstFree(), LINKS_DB, calls, 4).calls["channel"].tolist() == [0, 1, 2, 1]


def test_segregation_counts_successes_failures_and_drops(replay):
    agent = Segregation(prior_trials=2, drop_weight=3)
    assert replay(agent, LINKS_DB, [GOOD, BAD, GOOD]).agents[0].priority[0] == pytest.approx(4 / 5)
    assert replay(agent, RIVALS_DB, RIVAL_CALLS).agents[0].priority[0] == pytest.approx(3 / 6)


def test_a_bandit_discounts_old_attempts_and_pays_for_drops(replay):
    agent = DiscountedUCB(discount=0.5, drop_penalty=3)
    learned = replay(agent, LINKS_DB, [GOOD, BAD, GOOD]).agents[0]
    assert (learned.rewards[0], learned.attempts[0]) == (1.25, 1.75)
    assert replay(agent, RIVALS_DB, RIVAL_CALLS).agents[0].rewards[0] == -2


@pytest.mark.parametrize(("exploration", "goes_back"), [(0.87, False), (0.89, True)])
def test_ucb_goes_back_to_a_failed_channel_once_its_bound_is_higher(replay, exploration, goes_back):
    # One channel has 1 failure and the other 8 successes. With the prior, their bounds are
    # 1/2 + c sqrt(log 10 / 2) and 1 + c sqrt(log 10 / 9), which meet at c = 0.8816.
    learner = DiscountedUCB(prior_attempts=1, discount=1, exploration=0)
    before = replay(learner, LINKS_DB, [BAD, *[GOOD] * 8], 2)
    before.agents[0].exploration = exploration
    channel = replay(before.agents, LINKS_DB, [GOOD], 2).calls["channel"][0]
    assert (channel == before.calls["channel"][0]) == goes_back


def test_thompson_takes_a_channel_as_often_as_it_may_be_the_best(replay):
    agent = replay(ThompsonSampling(prior_attempts=1, noise=200), LINKS_DB, [GOOD], 2).agents[0]
    agent.discount, agent.attempts[:], agent.rewards[:] = 1.0, 4e6, [2.4e6, 2e6]
    channels = replay([agent], LINKS_DB, [GOOD] * 3000, 2).calls["channel"]
    # The means differ by 0.1, and each draw has a spread of 200 / 2000.
    assert (channels == 0).mean() == pytest.approx(stats.norm.cdf(1 / np.sqrt(2)), abs=0.025)


@pytest.mark.parametrize(("n_channels", "outcome"), [(1, "refused"), (2, "accepted")])
def test_all_knowing_spares_a_call_in_progress(replay, n_channels, outcome):
    result = replay(AllKnowing(), RIVALS_DB, RIVAL_CALLS, n_channels)
    assert (result.calls["outcome"][1], result.dropped) == (outcome, 0)


@pytest.mark.parametrize(("margin_db", "channel"), [(0, 0), (14, 0), (15, 1), (99, 1)])
def test_all_knowing_packs_calls_as_far_as_its_margin_allows(replay, margin_db, channel):
    # Beside the first call, the second has 30 - 10.41 - 5 = 14.59 dB to spare.
    agents = [FirstFree(), AllKnowing(margin_db=margin_db)]
    assert replay(agents, [[30, 10], [0, 30]], RIVAL_CALLS, 2).calls["channel"][1] == channel


def test_all_knowing_drops_nobody_even_in_overload():
    result = simulate(load_scenario("grid9", load_erlangs=150), AllKnowing(), hours=2)
    assert (result.dropped, result.needs) == (0, ("sensing", "would_drop"))
    assert result.blocking > 0.1


def test_partitioning_sends_strong_callers_up_the_band_and_weak_ones_down(replay):
    log = replay(ReusePartitioning(), [[10], [20], [30]], [0, 1, 2] * 200, 10).calls
    # z is -1.22, 0 and 1.22, so the homes are 0.26, 0.71 and 0.95.
    assert log["channel"][-3:].tolist() == [2, 7, 9]


@pytest.mark.parametrize("name", ["segregation", "ucb", "thompson", "partitioning"])
def test_the_learners_drop_clearly_fewer_calls_than_wolf_without_seeing_more(name):
    scenario = load_scenario("grid9", load_erlangs=18)
    own, wolf = (
        simulate(scenario, agent, hours=200, warmup_hours=50, seed=77)
        for agent in (AGENTS[name](), WoLFQ())
    )
    assert own.needs == ()
    assert own.blocking < 0.05
    assert own.dropping < 0.8 * wolf.dropping
