"""File traffic: rates, retries and the measures of throughput."""

import copy
import math
import pickle

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import DIAQ, ICIC, CompletionQ, FirstFree, RandomChoice
from cellular_dsa_env.generation.survey import station_loads_erlangs
from cellular_dsa_env.scenario import draw_network

CROWDED = dsa.load_scenario(
    "grid9", n_channels=2, offered_mbps=12, max_attempts=4, episode_hours=0.2
)


def with_snr(snr_db, **settings):
    settings |= {"efficiency": 0.6, "max_sinr_db": 22}
    return dsa.load_scenario("grid4", loss_matrix_db=123 - np.array(snr_db, float), **settings)


def rate_mbps(sinr):
    return 0.6 * 0.72 * math.log2(1 + sinr)


@pytest.mark.parametrize(("snr_db", "sinr"), [(10, 10), (40, 10**2.2)])
def test_an_isolated_link_takes_size_over_rate(snr_db, sinr):
    result = dsa.simulate(
        with_snr([[snr_db]], offered_mbps=2), FirstFree(), hours=0.1, log_calls=True
    )
    done = result.calls.query("ending == 'finished'")
    assert len(done) > 100
    np.testing.assert_allclose(done["end_s"] - done["arrival_s"], 4.2 / rate_mbps(sinr), rtol=1e-6)
    assert result.throughput_mbps == pytest.approx(rate_mbps(sinr))
    assert result.retransmission == 0


def test_two_links_slow_each_other_only_while_both_transmit():
    scenario = with_snr([[20, 10], [10, 20]], offered_mbps=0.3, n_channels=1)
    calls = dsa.simulate(scenario, FirstFree(), hours=1, log_calls=True).calls.to_dict("records")
    alone, together = rate_mbps(100), rate_mbps(100 / 11)
    checked = 0
    for before, first, second, after in zip(calls, calls[1:], calls[2:], calls[3:], strict=False):
        overlap = second["arrival_s"] < first["end_s"] and second["user"] != first["user"]
        if (
            overlap
            and before["end_s"] < first["arrival_s"] - 5
            and second["end_s"] < after["arrival_s"]
        ):
            lead_mbit = alone * (second["arrival_s"] - first["arrival_s"])
            first_end_s = second["arrival_s"] + (4.2 - lead_mbit) / together
            assert first["end_s"] == pytest.approx(first_end_s, abs=1e-5)
            assert second["end_s"] == pytest.approx(first_end_s + lead_mbit / alone, abs=1e-5)
            checked += 1
    assert checked >= 3


def test_bits_and_files_are_conserved():
    # Nothing arrives in the second half of the day, so every file ends.
    scenario = CROWDED.with_changes(daily_profile=[1] + [0] * 99, max_attempts=10_000)
    result = dsa.simulate(scenario, RandomChoice(), hours=12)
    for tally in result.by_station, result.by_user, result.by_time:
        total = tally.total()
        assert total.dropped > 100
        assert total.files == total.completed == result.finished
        assert total.delivered_mbit == pytest.approx(4.2 * total.files)
    assert result.carried_mbps * 12 * 3600 == pytest.approx(4.2 * result.finished)


def test_the_measures_follow_their_definitions():
    result = dsa.simulate(CROWDED, RandomChoice(), log_calls=True)
    attempts = result.calls.reset_index()
    failed = attempts["ending"].isin(["blocked", "dropped"])
    assert result.retransmission == failed.sum() / (failed.sum() + result.finished)

    attempts["over_s"] = attempts["end_s"].fillna(attempts["arrival_s"])
    files = attempts.assign(failed=failed, done=attempts["ending"] == "finished").groupby("call")
    files = files.agg(
        {"user": "first", "arrival_s": "min", "over_s": "max", "failed": "sum", "done": "sum"}
    )
    assert (files["failed"] == 4).sum() == result.gave_up > 0
    ended = files.query("done == 1 or failed == 4").eval("seconds = over_s - arrival_s")
    by_user = ended.groupby("user").sum().eval("4.2 * done / seconds")
    assert result.throughput_mbps == pytest.approx(by_user.mean())
    assert result.throughput_p5_mbps == pytest.approx(by_user.quantile(0.05))
    at_middle = by_user[result.best_station[by_user.index] == 4]
    assert result.stations["throughput_mbps"][4] == pytest.approx(at_middle.mean())
    in_minute_3 = (
        ended.query("180 <= over_s < 240").groupby("user").sum().eval("4.2 * done / seconds")
    )
    assert result.timeline["throughput_mbps"][3] == pytest.approx(in_minute_3.mean())
    assert result.timeline["carried_mbps"].mean() == pytest.approx(result.carried_mbps)
    assert result.to_dict()["offered_mbps"] == 12


