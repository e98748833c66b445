import pickle

import numpy as np
import pytest
from scipy import stats

from cellular_dsa_agents import Sensing
from cellular_dsa_env import load_scenario, simulate
from cellular_dsa_env.scenario import CallBlock, CallSource, draw_network


def offered(n_blocks=12, **settings):
    scenario = load_scenario("grid4", **settings)
    network = draw_network(scenario, 0)
    source = CallSource(scenario, network, 0)
    blocks = [source.next_block() for _ in range(n_blocks)]
    return CallBlock(*map(np.concatenate, zip(*blocks, strict=True))), network


def test_arrivals_are_poisson_at_the_rate_of_the_load_and_users_call_alike():
    calls, _ = offered(load_erlangs=30, mean_holding_s=120)
    assert stats.kstest(np.diff(calls.time_s), stats.expon(scale=4).cdf).pvalue > 0.01
    assert stats.chisquare(np.bincount(calls.user, minlength=200)).pvalue > 0.01
    assert (calls.first_leg == -1).all()


@pytest.mark.parametrize(
    ("settings", "distribution"),
    [
        ({}, stats.expon(scale=90)),
        ({"holding": "gamma", "holding_cv": 0.5}, stats.gamma(4, scale=22.5)),
        ({"holding": "lognormal", "holding_cv": 2}, stats.lognorm(1.26864, scale=40.2492)),
    ],
)
def test_holding_times_have_their_distribution(settings, distribution):
    assert distribution.mean() == pytest.approx(90, rel=1e-4)
    assert distribution.std() == pytest.approx(90 * settings.get("holding_cv", 1), rel=1e-4)
    calls, _ = offered(mean_holding_s=90, **settings)
    assert stats.kstest(calls.duration_s, distribution.cdf).pvalue > 0.01


def test_fixed_holding_times_are_all_equal():
    assert set(offered(holding="fixed", mean_holding_s=90)[0].duration_s) == {90}


@pytest.mark.parametrize("profile", [[1, 0, 4, 2], [0, 4, 1, 0]])
def test_a_daily_profile_scales_the_load_of_the_busiest_slot(profile):
    calls, _ = offered(load_erlangs=20, daily_profile=profile)
    assert (np.diff(calls.time_s) >= 0).all()
    slots = (calls.time_s[calls.time_s < 5 * 86_400] // 21_600).astype(int)
    calls_an_hour = np.bincount(slots % 4, minlength=4) / (5 * 6)
    np.testing.assert_allclose(calls_an_hour, 20 * 60 * np.array(profile) / 4, rtol=0.04)


LATTICE = [[x, y] for x in range(50, 4000, 100) for y in range(50, 4000, 100)]


@pytest.mark.parametrize("users", [{"n_users": 4000}, {"users": LATTICE}])
def test_hotspots_add_their_share_of_calls_to_an_even_background(users):
    hotspots = [
        {"station": 3, "radius_m": 300, "share": 0.3},
        {"centre_m": [500, 2000], "radius_m": 300, "share": 0.1},
    ]
    calls, network = offered(hotspots=hotspots, **users)
    background = 0.6 * np.pi * 300**2 / 4000**2
    for centre_m, share in (((3000, 3000), 0.3), ((500, 2000), 0.1)):
        inside = np.hypot(*(network.user_xy_m[calls.user] - centre_m).T) <= 300
        assert inside.mean() == pytest.approx(share + background, abs=0.008)


def test_a_hotspot_at_the_edge_stays_inside_the_area():
    _, network = offered(hotspots=[{"centre_m": [0, 4000], "radius_m": 500, "share": 1}])
    assert (network.user_xy_m >= (0, 3500)).all()
    assert (network.user_xy_m <= (500, 4000)).all()


def test_mobility_moves_its_share_of_the_same_calls_in_every_direction():
    static, _ = offered()
    calls, _ = offered(speed_kmh=30, moving_share=0.25)
    for field in ("time_s", "user", "duration_s"):
        assert np.array_equal(getattr(calls, field), getattr(static, field))
    moves = calls.first_leg >= 0
    assert moves.mean() == pytest.approx(0.25, abs=0.005)
    start, heading = np.divmod(calls.first_leg[moves], 8)
    assert np.array_equal(start, calls.user[moves])
    assert stats.chisquare(np.bincount(heading, minlength=8)).pvalue > 0.01


def test_a_trace_is_replayed_once_in_order_of_time(write):
    rows = [((7 * call) % 5000, call % 200, 1 + call) for call in range(10_000)]
    text = "time_s,user,duration_s\n" + "".join(f"{t},{u},{d}\n" for t, u, d in rows)
    calls, _ = offered(trace=write("calls.csv", text))
    assert list(zip(*calls[:3], strict=True)) == sorted(rows, key=lambda row: row[0])


def test_a_trace_gives_the_load_and_says_when_it_runs():
    scenario = load_scenario("grid4", trace=[(1800, 0, 3600), (3600, 1, 3600)])
    assert scenario.load_erlangs == 1
    assert scenario.notes == ("The trace's calls arrive from hour 0.5 to hour 1.",)


def test_a_long_trace_is_played_to_its_end_unless_the_hours_are_given():
    trace = [(0, 0, 30), (48 * 3600, 1, 30)]
    scenario = load_scenario("grid4", trace=trace)
    assert simulate(scenario, Sensing()).offered == 2
    assert load_scenario("grid4", trace=trace[:1]).episode_hours == 24
    shortened = load_scenario("grid4", trace=trace, episode_hours=2)
    assert shortened.with_changes(n_channels=3).episode_hours == 2


def test_a_pickled_source_continues_identically():
    scenario = load_scenario("hex-city", daily_profile=[1, 2])
    source = CallSource(scenario, draw_network(scenario, 0), 0)
    source.next_block()
    np.testing.assert_equal(pickle.loads(pickle.dumps(source)).next_block(), source.next_block())
