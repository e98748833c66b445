"""Reassignment, clearances and imperfect knowledge, in cases small enough to work by hand."""

import numpy as np
import pytest

import cellular_dsa_env as dsa
from by_hand import from_snr
from cellular_dsa_agents import FirstFree

# The second call drowns the first on a shared channel: 10 dB against 20 dB.
DROWNING_DB = [[10, -50], [20, 40]]
TWO_CALLS = [(0, 0, 100), (1.5, 1, 100)]
HEADROOM_DB = 10 * np.log10(10 ** ((30 - 1.8) / 10) - 1)  # of a call alone at 30 dB


class Sensor(dsa.Agent):
    """Keeps what it senses, and takes the first free channel if it is to accept calls."""

    needs = ("sensing",)
    accepts: bool = False

    def start(self, station):
        self.sensed_db = []

    def choose(self, call, rng):
        self.sensed_db.append(call.interference_db)
        return int(call.busy.argmin()) if self.accepts else call.refuse


def test_a_weak_call_asks_for_another_channel_with_its_own_shown_busy():
    env = dsa.SingleAgentEnv(from_snr(DROWNING_DB, TWO_CALLS, n_channels=2, reassign=True))
    env.reset(seed=0)
    env.step(0)
    row, *_, info = env.step(0)
    assert row[env.layout["handover"]] == 1
    assert info["action_mask"].tolist() == [0, 1, 1]
    env.step(1)
    result = env.result()
    assert (result.accepted, result.dropped, result.by_station.reassigned.tolist()) == (
        2,
        0,
        [1, 0],
    )


def test_a_call_that_finds_no_other_channel_drops_and_frees_its_own():
    scenario = from_snr(DROWNING_DB, [*TWO_CALLS, (200, 0, 1)], n_channels=1, reassign=True)
    result = dsa.simulate(scenario, FirstFree(), log_calls=True)
    events = result.events.query("call == 0")["event"].tolist()
    assert events == ["accepted", "handover_failed", "dropped"]
    assert result.calls["outcome"][2] == "accepted"
    assert result.reassignment == 0


def clearances_db(**settings):
    """What the second caller's station is shown, with the first call on channel 1."""
    settings = {"n_channels": 2, "report_error_db": 0} | settings
    env = dsa.SingleAgentEnv(
        from_snr([[30, 7], [12, 40]], TWO_CALLS, **settings), observe="clearance"
    )
    env.reset(seed=0)
    return 32 * env.step(1)[0][env.layout["clearance"]]


@pytest.mark.parametrize(("link", "heard_db"), [("uplink", 12), ("downlink", 7)])
def test_a_clearance_is_the_victims_headroom_less_what_it_would_hear(link, heard_db):
    assert clearances_db(link=link) == pytest.approx([256, HEADROOM_DB - heard_db], abs=1e-3)


@pytest.mark.parametrize("link", ["uplink", "downlink"])
def test_a_call_is_unknown_until_the_next_message_or_if_the_report_is_lost(link):
    assert clearances_db(link=link, message_period_s=1)[1] < 256
    assert clearances_db(link=link, message_period_s=2)[1] == 256
    assert clearances_db(link=link, report_loss=1)[1] == 256


def test_sensing_errs_normally_and_afresh_but_never_reads_under_the_noise():
    calls = [(0, 0, 9000), *((time_s, 1, 1) for time_s in range(1, 4001))]
    scenario = from_snr([[40, 30], [-50, 40]], calls, n_channels=2, sensing_error_db=2)
    result = dsa.simulate(scenario, [FirstFree(), Sensor()])
    loud_db, silent_db = np.transpose(result.agents[1].sensed_db)
    assert (loud_db.mean(), loud_db.std()) == pytest.approx((30, 2), abs=0.1)
    assert (abs(loud_db - 30) > 4).mean() == pytest.approx(0.0455, abs=0.01)
    assert (silent_db.min(), (silent_db == 0).mean()) == pytest.approx((0, 0.5), abs=0.03)
    assert abs(np.corrcoef(loud_db, silent_db)[0, 1]) < 0.05
    assert abs(np.corrcoef(loud_db[1:], loud_db[:-1])[0, 1]) < 0.05


def test_what_one_agent_observes_changes_nothing_for_another():
    scenario = dsa.load_scenario("grid4", sensing_error_db=2, report_loss=0.2, reassign=True)

    class Curious(FirstFree):
        needs = ("sensing", "neighbours", "clearance")

    plain, beside_curious = (
        dsa.simulate(scenario, [Sensor(accepts=True), *[other()] * 3], hours=1).agents[0].sensed_db
        for other in (FirstFree, Curious)
    )
    np.testing.assert_array_equal(plain, beside_curious)


def test_a_station_without_a_caller_senses_with_errors_too():
    env = dsa.parallel_env(dsa.load_scenario("grid4", sensing_error_db=2), observe="sensing")
    rows, _ = env.reset(seed=0)
    sensed = np.array([row[env.layout["sensing"]] for row in rows.values()])
    assert (sensed > 0).mean(axis=1) == pytest.approx([0.5] * 4, abs=0.25)
    assert len(np.unique(sensed, axis=0)) == 4
