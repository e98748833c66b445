"""The papers' rules, on cases worked by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from cellular_dsa_agents import QCAC, CaseBasedQ, RandomChoice, Sensing, WoLFQ
from cellular_dsa_env import AgentError, Outcome, Station, simulate

GOOD, BAD = 0, 1  # users whose calls always succeed and always fail
LINKS_DB = [[30], [0]]


def test_equation_2_learns_faster_from_a_failure(replay):
    # 0.05, then 0.05 + 0.05 x 0.95 = 0.0975, then 0.0975 + 0.2 x (-1.0975) = -0.122
    result = replay(WoLFQ(), LINKS_DB, [GOOD, GOOD, BAD])
    assert result.agents[0].q.tolist() == pytest.approx([-0.122])


def test_wolf_keeps_to_a_channel_until_its_value_falls_below_another(replay):
    channels = replay(WoLFQ(), LINKS_DB, [GOOD, GOOD, BAD, GOOD, GOOD], 2).calls["channel"]
    assert (channels == channels[0]).tolist() == [True, True, True, False, False]


def test_wolf_learns_nothing_from_a_full_station_or_from_a_drop(replay):
    result = replay(WoLFQ(), [[10, -50], [20, 40]], [(0, 0, 9), (1, 0, 9), (2, 1, 9)])
    assert result.calls["ending"].tolist() == ["dropped", "blocked", "finished"]
    assert result.agents[0].q.tolist() == [0.05]


@pytest.mark.parametrize("agent", [WoLFQ(success_rate=0), Sensing(), RandomChoice()], ids=repr)
def test_ties_among_free_channels_are_broken_at_random(replay, agent):
    held, *channels = replay(agent, LINKS_DB, [(0, GOOD, 9999), *[GOOD] * 900], 4).calls["channel"]
    counts = np.bincount(channels, minlength=4)
    assert counts[held] == 0
    assert stats.chisquare(np.delete(counts, held)).pvalue > 0.001


@pytest.mark.parametrize(
    ("calls", "threshold"),
    [
        ([GOOD] * 9, -1),  # control has not started
        ([GOOD] * 10, -0.7),  # -1 + 2 x (0.15 - 0)
        ([GOOD] * 11, -0.4),
        ([GOOD] * 11 + [BAD], -0.4),  # BP = 0.1 is within the band
        ([GOOD] * 11 + [BAD] * 2, -0.4),  # and so is 0.2
        ([GOOD] * 11 + [BAD] * 3, -1),
        ([BAD] + [GOOD] * 10, -0.7),  # the failure has just left the window
    ],
)
def test_qcac_tunes_its_threshold_by_algorithm_1(replay, calls, threshold):
    agent = QCAC(band_low=0.1, band_high=0.2, window_calls=10, start_after_calls=10)
    assert replay(agent, LINKS_DB, calls).agents[0].threshold == pytest.approx(threshold)


def test_qcac_refuses_below_its_threshold_and_counts_that_as_blocking(replay):
    # The threshold goes -0.575, -0.15, 0.275 and so passes Q = 0.1426. Then BP = 1/4 resets it.
    result = replay(QCAC(gain=10, start_after_calls=0), LINKS_DB, [GOOD] * 5)
    assert result.calls["outcome"].tolist() == [*["accepted"] * 3, "refused", "accepted"]
    assert result.agents[0].q.tolist() == pytest.approx([1 - 0.95**4])


def test_qcac_refuses_a_band_that_is_upside_down():
    with pytest.raises(AgentError, match="band_low must not be above band_high"):
        QCAC(band_low=0.1, band_high=0.05)
    for agents in [QCAC()] * 4, simulate("grid4", QCAC(), max_cycles=5).agents:
        agents[0].band_low = 0.1
        with pytest.raises(AgentError, match="band_low must not be above band_high"):
            simulate("grid4", agents, max_cycles=5)


def test_qcac_counts_more_blocks_in_python_than_its_window_can_hold_in_one_byte():
    agent = QCAC()
    agent.start(Station(0, 1, 4, 1, 5.0))
    for _ in range(300):
        agent.learn(SimpleNamespace(handover=False), 4, Outcome.REFUSED)
    assert agent.measured_blocking == 1


def test_case_based_copies_the_last_table_for_a_new_pattern_and_recalls_an_old_one(replay):
    phases = [{"hours": 1}, {"hours": 1, "off": [1]}]
    calls = [(0, GOOD, 1), (3600, BAD, 1), (7200, GOOD, 1)]
    agent = replay(CaseBasedQ(), [[30, -50], [0, -50]], calls, phases=phases).agents[0]
    # The second pattern goes on from 0.05 to -0.16. The first comes back at 0.05.
    assert sorted(agent.tables[:, 0]) == pytest.approx([-0.16, 0.0975])


def test_case_based_is_wolf_or_qcac_where_nothing_switches():
    control = {"start_after_calls": 100}
    pairs = (
        (CaseBasedQ(), WoLFQ()),
        (CaseBasedQ(admission_control=True, **control), QCAC(**control)),
    )
    counts = [[simulate("grid9", a, hours=5).by_user.counts.tolist() for a in two] for two in pairs]
    assert counts[0][0] == counts[0][1] != counts[1][0] == counts[1][1]


@pytest.mark.parametrize(
    ("snr_db", "margin_db", "outcome"),
    [(15.5, 0, "accepted"), (15.3, 0, "refused"), (15.5, 1, "refused")],
)
def test_sensing_takes_the_quietest_channel_if_it_is_quiet_enough(
    replay, snr_db, margin_db, outcome
):
    # At station 1, the first two calls raise their channels' floors by 20.04 and 10.41 dB.
    links_db = [[40, 20], [40, 10], [0, snr_db]]
    calls = [(user, user, 99) for user in range(3)]
    log = replay(Sensing(margin_db=margin_db), links_db, calls, 2).calls
    assert log["outcome"][2] == outcome
    assert outcome == "refused" or log["channel"][2] == log["channel"][1]