def test_a_run_of_unknown_length_widens_its_bins():
    result = dsa.simulate(with_snr([[10]], offered_mbps=0.5), FirstFree(), max_cycles=20_000)
    timeline = result.timeline
    assert timeline["end_hours"][0] == pytest.approx(4 / 60)
    assert timeline["completed"].sum() == result.finished
    np.testing.assert_allclose(timeline["throughput_mbps"].dropna(), rate_mbps(10), rtol=1e-6)


def test_a_widened_bin_has_a_throughput_if_any_file_ended_in_it():
    timeline = dsa.simulate(
        with_snr([[10]], offered_mbps=0.01), FirstFree(), max_cycles=500
    ).timeline
    assert timeline["end_hours"][0] > 1 / 60
    assert (timeline["throughput_mbps"].notna() == (timeline["completed"] > 0)).all()


def test_calls_that_replace_files_last_as_long_as_any_calls():
    arena = dsa.load_scenario("arena")
    assert arena.with_changes(offered_mbps=None).traffic.mean_holding_s == 60
    assert arena.with_changes(offered_mbps=None, mean_holding_s=9).traffic.mean_holding_s == 9


@pytest.mark.parametrize("link", ["uplink", "downlink"])
def test_a_planner_is_told_the_channels_that_files_keep_busy(link):
    alone = with_snr([[10]], offered_mbps=2, link=link)
    assert station_loads_erlangs(alone, draw_network(alone, 0)) == pytest.approx(
        2 / rate_mbps(10), rel=1e-5
    )
    pair = with_snr([[10, 0], [0, 10]], offered_mbps=4, link=link)
    sinr = 10 / (1 + 2 / rate_mbps(10) / pair.n_channels)
    assert station_loads_erlangs(pair, draw_network(pair, 0)) == pytest.approx(
        2 / rate_mbps(sinr), rel=1e-5
    )


def test_in_overload_files_give_up_so_that_few_wait():
    scenario = with_snr([[10]], offered_mbps=420, n_channels=1, max_attempts=10)
    total = dsa.simulate(scenario, FirstFree(), hours=0.2).by_time.total()
    # 100 files a second each wait nine times for 0.48 s.
    assert total.files - total.completed - total.gave_up == pytest.approx(100 * 9 * 0.48, rel=0.2)
    assert total.gave_up > 0.98 * total.files


def test_calls_have_no_throughput():
    with pytest.raises(AttributeError, match="offered_mbps"):
        _ = dsa.simulate("grid4", FirstFree(), hours=0.1).retransmission


def test_a_copy_goes_on_identically_with_every_extension():
    radar = {"position_m": [900, 900], "channels": [0], "mean_on_s": 20, "mean_off_s": 20}
    scenario = CROWDED.with_changes(incumbents=[radar], vacate=True)
    env = dsa.SingleAgentEnv(scenario, observe=["neighbours", "incumbents", "icic_flags"])
    env.reset(seed=0)

    def steps(env):
        return [env.step(step % 2)[0].tolist() for step in range(500)], env.result().to_dict()

    steps(env)
    assert steps(copy.deepcopy(env)) == steps(pickle.loads(pickle.dumps(env))) == steps(env)


def test_the_q_learner_is_paid_at_completion_and_not_at_admission():
    scenario = with_snr([[20]], offered_mbps=20, n_channels=1)
    result = dsa.simulate(scenario, CompletionQ(), max_cycles=200)
    assert result.accepted == result.finished + 1
    assert result.agents[0].q[0] == pytest.approx(1 - 0.99**result.finished)
    weak = dsa.simulate(with_snr([[0]], offered_mbps=1, n_channels=1), CompletionQ(), max_cycles=7)
    assert weak.agents[0].q[0] == pytest.approx(0.95**7 - 1)


@pytest.mark.parametrize(("agent", "third"), [(ICIC(), "refused"), (DIAQ(), "accepted")])
def test_a_flagged_channel_is_never_used_by_icic_and_last_by_diaq(agent, third):
    places = [[0, 0], [3000, 0]]
    calls = [(0, 0, 99), (1, 1, 99), (2, 1, 99)]
    scenario = dsa.load_scenario("grid4", sites=places, users=places, n_channels=2, trace=calls)
    for seed in range(8):
        log = dsa.simulate(scenario, agent, seed=seed, log_calls=True).calls
        assert log["channel"][0] != log["channel"][1]
        assert log["outcome"][2] == third
