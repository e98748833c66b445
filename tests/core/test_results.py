"""`simulate`'s arguments, and what its result holds."""

import json
import math
import pickle

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import QCAC, FixedReuse, WoLFQ


@pytest.fixture(scope="module")
def result():
    scenario = dsa.load_scenario(
        "grid9", n_channels=5, speed_kmh=20, max_dropping=0.2, max_blocking=0.27
    )
    agent = QCAC(start_after_calls=10, band_low=0.2, band_high=0.3)
    return dsa.simulate(scenario, agent, hours=30, warmup_hours=2.5, log_calls=True)


def test_every_breakdown_adds_up_to_the_totals(result):
    assert min(result.blocked_by_cause[cause] for cause in ("low_sinr", "busy", "refused")) > 0
    for frame in result.stations, result.users, result.timeline:
        for name in "offered", "accepted", "blocked", "dropped", "handovers":
            assert frame[name].sum() == getattr(result, name) > 0
        assert frame["blocked_refused"].sum() == result.blocked_by_cause["refused"]


def test_the_rates_follow_their_definitions(result):
    assert result.blocking == result.blocked / result.offered
    assert result.dropping == result.dropped / result.accepted
    stations = result.stations
    within = (stations["blocking"] <= 0.27) & (stations["dropping"] <= 0.2)
    assert stations["serviceable"].tolist() == within.tolist()
    assert 0 < result.serviceable_share == within.mean() < 1
    best_snr = dsa.scenario.draw_network(result.scenario, result.seed).snr.max(axis=1)
    worst = result.users.iloc[best_snr.argsort()[: math.ceil(0.05 * 450)]]
    assert result.worst_users_blocking == worst["blocked"].sum() / worst["offered"].sum()


def test_the_log_has_every_counted_call_with_its_fate(result):
    calls = result.calls
    assert len(calls) == result.offered
    assert calls["arrival_s"].between(2.5 * 3600, 30 * 3600).all()
    endings = {name: getattr(result, name) for name in ("blocked", "finished", "dropped", "active")}
    assert calls["ending"].value_counts().to_dict() == endings
    assert calls["handovers"].sum() == result.handovers - result.failed_handovers
    assert calls["sinr_db"][calls["outcome"] == "accepted"].min() >= 5
    assert calls["sinr_db"][calls["outcome"] == "low_sinr"].max() < 5
    by_hour = np.histogram(calls["arrival_s"] / 3600, result.bin_edges_hours)[0]
    assert by_hour.tolist() == result.timeline["offered"].tolist()


def test_a_result_can_be_pickled_and_written_as_json(result):
    assert pickle.loads(pickle.dumps(result)).to_dict() == json.loads(json.dumps(result.to_dict()))


def test_a_long_run_widens_its_bins_and_loses_no_call():
    scenario = dsa.load_scenario("grid4", load_erlangs=0.1)
    wide, hourly = (dsa.simulate(scenario, WoLFQ(), hours=3000, bin_hours=b) for b in (None, 1))
    assert wide.bin_edges_hours[:3].tolist() == [0, 4, 8]
    assert wide.by_time.offered.tolist() == hourly.by_time.offered.reshape(-1, 4).sum(1).tolist()


def test_max_cycles_counts_requests_and_lifts_the_default_length():
    result = dsa.simulate("grid4", WoLFQ(), max_cycles=50_000)
    assert result.offered == 50_000
    assert result.hours > 24


def test_progress_rises_to_nearly_one():
    shares = []
    dsa.simulate("grid49", WoLFQ(), hours=50, progress=shares.append)
    assert shares == sorted(shares)
    assert 0.95 < shares[-1] <= 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hours": -1}, "hours must be a number above 0"),
        ({"hours": math.nan}, "hours must be"),
        ({"hours": math.inf}, "hours must be"),
        ({"hours": "3"}, "hours must be"),
        ({"hours": 5, "warmup_hours": 5}, r"warm-up \(5 h\) must be shorter than the run"),
        ({"max_cycles": 10, "warmup_hours": 5}, "ended before its warm-up"),
        ({"max_cycles": 2.5}, "max_cycles must be a whole number"),
        ({"seed": -1}, "seed must be"),
        ({"hours": 1e6, "log_calls": True}, "its limit is 10,000,000"),
        ({"hours": 1e4, "bin_hours": 1e-3}, "more than 1,000,000 rows"),
        ({"hours": 1e7, "record": "q"}, "raise record_every_hours"),
        ({"record": "qq"}, "no agent has an attribute 'qq'.*did you mean 'q'"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        dsa.simulate("grid4", WoLFQ(), **arguments)


def test_asking_for_a_log_that_was_not_kept_says_how_to_keep_it():
    with pytest.raises(ValueError, match="log_calls=True"):
        _ = dsa.simulate("grid4", WoLFQ(), hours=1).calls


def test_the_worst_users_blocking_does_not_depend_on_the_length_of_the_run():
    fixed = dsa.load_scenario("grid49", layout_seed=0)
    short = [dsa.simulate(fixed, FixedReuse(), hours=2, seed=seed) for seed in range(30)]
    long = dsa.simulate(fixed, FixedReuse(), hours=100, seed=30)
    assert long.worst_users_blocking > 3 * long.blocking
    mean = np.mean([result.worst_users_blocking for result in short])
    assert mean == pytest.approx(long.worst_users_blocking, rel=0.08)
