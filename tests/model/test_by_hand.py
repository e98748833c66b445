"""Cases small enough to work out on paper. Links are given as their SNR in dB."""

import numpy as np
import pytest

from cellular_dsa_agents import QCAC
from cellular_dsa_env import Agent, load_scenario, simulate

LINK_BUDGET_DB = 123  # 23 dBm over -100 dBm of noise
NO_LINK = -200


class FirstFree(Agent):
    def choose(self, call, rng):
        free = np.flatnonzero(np.asarray(call.busy) == 0)
        return int(free[0]) if len(free) else call.refuse


class Always(Agent):
    action: int = 0

    def choose(self, call, rng):
        return self.action


def run(snr_db, calls, agent=None, n_channels=1, **settings):
    """`calls` are (start in seconds, user, duration in seconds)."""
    loss_db = LINK_BUDGET_DB - np.array(snr_db, float)
    scenario = load_scenario(
        "grid4", loss_matrix_db=loss_db, trace=calls, n_channels=n_channels, **settings
    )
    return simulate(scenario, agent or FirstFree(), hours=3, log_calls=True)


def story(result):
    return list(result.events[["time_s", "call", "event"]].itertuples(index=False, name=None))


def one_call_each(n_users):
    return [(user, user, 100) for user in range(n_users)]


def test_sinr_adds_the_powers_of_noise_and_of_every_co_channel_call():
    # User 2 meets 1 + 10 + 3.981 = 14.981, or 11.755 dB.
    snr_db = [[40, 0, 10], [0, 40, 6], [0, 0, 30]]
    sinr_db = run(snr_db, one_call_each(3)).calls["sinr_db"]
    np.testing.assert_allclose(sinr_db, [40, 40 - 3.010, 30 - 11.755], atol=1e-3)


def test_calls_on_other_channels_and_finished_calls_do_not_interfere():
    snr_db = [[30, 29], [29, 30]]
    apart = run(snr_db, one_call_each(2), [Always(action=0), Always(action=1)], n_channels=2)
    in_turn = run(snr_db, [(0, 0, 10), (10, 1, 10)])
    for result in (apart, in_turn):
        np.testing.assert_allclose(result.calls["sinr_db"], 30, atol=1e-3)


@pytest.mark.parametrize(("snr_db", "outcome"), [(5.01, "accepted"), (4.99, "low_sinr")])
def test_admission_needs_5_db(snr_db, outcome):
    assert run([[snr_db]], one_call_each(1)).calls["outcome"].tolist() == [outcome]


@pytest.mark.parametrize(("snr_db", "ending"), [(12.22, "finished"), (12.20, "dropped")])
def test_a_call_drops_below_1_8_db(snr_db, ending):
    # User 1 raises the floor at station 0 to 1 + 10, or 10.414 dB: the limit is 12.214 dB.
    result = run([[snr_db, NO_LINK], [10, 40]], one_call_each(2))
    assert result.calls["ending"].tolist() == [ending, "finished"]
    assert result.stations["dropped"].tolist() == [ending == "dropped", 0]


def test_a_blocked_call_drops_nobody():
    result = run([[10, 9.9], [12, 13]], one_call_each(2))
    assert story(result) == [(0, 0, "accepted"), (1, 1, "low_sinr"), (100, 0, "finished")]


def test_drops_are_judged_together():
    # With the newcomer, calls 0 and 1 each have 20 - 10 log(1 + 25.1 + 50.1) = 1.18 dB.
    # Either would have 2.91 dB, and survive, if the other were taken away first.
    snr_db = [[20, 14, NO_LINK], [14, 20, NO_LINK], [17, 17, 40]]
    result = run(snr_db, one_call_each(3))
    assert result.calls["ending"].tolist() == ["dropped", "dropped", "finished"]
    assert result.calls["end_s"].tolist() == [2, 2, 102]
    assert (result.blocking, result.dropping) == (0, pytest.approx(2 / 3))


def test_a_dropped_call_frees_its_channel():
    result = run([[10, NO_LINK], [20, 40], [60, NO_LINK]], one_call_each(3))
    assert result.calls["ending"].tolist() == ["dropped", "finished", "finished"]


@pytest.mark.parametrize(
    ("agent", "outcomes"),
    [
        (Always(action=0), ["accepted", "busy", "busy"]),
        (Always(action=2), ["refused", "refused", "refused"]),
        (FirstFree(), ["accepted", "accepted", "busy"]),
    ],
)
def test_one_user_may_hold_several_calls_and_each_has_one_attempt(agent, outcomes):
    result = run([[30]], [(0, 0, 10), (1, 0, 10), (2, 0, 10)], agent, n_channels=2)
    assert result.calls["outcome"].tolist() == outcomes


def test_a_station_that_is_off_takes_no_calls_but_its_last_ones_finish_and_interfere():
    phases = [{"hours": 1}, {"hours": 1, "off": [0]}]
    calls = [(3500, 0, 200), (3600, 0, 10), (3800, 0, 10), (7200, 0, 10)]
    log = run([[30, 20]], calls, phases=phases).calls
    assert log["station"].tolist() == [0, 1, 1, 0]
    assert log["ending"].tolist() == ["finished", "blocked", "finished", "finished"]
    assert log["sinr_db"][1] == pytest.approx(-0.043, abs=1e-3)  # 100 / (1 + 100)


@pytest.mark.parametrize(
    ("fate", "aftermath"),
    [
        ("finish", [(4000, 0, "finished"), (4001, 1, "finished")]),
        ("drop", [(3600, 0, "dropped"), (3600, 1, "dropped")]),
        (
            "hand-over",  # the other station has room for one, and the older call asks first
            [
                *((3600, 0, "handed_over"), (3600, 1, "handover_failed")),
                *((3600, 1, "dropped"), (4000, 0, "finished")),
            ],
        ),
    ],
)
def test_an_outage_deals_with_its_calls_oldest_first(fate, aftermath):
    outage = {"start_hours": 1, "stations": [0], "calls": fate}
    calls = [(3000, 0, 1000), (3001, 0, 1000)]
    agents = [FirstFree(), Always(action=0)]
    result = run([[30, 20]], calls, agents, n_channels=2, outages=[outage])
    assert story(result)[2:] == aftermath
    assert (result.offered, result.blocked) == (2, 0)
    assert result.stations["dropped"][1] == 0


def walk(snr_db, **settings):
    """Twenty calls from one of two places. Those that head for the other reach it after 10 s."""
    places = [[0, 0], [100, 0]]
    layout = {"sites": places, "users": places}
    calls = [(100 * call, 0, 15) for call in range(20)]
    return run(snr_db, calls, layout=layout, speed_kmh=36, **settings)


@pytest.mark.parametrize(("advantage_db", "hands_over"), [(2.9, False), (3.1, True)])
def test_a_moving_call_hands_over_only_past_the_hysteresis(advantage_db, hands_over):
    result = walk([[30, 10], [20, 20 + advantage_db]])
    handovers = result.events.query("event == 'handed_over'")
    assert (len(handovers) > 0) == hands_over
    assert (handovers["time_s"] % 100 == 10).all()
    # The call has left its old channel, so it does not interfere with itself.
    np.testing.assert_allclose(handovers["sinr_db"], 20 + advantage_db, atol=1e-3)
    assert (result.offered, result.finished) == (20, 20)


def test_a_failed_handover_is_a_drop_at_the_old_station_and_no_blocked_call():
    stations = walk([[30, 10], [0, 4.9]]).stations
    failures = stations["failed_handovers"][1]
    assert failures > 0
    assert stations["dropped"].tolist() == [failures, 0]
    assert stations["blocked"].tolist() == [0, 0]


@pytest.mark.parametrize(("snr_db", "drops"), [(1.9, False), (1.7, True)])
def test_a_call_that_moves_out_of_reach_drops(snr_db, drops):
    result = walk([[30, 10], [snr_db, 0]])
    assert (result.dropped > 0, result.handovers) == (drops, 0)


def test_a_call_exactly_at_both_thresholds_is_admitted_and_kept():
    result = run([[0]], one_call_each(1), admission_sinr_db=0, drop_sinr_db=0)
    assert result.calls["ending"].tolist() == ["finished"]


def test_qcac_by_default_starts_after_3000_calls_and_measures_over_1000():
    def after(users):
        calls = [(k, user, 0.5) for k, user in enumerate(users)]
        return run([[30], [0]], calls, QCAC()).agents[0]

    assert after([0] * 2999).threshold == -1
    assert after([0] * 3000).threshold == pytest.approx(-1 + 2 * 0.0425)
    assert after([1] + [0] * 999).measured_blocking == 1 / 1000
    assert after([1] + [0] * 1000).measured_blocking == 0


class Watching(FirstFree):
    """Keeps the averages of channel 0 that it was shown last."""

    def choose(self, call, rng):
        self.shown = call.recent_outcomes[0], call.recent_drops[0], call.recent_blocking
        return super().choose(call, rng)


def test_the_fading_averages_follow_an_acceptance_a_drop_and_a_failure():
    # Station 0 accepts a call, loses it to user 1, fails to admit another and is called again.
    calls = [(0, 0, 9), (1, 1, 9), (2, 0, 9), (3, 0, 9)]
    agent = run([[10, NO_LINK], [20, 40]], calls, Watching()).agents[0]
    assert agent.shown == pytest.approx((0.01 + 0.05 * (-1 - 0.01), 0.1, 0.01))


def test_a_failed_handover_is_not_in_the_recent_blocking():
    # Station 1 is full when station 0 fails. Its next new call comes later.
    outage = {"start_hours": 1, "stations": [0], "calls": "hand-over"}
    calls = [(0, 0, 4000), (1, 1, 4000), (5000, 1, 1)]
    result = run([[40, 10], [10, 40]], calls, Watching(), outages=[outage])
    assert result.failed_handovers == 1
    assert result.agents[1].shown[2] == 0
